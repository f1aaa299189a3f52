"""What a Whisper model does on any runtime: it encodes clips in a window of any length, and decodes them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from nookvox.asr.contract import Spotted
from nookvox.asr.engines.whisper.confidence import Hypothesis, token_limit
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.onnx.token_tree import StepDecoder, TokenTree
from nookvox.asr.engines.whisper.vocabulary import load_vocabulary
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples

FULL_WINDOW_S = 30
# Below 8 s the decoder loses the end of the speech and repeats itself.
MIN_WINDOW_S = 8
MIN_PADDING_S = 2
TIMESTAMP_S = 0.02
BEAMS = 5
MAX_PROMPT_TOKENS = 200
SPARE_TOKENS = 3  # for words before a wake word; each takes time, and the decoder seldom stops by itself
# For each token, with no hint. A name that was said scores above -7, and one that is only repeated below -9.
LEAST_FIT, CLEAR_FIT = -8.5, -3.5

Features = NDArray[np.float32]  # a row for each band, and a column for each 10 ms
Encoded = TypeVar("Encoded")  # some clips, as the runtime keeps them


class Request(NamedTuple):
    """What the decoder is to write for some clips."""

    prompt: list[int]
    beams: int
    limit: int  # in tokens
    clip_s: float = FULL_WINDOW_S  # of the longest
    no_repeat_ngram_size: int = 0


class Generated(NamedTuple):
    """The tokens that the decoder wrote for one clip."""

    tokens: Sequence[int]
    mean_log_probability: float
    no_speech_probability: float


class WhisperModel(ABC, Generic[Encoded]):
    """The loaded model, with the user's prompt, task and number of beams."""

    device: str
    is_multilingual: bool
    features: FeatureExtractor
    summarises_padding = False  # if not, the quick window is merely a short one

    def __init__(self, config: WhisperConfig) -> None:
        self.vocabulary = load_vocabulary(config.folder)
        self._file = config.folder / "model.bin"
        self._task = config.task
        self._beams = config.beam_size or BEAMS
        self._prompt: list[int] = []
        if config.prompt:
            encoding = self.vocabulary.encode(" " + config.prompt.strip(), add_special_tokens=False)
            self._prompt = encoding.ids[-MAX_PROMPT_TOKENS:]

    def languages(self) -> list[str]:
        if not self.is_multilingual:
            return ["en"]
        tokenizer = Tokenizer(self.vocabulary, multilingual=False)
        tokens = (self.vocabulary.id_to_token(token) for token in range(tokenizer.sot + 1, tokenizer.translate))
        return [str(token).strip("<|>") for token in tokens]

    def tokenizer(self, language: str, task: str = "transcribe") -> Tokenizer:
        return Tokenizer(self.vocabulary, self.is_multilingual, task, language)

    @abstractmethod
    def encode(self, clips: list[Samples], window_s: float) -> Encoded: ...

    def encode_quickly(self, clips: list[Samples]) -> Encoded:
        """Encode clips with far less work than the full window takes, if they are short."""
        return self.encode(clips, short_window_s(clips))

    def detect_language(self, encoded: Encoded) -> str:
        """The language of the first clip."""
        return self._language_token(encoded).strip("<|>") if self.is_multilingual else "en"

    def decode(
        self, encoded: Encoded, clips: list[Samples], language: str, plain: bool = False, no_repeat_ngram_size: int = 0
    ) -> list[Hypothesis]:
        """A hypothesis for each encoded clip. `plain` takes one beam, and leaves out the user's prompt and task."""
        tokenizer = self.tokenizer(language, "transcribe" if plain else self._task)
        # In a short window the decoder loops if timestamp tokens are off, or if there is a prompt.
        prompt = tokenizer.sot_sequence
        if self._prompt and not plain:
            prompt = [tokenizer.sot_prev, *self._prompt, *prompt]
        clip_s = max(map(len, clips)) / SPEECH_RATE_HZ
        request = Request(prompt, 1 if plain else self._beams, token_limit(clip_s), clip_s, no_repeat_ngram_size)
        return [_hypothesis(each, tokenizer, request.limit) for each in self._generate(encoded, request)]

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
        tokens = list(self._generate(encoded, Request(prompt, 1, len(hinted) + SPARE_TOKENS))[0].tokens)
        is_echo = fit is not None and fit < LEAST_FIT and tokens[: len(hinted)] == hinted
        return Spotted("" if is_echo else tokenizer.decode(tokens), fit is not None and fit >= LEAST_FIT)

    @property
    @abstractmethod
    def step_decoder(self) -> StepDecoder:
        """The model's decoder on the CPU, in the form that can be steered at each step."""

    @abstractmethod
    def token_tree(self, encoded: Encoded) -> TokenTree:
        """That decoder on the first clip."""

    @abstractmethod
    def _language_token(self, encoded: Encoded) -> str: ...

    @abstractmethod
    def _generate(self, encoded: Encoded, request: Request) -> list[Generated]:
        """The best text for each clip."""

    @abstractmethod
    def _fit(self, encoded: Encoded, tokenizer: Tokenizer, tokens: list[int]) -> float | None:
        """The mean log probability of these tokens as the start of the clip, with no prompt. None if it is unknown."""

    def _features(self, clip: Samples, window_s: float) -> Features:
        """A short window is filled with silence. The full one is filled with zero features, as in faster-whisper."""
        if window_s < FULL_WINDOW_S:
            return np.asarray(self.features(np.pad(clip, (0, round(window_s * SPEECH_RATE_HZ) - len(clip))), padding=0))
        features = self.features(clip)[:, :-1]
        return np.pad(features, ((0, 0), (0, self.features.nb_max_frames - features.shape[1])))


def short_window_s(clips: list[Samples]) -> float:
    return min(FULL_WINDOW_S, max(MIN_WINDOW_S, math.ceil(max(map(len, clips)) / SPEECH_RATE_HZ + MIN_PADDING_S)))


def _hypothesis(generated: Generated, tokenizer: Tokenizer, limit: int) -> Hypothesis:
    tokens = list(generated.tokens)
    last = max((at for at, token in enumerate(tokens) if token >= tokenizer.timestamp_begin), default=None)
    return Hypothesis(
        tokenizer.decode(tokens).strip(),
        log_probability=generated.mean_log_probability * len(tokens) / (len(tokens) + 1),
        no_speech_probability=generated.no_speech_probability,
        hit_token_limit=len(tokens) >= limit,
        closed_text=tokenizer.decode(tokens[:last]).strip(),
        closed_at_s=(tokens[last] - tokenizer.timestamp_begin) * TIMESTAMP_S if last else 0,
        expects_more=bool(last and tokens[last - 1] >= tokenizer.timestamp_begin),
    )
