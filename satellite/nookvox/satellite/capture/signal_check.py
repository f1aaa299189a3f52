"""Judges the microphone's signal: whether it has been muted, or is so loud that it distorts."""

import math

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.health import Part, Problem

ZEROS_S = 3
# An ordinary microphone hisses in a quiet room. A speakerphone with a noise gate sends zeros there.
FAINT_PEAK, HISS_S = 10 ** (-30 / 20), 5
GATE_S, GATE_OPENINGS = 0.5, 3
CLIPPING_PEAK, CLIPPING_SHARE, CLIPPING_MEMORY_S = 10 ** (-0.5 / 20), 0.25, 3


class SignalCheck:
    """Hears all that the microphone sends, before any gain."""

    def __init__(self) -> None:
        self._zeros_s = self._faint_s = self._clipped_share = 0.0
        self._has_hissed = self._has_opened = self._has_gate = False
        self._openings = 0  # how often zeros have ended by themselves, since it last hissed

    def hear(self, samples: Samples) -> None:
        if not len(samples):
            return
        peak, seconds = float(np.abs(samples).max()), len(samples) / SPEECH_RATE_HZ
        self._openings += bool(peak) and self._zeros_s > GATE_S
        self._has_opened |= self._openings > 0
        self._has_gate |= self._openings >= GATE_OPENINGS
        self._zeros_s = 0 if peak else self._zeros_s + seconds
        self._faint_s = self._faint_s + seconds if 0 < peak < FAINT_PEAK else 0
        if self._faint_s > HISS_S:
            self._has_hissed, self._openings = True, 0
        weight = 1 - math.exp(-seconds / CLIPPING_MEMORY_S)
        self._clipped_share += weight * ((peak > CLIPPING_PEAK) - self._clipped_share)

    @property
    def problem(self) -> Problem | None:
        is_gated = self._has_gate or (self._has_opened and not self._has_hissed)
        if self._zeros_s > ZEROS_S and not is_gated:
            is_sure = self._has_hissed and not self._has_opened
            doubt = "" if is_sure else ", unless it is of a kind that silences a quiet room"
            cause = f"microphone: it sends only zeros. Check that it is not muted{doubt}."
            return Problem(Part.MICROPHONE, cause, is_warning=not is_sure)
        if self._clipped_share > CLIPPING_SHARE:
            cause = "microphone: it is so loud that it distorts. Lower its gain."
            return Problem(Part.MICROPHONE, cause, is_warning=True)
        return None
