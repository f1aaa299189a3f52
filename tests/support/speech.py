"""Speech for tests, from Piper's own synthesis with its randomness off."""

import json
import re
import time
import wave
from dataclasses import replace
from functools import cache

import numpy as np
import soxr
from piper import PiperConfig, PiperVoice, SynthesisConfig

from nookvox.core.workers.onnx_session import open_session
from rig.tools import MODELS
from support.client import pcm
from support.command import VOICE

RATE = 16000
PROGRAMME = (  # for a television; it has no pause
    "and over in the western counties the farmers have been waiting all through the summer for a rain that never came "
    "while the price of wheat and barley went on rising and nobody in the capital could say what would happen next"
)
VOICE_FILE = MODELS / "models" / "piper" / VOICE / f"{VOICE}.onnx"


@cache
def piper():
    # Piper's own session spins on every core, which starves the tests that run beside this one.
    config = PiperConfig.from_dict(json.loads(VOICE_FILE.with_suffix(".onnx.json").read_bytes()))
    return PiperVoice(open_session(VOICE_FILE, threads=0), config)  # 0: one for each core


@cache
def _spoken(text):
    return _synthesize(piper(), text)


def _synthesize(voice, text):
    chunks = list(voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)))
    return soxr.resample(np.concatenate([chunk.audio_float_array for chunk in chunks]), chunks[0].sample_rate, RATE)


def speak_in(language, text):
    """The English voice reads another language's phonemes, with a strong accent."""
    voice = replace(piper(), config=replace(piper().config, espeak_voice=language))
    return _synthesize(voice, text)


def speak(*parts):
    """Float samples at 16 kHz. A text is spoken; a number is that many seconds of silence."""
    return np.concatenate(
        [_spoken(part) if isinstance(part, str) else np.zeros(round(part * RATE), np.float32) for part in parts]
    )


def send_live(client, audio):
    began = time.monotonic()
    for at in range(0, len(audio), 640):
        time.sleep(max(0, began + at / RATE - time.monotonic()))
        client.send_chunks(audio[at : at + 640])


def words(text):
    return " ".join(re.findall(r"[\w']+", text.lower()))


def save(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm(samples))
    return path
