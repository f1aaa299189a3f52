"""An engine for each role that nookvox has never heard of: one class and one descriptor each."""

import os

import numpy as np

from nookvox.asr.contract import AsrEngine, Transcription
from nookvox.asr.descriptor import AsrDescriptor
from nookvox.core.audio.pcm import to_pcm
from nookvox.hardware.descriptor import Attribution, CpuChoice
from nookvox.models.voices import Voice, VoiceCatalogue
from nookvox.models.wake_words import WakeWord
from nookvox.tts.contract import Latent, TtsEngine, VoiceInfo
from nookvox.tts.descriptor import TtsDescriptor
from nookvox.wake.contract import STEP_SAMPLES, WakeEngine
from nookvox.wake.descriptor import WakeDescriptor

MAKER = Attribution("A test", "https://example.invalid/")
HUM_RATE_HZ, HUM_FRAME_SAMPLES = 8000, 80


class RulerEngine(AsrEngine):
    """Its transcript tells what it was given, and in which process."""

    def __init__(self, config):
        self._plan = config

    def self_test(self):
        assert self.transcribe([np.zeros(16000)], "no")[0].text

    def languages(self):
        return ["en", "no"]

    def transcribe(self, clips, language):
        return [Transcription(f"{len(clip)} samples, {self._plan}, pid {os.getpid()}", language) for clip in clips]


class Ruler(AsrDescriptor):
    name = "Ruler"
    attribution = MAKER
    engine_class = "support.made_up_engines:RulerEngine"
    language_codes = {"nb": "no"}
    uses_gpu = True

    def is_chosen(self):
        return self.settings.asr.model == "ruler"

    def cpu_choice(self, machine):
        return CpuChoice("short", 3, "a short ruler suits any CPU")

    def gpu_models(self, gpu):
        return ("long", "short")

    def gpu_memory_mb(self, model, compute_type):
        return {"long": 8000, "short": 500}[model]

    def config(self, plan):
        return f"{plan} with {plan.threads} threads"


class ParrotEngine(RulerEngine):
    """Whatever the audio, its transcript is the name of its model."""

    def transcribe(self, clips, language):
        return [Transcription(self._plan, language) for _ in clips]


class Parrot(Ruler):
    engine_class = "support.made_up_engines:ParrotEngine"

    def is_chosen(self):
        return True

    def config(self, plan):
        return self.settings.asr.model


class HummerEngine(TtsEngine):
    """It holds a level for one frame per letter: 0.01 for a, 0.02 for b, and so on."""

    def __init__(self, config):
        self._speaker = config

    def self_test(self):
        assert self.phonemize(self._speaker, "b") == [[2]]

    def voice_info(self, speaker):
        return VoiceInfo(HUM_RATE_HZ, HUM_FRAME_SAMPLES / HUM_RATE_HZ, 0, 0, 0)

    def phonemize(self, speaker, text):
        return [[ord(letter) - ord("a") + 1 for letter in text.lower() if letter.isalpha()]]

    def encode(self, speaker, ids):
        return Latent(len(ids), {"levels": np.array(ids, np.float32) / 100})

    def render(self, speaker, latent, start, stop):
        return to_pcm(latent.tensors["levels"][start:stop].repeat(HUM_FRAME_SAMPLES)), 0


class Hums(VoiceCatalogue):
    """Hummer's files: its one voice is the file `hum` in the data folder."""

    kind = "hums"

    def default(self):
        return Voice("hum", "en_GB", "A hum", own_file=self.settings.data_dir / "hum")

    def voices(self):
        return [self.default()]

    def find(self, name):
        return self.default()

    def model_file(self, voice):
        return voice.own_file

    def published(self):
        return []

    def stored_name(self, name):
        return None

    def ensure(self, name, *, thorough=False):
        return self.settings.data_dir


class Hummer(TtsDescriptor):
    name = "Hummer"
    attribution = MAKER
    engine_class = "support.made_up_engines:HummerEngine"

    def is_chosen(self):
        return self.settings.tts.voice == "hum"

    def catalogue(self):
        return Hums(self.settings)

    def cpu_choice(self, machine):
        return CpuChoice("hum", 1, "humming is no work")

    def config(self, plan, default_speaker):
        return default_speaker


class ClapEngine(WakeEngine):
    """A step's score is its peak."""

    def __init__(self, config):
        self._words = config

    def self_test(self):
        assert self.listen(-1, bytes(4 * STEP_SAMPLES), self._words)[0] == [[0]]

    def load(self, words):
        assert list(words) == self._words

    def listen(self, stream_id, steps, words):
        peaks = np.abs(np.frombuffer(steps, np.float32)).reshape(-1, STEP_SAMPLES).max(axis=1)
        return [[float(peak)] * len(words) for peak in peaks], False

    def forget(self, stream_id):
        """It keeps no state."""


class Clap(WakeDescriptor):
    name = "Clap"
    attribution = MAKER
    engine_class = "support.made_up_engines:ClapEngine"

    def is_chosen(self):
        return self.settings.wake.wake_word_name == ["clap"]

    def words(self):
        return {"clap": WakeWord("clap", self.settings.data_dir / "clap", bundled=True)}

    def config(self, default_words):
        return [str(word.path) for word in default_words]
