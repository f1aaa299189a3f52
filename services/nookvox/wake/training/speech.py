"""Turns text into phonemes, and has Piper's voices say phonemes in many ways. Runs in a worker."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.phonemize_espeak import EspeakPhonemizer

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples, resample
from nookvox.core.errors import RequestError
from nookvox.core.workers.onnx_session import open_session
from nookvox.models.piper_config import read_config

# eSpeak's voices for a language, where they are not just its code. The first is the usual one.
ACCENTS = {
    "en": ("en-us", "en", "en-us", "en", "en-gb-scotland", "en-029", "en-gb-x-gbclan", "en-us-nyc"),
    "es": ("es", "es-419"),
    "pt": ("pt-br", "pt"),
    "zh": ("cmn",),
}
LENGTH_SCALES, NOISE_SCALES, TIMING_NOISE_SCALES = (0.8, 1.35), (0.4, 0.9), (0.5, 1.1)
FRAME_SAMPLES = 160
SILENT_DB = 32  # below a take's loudest frame
ABOVE_NOISE_DB = 10


class Phonemizer:
    """eSpeak, for one language."""

    def __init__(self, language: str) -> None:
        self._espeak = EspeakPhonemizer()
        self.accents = ACCENTS.get(language, (language,))
        with suppress(RuntimeError):
            self.phonemes("a")
            return
        raise RequestError(f'the voices cannot read the language "{language}". Choose another.')

    def phonemes(self, text: str, accent: str | None = None) -> str:
        return " ".join("".join(each) for each in self._espeak.phonemize(accent or self.accents[0], text)).strip()


class Speaker:
    """One Piper voice."""

    def __init__(self, model: Path) -> None:
        self._voice = PiperVoice(open_session(model), PiperConfig.from_dict(read_config(model)))

    def say(self, phonemes: str, rng: np.random.Generator | None) -> Samples:
        """One take, with no silence around it. With `rng`, its speed and liveliness are random."""
        config, manner = self._voice.config, SynthesisConfig()
        if rng is not None:
            manner = SynthesisConfig(
                speaker_id=int(rng.integers(config.num_speakers)),
                length_scale=rng.uniform(*LENGTH_SCALES),
                noise_scale=rng.uniform(*NOISE_SCALES),
                noise_w_scale=rng.uniform(*TIMING_NOISE_SCALES),
            )
        ids = self._voice.phonemes_to_ids([each for each in phonemes if each in config.phoneme_id_map])
        audio = np.asarray(self._voice.phoneme_ids_to_audio(ids, manner), np.float32)
        return trimmed(resample(audio, config.sample_rate, SPEECH_RATE_HZ))


def trimmed(audio: Samples, *, has_noise: bool = False) -> Samples:
    """The audio from its first sound to its last. If it `has_noise`, a sound must also stand out from that."""
    power = (np.pad(audio, (0, -len(audio) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES) ** 2).mean(axis=1)
    noise = min(np.quantile(power, 0.2) * 10 ** (ABOVE_NOISE_DB / 10), power.max() / 100) if has_noise else 0
    sounding = np.flatnonzero(power >= max(noise, power.max() * 10 ** (-SILENT_DB / 10)))
    return audio[sounding[0] * FRAME_SAMPLES : (sounding[-1] + 1) * FRAME_SAMPLES]
