"""A running recording of one of the sound card's devices."""

import wave
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rig.process import Env, Process
from rig.waiting import wait_until

Samples = NDArray[np.int16] | NDArray[np.floating]

# About -50 dBFS. The virtual devices' silence is exact, so this only has to ignore a sound's faint tail.
AUDIBLE = 100


def to_pcm(samples: Samples) -> bytes:
    if np.issubdtype(samples.dtype, np.floating):
        samples = np.clip(samples, -1, 1) * 32767
    return samples.astype("<i2").tobytes()


class Recording:
    """Mono, 16 bits. Silence is recorded too, so a position in the samples is a time."""

    def __init__(self, source: str, rate: int, path: Path, env: Env) -> None:
        self.rate = rate
        self._path = path
        self._final: NDArray[np.int16] | None = None
        path.touch()
        options = ["--raw", "--format=s16le", "--channels=1", f"--rate={rate}", "--latency-msec=20"]
        self._process = Process(["parec", f"--device={source}", *options, path], env=env)

        def flowing() -> bool:
            self._process.check_running()
            return self.samples.size > 0

        wait_until(flowing, f"the recording of {source} to start")

    @property
    def samples(self) -> NDArray[np.int16]:
        """Everything so far."""
        return np.fromfile(self._path, "<i2") if self._final is None else self._final

    @property
    def seconds(self) -> float:
        return (self._path.stat().st_size // 2 if self._final is None else self._final.size) / self.rate

    def latest(self, seconds: float) -> NDArray[np.int16]:
        """The end of a running recording."""
        return np.fromfile(self._path, "<i2", offset=2 * max(0, round((self.seconds - seconds) * self.rate)))

    def wait_for_sound(self, *, after: float = 0, timeout: float = 30) -> float:
        """Wait for anything audible later than `after` seconds into the recording, and return when it began."""
        wait_until(lambda: self._audible_times(after).size, "a sound", timeout)
        return float(self._audible_times(after)[0])

    def wait_for_utterance(self, *, after: float = 0, quiet: float = 1, timeout: float = 60) -> NDArray[np.int16]:
        """Wait for a sound and then `quiet` seconds of silence, and return the recording from `after` to there."""

        def ended() -> bool:
            now, times = self.seconds, self._audible_times(after)
            return times.size > 0 and now - times[-1] >= quiet

        wait_until(ended, "a sound to begin and end", timeout)
        return self.samples[round(after * self.rate) :]

    def save(self, path: Path, samples: Samples | None = None) -> Path:
        """Write the recording, or a part of it, as a WAV file."""
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            file.writeframes(to_pcm(self.samples if samples is None else samples))
        return path

    def stop(self) -> None:
        self._process.close()
        self._final = self.samples

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _audible_times(self, after: float) -> NDArray[np.float64]:
        times = np.flatnonzero(np.abs(self.samples.astype(np.int32)) > AUDIBLE) / self.rate
        return times[times >= after]
