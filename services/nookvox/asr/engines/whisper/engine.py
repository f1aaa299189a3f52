"""The Whisper engine, which chooses the window for each clip and decodes it to its end. Runs in a worker."""

import math
import time
import wave
from collections import deque
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple, final

import numpy as np

from nookvox.asr.contract import AsrEngine, Findings, Spotted, Transcription
from nookvox.asr.engines.whisper.confidence import Hypothesis, is_noise_after_all
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.model import FULL_WINDOW_S, Encoded, WhisperModel, on_cpu
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples, to_samples
from nookvox.core.errors import EngineError, ModelError
from nookvox.core.transcripts import separator

if TYPE_CHECKING:
    from nookvox.asr.engines.whisper.guide import Guide

# Below 8 s the decoder loses the end of the speech and repeats itself.
MIN_WINDOW_S = 8
MIN_PADDING_S = 2
SPOTTING_WINDOW_S = 3  # repeats do no harm in the search for a wake word
# How long ago a wake word began. With more audio than that, the model follows a television and not the talker.
SPOTTED_S, SPOTTED_S_PER_BYTE = 0.7, 0.08
SHORT_WINDOW_LANGUAGE = "en"  # in the others, a short window makes more mistakes than the full one
KEPT_DRAFTS = 8  # for the calls that follow `draft` after other clients' turns
QUIET_PEAK = 0.2  # quieter clips are raised to this

SELF_TEST_WORDS = ("please", "turn", "on", "the", "kitchen", "light")


class _Draft(NamedTuple):
    """One clip as decoded in a short window."""

    clip: Samples
    language: str
    encoded: Encoded
    hypothesis: Hypothesis


@final
class WhisperEngine(AsrEngine):
    """Drafts in the shortest window that fits. Only confident English stays at that; the rest gets the full 30 s."""

    def __init__(self, config: WhisperConfig) -> None:
        self._config = config
        self._model = WhisperModel(config)
        self._drafts: deque[_Draft] = deque(maxlen=KEPT_DRAFTS)
        self._can_spot = True
        if config.searches:
            with suppress(Exception):  # `search` raises it again, and the service then says what is lost
                _ = self._guide

    def self_test(self) -> None:
        """Check that the model is on the planned device, and hears the words of a bundled clip."""
        if self._model.device != self._config.device:
            raise EngineError(f"CTranslate2 put the model on {self._model.device}, not on {self._config.device}")
        clips = [_self_test_clip()]
        (hypothesis,) = self._model.decode(self._model.encode(clips, _window_s(clips)), clips, "en", plain=True)
        if not math.isfinite(hypothesis.log_probability):
            raise EngineError("the model's scores are not numbers. Try another --compute-type, or restore the model.")
        self._can_spot = _heard_self_test(hypothesis)
        if self._can_spot or not self._config.word_check:
            return
        # Some fine-tunes only work with the full window, which is where results of low confidence end up.
        (hypothesis,) = self._model.decode(self._model.encode(clips, FULL_WINDOW_S), clips, "en", plain=True)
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
        return self._model.languages()

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        return self._transcribe([_amplified(clip) for clip in clips], language)

    def _transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        if self._config.prompt or language not in (None, SHORT_WINDOW_LANGUAGE) or _window_s(clips) == FULL_WINDOW_S:
            return self._in_full_window(clips, language)
        spoken, hypotheses = self._in_short_window(clips, language)
        return [
            self._finished(clip, hypothesis, spoken)
            if _is_final(hypothesis, spoken)
            else self._in_full_window([clip], language, hypothesis)[0]
            for clip, hypothesis in zip(clips, hypotheses, strict=True)
        ]

    def draft(self, clip: Samples, language: str | None) -> Transcription:
        if self._config.prompt or _window_s([clip]) == FULL_WINDOW_S:
            return self.transcribe([clip], language)[0]
        clip = _amplified(clip)
        spoken, (hypothesis,) = self._in_short_window([clip], language, keep=True)
        # A text that may be invented, or only the beginning, must not pass for a command.
        is_suspect = hypothesis.has_low_confidence or hypothesis.stops_short_of(len(clip) / SPEECH_RATE_HZ)
        if is_suspect or spoken == SHORT_WINDOW_LANGUAGE:
            return self._transcribe([clip], language)[0]
        return Transcription(hypothesis.text, spoken, is_draft=True)

    def spot(self, clip: Samples, language: str | None, phrase: str) -> Spotted:
        if not self._can_spot:
            raise ModelError(f"{self._config.folder.name} mishears short clips, and would refuse real wake words.")
        if not any(map(str.isdigit, phrase)):  # a digit takes far longer to say than a letter
            clip = clip[-round((SPOTTED_S + SPOTTED_S_PER_BYTE * len(phrase.encode())) * SPEECH_RATE_HZ) :]
        encoded = self._model.encode([_amplified(clip)], SPOTTING_WINDOW_S)
        return self._model.first_words(encoded, language or self._model.detect_language(encoded), phrase)

    def search(self, clip: Samples, language: str, heard: str, automaton: bytes, max_loss: float) -> Findings:
        """Search on the encoding that `draft` kept. Beside another engine there is none, and it is made now."""
        if language not in self._model.languages():
            raise ModelError(f'{self._config.folder.name} does not know the language "{language}".')
        clip = _amplified(clip)
        if not (draft := self._kept(clip, language)):
            encoded = self._model.encode([clip], _window_s([clip]))
            draft = _Draft(clip, language, encoded, *self._model.decode(encoded, [clip], language, plain=True))
        tokenizer = self._model.tokenizer(language)
        return self._guide.search(on_cpu(draft.encoded), tokenizer, heard, draft.hypothesis.text, automaton, max_loss)

    @cached_property
    def _guide(self) -> "Guide":
        from nookvox.asr.engines.whisper.guide import Guide  # its libraries load only where there is a home

        silence = on_cpu(self._model.encode([np.zeros(SPEECH_RATE_HZ, np.float32)], MIN_WINDOW_S))
        return Guide(self._config.folder / "model.bin", self._model.vocabulary, silence, self._config.threads)

    def _kept(self, clip: Samples, language: str | None) -> _Draft | None:
        same = (each for each in reversed(self._drafts) if np.array_equal(each.clip, clip))
        return next((each for each in same if language in (None, each.language)), None)

    def _in_short_window(
        self, clips: list[Samples], language: str | None, keep: bool = False
    ) -> tuple[str, list[Hypothesis]]:
        """The language, and a hypothesis for each clip."""
        if not keep and len(clips) == 1 and (draft := self._kept(clips[0], language)):
            return draft.language, [draft.hypothesis]
        encoded = self._model.encode(clips, _window_s(clips))
        spoken = language or self._model.detect_language(encoded)
        hypotheses = self._model.decode(encoded, clips, spoken)
        if keep:
            self._drafts.append(_Draft(clips[0], spoken, encoded, hypotheses[0]))
        return spoken, hypotheses

    def _in_full_window(
        self, clips: list[Samples], language: str | None, short: Hypothesis | None = None
    ) -> list[Transcription]:
        """`short` is what a short window made of the one clip, if that has been tried."""
        encoded = self._model.encode(clips, FULL_WINDOW_S)
        spoken = language or self._model.detect_language(encoded)
        heard = []
        for clip, hypothesis in zip(clips, self._model.decode(encoded, clips, spoken), strict=True):
            is_brief = len(clip) < MIN_WINDOW_S * SPEECH_RATE_HZ
            is_suspect = is_brief and hypothesis.loops and not self._config.prompt
            if is_suspect and is_noise_after_all(hypothesis, short or self._in_short_window([clip], spoken)[1][0]):
                heard.append(Transcription("", spoken))
                continue
            if hypothesis.hit_token_limit:
                alone = encoded if len(clips) == 1 else self._model.encode([clip], FULL_WINDOW_S)
                # Longer speech does repeat pairs of tokens.
                (hypothesis,) = self._model.decode(alone, [clip], spoken, no_repeat_ngram_size=2 if is_brief else 4)
            heard.append(self._finished(clip, hypothesis, spoken))
        return heard

    def _finished(self, clip: Samples, hypothesis: Hypothesis, language: str) -> Transcription:
        """The clip's whole text. Whisper may stop after any segment, and expects to be called again from there."""
        if hypothesis.is_noise:
            return Transcription("", language)
        clip_s = len(clip) / SPEECH_RATE_HZ
        if not hypothesis.stops_short_of(clip_s):
            return Transcription(hypothesis.text, language)
        (rest,) = self._transcribe([clip[round(hypothesis.closed_at_s * SPEECH_RATE_HZ) :]], language)
        return Transcription(separator(language).join(filter(None, [hypothesis.closed_text, rest.text])), language)


def _is_final(short: Hypothesis, language: str) -> bool:
    return language == SHORT_WINDOW_LANGUAGE and (short.is_noise or not short.has_low_confidence)


def _amplified(clip: Samples) -> Samples:
    return clip * max(1.0, QUIET_PEAK / max(float(np.abs(clip).max()), 1e-6))


def _self_test_clip() -> Samples:
    with files(__package__).joinpath("self_test.wav").open("rb") as file, wave.open(file) as clip:
        return to_samples(clip.readframes(clip.getnframes()))


def _window_s(clips: list[Samples]) -> float:
    return min(FULL_WINDOW_S, max(MIN_WINDOW_S, math.ceil(max(map(len, clips)) / SPEECH_RATE_HZ + MIN_PADDING_S)))


def _heard_self_test(hypothesis: Hypothesis) -> bool:
    return tuple("".join(filter(str.isalpha, word)) for word in hypothesis.text.lower().split()) == SELF_TEST_WORDS
