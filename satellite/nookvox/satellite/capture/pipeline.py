"""Prepares the microphone's audio: gain, echo cancellation and noise suppression.

The result is one unbroken stream. The echo canceller runs from the start of a reply, a ring or music until its echo has
died away, which may be well into the next command. Its reference is the mixer's output. A device's mixer reports that
as it plays, so the microphone's audio waits a moment for it.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Protocol

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.echo import STEP_SAMPLES, EchoFilter
from nookvox.satellite.capture.history import AudioHistory, MicFrame
from nookvox.satellite.playback.outputs.protocol import EchoReference

TAIL_STEPS = 12  # past the end of a sound, its echo can be on its way for this long
MAX_AHEAD_SAMPLES = 60 * SPEECH_RATE_HZ
MAX_WAIT_STEPS = 4  # for the reference
LEAD_STEPS = 25  # over which the reference's least lead is taken
MAX_LEAD_GROWTH_SAMPLES = 800


class Canceller(Protocol):
    """An echo canceller, which works in steps of 80 ms."""

    latency_samples: int

    def process(self, heard: Samples, played: Samples, *, has_ended: bool) -> Samples:
        """`has_ended` is true once the speaker has stopped. The last of `played` may then never have been heard."""


class _NoCanceller:
    latency_samples = 0

    def process(self, heard: Samples, played: Samples, *, has_ended: bool) -> Samples:
        return heard


def _canceller_maker(kind: str) -> Callable[[], Canceller]:
    if kind == "webrtc":
        from nookvox.satellite.capture.webrtc import WebrtcCanceller

        return cache(WebrtcCanceller)  # it is slow to learn a room, so one serves for good
    return EchoFilter if kind == "linear" else _NoCanceller


class _LeadWatch:
    """Notices when the reference stays further ahead of the microphone than it did at first.

    That happens when the microphone loses samples or runs slow. In hours of music, the reference would come to be used
    only after its echo.
    """

    def __init__(self) -> None:
        self._leads: list[int] = []
        self._usual: int | None = None

    def excess_samples(self, lead_samples: int) -> int:
        self._leads.append(lead_samples)
        if len(self._leads) < LEAD_STEPS:
            return 0
        least, self._leads = max(0, min(self._leads)), []
        self._usual = least if self._usual is None else min(self._usual, least)
        return least - self._usual if least - self._usual > MAX_LEAD_GROWTH_SAMPLES else 0


class CapturePipeline(EchoReference):
    """Turns the microphone's samples into frames, and keeps the latest in `history`."""

    def __init__(self, settings: SatelliteSettings) -> None:
        self.history = AudioHistory()
        self._gain = settings.mic_volume_multiplier
        self._new_canceller = _canceller_maker(settings.echo_cancellation)
        self._enhance: Callable[[Samples], Samples] = lambda samples: samples
        if settings.mic_noise_suppression or settings.mic_auto_gain:
            from nookvox.satellite.capture.webrtc import Enhancer

            self._enhance = Enhancer(settings.mic_noise_suppression, settings.mic_auto_gain).process
        self._canceller: Canceller | None = None
        self._to_play = NO_SAMPLES
        self._lead: _LeadWatch | None = None  # while the reference comes by the clock
        self._unprocessed = NO_SAMPLES
        self._in_canceller = NO_SAMPLES  # raw samples whose cleaned version the canceller still holds
        self._tail_steps: int | None = None  # None while the speaker plays

    def playing(self, samples: Samples, *, by_the_clock: bool = False) -> None:
        """Take samples that have just gone to the speaker. They are used up at the microphone's pace."""
        self._canceller = self._canceller or self._new_canceller()
        self._to_play = np.concatenate([self._to_play, samples])[-MAX_AHEAD_SAMPLES:]
        self._lead = (self._lead or _LeadWatch()) if by_the_clock else None
        self._tail_steps = None

    def finished_playing(self, *, all_heard: bool = False) -> None:
        if self._canceller and self._tail_steps is None:
            self._to_play = self._to_play if all_heard else NO_SAMPLES
            self._tail_steps, self._lead = TAIL_STEPS, None

    def microphone_was_away(self) -> None:
        """Drop what was played meanwhile, whose echo the microphone will never deliver."""
        self._to_play = NO_SAMPLES

    def process(self, samples: Samples) -> Iterator[MicFrame]:
        self._unprocessed = np.concatenate([self._unprocessed, samples * self._gain])
        while self._canceller and self._tail_steps != 0 and len(self._unprocessed) >= self._needed_samples():
            yield self._cancel_step(self._canceller)
        if self._tail_steps == 0:
            self._unprocessed = np.concatenate([self._in_canceller, self._unprocessed])
            self._canceller, self._tail_steps = None, None
            self._in_canceller = self._to_play = NO_SAMPLES
        if self._canceller is None:
            raw, self._unprocessed = self._unprocessed, NO_SAMPLES
            yield self._frame(raw)

    def _needed_samples(self) -> int:
        is_reference_late = self._tail_steps is None and len(self._to_play) < STEP_SAMPLES
        return STEP_SAMPLES * (MAX_WAIT_STEPS if is_reference_late else 1)

    def _cancel_step(self, canceller: Canceller) -> MicFrame:
        if self._lead:
            self._to_play = self._to_play[self._lead.excess_samples(len(self._to_play) - len(self._unprocessed)) :]
        heard, self._unprocessed = np.split(self._unprocessed, [STEP_SAMPLES])
        played, self._to_play = np.split(self._to_play, [STEP_SAMPLES])
        played = np.pad(played, (0, STEP_SAMPLES - len(played)))
        cleaned = canceller.process(heard, played, has_ended=self._tail_steps is not None)
        # A late canceller's first output is from before it began, and has already been passed on raw.
        cleaned = cleaned[canceller.latency_samples - len(self._in_canceller) :]
        raw, self._in_canceller = np.split(np.concatenate([self._in_canceller, heard]), [len(cleaned)])
        if self._tail_steps:
            self._tail_steps -= 1
        return self._frame(cleaned, played, float(raw @ raw), float(cleaned @ cleaned))

    def _frame(self, samples: Samples, own: Samples | None = None, *energies: float) -> MicFrame:
        frame = MicFrame(self.history.end, self._enhance(samples), own, *energies)
        self.history.add(frame)
        return frame
