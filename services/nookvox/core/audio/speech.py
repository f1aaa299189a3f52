"""Tracks where the speech in a stream begins and ends, from the voice detector's verdict on each frame."""

from collections.abc import Iterable

FRAME_SAMPLES = 512
FRAME_S = 0.032

MIN_SPEECH_FRAMES = 3  # in a row; a click can pass for one or two
# A stream that follows a wake word may open with that word's last sound, and then a pause for the chime.
OPENING_S = 0.4
# Speech may have begun this long before it is detected. Across a room, the detector can miss the first two words.
LEAD_FRAMES = 48


class SpeechTracker:
    """The speech in one stream. Positions are in frames from its start."""

    def __init__(self, opening_s: float = OPENING_S) -> None:
        self._opening_s = opening_s
        self.frames = 0
        self.first: int | None = None
        self.end = 0  # just past the latest speech
        self._run = 0

    def add(self, verdicts: Iterable[bool]) -> None:
        for is_speech in verdicts:
            self.frames += 1
            self._run = self._run + 1 if is_speech else 0
            if self.first is None and self._run >= MIN_SPEECH_FRAMES:
                self.first = self.frames - self._run
            if is_speech and self.first is not None:
                self.end = self.frames

    @property
    def seconds(self) -> float:
        return self.frames * FRAME_S

    @property
    def has_spoken(self) -> bool:
        return self.end * FRAME_S > self._opening_s

    @property
    def pause_s(self) -> float:
        """How long the speaker has been silent, once they have begun."""
        return (self.frames - self.end) * FRAME_S if self.has_spoken else 0.0
