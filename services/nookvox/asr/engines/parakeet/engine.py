"""The Parakeet engine, which decodes with onnx-asr. Runs in a worker."""

import json
import math
from typing import Any, final

from nookvox.asr.contract import AsrEngine, Spotted, Transcription
from nookvox.asr.engines.parakeet.config import CONFIG, ENCODER, EUROPEAN_LANGUAGES, VOCABULARY, ParakeetConfig
from nookvox.asr.engines.parakeet.sessions import InterruptibleEncoder, ScriptDecoder
from nookvox.asr.engines.self_test import is_self_test, misheard, self_test_clip
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import EngineError, ModelError
from nookvox.core.memory import release_freed_memory
from nookvox.core.workers.onnx_session import CPU, session_options


@final
class ParakeetEngine(AsrEngine):
    """A multilingual model cannot be told the language, and does not say which one it heard."""

    def __init__(self, config: ParakeetConfig) -> None:
        import onnx_asr  # only now that onnxruntime's telemetry is off

        self._config, folder = config, config.folder
        print("loading", folder, flush=True)  # names the folder if the library crashes on it
        try:
            own = json.loads((folder / CONFIG).read_bytes())
            is_multilingual = "<|fr|>" in (folder / VOCABULARY).read_text("utf-8")
            self._languages = (EUROPEAN_LANGUAGES if is_multilingual else "en").split()
            self._model = onnx_asr.load_model(
                own["model_type"],
                folder,
                quantization="int8" if (folder / f"{ENCODER}.int8.onnx").exists() else None,
                sess_options=session_options(config.threads),
                providers=[CPU],
            ).with_timestamps()
            parts: Any = self._model.asr
            parts._encoder = InterruptibleEncoder(parts._encoder)
            parts._decoder_joint = self._decoder = ScriptDecoder(parts._decoder_joint, parts._vocab)
        except Exception as error:  # the libraries' exceptions share no base
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise ModelError(f"cannot load {folder}: {cause}. Restore the model, or choose another.") from None
        release_freed_memory()

    def self_test(self) -> None:
        self._decoder.set_language("en")
        heard = self._model.recognize(self_test_clip())
        if not all(map(math.isfinite, heard.logprobs or ())):
            raise EngineError("the model's scores are not numbers. Restore the model.")
        if self._config.word_check and not is_self_test(heard.text):
            raise misheard(heard.text)

    def languages(self) -> list[str]:
        return self._languages

    def spot(self, clip: Samples, language: str | None, phrase: str) -> Spotted:
        raise ModelError("Parakeet cannot be told how a name is spelt, and would refuse real wake words.")

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        language = language or (self._languages[0] if len(self._languages) == 1 else None)
        self._decoder.set_language(language)
        texts = (self._model.recognize(clip).text for clip in clips)
        return [Transcription(text.replace("<unk>", "").strip(), language) for text in texts]
