"""The Protocol that every text-to-speech engine implements, and the values that pass between it and the service.

Speech is made in three steps: text to token ids, ids to a latent, and slices of the latent to sound. The worker keeps
nothing between calls but loaded voices. A sentence in progress lives in the service, so a restarted worker carries on
in mid-sentence, and a client that leaves has nothing to clean up.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from nookvox.core.workers.launch import Engine

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Speaker:
    """One speaker of one voice, as the engine is told of it."""

    model: Path
    modified_ns: int  # a replaced file is another voice
    number: int | None = None
    language: str = ""


@dataclass(frozen=True)
class VoiceInfo:
    """The facts about a loaded voice that the service needs in order to pace its slices."""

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
        """A range of the frames. Tensors that do not run along time, such as a speaker's, stay whole."""
        stop = min(stop, self.frames)
        tensors = dict(self.tensors)
        for name, tensor in self.tensors.items():
            per_frame, left = divmod(tensor.shape[-1] if tensor.ndim else 0, self.frames)
            if per_frame and not left:
                tensors[name] = tensor[..., start * per_frame : stop * per_frame].copy()
        return Latent(stop - start, tensors)


class TtsEngine(Engine, Protocol):
    """A text-to-speech engine. One that cannot render in slices makes all of the sound in `encode`."""

    def voice_info(self, speaker: Speaker) -> VoiceInfo:
        """The voice's sample rate and speed. This and the other methods load the voice if need be."""
        ...

    def phonemize(self, speaker: Speaker, text: str) -> list[list[int]]:
        """The model's token ids, for each sentence of the text that has any sound in it."""
        ...

    def encode(self, speaker: Speaker, ids: list[int]) -> Latent:
        """Settle the timing of one sentence."""
        ...

    def render(self, speaker: Speaker, latent: Latent, start: int, stop: int) -> tuple[bytes, float]:
        """The 16-bit mono samples of a range of frames, and the seconds that rendering them took."""
        ...
