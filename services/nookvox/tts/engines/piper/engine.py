"""Piper voices: text to phonemes, phonemes to a latent, slices of that to sound. Runs in a worker."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import final

import numpy as np
from cachetools import LRUCache
from piper import PiperConfig, PiperVoice

from nookvox.core.audio.pcm import Samples, to_pcm
from nookvox.core.errors import EngineError, ModelError, NookvoxError
from nookvox.core.workers.onnx_session import CPU
from nookvox.models.piper_config import read_config
from nookvox.tts.contract import Latent, Speaker, TtsEngine, VoiceInfo
from nookvox.tts.engines.piper.config import PiperEngineConfig
from nookvox.tts.engines.piper.network import Network, load_network
from nookvox.tts.engines.piper.phonemes import phoneme_ids
from nookvox.tts.loudness import gain_for, limit

MAX_LOADED_VOICES = 3
SAMPLE_TEXT = "1 2 3 4 5."  # digits are read in every language
MIN_PEAK = 0.01
PLAUSIBLE_SECONDS_PER_ID = (0.005, 0.3)
MAX_SLICING_ERROR = 0.02  # of the peak: far above rounding on any device, far below a wrong cut


@dataclass
class _Voice:
    """A loaded voice, with the gain of each speaker that has been used."""

    piper: PiperVoice
    network: Network
    gains: dict[int | None, float] = field(default_factory=dict)
    seconds_per_frame: float = 0


@final
class PiperEngine(TtsEngine):
    """Keeps the last few voices loaded, and tests each speaker on first use."""

    def __init__(self, config: PiperEngineConfig) -> None:
        self._config = config
        self._voices: LRUCache[tuple[object, ...], _Voice] = LRUCache(MAX_LOADED_VOICES)
        self._voice(config.default_speaker)

    def self_test(self) -> None:
        speaker = self._config.default_speaker
        self._test_and_calibrate(self._voice(speaker), speaker)

    def voice_info(self, speaker: Speaker) -> VoiceInfo:
        voice = self._voice(speaker)
        rate_hz, network = voice.piper.config.sample_rate, voice.network
        frame_s = voice.piper.config.hop_length / rate_hz
        return VoiceInfo(rate_hz, frame_s, network.context_frames, network.overhead_frames, voice.seconds_per_frame)

    def phonemize(self, speaker: Speaker, text: str) -> list[list[int]]:
        return phoneme_ids(self._voice(speaker).piper, text, speaker.language)

    def encode(self, speaker: Speaker, ids: list[int]) -> Latent:
        voice, ours = self._voice(speaker), self._config
        chosen = (ours.noise_scale, ours.length_scale, ours.noise_w_scale)
        own = (voice.piper.config.noise_scale, voice.piper.config.length_scale, voice.piper.config.noise_w_scale)
        scales = [default if value is None else value for value, default in zip(chosen, own, strict=True)]
        return _encode(voice, speaker, ids, scales)

    def render(self, speaker: Speaker, latent: Latent, start: int, stop: int) -> tuple[bytes, float]:
        voice = self._voice(speaker)
        began = time.perf_counter()
        pcm = to_pcm(limit(voice.network.render(latent, start, stop) * voice.gains[speaker.number]))
        return pcm, time.perf_counter() - began

    def _voice(self, speaker: Speaker) -> _Voice:
        key = speaker.model, speaker.modified_ns
        if key not in self._voices:
            self._voices[key] = self._load(speaker)
        voice = self._voices[key]
        if speaker.number not in voice.gains:
            self._test_and_calibrate(voice, speaker)
        return voice

    def _load(self, speaker: Speaker) -> _Voice:
        path, ours = speaker.model, self._config
        print("loading", path, flush=True)  # names the file if a library crashes on it
        try:
            config = PiperConfig.from_dict(read_config(path))
            # Piper only turns text into phonemes here, for which it needs no session.
            piper = PiperVoice(None, config, download_dir=ours.cache_dir)
            load = partial(load_network, path, config.hop_length, ours.threads, ours.provider)
            voice = _in_slices(piper, load, speaker) or _Voice(piper, load(whole=True))
        except NookvoxError:
            raise
        except Exception as error:  # the libraries' exceptions share no base
            cause = " ".join(str(error).split())[:300].rstrip(".")
            if ours.provider != CPU:
                raise EngineError(f"{ours.provider} cannot run {path}: {cause}") from None
            raise ModelError(
                f'voice "{path.stem}": cannot load {path}: {cause}. Restore it and its .json, or choose another voice.'
            ) from None
        return voice

    def _test_and_calibrate(self, voice: _Voice, speaker: Speaker) -> None:
        """Check that the voice speaks, and note how loud and how fast it is."""
        ids = _sample_ids(voice.piper, speaker.language)
        latent = _encode(voice, speaker, ids, [0, 1, 0])
        began = time.perf_counter()
        audio = voice.network.render(latent, 0, latent.frames)
        voice.seconds_per_frame = (time.perf_counter() - began) / latent.frames
        if fault := _fault(audio, len(audio) / voice.piper.config.sample_rate / len(ids)):
            raise EngineError(f"{speaker.model} failed its self-test: {fault}. Restore it, or choose another voice.")
        voice.gains[speaker.number] = gain_for(audio)


def _fault(audio: Samples, seconds_per_id: float) -> str | None:
    """The reason why a voice's sample is not speech, or None."""
    if not np.isfinite(audio).all():
        return "its samples are not numbers"
    if np.abs(audio).max() < MIN_PEAK:
        return "it is silent"
    if not PLAUSIBLE_SECONDS_PER_ID[0] < seconds_per_id < PLAUSIBLE_SECONDS_PER_ID[1]:
        return "its speech has an impossible length"
    return None


def _sample_ids(piper: PiperVoice, language: str) -> list[int]:
    if sentences := phoneme_ids(piper, SAMPLE_TEXT, language):
        return sentences[0]
    return piper.phonemes_to_ids([symbol for symbol in piper.config.phoneme_id_map if symbol.isalpha()][:20])


def _encode(voice: _Voice, speaker: Speaker, ids: list[int], scales: list[float]) -> Latent:
    number = voice.piper.config.default_speaker_id if speaker.number is None else speaker.number
    return voice.network.encode(
        {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
            "sid": np.array([number], np.int64),
        }
    )


def _in_slices(piper: PiperVoice, load: Callable[[], Network], speaker: Speaker) -> _Voice | None:
    """The voice, loaded for rendering in slices. None if that fails, and it must be loaded whole."""
    try:
        voice = _Voice(piper, load())
        return voice if _slices_match(voice, speaker) else None
    except NookvoxError:
        raise
    except Exception as error:  # the libraries' exceptions share no base
        print("cannot render in slices:", error, flush=True)
        return None


def _slices_match(voice: _Voice, speaker: Speaker) -> bool:
    """Whether a slice equals the same frames of the whole. A graph may look further than its convolutions do."""
    latent = _encode(voice, speaker, _sample_ids(voice.piper, speaker.language), [0, 1, 0])
    frames = max(1, latent.frames // 4)
    whole = voice.network.render(latent, 0, frames)
    sliced = voice.network.render(latent.cut(0, frames + voice.network.context_frames), 0, frames)
    return bool(np.abs(whole - sliced).max() <= MAX_SLICING_ERROR * np.abs(whole).max())
