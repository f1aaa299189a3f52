"""Transcribes a clip with the home in mind: a misheard command becomes the command, and all else stays as heard."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from nookvox.asr.contract import AsrEngine, Completeness, Findings, Transcription
from nookvox.asr.home.decision import SEARCHED_LOSS
from nookvox.asr.home.grammar_cache import GrammarCache
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import AsrSettings
from nookvox.core.tasks import in_thread
from nookvox.core.warn_once import WarnOnce
from nookvox.core.workers.supervisor import Supervisor

_log = logging.getLogger(__name__)

MAX_TEXT_CHARS = 300
UNFINISHED_PROBABILITY = 0.85


class TranscriptRepairer:
    """Reads a transcript against the grammar, and has the guide search the audio if it is no sentence."""

    def __init__(
        self, settings: AsrSettings, data_dir: Path, guide: Supervisor[AsrEngine], language_codes: Mapping[str, str]
    ) -> None:
        self.grammars = GrammarCache(settings, data_dir)
        self._guide = guide
        self._language_codes = language_codes  # from the usual code to the guide's
        self._failure = WarnOnce(_log)
        self._search_failure = WarnOnce(_log)

    async def transcribe(
        self, engine: Supervisor[AsrEngine], dialect: str | None, clip: Samples, language: str | None
    ) -> Transcription:
        """A command costs only the engine's draft. For anything else the engine does its best, as with no home.

        `dialect` is the language as the client gave it, which may name a region.
        """
        draft = await engine.call(AsrEngine.draft, clip, language)
        repaired, is_command = await self._repair(dialect, draft, clip)
        if is_command or not draft.is_draft:
            return repaired
        (heard,) = await engine.call(AsrEngine.transcribe, [clip], language)
        return repaired if heard.text == draft.text else (await self._repair(dialect, heard, clip))[0]

    async def _repair(self, dialect: str | None, heard: Transcription, clip: Samples) -> tuple[Transcription, bool]:
        """The transcription, repaired and with its completeness, and whether it is a command with no free words."""
        try:
            language = heard.language if 0 < len(heard.text) <= MAX_TEXT_CHARS else None
            if language and (matcher := await self.grammars.matcher(dialect or language)):
                return await self._match(matcher, heard.text, language, clip)
        except Exception as error:  # whatever it is, the words as heard are better than none
            self._failure.warn(f"asr: no repair was possible: {error}" if isinstance(error, NookvoxError) else error)
        return heard, False

    async def _match(
        self, matcher: CommandMatcher, text: str, language: str, clip: Samples
    ) -> tuple[Transcription, bool]:
        reading = final = matcher.read(text)
        completeness, repaired = reading.completeness, None
        if reading.needs_search and (findings := await self._search(matcher, text, language, clip)):
            if repaired := await in_thread(partial(matcher.replacement, text, reading, findings)):
                final = matcher.read(repaired)
                # A guess must not cut off a speaker who may be in the middle of another sentence.
                completeness = completeness if completeness == Completeness.UNFINISHED else final.completeness
            elif findings.goes_on > UNFINISHED_PROBABILITY:
                completeness = Completeness.UNFINISHED
        if not repaired and reading.sentence:
            repaired = await in_thread(partial(matcher.respelt, text, reading.sentence))
        heard = Transcription(text, language, completeness=completeness)
        result = replace(heard, text=repaired, unrepaired=text) if repaired and repaired != text else heard
        return result, bool(final.sentence and not final.sentence.wild_letters)

    async def _search(self, matcher: CommandMatcher, text: str, language: str, clip: Samples) -> Findings | None:
        code = self._language_codes.get(language, language)
        try:
            findings = await self._guide.call(AsrEngine.search, clip, code, text, matcher.automaton, SEARCHED_LOSS)
        except NookvoxError as error:
            self._search_failure.warn(f"asr: only spellings are repaired, because the search failed: {error}")
            return None
        self._search_failure.resolve()
        return findings
