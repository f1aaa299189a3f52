"""Keeps the grammars in step with their sources. Requests use the old ones until the new ones are ready."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from nookvox.asr.home import files, hass
from nookvox.asr.home.names import Home
from nookvox.asr.home.sayable import Sayable
from nookvox.asr.home.sentences import Sentences, grammar_language
from nookvox.core.errors import NookvoxError, PeerError, SettingsError
from nookvox.core.settings import AsrSettings
from nookvox.core.stored import DamagedFileError, Stored
from nookvox.core.tasks import Background, in_thread

_log = logging.getLogger(__name__)

MAX_LANGUAGES = 4  # in memory at once
FIRST_FETCH_S = 3  # how long the start waits for Home Assistant
FIRST_RETRY_S, LONGEST_RETRY_S = 2, 30
FILE_CHECK_S = 5


class StoredHome(Stored):
    address: str
    home: Home
    languages: list[str]


class Keeper:
    def __init__(self, settings: AsrSettings, data_dir: Path) -> None:
        self._settings = settings
        self._copy_file = data_dir / "home.json"
        self._copy = StoredHome(address=settings.hass_api, home=Home(), languages=[])
        self._own_home = Home()
        self._own_sentences: dict[str, list[Sentences]] = {}
        self._ready: dict[str, Sayable] = {}  # the least recently used first
        self._building = asyncio.Lock()
        self._fetched = asyncio.Event()
        self._background = Background()

    async def start(self) -> None:
        """A mistake in the user's files stops the start. Home Assistant being away does not."""
        stamps = self._stamps()
        self._own_home, self._own_sentences = await in_thread(self._read_files)
        token = self._token()
        if token:
            try:
                if (copy := StoredHome.load(self._copy_file)) and copy.address == self._settings.hass_api:
                    self._copy = copy
            except DamagedFileError as error:
                _log.warning("asr: %s", error)
        await self._rebuild()
        if token:
            self._background.start(self._follow_home_assistant(token))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._fetched.wait(), FIRST_FETCH_S)
        if self._settings.home or self._settings.sentences_dir:
            self._background.start(self._follow_files(stamps))

    async def stop(self) -> None:
        await self._background.stop()

    async def sayable(self, tag: str) -> Sayable | None:
        """Only the first request in a language that nothing foretold has to wait."""
        language = grammar_language(tag)
        if language not in self._ready:
            await asyncio.shield(self._background.start(self._add(language)))
        if sayable := self._ready.pop(language, None):
            self._ready[language] = sayable
        return sayable

    async def _add(self, language: str) -> None:
        async with self._building:
            if language not in self._ready:
                try:
                    self._ready[language] = await in_thread(partial(self._build, language))
                except SettingsError as error:
                    _log.warning("asr: %s", error)
                self._ready = dict(list(self._ready.items())[-MAX_LANGUAGES:])

    async def _rebuild(self) -> None:
        async with self._building:
            stated = [] if self._settings.language == "auto" else [self._settings.language]
            tags = [*self._own_sentences, *self._ready, *self._copy.languages, *stated] or ["en"]
            ready: dict[str, Sayable] = {}
            for language in dict.fromkeys(map(grammar_language, tags)):
                ready[language] = await in_thread(partial(self._build, language))
                ready = dict(list(ready.items())[-MAX_LANGUAGES:])
            self._ready = ready
        home = self._own_home + self._copy.home
        counts = len(home.entities), len(home.areas), len(home.triggers), ", ".join(ready)
        _log.info("asr: this home has %d entities, %d areas and %d sentence triggers (%s)", *counts)

    def _build(self, language: str) -> Sayable:
        # Whisper's languages have no regions, so pt-BR's sentences also serve a request for pt.
        base = language.partition("-")[0]
        own = [each for name, some in self._own_sentences.items() if name.partition("-")[0] == base for each in some]
        sayable = Sayable(language, own, self._own_home + self._copy.home)
        for trigger in sayable.grammar.left_out:
            _log.warning("asr: left out the sentence trigger %s.", trigger)
        return sayable

    def _token(self) -> str | None:
        if path := self._settings.hass_token_file:
            try:
                token = path.read_text(encoding="utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
                raise SettingsError(f"{path}: {cause}. It should hold Home Assistant's token.") from None
            if len(token.split()) != 1:
                raise SettingsError(f"{path}: it should hold Home Assistant's token, and nothing else.")
            return token
        return self._settings.hass_token.get_secret_value().strip() if self._settings.hass_token else None

    async def _follow_home_assistant(self, token: str) -> None:
        retry_s, last_cause = FIRST_RETRY_S, None
        while True:
            try:
                async with contextlib.aclosing(hass.watch(self._settings.hass_api, token)) as news:
                    async for home, languages in news:
                        retry_s, last_cause = FIRST_RETRY_S, None
                        await self._take(StoredHome(address=self._settings.hass_api, home=home, languages=languages))
                        self._fetched.set()
            except PeerError as error:
                if str(error) != last_cause:
                    meanwhile = "Using the names from before" if self._copy.home.entities else "Going on without names"
                    _log.warning("asr: Home Assistant at %s: %s. %s.", self._settings.hass_api, error, meanwhile)
                last_cause = str(error)
                self._fetched.set()
            # Home Assistant counts each refused token towards a ban of this address.
            await asyncio.sleep(3600 if "token" in (last_cause or "") else retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    async def _take(self, copy: StoredHome) -> None:
        if copy != self._copy:
            self._copy = copy
            try:
                await self._rebuild()
                await in_thread(partial(copy.save, self._copy_file))
            except (NookvoxError, OSError) as error:
                _log.warning("asr: the home's new names could not be used or stored: %s", error)

    def _read_files(self) -> tuple[Home, dict[str, list[Sentences]]]:
        home = files.read_home(self._settings.home) if self._settings.home else Home()
        return home, files.read_sentences(self._settings.sentences_dir)

    def _stamps(self) -> dict[Path, int]:
        return dict(
            _modified([*filter(None, [self._settings.home]), *files.sentence_files(self._settings.sentences_dir)])
        )

    async def _follow_files(self, stamps: dict[Path, int]) -> None:
        while True:
            await asyncio.sleep(FILE_CHECK_S)
            if stamps != (stamps := await in_thread(self._stamps)):
                before = self._own_home, self._own_sentences
                try:
                    self._own_home, self._own_sentences = await in_thread(self._read_files)
                    await self._rebuild()
                except SettingsError as error:
                    self._own_home, self._own_sentences = before
                    _log.warning("asr: %s Going on with the files as they were.", error)


def _modified(paths: Iterable[Path]) -> Iterable[tuple[Path, int]]:
    for path in paths:
        with contextlib.suppress(OSError):
            yield path, path.stat().st_mtime_ns
