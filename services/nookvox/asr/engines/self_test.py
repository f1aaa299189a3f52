"""The clip with known words on which every speech-to-text engine tests itself."""

import wave
from importlib.resources import files

from nookvox.core.audio.pcm import Samples, to_samples
from nookvox.core.errors import EngineError

WORDS = ("please", "turn", "on", "the", "kitchen", "light")


def self_test_clip() -> Samples:
    with files(__package__).joinpath("self_test.wav").open("rb") as file, wave.open(file) as clip:
        return to_samples(clip.readframes(clip.getnframes()))


def is_self_test(text: str) -> bool:
    return tuple("".join(filter(str.isalpha, word)) for word in text.lower().split()) == WORDS


def misheard(text: str) -> EngineError:
    return EngineError(
        f'the self-test says "{" ".join(WORDS)}", but the model heard "{text[:80]}". '
        "If it is a fine-tune that has lost its English, start with --no-word-check."
    )
