"""Builds the home's grammars, and builds them again when Home Assistant's names or the user's files change."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nookvox.asr.home import files, hass
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.asr.home.names import Home
from nookvox.asr.home.sentences import Sentences, grammar_language
from nookvox.core.backoff import Backoff
from nookvox.core.errors import NookvoxError, SettingsError
from nookvox.core.net.home_assistant import REFUSED_RETRY_S, AwayError, RefusedTokenError
from nookvox.core.settings.schema import AsrSettings
from nookvox.core.stored import Stored, StoredFile
from nookvox.core.tasks import Background, in_thread
from nookvox.core.warn_once import WarnOnce

_log = logging.getLogger(__name__)

MAX_LANGUAGES = 4  # in memory at once
FIRST_FETCH_S = 3  # how long the start waits for Home Assistant
FIRST_RETRY_S, LONGEST_RETRY_S = 2, 30
RESTART_S = 600  # Home Assistant may be away this long before that is a warning; an update takes minutes
FILE_CHECK_S = 5


class StoredHome(Stored):
    """The format of home.json: the last names that Home Assistant gave."""

    address: str
    home: Home
    languages: list[str]


@dataclass(frozen=True)
class _Sources:
    """Everything that a grammar is built from."""

    copy: StoredHome
    own_home: Home = field(default_factory=Home)
    own_sentences: dict[str, list[Sentences]] = field(default_factory=dict)

    def language_for(self, tag: str) -> str:
        """The grammar's language for a tag. A request for pt gets pt-BR if the user's sentences are in that."""
        language = grammar_language(tag)
        sisters = (name for name in self.own_sentences if name.partition("-")[0] == language.partition("-")[0])
        return language if language in self.own_sentences else next(sisters, language)

    def build(self, language: str) -> CommandMatcher:
        matcher = CommandMatcher(language, self.own_sentences.get(language, []), self.own_home + self.copy.home)
        for warning in dict.fromkeys(matcher.grammar.left_out.values()):
            _log.warning("asr: %s", warning)
        return matcher


class GrammarCache:
    """Holds a matcher for each language in use. Requests use the old ones until the new ones are ready."""

    def __init__(self, settings: AsrSettings, data_dir: Path) -> None:
        self._settings = settings
        self._copy_file = StoredFile(StoredHome, data_dir / "home.json", "Home Assistant will give the names again.")
        self._sources = _Sources(StoredHome(address=settings.hass_api, home=Home(), languages=[]))
        self._ready: dict[str, CommandMatcher | None] = {}  # the least recently used first; None if it cannot be built
        self._building = asyncio.Lock()
        self._fetched = asyncio.Event()
        self._background = Background()

    async def start(self) -> None:
        """Read the sources and start to follow them. A mistake in a file raises; Home Assistant may be away."""
        times, copy = self._modified_times(), self._sources.copy
        if has_token := bool(hass.token_of(self._settings)):
            stored = self._copy_file.read()
            copy = stored if stored and stored.address == self._settings.hass_api else copy
        await self._change(copy=copy, **await in_thread(self._read_files))
        if has_token:
            self._background.start(self._follow_home_assistant())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._fetched.wait(), FIRST_FETCH_S)
        if self._settings.home or self._settings.sentences_dir:
            self._background.start(self._follow_files(times))

    async def stop(self) -> None:
        await self._background.stop()

    async def matcher(self, tag: str) -> CommandMatcher | None:
        """The matcher for a language, or None if it cannot be built. An unexpected language is built now."""
        language = self._sources.language_for(tag)
        if language not in self._ready:
            await asyncio.shield(self._background.start(self._add(language)))
        if language in self._ready:
            self._ready[language] = self._ready.pop(language)
        return self._ready.get(language)

    async def _add(self, language: str) -> None:
        async with self._building:
            if language not in self._ready:
                try:
                    self._ready[language] = await in_thread(partial(self._sources.build, language))
                except SettingsError as error:
                    self._ready[language] = None
                    _log.warning("asr: %s", error)
                self._ready = dict(list(self._ready.items())[-MAX_LANGUAGES:])

    async def _change(self, **changes: Any) -> None:
        """Replace some sources and rebuild the matchers. If one cannot be built, nothing changes."""
        async with self._building:
            sources = replace(self._sources, **changes)
            stated = [] if self._settings.language == "auto" else [self._settings.language]
            used = [language for language, matcher in self._ready.items() if matcher]
            tags = [*sources.own_sentences, *used, *sources.copy.languages, *stated] or ["en"]
            ready: dict[str, CommandMatcher | None] = {}
            for language in dict.fromkeys(map(sources.language_for, tags)):
                ready[language] = await in_thread(partial(sources.build, language))
                ready = dict(list(ready.items())[-MAX_LANGUAGES:])
            self._sources, self._ready = sources, ready
        home = sources.own_home + sources.copy.home
        counts = len(home.entities), len(home.areas), len(home.triggers), ", ".join(ready)
        _log.info("asr: this home has %d entities, %d areas and %d sentence triggers (%s)", *counts)

    async def _follow_home_assistant(self) -> None:
        address, backoff, failure = self._settings.hass_api, Backoff(FIRST_RETRY_S, LONGEST_RETRY_S), WarnOnce(_log)
        away_since: float | None = None
        while True:
            try:
                async with contextlib.aclosing(hass.watch(address, hass.token_of(self._settings))) as news:
                    async for home, languages in news:
                        backoff.reset()
                        failure.resolve()
                        away_since = None
                        await self._use_fetched(StoredHome(address=address, home=home, languages=languages))
                        self._fetched.set()
            except NookvoxError as error:
                has_names = self._sources.copy.home != Home()
                meanwhile = "Using the names from before" if has_names else "It has given no names"
                is_away = isinstance(error, AwayError)
                if is_away and away_since is None:
                    away_since = time.monotonic()
                    _log.info("asr: waiting for Home Assistant, which may be restarting. %s.", meanwhile)
                if not (is_away and away_since and time.monotonic() - away_since < RESTART_S):
                    failure.warn(f"asr: Home Assistant at {address}: {str(error).rstrip('.')}. {meanwhile}.")
                self._fetched.set()
                # Home Assistant counts each refused token towards a ban of this address.
                await asyncio.sleep(REFUSED_RETRY_S if isinstance(error, RefusedTokenError) else backoff.next_s())

    async def _use_fetched(self, copy: StoredHome) -> None:
        if copy != self._sources.copy:
            try:
                await self._change(copy=copy)
                await in_thread(partial(self._copy_file.write, copy))
            except (NookvoxError, OSError) as error:
                _log.warning("asr: the home's new names could not be used or stored: %s", error)

    def _read_files(self) -> dict[str, Any]:
        home = files.read_home(self._settings.home) if self._settings.home else Home()
        return {"own_home": home, "own_sentences": files.read_sentences(self._settings.sentences_dir)}

    def _modified_times(self) -> dict[Path, int]:
        return dict(
            _modified([*filter(None, [self._settings.home]), *files.sentence_files(self._settings.sentences_dir)])
        )

    async def _follow_files(self, times: dict[Path, int]) -> None:
        while True:
            await asyncio.sleep(FILE_CHECK_S)
            if times != (times := await in_thread(self._modified_times)):
                try:
                    await self._change(**await in_thread(self._read_files))
                except SettingsError as error:
                    _log.warning("asr: %s Going on with the files as they were.", error)


def _modified(paths: Iterable[Path]) -> Iterable[tuple[Path, int]]:
    for path in paths:
        with contextlib.suppress(OSError):
            yield path, path.stat().st_mtime_ns
