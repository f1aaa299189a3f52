"""The default echo canceller, which subtracts the satellite's own voice from the microphone.

WebRTC's canceller also turns down whatever is said over the echo, which is just the wake word that we need to hear.
This one only subtracts. In each frequency band, the echo is a short filter on the last frames that were played, found
by least squares. Frames in which something else is heard count for less, so talking over it does no harm. A small
speaker flattens its peaks, so a share of the sound's cube, found in the same way, counts as played too.

A reply that is cut off leaves samples in the sound system's buffers that are never heard, and subtracting their echo
would add it. So once the speaker has stopped, each frame leaves out as many of the newest taps as suits it best.
The treble has no filter. From then on it is turned down only as far as it may be echo, which spares a talker's "s".
"""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nookvox.core.audio.pcm import Samples
from nookvox.satellite.capture.delay_jump import DelayJumpDetector

Spectra = NDArray[np.complex64]  # bands by frames

STEP_SAMPLES = 1280
HOP_SAMPLES = 256
WINDOW_SAMPLES = 1024
LATENCY_SAMPLES = WINDOW_SAMPLES - HOP_SAMPLES
BANDS = 256  # up to 4 kHz, where the wake word models stop listening; the rest is dropped until the echo has faded
TAPS = 18  # 290 ms of the room's response
EARLY_TAPS = 2  # of those, before the direct sound
MAX_DELAY_FRAMES = 56  # 900 ms from the mixer to the microphone: Bluetooth, and 250 ms of buffers on a busy host
HISTORY_FRAMES = 125  # 2 s, from which the delay is found
CLEAR_PEAK = 1.5  # times the median, for a delay to count as found
JUMP_STEPS = 3  # that it takes to notice a jump of the delay
MEMORY = 0.98  # per step: about four seconds
SMOOTHING = 0.3
CUBE_DAMPING = 1.0  # keeps the cube's share near zero until there is an echo to learn from
DAMPING, MIN_DAMPING = 1e-4, 3e-2  # keep bands in which little is played from fitting noise
TREBLE_MARGIN = 2  # times the treble's expected echo, in power
DAMPING_GROWTH = 1.5  # from tap to tap, as a room's response fades

_FRAMES = STEP_SAMPLES // HOP_SAMPLES
_REFERENCE_FRAMES = HISTORY_FRAMES + MAX_DELAY_FRAMES + TAPS
_WINDOW = (np.hanning(WINDOW_SAMPLES + 1)[:-1] * np.sqrt(8 / 3 * HOP_SAMPLES / WINDOW_SAMPLES)).astype(np.float32)


class _Analysis:
    """The spectra of a stream's latest frames."""

    def __init__(self, kept_frames: int) -> None:
        self._audio = np.zeros(LATENCY_SAMPLES, np.float32)
        self.spectra: Spectra = np.zeros((BANDS, kept_frames), np.complex64)
        self.treble: Spectra = np.zeros((0, _FRAMES), np.complex64)  # the higher bands, of the last step alone
        self.treble_power = np.zeros(kept_frames, np.float32)

    def add(self, samples: Samples) -> None:
        self._audio = np.concatenate([self._audio[-LATENCY_SAMPLES:], samples])
        frames = sliding_window_view(self._audio, WINDOW_SAMPLES)[::HOP_SAMPLES] * _WINDOW
        spectra, self.treble = np.split(np.fft.rfft(frames).T.astype(np.complex64), [BANDS])
        self.spectra = np.concatenate([self.spectra[:, len(frames) :], spectra], axis=1)
        self.treble_power = np.concatenate([self.treble_power[len(frames) :], (np.abs(self.treble) ** 2).sum(axis=0)])


class _Synthesis:
    """Turns one stream's spectra back into samples, a step at a time."""

    def __init__(self) -> None:
        self._overlap = np.zeros(LATENCY_SAMPLES, np.float32)

    def samples(self, spectra: Spectra) -> Samples:
        audio = np.concatenate([self._overlap, np.zeros(STEP_SAMPLES, np.float32)])
        for index, frame in enumerate(np.fft.irfft(spectra.T, WINDOW_SAMPLES) * _WINDOW):
            audio[index * HOP_SAMPLES :][:WINDOW_SAMPLES] += frame
        self._overlap = audio[STEP_SAMPLES:]
        return audio[:STEP_SAMPLES]


class EchoFilter:
    """The canceller for one stretch of playback. It learns the room anew each time, within about a second."""

    latency_samples = LATENCY_SAMPLES

    def __init__(self) -> None:
        self._heard = _Analysis(HISTORY_FRAMES)
        self._reference = np.zeros((_REFERENCE_FRAMES + 1) * HOP_SAMPLES, np.float32)  # what was played lately
        self._played, self._cubed = _Analysis(_REFERENCE_FRAMES), _Analysis(_REFERENCE_FRAMES)
        self._cubed_share = 0.0
        self._cube_sums = np.zeros(2)
        self._steps = 0
        self._delay_frames = self._delay_samples = 0  # the second is the part that is less than a frame
        self._covariance = np.zeros((BANDS, TAPS, TAPS), np.complex128)
        self._correlation = np.zeros((BANDS, TAPS, 1), np.complex128)
        self._filter = np.zeros((BANDS, TAPS, 1), np.complex64)
        self._earlier_fits = deque([(self._covariance, self._correlation, self._filter)], maxlen=JUMP_STEPS + 1)
        self._jumps = DelayJumpDetector()
        self._input, self._echo, self._output = _Synthesis(), _Synthesis(), _Synthesis()

    def process(self, heard: Samples, played: Samples, *, has_ended: bool = False) -> Samples:
        """Take one step of each; what is played must not lag its echo. The result is `latency_samples` late."""
        self._heard.add(heard)
        self._reference = np.concatenate([self._reference[STEP_SAMPLES:], played])
        self._analyse_reference(STEP_SAMPLES)
        self._steps += 1
        if has_ended:
            return self._output.samples(self._residual_after_end())
        steps_per_search = 3 if self._steps * _FRAMES < HISTORY_FRAMES // 2 else 12
        delay_frames = self._delay_frames if self._steps % steps_per_search else self._find_delay()
        if abs(delay_frames - self._delay_frames) > 1:
            self._delay_frames = delay_frames
            self._filter = np.zeros_like(self._filter)
            for _ in range(2):  # the first fit tells which frames hold only echo
                self._learn(min(HISTORY_FRAMES, self._steps * _FRAMES), memory=0)
            self._earlier_fits.clear()
        else:
            self._learn(_FRAMES, MEMORY)
        self._earlier_fits.append((self._covariance, self._correlation, self._filter))
        cleaned = self._output.samples(self._residual(_FRAMES))
        # The latest fit has already bent towards a jump, and would blur it.
        predicted = self._echo.samples((self._inputs(_FRAMES) @ self._earlier_fits[0][2])[..., 0])
        if jump := self._jumps.jump_samples(self._input.samples(self._heard.spectra[:, -_FRAMES:]), predicted):
            self._follow_jump(jump)
        return cleaned

    def _analyse_reference(self, samples: int) -> None:
        end = len(self._reference) - self._delay_samples
        self._played.add(self._reference[end - samples : end])
        self._cubed.add(self._reference[end - samples : end] ** 3)

    def _follow_jump(self, jump_samples: int) -> None:
        """Move the reference with the echo. The room has not changed, so the fit from before the jump still holds."""
        delay = self._delay_frames * HOP_SAMPLES + self._delay_samples + jump_samples
        if not 0 <= delay <= MAX_DELAY_FRAMES * HOP_SAMPLES:
            return
        self._delay_frames, self._delay_samples = divmod(delay, HOP_SAMPLES)
        self._analyse_reference(_REFERENCE_FRAMES * HOP_SAMPLES)
        self._covariance, self._correlation, self._filter = fit = self._earlier_fits[0]
        self._earlier_fits = deque([fit], maxlen=JUMP_STEPS + 1)
        self._jumps, self._steps = DelayJumpDetector(), 0
        self._heard.spectra[:] = 0  # or the search for the delay would find the old one

    def _find_delay(self) -> int:
        """The lag at which the phases of the two agree best."""
        heard, played = (
            spectra / (np.abs(spectra) + 1e-9) for spectra in (self._heard.spectra[::3], self._played.spectra[::3])
        )
        lagged = sliding_window_view(played[:, TAPS:], HISTORY_FRAMES, axis=1)[:, ::-1]
        agreement = (np.abs(lagged @ heard.conj()[..., None]) ** 2).sum(axis=(0, 2))
        if agreement.max() < CLEAR_PEAK * np.median(agreement):
            return self._delay_frames
        return max(0, int(agreement.argmax()) - EARLY_TAPS)

    def _inputs(self, frames: int, plain: float = 1, cubed: float | None = None) -> Spectra:
        """Bands by frames by taps."""
        end = self._played.spectra.shape[1] - self._delay_frames
        recent = np.s_[:, end - frames - TAPS + 1 : end]
        share = self._cubed_share if cubed is None else cubed
        return sliding_window_view(plain * self._played.spectra[recent] + share * self._cubed.spectra[recent], TAPS, 1)

    def _residual(self, frames: int) -> Spectra:
        return self._heard.spectra[:, -frames:] - (self._inputs(frames) @ self._filter)[..., 0]

    def _residual_after_end(self) -> Spectra:
        """The last step, at the full bandwidth, less as much of the echo as was really played."""
        by_tap = np.pad(self._inputs(_FRAMES) * self._filter.transpose(0, 2, 1), ((0, 0), (0, 0), (1, 0)))
        echoes = by_tap.cumsum(axis=2)  # of the oldest taps alone, for each number of them
        heard = self._heard.spectra[:, -_FRAMES:]
        taps_heard = (np.abs(heard[..., None] - echoes) ** 2).sum(axis=0).argmin(axis=1)
        echo = echoes[:, np.arange(_FRAMES), taps_heard]
        echo_share = TREBLE_MARGIN * self._treble_echo(taps_heard) / (self._heard.treble_power[-_FRAMES:] + 1e-9)
        return np.concatenate([heard - echo, np.maximum(0, 1 - echo_share) * self._heard.treble])

    def _treble_echo(self, taps_heard: NDArray[np.intp]) -> NDArray[np.float32]:
        """The power of the treble's echo in each frame of the last step, if the room treats it like the bands below."""
        end = len(self._played.treble_power) - self._delay_frames
        played = sliding_window_view(self._played.treble_power[end - _FRAMES - TAPS + 1 : end], TAPS)
        gains = (np.abs(self._filter[BANDS // 2 :, :, 0]) ** 2).mean(axis=0)
        return np.asarray((played * gains * (np.arange(TAPS) < taps_heard[:, None])).sum(axis=1), np.float32)

    def _learn(self, frames: int, memory: float) -> None:
        inputs = np.ascontiguousarray(self._inputs(frames))
        power = np.abs(self._residual(frames)) ** 2
        # Dividing by the error's size turns squares into absolute values, which outliers sway far less.
        error = np.sqrt(power + SMOOTHING * power.mean(axis=1, keepdims=True) + 1e-9)
        weighted = (inputs.conj() / error[..., None]).transpose(0, 2, 1)
        self._covariance = memory * self._covariance + weighted @ inputs
        self._correlation = memory * self._correlation + weighted @ self._heard.spectra[:, -frames:, None]
        damping = DAMPING * np.trace(self._covariance, axis1=1, axis2=2).real[:, None, None] / TAPS + MIN_DAMPING
        damping = damping * np.diag(DAMPING_GROWTH ** np.arange(TAPS)[::-1])
        self._filter = np.linalg.solve(self._covariance + damping, self._correlation).astype(np.complex64)
        self._learn_distortion(frames, error, memory)

    def _learn_distortion(self, frames: int, error: NDArray[np.float32], memory: float) -> None:
        echo, of_cube = ((self._inputs(frames, *shares) @ self._filter)[..., 0] / error for shares in ((1, 0), (0, 1)))
        # Whatever the cube has in common with the sound itself, the filter has already taken.
        own = of_cube - echo * (np.vdot(echo, of_cube).real / (np.vdot(echo, echo).real + 1e-9))
        left = self._heard.spectra[:, -frames:] / error - echo
        self._cube_sums = memory * self._cube_sums + [np.vdot(own, left).real, np.vdot(own, own).real]
        self._cubed_share = float(self._cube_sums[0] / (self._cube_sums[1] + CUBE_DAMPING))
