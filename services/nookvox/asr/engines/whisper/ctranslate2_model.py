"""A Whisper model on CTranslate2. It runs on a GPU, and on the CPU where `onnx/` does not suit."""

from functools import cached_property
from typing import Any, final

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.model import Generated, Request, WhisperModel
from nookvox.asr.engines.whisper.onnx.token_tree import StepDecoder, TokenTree
from nookvox.asr.engines.whisper.onnx.weights import Weights
from nookvox.core.audio.pcm import Samples

ALIGNED_FRAMES = 20  # only the tokens' probabilities are wanted, and those do not depend on this

Tensor = Any  # CTranslate2's, on the model's device


@final
class CTranslate2Model(WhisperModel[Tensor]):
    """Encodes and decodes several clips as one batch."""

    def __init__(self, config: WhisperConfig) -> None:
        super().__init__(config)
        self._model = ctranslate2.models.Whisper(
            str(config.folder), config.device, compute_type=config.compute_type, intra_threads=config.threads
        )
        self._threads = config.threads
        self.device = self._model.device
        self.is_multilingual = self._model.is_multilingual
        self.features = FeatureExtractor(feature_size=self._model.n_mels)

    @cached_property
    def step_decoder(self) -> StepDecoder:
        return StepDecoder(Weights(self._file), self._threads)

    def token_tree(self, encoded: Tensor) -> TokenTree:
        frames = np.array(encoded.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))[0]
        return self.step_decoder.tree(frames)

    def encode(self, clips: list[Samples], window_s: float) -> Tensor:
        windows = [self._features(clip, window_s) for clip in clips]
        return self._model.encode(ctranslate2.StorageView.from_array(np.ascontiguousarray(windows, np.float32)))

    def _language_token(self, encoded: Tensor) -> str:
        return str(self._model.detect_language(encoded)[0][0][0])

    def _generate(self, encoded: Tensor, request: Request) -> list[Generated]:
        prompt, limit = request.prompt, request.limit
        results = self._model.generate(
            encoded,
            [prompt] * encoded.shape[0],
            beam_size=request.beams,
            max_length=max(2 * limit, len(prompt) + limit),  # CTranslate2 generates half of it at most
            no_repeat_ngram_size=request.no_repeat_ngram_size,
            return_scores=True,
            return_no_speech_prob=True,
        )
        return [Generated(each.sequences_ids[0], each.scores[0], each.no_speech_prob) for each in results]

    def _fit(self, encoded: Tensor, tokenizer: Tokenizer, tokens: list[int]) -> float | None:
        try:
            (aligned,) = self._model.align(encoded, tokenizer.sot_sequence, [tokens], ALIGNED_FRAMES)
        except RuntimeError:  # an old conversion has no alignment heads
            return None
        return float(np.log(np.maximum(aligned.text_token_probs, 1e-30)).mean())
