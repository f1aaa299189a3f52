"""The wake words that the device page offers: the wake service's, and those in Home Assistant's custom_wake_words.

One of the latter is fetched when it is first chosen, and again when its model has changed.
"""

import asyncio
import hashlib
import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from urllib.parse import quote, urljoin

from nookvox.core.atomic_write import write_atomically
from nookvox.core.errors import ModelError, NookvoxError
from nookvox.core.warn_once import WarnOnce
from nookvox.models.micro_manifest import MicroManifest
from nookvox.models.wake_words import phrase_of, word_key
from nookvox.satellite.links.esphome.messages import Message, api
from nookvox.satellite.playback.media.fetch import fetch
from nookvox.satellite.wakeword.service_words import OfferedWord, ServiceWords
from nookvox.satellite.wakeword.words import MAX_ACTIVE, WakeWords

_log = logging.getLogger(__name__)

MAX_OFFERED = 250
MAX_MODEL_BYTES, MAX_MANIFEST_BYTES = 20 * 1024 * 1024, 64 * 1024
MAX_PHRASE_CHARACTERS = 60
LIST_S = 2  # Home Assistant waits five
LIST_AGAIN_S = 10
FETCH_S = 30
MICRO, OPEN_WAKE_WORD = "micro", "openwakeword"
FILE_NAME = re.compile(r"\w[\w .()+-]{0,99}")
ON_TRIAL = " on trial"  # ends the name of a model that is being checked


class WakeWordMenu:
    """Lists the words and takes a choice. `folder` is for fetched models; None if the wake service is elsewhere."""

    def __init__(self, wake_words: WakeWords, service: ServiceWords, folder: Path | None) -> None:
        self._wake_words = wake_words
        self._service = service
        self._folder = folder
        self._installed: list[OfferedWord] = []
        self.is_complete = True  # whether the wake service listed its words the last time
        self._warning = WarnOnce(_log)
        self._custom: dict[str, Message] = {}  # by id
        if folder:
            _remove_trials(folder, "*")  # a power cut leaves them

    def phrase_of(self, name: str) -> str:
        """The phrase as the device page shows it. Home Assistant chooses the assistant by that."""
        return next((word.phrase for word in self._offered() if word.name == name), phrase_of(name))

    async def configuration(self, request: Message) -> Message:
        await self._list_installed()
        self._custom = {word.id: word for word in request.external_wake_words if self._can_use(word)}
        return self._answer()

    def _answer(self) -> Message:
        words = [
            api.VoiceAssistantWakeWord(id=word.name, wake_word=word.phrase, trained_languages=word.languages[:5])
            for word in self._offered()
        ]
        return api.VoiceAssistantConfigurationResponse(
            available_wake_words=words, active_wake_words=self._wake_words.active, max_active_wake_words=MAX_ACTIVE
        )

    async def until_outdated(self, shown: Callable[[], Message | None]) -> None:
        """Return once a client that got this answer from `configuration` should have another: it shows other words."""
        while True:
            await asyncio.sleep(LIST_AGAIN_S)
            await self._list_installed()
            if self.is_complete and shown() not in (None, self._answer()):
                return

    async def choose(self, names: Sequence[str]) -> None:
        """Listen for these words from now on. If one cannot be used, nothing changes."""
        words = list(dict.fromkeys(names))
        if len(words) > MAX_ACTIVE:
            raise ModelError(f"{len(words)} wake words were chosen, and the limit is {MAX_ACTIVE}.")
        for name in words:
            if name in self._custom:
                await self._fetch(self._custom[name])
        if words:
            await self._service.check(words)
        self._wake_words.set_active(words)
        _log.info("The wake words are now: %s", ", ".join(words) or "none")

    async def refresh(self) -> None:
        """Fetch again those active words whose models have changed in Home Assistant."""
        for name in self._wake_words.active:
            if name in self._custom:
                await self._fetch(self._custom[name])

    async def _list_installed(self) -> None:
        try:
            async with asyncio.timeout(LIST_S):
                self._installed = await self._service.offered()
        except (NookvoxError, TimeoutError) as error:
            self.is_complete = False
            self._warning.warn(f"Cannot list the wake words for Home Assistant: {str(error) or 'the service is slow'}")
        else:
            self.is_complete = True
            self._warning.resolve()

    def _offered(self) -> list[OfferedWord]:
        """The active words come first, under the names that the satellite knows them by."""
        custom = [OfferedWord(w.id, w.wake_word, tuple(w.trained_languages)) for w in self._custom.values()]
        known = {word_key(word.name): word for word in reversed([*custom, *self._installed])}
        active = [
            OfferedWord(name, word.phrase, word.languages)
            for name in self._wake_words.active
            for word in [known.get(word_key(name)) or OfferedWord(name, phrase_of(name))]
        ]
        by_phrase: dict[str, OfferedWord] = {}
        for word in (*active, *custom, *self._installed):
            by_phrase.setdefault(word.phrase, word)
        return list(by_phrase.values())[:MAX_OFFERED]

    def _can_use(self, word: Message) -> bool:
        """Whether it is a kind of model that we run, and would not take the name of one that is here already."""
        if self._folder is None or not FILE_NAME.fullmatch(word.id) or word.model_size > MAX_MODEL_BYTES:
            return False
        is_taken = any(word_key(each.name) == word_key(word.id) for each in self._installed)
        return (
            word.model_type.casefold() in (MICRO, OPEN_WAKE_WORD)
            and not word.id.endswith(ON_TRIAL)
            and 0 < len(word.wake_word) <= MAX_PHRASE_CHARACTERS
            and (not is_taken or (self._folder / f"{word.id}.tflite").exists())
        )

    async def _fetch(self, word: Message) -> None:
        """Store the word's model, once the wake service has loaded it under another name: the old one may be in use."""
        assert self._folder
        path = self._folder / f"{word.id}.tflite"
        try:
            if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == word.model_hash:
                return
            model = await _download(urljoin(word.url, quote(path.name)), MAX_MODEL_BYTES)
            if hashlib.sha256(model).hexdigest() != word.model_hash:
                raise ModelError("its checksum is wrong. Restart Home Assistant, which reads that folder only then")
            manifest = await _download(word.url, MAX_MANIFEST_BYTES) if word.model_type.casefold() == MICRO else None
            trial = path.with_stem(f"{word.id}{ON_TRIAL}")
            try:
                await asyncio.to_thread(_store, trial, model, manifest)
                await self._service.check([trial.stem])
            finally:
                _remove_trials(self._folder, word.id)
            await asyncio.to_thread(_store, path, model, manifest)
        except (NookvoxError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise ModelError(f'cannot fetch the wake word "{word.id}": {cause}.') from None


def _remove_trials(folder: Path, id_pattern: str) -> None:
    with suppress(OSError):
        for file in folder.glob(f"{id_pattern}{ON_TRIAL}.*"):
            file.unlink()


def _store(path: Path, model: bytes, manifest: bytes | None) -> None:
    write_atomically(path, model)
    if manifest is not None:
        write_atomically(path.with_suffix(".json"), _manifest(manifest, path))


async def _download(url: str, most_bytes: int) -> bytes:
    content = bytearray()
    try:
        async with asyncio.timeout(FETCH_S), aclosing(fetch(url, FETCH_S)) as body:
            async for data in body:
                content += data
                if len(content) > most_bytes:
                    raise ModelError(f"it is larger than {most_bytes // 1024} kB")
    except TimeoutError:
        raise ModelError(f"it took more than {FETCH_S} s") from None
    return bytes(content)


def _manifest(content: bytes, model: Path) -> bytes:
    """A microWakeWord manifest, made to name the model as it is stored here."""
    try:
        return MicroManifest.model_validate(json.loads(content) | {"model": model.name}).model_dump_json().encode()
    except (ValueError, TypeError, RecursionError):
        raise ModelError("its JSON file is not a microWakeWord manifest of version 2") from None
