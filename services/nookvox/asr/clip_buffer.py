"""The audio of one request that is still to be transcribed, and the clips that the engine gets from it."""

from itertools import groupby

import numpy as np

from nookvox.asr.contract import MAX_CLIP_S
from nookvox.core.audio import talker_level
from nookvox.core.audio.pcm import NO_SAMPLES, Samples
from nookvox.core.audio.speech import FRAME_S, FRAME_SAMPLES, LEAD_FRAMES, SpeechTracker

# The detector is late for soft beginnings and early for soft endings. More of a margin would take in other sounds:
# after a chime, a model may think that the whole clip is noise.
HEAD_FRAMES = 16
TAIL_FRAMES = 12
MAX_CLIP_FRAMES = int(MAX_CLIP_S / FRAME_S)


class ClipBuffer:
    """Buffers a request's audio and cuts it into clips. It holds one clip's length, however long the request."""

    def __init__(self) -> None:
        self.speech = SpeechTracker()  # of the whole request
        self._chunks = [NO_SAMPLES]
        self._verdicts: list[bool] = []
        self._hints: list[bool] = []

    def add(self, samples: Samples, verdicts: list[bool], hints: list[bool]) -> None:
        """Add audio, with whether the voice detector takes each of its frames for speech, and whether it might be."""
        self._chunks.append(samples)
        self._verdicts += verdicts
        self._hints += hints
        self.speech.add(verdicts)

    @property
    def is_full(self) -> bool:
        return len(self._verdicts) > MAX_CLIP_FRAMES

    def clip(self) -> Samples | None:
        """The speech that is held, with margins; None if there is none."""
        return self._clip(len(self._verdicts))

    def talker_clip(self, frames: range) -> Samples:
        """These frames of a request that has not been cut, with margins that take in little of any other talk."""
        start, stop = max(0, frames.start - talker_level.HEAD_FRAMES), frames.stop + talker_level.TAIL_FRAMES
        return self._audio()[start * FRAME_SAMPLES : stop * FRAME_SAMPLES]

    def take_clip(self) -> Samples | None:
        """Remove the audio up to a good pause, and return the speech in it; None if there is none."""
        cut = _cut_frame(self._verdicts[:MAX_CLIP_FRAMES])
        clip = self._clip(cut)
        self._chunks = [self._audio()[cut * FRAME_SAMPLES :].copy()]
        del self._verdicts[:cut], self._hints[:cut]
        return clip

    def _audio(self) -> Samples:
        self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def _clip(self, frames: int) -> Samples | None:
        speech = SpeechTracker()
        speech.add(self._verdicts[:frames])
        if speech.first is None:
            return None
        before = range(max(0, speech.first - LEAD_FRAMES), speech.first)
        first = next((frame for frame in before if self._hints[frame]), speech.first)
        start, stop = max(0, first - HEAD_FRAMES), min(frames, speech.end + TAIL_FRAMES)
        return self._audio()[start * FRAME_SAMPLES : stop * FRAME_SAMPLES]


def _cut_frame(verdicts: list[bool]) -> int:
    """The frame at which to cut: in the longest pause of the later half, or at the end if there is none."""
    position = len(verdicts) // 2
    longest, cut = 0, len(verdicts)
    for is_speech, run in groupby(verdicts[position:]):
        length = len(list(run))
        position += length
        if not is_speech and length >= longest:
            longest, cut = length, position - min(length // 2, HEAD_FRAMES)
    return cut
