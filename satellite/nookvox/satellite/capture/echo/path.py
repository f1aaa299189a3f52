"""A model of the echo path: the speaker, the room and the microphone.

In each frequency band, the echo is a short filter on the last frames that were played, found by least squares. Frames
in which something else is heard count for less, so talking over the echo does no harm. A small speaker flattens its
peaks, so a share of the sound's cube, found in the same way, counts as played too.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nookvox.core.audio.pcm import Samples
from nookvox.satellite.capture.echo.spectra import (
    BANDS,
    HOP_SAMPLES,
    LATENCY_SAMPLES,
    OVERLAP,
    WINDOW_SAMPLES,
    Spectra,
    Synthesis,
    analyse,
    power,
)

TAPS = 15  # 300 ms of the room's response
MIN_MEMORY_FRAMES, MAX_MEMORY_FRAMES = 20, 300  # a young model forgets sooner, as its first data was badly aligned
SMOOTHING = 0.3
BANDS_AT_ONCE = 12  # so that the work stays in the processor's cache
CUBE_DAMPING = 1.0  # keeps the cube's share near zero until there is an echo to learn from
DAMPING, MIN_DAMPING = 1e-4, 3e-2  # keep bands in which little is played from fitting noise
DAMPING_GROWTH = 1.6  # from tap to tap, as a room's response fades


@dataclass(frozen=True)
class Stretch:
    """Some frames of the microphone. What was played begins `TAPS` - 1 frames earlier."""

    heard: Spectra
    played: Spectra
    cubed: Spectra


class EchoPath:
    """Predicts the echo of what is played, and learns from each stretch that it is shown."""

    def __init__(self) -> None:
        self.age_frames = 0  # that it has learnt from
        self.cubed_share = 0.0
        self._cube_sums = np.zeros(2)
        self._covariance = np.zeros((BANDS, TAPS, TAPS), np.complex128)
        self._correlation = np.zeros((BANDS, TAPS), np.complex128)
        self._taps: Spectra = np.zeros((TAPS, BANDS), np.complex64)  # the oldest frame's first

    @classmethod
    def fitted_to(cls, stretch: Stretch) -> Self:
        path = cls()
        for _ in range(2):  # the first fit tells which frames hold only echo
            path._learn(stretch, memory=0)
        path.age_frames = len(stretch.heard)
        return path

    def distorted(self, played: Samples) -> Samples:
        return np.asarray(played * (1 + self.cubed_share * played * played), np.float32)

    def echo(self, played: Spectra) -> Spectra:
        """The echo of frames that are already distorted. It has `TAPS` - 1 frames fewer."""
        frames = len(played) - TAPS + 1
        echo: Spectra = played[:frames] * self._taps[0]
        for tap in range(1, TAPS):
            echo += played[tap : tap + frames] * self._taps[tap]
        return echo

    def echo_by_tap(self, played: Spectra) -> Spectra:
        return sliding_window_view(played, len(played) - TAPS + 1, axis=0).transpose(0, 2, 1) * self._taps[:, None]

    def impulse_response(self) -> Samples:
        ends = WINDOW_SAMPLES + HOP_SAMPLES * np.arange(2 * TAPS + OVERLAP - 1, dtype=float)
        click = np.zeros(int(ends[-1]), np.float32)
        click[int(ends[TAPS - 1]) - HOP_SAMPLES] = 1
        return Synthesis().samples(self.echo(analyse(click, ends)))[LATENCY_SAMPLES:]

    def scale(self, gain: float) -> None:
        """Follow a change of the speaker's volume."""
        self._taps *= gain
        self._correlation *= gain

    def learn(self, stretch: Stretch) -> None:
        memory_frames = min(MIN_MEMORY_FRAMES + self.age_frames / 2, MAX_MEMORY_FRAMES)
        self._learn(stretch, math.exp(-len(stretch.heard) / memory_frames))
        self.age_frames += len(stretch.heard)

    def _learn(self, stretch: Stretch, memory: float) -> None:
        played = stretch.played + self.cubed_share * stretch.cubed
        left = power(stretch.heard - self.echo(played))
        # Dividing by the error's size turns squares into absolute values, which outliers sway far less.
        weights = 1 / np.sqrt(left + SMOOTHING * left.mean(axis=0) + 1e-9)
        windows = sliding_window_view(np.ascontiguousarray(played.T), len(left), axis=1)  # bands by taps by frames
        self._covariance *= memory
        self._correlation *= memory
        for first in range(0, BANDS, BANDS_AT_ONCE):
            bands = slice(first, first + BANDS_AT_ONCE)
            inputs = np.ascontiguousarray(windows[bands])
            weighted = inputs.conj() * np.ascontiguousarray(weights.T[bands, None], np.complex64)
            self._covariance[bands] += weighted @ inputs.transpose(0, 2, 1)
            self._correlation[bands] += (weighted @ np.ascontiguousarray(stretch.heard.T[bands, :, None]))[..., 0]
        damping = DAMPING * np.trace(self._covariance, axis1=1, axis2=2).real[:, None, None] / TAPS + MIN_DAMPING
        damped = self._covariance + damping * np.diag(DAMPING_GROWTH ** np.arange(TAPS)[::-1])
        self._taps = np.linalg.solve(damped, self._correlation[..., None])[..., 0].T.astype(np.complex64, order="C")
        self._learn_distortion(stretch, weights, memory)

    def _learn_distortion(self, stretch: Stretch, weights: NDArray[np.float32], memory: float) -> None:
        echo, of_cube = self.echo(stretch.played) * weights, self.echo(stretch.cubed) * weights
        # Whatever the cube has in common with the sound itself, the filter has already taken.
        own = of_cube - echo * (np.vdot(echo, of_cube).real / (np.vdot(echo, echo).real + 1e-9))
        left = stretch.heard * weights - echo
        self._cube_sums = memory * self._cube_sums + [np.vdot(own, left).real, np.vdot(own, own).real]
        self.cubed_share = float(self._cube_sums[0] / (self._cube_sums[1] + CUBE_DAMPING))
