"""Whisper on CTranslate2, with a window that fits the speech. Runs in a worker."""

import json
import math
import time
import wave
from collections import deque
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, final

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from nookvox.asr.contract import AsrEngine, Transcription
from nookvox.asr.engines.whisper.confidence import Hypothesis, token_limit
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples, to_samples
from nookvox.core.errors import EngineError, ModelError

# Below 8 s the decoder loses the end of the speech and repeats itself.
MIN_WINDOW_S = 8
MIN_PADDING_S = 2
FULL_WINDOW_S = 30
BEAMS = 5  # in a short window they cost a sixth more than one, and a second pass would cost far more
MAX_PROMPT_TOKENS = 200
MAX_HINT_TOKENS = 40
KEPT_ENCODINGS = 8  # for `score`, which follows `transcribe` after other clients' turns
QUIET_PEAK = 0.2  # quieter clips are raised to this

SELF_TEST_WORDS = ("please", "turn", "on", "the", "kitchen", "light")


@final
class WhisperEngine(AsrEngine):
    """Decodes in the shortest window that fits, and uses the full 30 s only when its confidence is low."""

    def __init__(self, config: WhisperConfig) -> None:
        self._config = config
        self._vocabulary = _load_vocabulary(config.folder)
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
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._beams = config.beam_size or BEAMS
        self._encodings: deque[tuple[Samples, Any]] = deque(maxlen=KEPT_ENCODINGS)
        self._prompt: list[int] = []
        if config.prompt:
            encoding = self._vocabulary.encode(" " + config.prompt.strip(), add_special_tokens=False)
            self._prompt = encoding.ids[-MAX_PROMPT_TOKENS:]

    def self_test(self) -> None:
        """Check that the model is on the planned device, and hears the words of a bundled clip."""
        if self._model.device != self._config.device:
            raise EngineError(f"CTranslate2 put the model on {self._model.device}, not on {self._config.device}")
        clips = [_self_test_clip()]
        (hypothesis,) = self._decode(self._encode(clips, _window_s(clips)), clips, "en", 1, plain=True)
        if not math.isfinite(hypothesis.log_probability):
            raise EngineError("the model's scores are not numbers. Try another --compute-type, or restore the model.")
        if _heard_self_test(hypothesis) or not self._config.word_check:
            return
        # Some fine-tunes only work with the full window, which is where results of low confidence end up.
        (hypothesis,) = self._decode(self._encode(clips, FULL_WINDOW_S), clips, "en", 1, plain=True)
        if not _heard_self_test(hypothesis):
            raise EngineError(
                f'the self-test says "{" ".join(SELF_TEST_WORDS)}", but the model heard "{hypothesis.text[:80]}". '
                "If it is a fine-tune that has lost its English, start with --no-word-check."
            )

    def time_command(self) -> float:
        began = time.perf_counter()
        self.transcribe([_self_test_clip()], "en")
        return time.perf_counter() - began

    def languages(self) -> list[str]:
        if not self._model.is_multilingual:
            return ["en"]
        tokenizer = Tokenizer(self._vocabulary, multilingual=False)
        tokens = (self._vocabulary.id_to_token(token) for token in range(tokenizer.sot + 1, tokenizer.translate))
        return [str(token).strip("<|>") for token in tokens]

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        """Decode the whole batch in a short window, and again in the full one each clip of low confidence."""
        clips = [_amplified(clip) for clip in clips]
        window_s = FULL_WINDOW_S if self._prompt else _window_s(clips)
        encoded = self._encode(clips, window_s)
        if len(clips) == 1 and not self._prompt:
            self._encodings.append((clips[0], encoded))
        spoken = language or self._detect_language(encoded)
        hypotheses = self._decode(encoded, clips, spoken, self._beams)
        heard = []
        for hypothesis, clip in zip(hypotheses, clips, strict=True):
            if hypothesis.has_low_confidence and not hypothesis.is_noise:
                heard.append(replace(self._in_full_window(clip, language), alternatives=hypothesis.beams))
            else:
                heard.append(
                    Transcription("" if hypothesis.is_noise else hypothesis.text, spoken, alternatives=hypothesis.beams)
                )
        return heard

    def score(self, clip: Samples, language: str, texts: list[str], hint: str) -> list[float]:
        """Score the texts on the encoding that `transcribe` kept, if it is still there."""
        clip = _amplified(clip)
        kept = (encoded for known, encoded in self._encodings if np.array_equal(known, clip))
        encoded = next(kept, None) or self._encode([clip], _window_s([clip]))
        tokenizer = Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)
        start = [tokenizer.sot_prev, *tokenizer.encode(" " + hint)[-MAX_HINT_TOKENS:]] if hint else []
        start += tokenizer.sot_sequence
        scores = []
        for text in texts:
            # Only the probabilities are wanted, so the alignment itself gets few frames.
            try:
                (result,) = self._model.align(encoded, start, [tokenizer.encode(" " + text)], 16)
            except RuntimeError as error:
                if "alignment_heads" not in str(error):
                    raise
                raise ModelError(f"{self._config.folder} has no alignment_heads. Use a newer conversion.") from None
            scores.append(float(np.log(np.maximum(result.text_token_probs, 1e-12)).sum()))
        return scores

    def _in_full_window(self, clip: Samples, language: str | None) -> Transcription:
        encoded = self._encode([clip], FULL_WINDOW_S)
        spoken = language or self._detect_language(encoded)
        (hypothesis,) = self._decode(encoded, [clip], spoken, self._beams)
        if hypothesis.hit_token_limit:
            # Longer speech does repeat pairs of tokens.
            length = 2 if len(clip) < MIN_WINDOW_S * SPEECH_RATE_HZ else 4
            (hypothesis,) = self._decode(encoded, [clip], spoken, self._beams, no_repeat_ngram_size=length)
        return Transcription("" if hypothesis.is_noise else hypothesis.text, spoken)

    def _encode(self, clips: list[Samples], window_s: float) -> Any:
        padded = (np.pad(clip, (0, round(window_s * SPEECH_RATE_HZ) - len(clip))) for clip in clips)
        features = np.ascontiguousarray([self._features(audio, padding=0) for audio in padded], np.float32)
        return self._model.encode(ctranslate2.StorageView.from_array(features))

    def _detect_language(self, encoded: Any) -> str:
        if not self._model.is_multilingual:
            return "en"
        return str(self._model.detect_language(encoded)[0][0][0]).strip("<|>")

    def _decode(
        self, encoded: Any, clips: list[Samples], language: str, beams: int, plain: bool = False, **options: int
    ) -> list[Hypothesis]:
        """A hypothesis for each encoded clip. `plain` leaves out the user's prompt and task."""
        task = "transcribe" if plain else self._config.task
        tokenizer = Tokenizer(self._vocabulary, self._model.is_multilingual, task, language)
        # In a short window the decoder loops if timestamp tokens are off, or if there is a prompt.
        prompt = tokenizer.sot_sequence
        if self._prompt and not plain:
            prompt = [tokenizer.sot_prev, *self._prompt, *prompt]
        limit = token_limit(max(map(len, clips)) / SPEECH_RATE_HZ)
        results = self._model.generate(
            encoded,
            [prompt] * len(clips),
            beam_size=beams,
            num_hypotheses=beams,
            max_length=max(2 * limit, len(prompt) + limit),  # CTranslate2 generates half of it at most
            return_scores=True,
            return_no_speech_prob=True,
            **options,
        )
        hypotheses = []
        for result in results:
            tokens = result.sequences_ids[0]
            log_probability = result.scores[0] * len(tokens) / (len(tokens) + 1)
            text = tokenizer.decode(tokens).strip()
            pairs = zip(result.sequences_ids, result.scores, strict=True)
            every = tuple((tokenizer.decode(beam).strip(), score * len(beam)) for beam, score in pairs)
            hypotheses.append(Hypothesis(text, log_probability, result.no_speech_prob, len(tokens) >= limit, every))
        return hypotheses


def _amplified(clip: Samples) -> Samples:
    return clip * max(1.0, QUIET_PEAK / max(float(np.abs(clip).max()), 1e-6))


def _self_test_clip() -> Samples:
    with files(__package__).joinpath("self_test.wav").open("rb") as file, wave.open(file) as clip:
        return to_samples(clip.readframes(clip.getnframes()))


def _window_s(clips: list[Samples]) -> float:
    return min(FULL_WINDOW_S, max(MIN_WINDOW_S, math.ceil(max(map(len, clips)) / SPEECH_RATE_HZ + MIN_PADDING_S)))


def _heard_self_test(hypothesis: Hypothesis) -> bool:
    return tuple("".join(filter(str.isalpha, word)) for word in hypothesis.text.lower().split()) == SELF_TEST_WORDS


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
