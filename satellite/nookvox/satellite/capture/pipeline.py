"""One unbroken stream of what is said in the room, with the satellite's own voice taken out while it speaks."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, Samples
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.echo import STEP_SAMPLES, EchoFilter

# Past the end of a sound, its echo is still on its way, and the detector is still working on it.
TAIL_STEPS = 10
WORD_STEPS = 10
# A distorting speaker leaves a residue 25 to 35 dB below its echo, which now and then sounds like a wake word.
RESIDUE_SHARE = 10 ** (-23 / 10)
MAX_AHEAD_SAMPLES = 16000 * 60


class Canceller(Protocol):
    latency_samples: int

    def process(self, heard: Samples, played: Samples) -> Samples: ...


@dataclass(frozen=True)
class Heard:
    room: Samples
    own: Samples | None = None  # what we were playing meanwhile, a little ahead of its echo
    only_residue: bool = False  # the last word's length of `room` is just what cancelling left of the echo


class _NoCanceller:
    latency_samples = 0

    def process(self, heard: Samples, played: Samples) -> Samples:
        return heard


def _canceller_maker(kind: str) -> Callable[[], Canceller]:
    if kind == "webrtc":
        from nookvox.satellite.capture.webrtc import WebrtcCanceller

        return cache(WebrtcCanceller)  # it is slow to learn a room, so one serves for good
    return EchoFilter if kind == "linear" else _NoCanceller


class Hearing:
    def __init__(self, settings: SatelliteSettings) -> None:
        self._gain = settings.mic_volume_multiplier
        self._new_canceller = _canceller_maker(settings.echo_cancellation)
        self._enhance: Callable[[Samples], Samples] = lambda samples: samples
        if settings.mic_noise_suppression or settings.mic_auto_gain:
            from nookvox.satellite.capture.webrtc import Enhancer

            self._enhance = Enhancer(settings.mic_noise_suppression, settings.mic_auto_gain).process
        self._canceller: Canceller | None = None
        self._to_play = NO_SAMPLES
        self._unprocessed = NO_SAMPLES
        self._inside = NO_SAMPLES  # raw samples whose cleaned version the canceller still holds
        self._tail_steps: int | None = None
        self._energies: deque[tuple[float, float]] = deque(maxlen=WORD_STEPS)  # before and after cancelling

    @property
    def is_cancelling(self) -> bool:
        return self._canceller is not None

    def playing(self, samples: Samples) -> None:
        """These have just gone to the speaker. They are used up at the microphone's pace."""
        self._canceller = self._canceller or self._new_canceller()
        self._to_play = np.concatenate([self._to_play, samples])[-MAX_AHEAD_SAMPLES:]
        self._tail_steps = None

    def finished_playing(self) -> None:
        self._to_play = NO_SAMPLES
        self._tail_steps = TAIL_STEPS

    def stop_cancelling(self) -> None:
        """A command is starting, and Whisper wants the whole band."""
        self._to_play = NO_SAMPLES
        self._tail_steps = 0

    def process(self, samples: Samples) -> Iterator[Heard]:
        self._unprocessed = np.concatenate([self._unprocessed, samples * self._gain])
        while self._canceller and self._tail_steps != 0 and len(self._unprocessed) >= STEP_SAMPLES:
            yield self._cancel_step(self._canceller)
        if self._tail_steps == 0:
            self._unprocessed = np.concatenate([self._inside, self._unprocessed])
            self._canceller, self._inside, self._tail_steps = None, NO_SAMPLES, None
            self._energies.clear()
        if self._canceller is None:
            raw, self._unprocessed = self._unprocessed, NO_SAMPLES
            yield Heard(self._enhance(raw))

    def _cancel_step(self, canceller: Canceller) -> Heard:
        heard, self._unprocessed = np.split(self._unprocessed, [STEP_SAMPLES])
        played, self._to_play = np.split(self._to_play, [STEP_SAMPLES])
        played = np.pad(played, (0, STEP_SAMPLES - len(played)))
        # A late canceller's first output is from before it began, and has already been passed on raw.
        cleaned = canceller.process(heard, played)[canceller.latency_samples - len(self._inside) :]
        self._inside = heard[STEP_SAMPLES - canceller.latency_samples :]
        if self._tail_steps:
            self._tail_steps -= 1
        self._energies.append((float(heard @ heard), float(cleaned @ cleaned)))
        before, after = map(sum, zip(*self._energies, strict=True))
        return Heard(self._enhance(cleaned), played, after < RESIDUE_SHARE * before)
