"""Tells a live speaker from a file or a backlog, which arrive faster than they would play."""

from bisect import bisect_right

REMEMBERED_MARKS = 4000
LIVE_SHARE = 0.6  # of the audio's own duration, which leaves room for jitter


class LivenessTracker:
    """Compares how fast a request's audio arrives with how long it lasts."""

    def __init__(self) -> None:
        self._audio_s: list[float] = []
        self._clock_s: list[float] = []

    def add(self, audio_s: float, now_s: float) -> None:
        """Note that `audio_s` of audio had arrived in all by `now_s`, on any steady clock."""
        if self._audio_s and audio_s <= self._audio_s[-1]:
            return
        self._audio_s.append(audio_s)
        self._clock_s.append(now_s)
        if len(self._audio_s) > 2 * REMEMBERED_MARKS:
            del self._audio_s[:REMEMBERED_MARKS], self._clock_s[:REMEMBERED_MARKS]

    def live_for(self, seconds: float) -> bool:
        """Whether the latest `seconds` of audio took about as long to arrive as to speak."""
        then = bisect_right(self._audio_s, self._audio_s[-1] - seconds) - 1 if self._audio_s else -1
        if then < 0:
            return False
        return self._clock_s[-1] - self._clock_s[then] >= LIVE_SHARE * (self._audio_s[-1] - self._audio_s[then])
