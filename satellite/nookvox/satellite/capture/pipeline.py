"""Prepares the microphone's audio: gain, echo cancellation and noise suppression.

The result is one unbroken stream. The echo canceller runs from the start of any sound until its echo has died away,
which may be well into the next command. Its reference is the mixer's output. While another program plays on the same
speaker, it is the sound server's monitor of that speaker instead, which holds both. If the reference comes later than
its echo, the microphone's audio waits a moment for it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.echo.linear import LinearCanceller
from nookvox.satellite.capture.echo.protocol import STEP_SAMPLES, Canceller
from nookvox.satellite.capture.echo.reference import Reference
from nookvox.satellite.capture.history import AudioHistory, MicFrame

MAX_WAIT_SAMPLES = round(0.4 * SPEECH_RATE_HZ)  # for the reference


class _NoCanceller(Canceller):
    """Leaves the echo in."""


def _canceller(kind: str, reference: Reference) -> Canceller:
    if kind == "webrtc":
        from nookvox.satellite.capture.webrtc import WebrtcCanceller

        return WebrtcCanceller(reference.audio)
    return LinearCanceller(reference.audio) if kind == "linear" else _NoCanceller()


class CapturePipeline:
    """Turns the microphone's samples into frames, and keeps the latest in `history`. It cancels `reference`."""

    def __init__(self, settings: SatelliteSettings) -> None:
        self.history = AudioHistory()
        self.reference = Reference()
        self._gain = settings.mic_volume_multiplier
        self._canceller = _canceller(settings.echo_cancellation, self.reference)
        self._enhance: Callable[[Samples], Samples] = lambda samples: samples
        if settings.mic_noise_suppression or settings.mic_auto_gain:
            from nookvox.satellite.capture.webrtc import Enhancer

            self._enhance = Enhancer(settings.mic_noise_suppression, settings.mic_auto_gain).process
        self._is_cancelling = False
        self._unprocessed = NO_SAMPLES
        self._in_canceller = NO_SAMPLES  # raw samples whose cleaned version the canceller still holds

    def process(self, samples: Samples) -> Iterator[MicFrame]:
        self._unprocessed = np.concatenate([self._unprocessed, samples * self._gain])
        if self.reference.may_echo and not self._is_cancelling:
            self._canceller.begin()
        self._is_cancelling = self.reference.may_echo
        self.reference.keep_pace(len(samples))
        if not self._is_cancelling:
            raw = np.concatenate([self._in_canceller, self._unprocessed])
            self._in_canceller = self._unprocessed = NO_SAMPLES
            yield self._frame(raw)
        while len(self._unprocessed) >= (MAX_WAIT_SAMPLES if self._canceller.needs_reference else STEP_SAMPLES):
            yield self._cancel_step()

    def _cancel_step(self) -> MicFrame:
        heard, self._unprocessed = self._unprocessed[:STEP_SAMPLES], self._unprocessed[STEP_SAMPLES:]
        cleaned = self._canceller.process(heard, len(self._unprocessed), is_cut_off=self.reference.is_cut_off)
        # A late canceller's first output is from before it began, and has already been passed on raw.
        cleaned = cleaned[self._canceller.latency_samples - len(self._in_canceller) :]
        raw = np.concatenate([self._in_canceller, heard])
        raw, self._in_canceller = raw[: len(cleaned)], raw[len(cleaned) :]
        return self._frame(cleaned, self.reference.take_new(), float(raw @ raw), float(cleaned @ cleaned))

    def _frame(self, samples: Samples, own: Samples | None = None, *energies: float) -> MicFrame:
        frame = MicFrame(self.history.end, self._enhance(samples), own, *energies)
        self.history.add(frame)
        return frame
