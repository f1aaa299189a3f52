"""Cuts a recording at its pauses. Wyoming gives no times, so subtitles take theirs from these cuts."""

from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, Samples
from nookvox.core.audio.speech import FRAME_S, FRAME_SAMPLES, LEAD_FRAMES, SpeechTracker

# Pairs of a piece's length and the pause that ends it from then on. The longer the piece, the shorter the pause.
PAUSES_S = ((25, 0.0), (12, 0.06), (5, 0.25), (0, 0.5))


@dataclass(frozen=True)
class Piece:
    """One stretch of speech between two pauses, with its times in the recording."""

    start_s: float  # of the speech; the samples also hold what lies around it
    end_s: float
    samples: Samples


class PauseSplitter:
    """Collects a recording's samples, and gives out a piece at each pause that is long enough."""

    def __init__(self) -> None:
        self._samples = NO_SAMPLES
        self._speech_flags: list[bool] = []
        self._speech = SpeechTracker(opening_s=0)
        self._frames_before = 0

    def add(self, samples: Samples, speech_flags: list[bool]) -> list[Piece]:
        """Add samples, and return the pieces that they end. `speech_flags` has an entry for each completed frame."""
        self._samples = np.concatenate([self._samples, samples])
        pieces = []
        for is_speech in speech_flags:
            self._speech_flags.append(is_speech)
            self._speech.add([is_speech])
            if self._speech.first is None:
                self._drop(len(self._speech_flags) - LEAD_FRAMES)
            elif self._speech.pause_s >= next(
                pause_s for from_s, pause_s in PAUSES_S if self._speech.seconds >= from_s
            ):
                pieces += self._take(len(self._speech_flags) * FRAME_SAMPLES)
        return pieces

    def finish(self) -> list[Piece]:
        """End the recording, and return its last piece if there is one."""
        return self._take(len(self._samples))

    def _take(self, length: int) -> list[Piece]:
        if self._speech.first is None:
            return []
        start_s, end_s = ((self._frames_before + at) * FRAME_S for at in (self._speech.first, self._speech.end))
        piece = Piece(start_s, end_s, self._samples[:length])
        self._drop(len(self._speech_flags))
        return [piece]

    def _drop(self, frames: int) -> None:
        if frames > 0:
            self._samples = self._samples[frames * FRAME_SAMPLES :]
            self._frames_before += frames
            del self._speech_flags[:frames]
            self._speech = SpeechTracker(opening_s=0)
            self._speech.add(self._speech_flags)
