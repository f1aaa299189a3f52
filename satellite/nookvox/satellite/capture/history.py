"""The last few seconds of the microphone's stream.

A wake word is detected some time after it was said, and later still on a busy host. Whatever judges a detection looks
up the audio at the detection's own position here, and not the audio of the moment.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples

KEPT_SAMPLES = 6 * SPEECH_RATE_HZ


@dataclass(frozen=True)
class MicFrame:
    """A piece of the microphone's stream, after echo cancellation."""

    position: int  # of its first sample, counted from the start of the stream
    room: Samples
    # These three are set while the speaker's sound is being cancelled.
    own: Samples | None = None  # what went to the speaker meanwhile, a little ahead of its echo
    energy_before: float = 0.0  # the sum of its squared samples, before and after cancelling
    energy_after: float = 0.0

    @property
    def end(self) -> int:
        return self.position + len(self.room)


class AudioHistory:
    """The latest frames, by position."""

    def __init__(self) -> None:
        self._frames: deque[MicFrame] = deque()
        self.end = 0  # the position just past the latest sample

    def add(self, frame: MicFrame) -> None:
        self._frames.append(frame)
        self.end = frame.end
        while self._frames[0].end < self.end - KEPT_SAMPLES:
            self._frames.popleft()

    def frames(self, start: int, end: int) -> list[MicFrame]:
        """The frames that overlap this span, as far as they are still kept."""
        return [frame for frame in self._frames if frame.end > start and frame.position < end]

    def samples(self, start: int, end: int) -> Samples:
        """The audio of this span. Its beginning is missing if that is no longer kept."""
        parts = (frame.room[max(0, start - frame.position) : end - frame.position] for frame in self.frames(start, end))
        return np.concatenate([NO_SAMPLES, *parts])
