"""The Whisper engine, which chooses the window for each clip and decodes it to its end. Runs in a worker."""

import math
import time
from collections import deque
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, final

import numpy as np

from nookvox.asr.contract import AsrEngine, Findings, Spotted, Transcription
from nookvox.asr.engines.self_test import is_self_test, misheard, self_test_clip
from nookvox.asr.engines.whisper.confidence import Hypothesis, is_noise_after_all
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.loading import load_model
from nookvox.asr.engines.whisper.model import FULL_WINDOW_S, MIN_WINDOW_S, short_window_s
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.errors import EngineError, ModelError
from nookvox.core.transcripts import separator

if TYPE_CHECKING:
    from nookvox.asr.engines.whisper.guide import Guide

SPOTTING_WINDOW_S = 3  # repeats do no harm in the search for a wake word
# How long ago a wake word began. With more audio than that, the model follows a television and not the talker.
SPOTTED_S, SPOTTED_S_PER_BYTE = 0.7, 0.08
# In any other language, a short window makes more mistakes than the full one. So does a summary, where it is unsure.
QUICK_LANGUAGE = "en"
SURE_LOG_PROBABILITY = -0.7  # per token
KEPT_DRAFTS = 8  # for the calls that follow `draft` after other clients' turns
KEPT_DRAFTS_S = 30  # of audio in all, each second of which holds more than a megabyte
QUIET_PEAK = 0.2  # quieter clips are raised to this


class _Draft(NamedTuple):
    """One clip as decoded in the quick window."""

    clip: Samples
    language: str
    encoded: object
    hypothesis: Hypothesis


@final
class WhisperEngine(AsrEngine):
    """Decodes in the model's quick window first, and in the full 30 s where that is not to be trusted."""

    def __init__(self, config: WhisperConfig) -> None:
        self._config = config
        self._model = load_model(config)
        self._drafts: deque[_Draft] = deque(maxlen=KEPT_DRAFTS)
        self._can_spot = True
        if config.searches:
            with suppress(Exception):  # `search` raises it again, and the service then says what is lost
                _ = self._guide

    def self_test(self) -> None:
        """Check that the model is on the planned device, and hears the words of a bundled clip."""
        if self._model.device != self._config.device:
            raise EngineError(f"CTranslate2 put the model on {self._model.device}, not on {self._config.device}")
        clips = [self_test_clip()]
        (hypothesis,) = self._model.decode(self._model.encode(clips, MIN_WINDOW_S), clips, "en", plain=True)
        if not math.isfinite(hypothesis.log_probability):
            raise EngineError("the model's scores are not numbers. Try another --compute-type, or restore the model.")
        self._can_spot = is_self_test(hypothesis.text)
        if self._can_spot or not self._config.word_check:
            return
        # Some fine-tunes only work with the full window, which is where results of low confidence end up.
        (hypothesis,) = self._model.decode(self._model.encode(clips, FULL_WINDOW_S), clips, "en", plain=True)
        if not is_self_test(hypothesis.text):
            raise misheard(hypothesis.text)

    def time_command(self) -> float:
        began = time.perf_counter()
        self.transcribe([self_test_clip()], "en")
        return time.perf_counter() - began

    def languages(self) -> list[str]:
        return self._model.languages()

    def transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        return self._transcribe([_amplified(clip) for clip in clips], language)

    def _transcribe(self, clips: list[Samples], language: str | None) -> list[Transcription]:
        may_do = self._model.summarises_padding or language in (None, QUICK_LANGUAGE)
        if not (may_do and self._has_quick_window(clips)):
            return self._in_full_window(clips, language)
        spoken, hypotheses = self._in_quick_window(clips, language)
        return [
            self._finished(clip, hypothesis, spoken)
            if self._is_final(hypothesis, spoken)
            else self._in_full_window([clip], language, hypothesis)[0]
            for clip, hypothesis in zip(clips, hypotheses, strict=True)
        ]

    def draft(self, clip: Samples, language: str | None) -> Transcription:
        if not self._has_quick_window([clip]):
            return self.transcribe([clip], language)[0]
        clip = _amplified(clip)
        spoken, (hypothesis,) = self._in_quick_window([clip], language, keep=True)
        # A text that may be invented, or only the beginning, must not pass for a command.
        is_suspect = hypothesis.has_low_confidence or hypothesis.stops_short_of(len(clip) / SPEECH_RATE_HZ)
        if is_suspect or self._is_final(hypothesis, spoken):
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
            encoded = self._model.encode_quickly([clip])
            draft = _Draft(clip, language, encoded, *self._model.decode(encoded, [clip], language, plain=True))
        tokenizer, tree = self._model.tokenizer(language), self._model.token_tree(draft.encoded)
        return self._guide.search(tree, tokenizer, heard, draft.hypothesis.text, automaton, max_loss)

    @cached_property
    def _guide(self) -> "Guide":
        from nookvox.asr.engines.whisper.guide import Guide  # its libraries load only where there is a home

        silence = self._model.encode([np.zeros(SPEECH_RATE_HZ, np.float32)], MIN_WINDOW_S)
        return Guide(self._model.vocabulary, self._model.token_tree(silence))

    def _has_quick_window(self, clips: list[Samples]) -> bool:
        takes_prompt = self._model.summarises_padding or not self._config.prompt
        return takes_prompt and short_window_s(clips) < FULL_WINDOW_S

    def _is_final(self, quick: Hypothesis, language: str) -> bool:
        """Whether the full window would do no better."""
        if language == QUICK_LANGUAGE:
            return quick.is_noise or not quick.has_low_confidence
        is_sure = not quick.has_low_confidence and quick.log_probability > SURE_LOG_PROBABILITY
        return is_sure and self._model.summarises_padding

    def _kept(self, clip: Samples, language: str | None) -> _Draft | None:
        same = (each for each in reversed(self._drafts) if np.array_equal(each.clip, clip))
        return next((each for each in same if language in (None, each.language)), None)

    def _in_quick_window(
        self, clips: list[Samples], language: str | None, keep: bool = False
    ) -> tuple[str, list[Hypothesis]]:
        """The language, and a hypothesis for each clip."""
        if not keep and len(clips) == 1 and (draft := self._kept(clips[0], language)):
            return draft.language, [draft.hypothesis]
        encoded = self._model.encode_quickly(clips)
        spoken = language or self._model.detect_language(encoded)
        hypotheses = self._model.decode(encoded, clips, spoken)
        if keep:
            self._drafts.append(_Draft(clips[0], spoken, encoded, hypotheses[0]))
            while sum(len(each.clip) for each in self._drafts) > KEPT_DRAFTS_S * SPEECH_RATE_HZ:
                self._drafts.popleft()
        return spoken, hypotheses

    def _in_full_window(
        self, clips: list[Samples], language: str | None, quick: Hypothesis | None = None
    ) -> list[Transcription]:
        """`quick` is what the quick window made of the one clip, if that has been tried."""
        encoded = self._model.encode(clips, FULL_WINDOW_S)
        spoken = language or self._model.detect_language(encoded)
        heard = []
        for clip, hypothesis in zip(clips, self._model.decode(encoded, clips, spoken), strict=True):
            is_brief = len(clip) < MIN_WINDOW_S * SPEECH_RATE_HZ
            is_suspect = is_brief and hypothesis.loops and not self._config.prompt
            if is_suspect and is_noise_after_all(hypothesis, quick or self._in_quick_window([clip], spoken)[1][0]):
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


def _amplified(clip: Samples) -> Samples:
    return clip * max(1.0, QUIET_PEAK / max(float(np.abs(clip).max()), 1e-6))
