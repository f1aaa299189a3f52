"""Repairs a misheard transcript to one of this home's commands, where the audio supports that."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from nookvox.asr.contract import AsrEngine, Completeness, Transcription
from nookvox.asr.home.grammar_cache import GrammarCache
from nookvox.asr.home.matcher import MAX_TEXT_CHARS
from nookvox.asr.home.rescoring import Candidate, best_candidate, hint_for, is_supported, needs_unaided_score
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import AsrSettings
from nookvox.core.tasks import in_thread
from nookvox.core.warn_once import WarnOnce
from nookvox.core.workers.supervisor import Supervisor

_log = logging.getLogger(__name__)

TONAL = ("vi",)  # where another accent makes another word


class TranscriptRepairer:
    """Asks the grammar for the nearest commands, and the engine for how well each fits the audio."""

    def __init__(self, settings: AsrSettings, data_dir: Path, engine: Supervisor[AsrEngine]) -> None:
        self.grammars = GrammarCache(settings, data_dir)
        self._engine = engine
        self._failure = WarnOnce(_log)

    async def repair(self, dialect: str | None, heard: Transcription, clip: Samples) -> Transcription:
        """Repair the transcription if need be, and mark whether it is a whole command. A failure changes nothing.

        `dialect` is the language as the client gave it, which may name a region.
        """
        try:
            return await self._repair(dialect, heard, clip)
        except Exception as error:  # whatever it is, the words as heard are better than none
            self._failure.warn(f"asr: no repair was possible: {error}" if isinstance(error, NookvoxError) else error)
            return heard

    async def _repair(self, dialect: str | None, heard: Transcription, clip: Samples) -> Transcription:
        # What was taken for noise may yet be a short command.
        text = heard.text or next((beam for beam, _ in heard.alternatives), "")
        if not heard.language or not 0 < len(text) <= MAX_TEXT_CHARS:
            return heard
        if not (matcher := await self.grammars.matcher(dialect or heard.language)):
            return heard
        parse = matcher.parser.read(text)
        if parse.is_sentence and not parse.only_fits_wildcard:
            return replace(heard, completeness=parse.completeness) if heard.text else heard
        candidates = await in_thread(partial(matcher.candidates, text, heard.alternatives, is_free=parse.is_sentence))
        if not heard.text:
            candidates = [replace(candidate, is_risky=True) for candidate in candidates if not candidate.opens]
        chosen = await self._choose(candidates, text, heard.language, clip) if candidates else None
        if not chosen or chosen.text == heard.text:
            return replace(heard, completeness=parse.completeness)
        # A guess must not cut off a speaker who may be in the middle of another sentence.
        completeness = (
            parse.completeness
            if parse.completeness == Completeness.UNFINISHED
            else matcher.parser.read(chosen.text).completeness
        )
        return Transcription(chosen.text, heard.language, unrepaired=text, completeness=completeness)

    async def _choose(self, candidates: list[Candidate], text: str, language: str, clip: Samples) -> Candidate | None:
        """The candidate that the audio supports, if one does."""

        async def losses(texts: list[str], hint: str) -> list[float]:
            # The closing mark is what makes a sentence pay for stopping short of the speech.
            closed = [each if not each[-1].isalnum() else f"{each}." for each in (text, *texts)]
            own, *others = await self._engine.call(AsrEngine.score, clip, language, closed, hint)
            return [own - other for other in others]

        if candidates[0].same_letters and not (candidates[0].opens or candidates[0].is_risky or language in TONAL):
            return candidates[0]
        hint = hint_for(candidates)
        if not (found := best_candidate(candidates, await losses([candidate.text for candidate in candidates], hint))):
            return None
        candidate, loss = found
        (unaided,) = (
            await losses([candidate.unaided_text], "") if hint and needs_unaided_score(candidate, loss) else (loss,)
        )
        return candidate if is_supported(candidate, loss, unaided) else None
