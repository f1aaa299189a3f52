"""A Whisper model on onnxruntime, in int8 on the CPU."""

import json
import math
from typing import final

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from nookvox.asr.engines.self_test import self_test_clip
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.model import FULL_WINDOW_S, TIMESTAMP_S, Generated, Request, WhisperModel
from nookvox.asr.engines.whisper.onnx.beam_search import Rules, beam_search
from nookvox.asr.engines.whisper.onnx.encoder import Encoder
from nookvox.asr.engines.whisper.onnx.padding import Padding
from nookvox.asr.engines.whisper.onnx.padding_cache import Paddings, cached_paddings
from nookvox.asr.engines.whisper.onnx.token_tree import StepDecoder, TokenTree
from nookvox.asr.engines.whisper.onnx.weights import Weights
from nookvox.core.audio.pcm import Samples
from nookvox.core.memory import release_freed_memory

FRAME_SAMPLES = 320
OWN_PADDING_FRAMES = 24  # the padding just after a clip depends on it, and so is encoded with it
MULTILINGUAL_TOKENS = 51865
SILENT_END_S = 0.5  # the end of a clip, which holds no further word once a segment has closed there

Trees = list[TokenTree]  # the decoder on each clip


@final
class OnnxModel(WhisperModel[Trees]):
    """Takes clips one at a time. Its quick window is the full one, with a summary in place of the padding."""

    device = "cpu"
    summarises_padding = True

    def __init__(self, config: WhisperConfig, weights: Weights) -> None:
        super().__init__(config)
        self.is_multilingual = weights.shape("decoder/embeddings/weight")[0] >= MULTILINGUAL_TOKENS
        self.features = FeatureExtractor(feature_size=weights.shape("encoder/conv1/weight")[1])
        self._special = Tokenizer(self.vocabulary, multilingual=False)
        stored = json.loads((config.folder / "config.json").read_bytes())
        self._suppressed = np.array(stored.get("suppress_ids") or [], np.intp)
        self._encoder, self._decoder = Encoder(weights, config.threads), StepDecoder(weights, config.threads)
        self._paddings = cached_paddings(config.cache_dir, self._file, self._summarised_paddings)
        release_freed_memory()

    def _summarised_paddings(self) -> Paddings:
        """The sample is speech played backwards. Silence would not do, and English would bias other languages."""
        clip = self_test_clip()[::-1]
        encoded, pairs = self._encoder.encode_with_pairs(self._encoder.frames(self._features(clip, FULL_WINDOW_S)))
        first = len(clip) // FRAME_SAMPLES + 2
        return Padding.summarised(pairs, first), Padding.summarised(self._decoder.pairs(encoded), first)

    @property
    def step_decoder(self) -> StepDecoder:
        return self._decoder

    def token_tree(self, encoded: Trees) -> TokenTree:
        return encoded[0]

    def encode(self, clips: list[Samples], window_s: float) -> Trees:
        windows = (self._encoder.frames(self._features(clip, window_s)) for clip in clips)
        trees = [self._decoder.tree(self._encoder.encode(each, self._encoder.no_padding)) for each in windows]
        if window_s == FULL_WINDOW_S:
            release_freed_memory()
        return trees

    def encode_quickly(self, clips: list[Samples]) -> Trees:
        return [self._with_summary(clip) for clip in clips]

    def _with_summary(self, clip: Samples) -> TokenTree:
        count = len(clip) // FRAME_SAMPLES + OWN_PADDING_FRAMES
        # The last frame is left out: its convolution reaches past the features.
        frames = self._encoder.frames(self._features(clip, FULL_WINDOW_S)[:, : 2 * count + 2])[:count]
        for_encoder, for_decoder = self._paddings
        encoded = self._encoder.encode(frames, for_encoder)
        return self._decoder.tree(encoded, for_decoder, self._encoder.window_frames - len(frames))

    def _language_token(self, encoded: Trees) -> str:
        (scores,) = encoded[0].following([(self._special.sot,)])
        first = self._special.sot + 1
        return str(self.vocabulary.id_to_token(first + int(scores[first : self._special.translate].argmax())))

    def _generate(self, encoded: Trees, request: Request) -> list[Generated]:
        special, prompt = self._special, tuple(request.prompt)
        has_timestamps = prompt[-1] != special.no_timestamps
        last_stamp = special.timestamp_begin + max(1, round((request.clip_s - SILENT_END_S) / TIMESTAMP_S))
        speech_end = last_stamp if has_timestamps else None
        rules = Rules(special.eot, special.timestamp_begin, self._suppressed, speech_end, request.no_repeat_ngram_size)
        start = prompt[: prompt.index(special.sot) + 1]
        # Nearly every text opens at 0 s, so that step is taken along with the prompt.
        texts = [start, prompt, *[(*prompt, special.timestamp_begin)] * has_timestamps]
        generated = []
        for tree in encoded:
            known = dict(zip(texts, tree.following(texts), strict=True))
            best = beam_search(tree, prompt, known, rules, request.beams, request.limit)
            generated.append(Generated(best.tokens, best.mean_score, math.exp(known[start][special.no_timestamps - 1])))
        return generated

    def _fit(self, encoded: Trees, tokenizer: Tokenizer, tokens: list[int]) -> float | None:
        prompt = (*tokenizer.sot_sequence, tokenizer.no_timestamps)
        scores = encoded[0].following([(*prompt, *tokens[:length]) for length in range(len(tokens))])
        of_text = scores[:, : tokenizer.eot]
        return float(np.mean(of_text[range(len(tokens)), tokens] - np.logaddexp.reduce(of_text, axis=1)))
