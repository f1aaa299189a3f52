"""A made-up home, with its commands and with sentences that are none, spoken by Piper's voices in noise.

Even lines chose the thresholds of the repair, in the tuning voices. Odd lines are for reporting, and add a third voice.
"""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from piper import PiperVoice, SynthesisConfig

from compare.signals import RATE, Samples, hiss, mix

FOLDER = Path(__file__).parent
HOME, SENTENCES = FOLDER / "home.yaml", FOLDER / "sentences"
TUNING_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
VOICES = (*TUNING_VOICES, "en_GB-cori-high")
SNRS_DB = (30, 15, 8)


@cache
def _voice(data_dir: Path, name: str) -> PiperVoice:
    return PiperVoice.load(data_dir / "models" / "piper" / name / f"{name}.onnx")


def spoken(
    kind: str, data_dir: Path, noises: list[Samples], limit: int | None = None, *, tuning: bool = False
) -> Iterator[tuple[str, Samples]]:
    """Each line of commands.txt or others.txt in two voices, at its own pace and level of noise."""
    for text in (FOLDER / f"{kind}.txt").read_text("utf-8").splitlines()[not tuning :: 2][:limit]:
        chance = random.Random(text)
        for name in chance.sample(TUNING_VOICES if tuning else VOICES, 2):
            config = SynthesisConfig(length_scale=chance.uniform(0.8, 1.15), noise_scale=0, noise_w_scale=0, volume=0.5)
            chunks = list(_voice(data_dir, name).synthesize(f"{text}.", config))
            speech = soxr.resample(
                np.concatenate([each.audio_float_array for each in chunks]), chunks[0].sample_rate, RATE
            )
            yield (
                text,
                mix(np.concatenate([hiss(0.2), speech, hiss(0.2)]), chance.choice(noises), chance.choice(SNRS_DB)),
            )
