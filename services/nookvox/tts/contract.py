"""What the text-to-speech service and its worker agree on.

The worker keeps nothing between calls but loaded voices. A sentence in progress lives in the service, so a restarted
worker carries on in mid-sentence, and a client that leaves has nothing to clean up.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Speaker:
    model: Path
    modified_ns: int  # a replaced file is another voice
    number: int | None = None
    language: str = ""


@dataclass(frozen=True)
class PiperEngineConfig:
    default_speaker: Speaker
    cache_dir: Path
    threads: int = 1
    provider: str = "CPUExecutionProvider"
    length_scale: float | None = None
    noise_scale: float | None = None
    noise_w_scale: float | None = None


@dataclass(frozen=True)
class VoiceInfo:
    rate_hz: int
    frame_s: float
    context_frames: int  # needed on each side of a slice
    overhead_frames: float  # what that context costs, in frames of output
    seconds_per_frame: float  # rendering time, as measured on loading


@dataclass(frozen=True)
class Latent:
    """A sentence whose timing is settled. Any range of its frames can be rendered."""

    frames: int
    tensors: Tensors

    def cut(self, start: int, stop: int) -> "Latent":
        """Tensors that do not run along time, such as a speaker's, stay whole."""
        stop = min(stop, self.frames)
        tensors = {
            name: tensor[..., start:stop].copy() if tensor.shape[-1:] == (self.frames,) else tensor
            for name, tensor in self.tensors.items()
        }
        return Latent(stop - start, tensors)
