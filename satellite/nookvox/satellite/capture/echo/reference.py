"""The echo canceller's reference: one stream of what the speaker plays, from the mixer or from the sound server."""

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.satellite.capture.echo.recent import KEPT_SAMPLES, RecentAudio
from nookvox.satellite.playback.outputs.protocol import EchoReference

TAIL_SAMPLES = SPEECH_RATE_HZ  # past the end of a sound, its echo can be on its way for this long
PAUSE_SAMPLES = 4 * SPEECH_RATE_HZ  # another program has not ended until it has been silent for this long
SILENT_LEVEL = 1e-4  # above dither
MAX_AHEAD_SAMPLES = 60 * SPEECH_RATE_HZ


class Reference(EchoReference):
    """Keeps `audio`, whose end is about what is being played now."""

    def __init__(self) -> None:
        self.audio = RecentAudio()
        self.is_cut_off = False  # the last of `audio` may never have been played
        self._ahead = NO_SAMPLES  # from an output that takes a sound sooner than it plays it
        self._mixer_plays = self._mixer_keeps_time = False
        self._has_monitor = self._monitor_hears_mixer = False
        self._tail_samples = 0
        self._taken_until = 0

    @property
    def may_echo(self) -> bool:
        """Whether the microphone may be hearing the speaker."""
        return self._mixer_plays or self._tail_samples > 0

    def playing(self, samples: Samples, *, by_the_clock: bool = False) -> None:
        self._mixer_plays, self._mixer_keeps_time, self.is_cut_off = True, by_the_clock, False
        if not self._uses_monitor:
            self._ahead = np.concatenate([self._ahead, samples])[-MAX_AHEAD_SAMPLES:]
        if by_the_clock:
            self._release(len(self._ahead))

    def finished_playing(self, *, all_heard: bool = False) -> None:
        if self._mixer_plays:
            self._mixer_plays, self._ahead = False, NO_SAMPLES
            self._tail_samples = max(self._tail_samples, TAIL_SAMPLES)
            self.is_cut_off = not (all_heard or self._has_monitor)

    def monitoring(self, samples: Samples, *, hears_mixer: bool) -> None:
        """Take the next 16 kHz samples of the sound server's monitor. Unless it `hears_mixer`, the mixer goes first."""
        self._has_monitor, self._monitor_hears_mixer = True, hears_mixer
        if self._uses_monitor:
            self._ahead, self.is_cut_off = NO_SAMPLES, False
            self.audio.add(samples)
            if np.abs(samples).max(initial=0) > SILENT_LEVEL:
                self._tail_samples = PAUSE_SAMPLES

    def finished_monitoring(self) -> None:
        self._has_monitor, self._tail_samples = False, min(self._tail_samples, TAIL_SAMPLES)

    def microphone_was_away(self) -> None:
        """Drop what was played meanwhile, whose echo the microphone will never deliver."""
        self._ahead = NO_SAMPLES

    def keep_pace(self, heard_samples: int) -> None:
        """Move on with the microphone, where nothing else keeps the time."""
        if not self.may_echo:
            self._taken_until = self.audio.end
        elif not (self._uses_monitor or (self._mixer_plays and self._mixer_keeps_time)):
            self._release(heard_samples)
        self._tail_samples = max(0, self._tail_samples - heard_samples)

    def take_new(self) -> Samples:
        """What has been played since the last call."""
        start, self._taken_until = max(self._taken_until, self.audio.end - KEPT_SAMPLES), self.audio.end
        return self.audio.samples(start, self.audio.end)

    @property
    def _uses_monitor(self) -> bool:
        return self._has_monitor and (self._monitor_hears_mixer or not self._mixer_plays)

    def _release(self, count: int) -> None:
        due, self._ahead = self._ahead[:count], self._ahead[count:]
        self.audio.add(due if len(due) == count else np.pad(due, (0, count - len(due))))
