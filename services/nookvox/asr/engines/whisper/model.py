"""A Whisper model on CTranslate2: it encodes clips in a window of any length, and decodes them to hypotheses."""

import json
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from nookvox.asr.contract import Spotted
from nookvox.asr.engines.whisper.confidence import Hypothesis, token_limit
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.errors import ModelError

FULL_WINDOW_S = 30
TIMESTAMP_S = 0.02
BEAMS = 5  # in a short window they cost a sixth more than one, and a second pass would cost far more
MAX_PROMPT_TOKENS = 200
SPARE_TOKENS = 3  # for words before a wake word; each takes time, and the decoder seldom stops by itself
ALIGNED_FRAMES = 20  # only the tokens' probabilities are wanted, and those do not depend on this
# For each token, with no hint. A name that was said scores above -7, and one that is only repeated below -9.
LEAST_FIT, CLEAR_FIT = -8.5, -3.5

Encoded = Any  # CTranslate2's tensor, on the model's device


class WhisperModel:
    """The loaded model, with the user's prompt, task and number of beams."""

    def __init__(self, config: WhisperConfig) -> None:
        self.vocabulary = _load_vocabulary(config.folder)
        print("loading", config.folder / "model.bin", flush=True)  # names the file if the library crashes on it
        try:
            self._model = ctranslate2.models.Whisper(
                str(config.folder), config.device, compute_type=config.compute_type, intra_threads=config.threads
            )
        except RuntimeError as error:
            if config.device != "cpu":
                raise
            raise ModelError(
                f"cannot load {config.folder / 'model.bin'}: {error}. Restore the model, or choose another."
            ) from None
        self.device: str = self._model.device
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._task = config.task
        self._beams = config.beam_size or BEAMS
        self._prompt: list[int] = []
        if config.prompt:
            encoding = self.vocabulary.encode(" " + config.prompt.strip(), add_special_tokens=False)
            self._prompt = encoding.ids[-MAX_PROMPT_TOKENS:]

    def languages(self) -> list[str]:
        if not self._model.is_multilingual:
            return ["en"]
        tokenizer = Tokenizer(self.vocabulary, multilingual=False)
        tokens = (self.vocabulary.id_to_token(token) for token in range(tokenizer.sot + 1, tokenizer.translate))
        return [str(token).strip("<|>") for token in tokens]

    def tokenizer(self, language: str, task: str = "transcribe") -> Tokenizer:
        return Tokenizer(self.vocabulary, self._model.is_multilingual, task, language)

    def encode(self, clips: list[Samples], window_s: float) -> Encoded:
        features = np.ascontiguousarray([self._padded_features(clip, window_s) for clip in clips], np.float32)
        return self._model.encode(ctranslate2.StorageView.from_array(features))

    def detect_language(self, encoded: Encoded) -> str:
        if not self._model.is_multilingual:
            return "en"
        return str(self._model.detect_language(encoded)[0][0][0]).strip("<|>")

    def decode(
        self, encoded: Encoded, clips: list[Samples], language: str, plain: bool = False, **options: int
    ) -> list[Hypothesis]:
        """A hypothesis for each encoded clip. `plain` takes one beam, and leaves out the user's prompt and task."""
        tokenizer = self.tokenizer(language, "transcribe" if plain else self._task)
        # In a short window the decoder loops if timestamp tokens are off, or if there is a prompt.
        prompt = tokenizer.sot_sequence
        if self._prompt and not plain:
            prompt = [tokenizer.sot_prev, *self._prompt, *prompt]
        limit = token_limit(max(map(len, clips)) / SPEECH_RATE_HZ)
        results = self._model.generate(
            encoded,
            [prompt] * len(clips),
            beam_size=1 if plain else self._beams,
            max_length=max(2 * limit, len(prompt) + limit),  # CTranslate2 generates half of it at most
            return_scores=True,
            return_no_speech_prob=True,
            **options,
        )
        return [_hypothesis(result, tokenizer, limit) for result in results]

    def first_words(self, encoded: Encoded, language: str, hint: str) -> Spotted:
        """A few words of one encoded clip, with one beam. `hint` shows the model how a name is spelt.

        Given a clip that it cannot make out, the model may only repeat the hint. The text is then empty.
        """
        tokenizer = self.tokenizer(language)
        hinted = tokenizer.encode(f" {hint}")
        fit = self._fit(encoded, tokenizer, hinted)
        if fit is not None and fit >= CLEAR_FIT:
            return Spotted(hint, fits_phrase=True)
        prompt = [tokenizer.sot_prev, *hinted, *tokenizer.encode("."), *tokenizer.sot_sequence, tokenizer.no_timestamps]
        limit = len(hinted) + SPARE_TOKENS
        (result,) = self._model.generate(encoded, [prompt], beam_size=1, max_length=max(2 * limit, len(prompt) + limit))
        tokens = result.sequences_ids[0]
        is_echo = fit is not None and fit < LEAST_FIT and tokens[: len(hinted)] == hinted
        return Spotted("" if is_echo else tokenizer.decode(tokens), fit is not None and fit >= LEAST_FIT)

    def _fit(self, encoded: Encoded, tokenizer: Tokenizer, tokens: list[int]) -> float | None:
        """The mean log probability of these tokens as the start of the clip, with no prompt."""
        try:
            (aligned,) = self._model.align(encoded, tokenizer.sot_sequence, [tokens], ALIGNED_FRAMES)
        except RuntimeError:  # an old conversion has no alignment heads
            return None
        return float(np.log(np.maximum(aligned.text_token_probs, 1e-30)).mean())

    def _padded_features(self, clip: Samples, window_s: float) -> NDArray[np.float32]:
        """A short window is filled with silence. The full one is filled with zero features, as in faster-whisper."""
        if window_s < FULL_WINDOW_S:
            return np.asarray(
                self._features(np.pad(clip, (0, round(window_s * SPEECH_RATE_HZ) - len(clip))), padding=0)
            )
        features = self._features(clip)[:, :-1]
        return np.pad(features, ((0, 0), (0, self._features.nb_max_frames - features.shape[1])))


def on_cpu(encoded: Encoded) -> NDArray[np.float32]:
    """The encoding of one clip, as an array with a row for each frame."""
    return np.asarray(np.array(encoded.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))[0])


def _hypothesis(result: Any, tokenizer: Tokenizer, limit: int) -> Hypothesis:
    tokens = result.sequences_ids[0]
    last = max((at for at, token in enumerate(tokens) if token >= tokenizer.timestamp_begin), default=None)
    return Hypothesis(
        tokenizer.decode(tokens).strip(),
        log_probability=result.scores[0] * len(tokens) / (len(tokens) + 1),
        no_speech_probability=result.no_speech_prob,
        hit_token_limit=len(tokens) >= limit,
        closed_text=tokenizer.decode(tokens[:last]).strip(),
        closed_at_s=(tokens[last] - tokenizer.timestamp_begin) * TIMESTAMP_S if last else 0,
        expects_more=bool(last and tokens[last - 1] >= tokenizer.timestamp_begin),
    )


def _load_vocabulary(folder: Path) -> tokenizers.Tokenizer:
    """The model's tokenizer. Without tokenizer.json it is built from CTranslate2's list, with no download."""
    names = ("tokenizer.json", "vocabulary.json", "vocabulary.txt")
    path = next((folder / name for name in names if (folder / name).exists()), folder / names[0])
    try:
        text = path.read_text(encoding="utf-8")
        if path.name == "tokenizer.json":
            return tokenizers.Tokenizer.from_str(text)
        tokens = json.loads(text) if path.suffix == ".json" else text.removesuffix("\n").split("\n")
    except Exception as error:  # tokenizers raises the bare base class
        raise ModelError(f"cannot read {path}: {error}. Restore it from where the model came.") from None
    ids = {token: index for index, token in enumerate(tokens)}
    # Tokens are numbered in the order in which they were merged.
    halves = ((token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token)))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [(a, b) for a, b in halves if a in ids and b in ids]))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer
