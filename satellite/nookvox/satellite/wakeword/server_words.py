"""Copies the wake words that a nookvox server has trained, so that this satellite can offer them too."""

import asyncio
import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from nookvox.core.atomic_write import write_atomically
from nookvox.core.backoff import Backoff
from nookvox.core.errors import NookvoxError, PeerError
from nookvox.core.ipc.control_socket import satellite_folder
from nookvox.core.settings.schema import Settings
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.client import describe, expect
from nookvox.core.wyoming.extensions import GetWord, InfoFields
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.models.wake_words import WakeWord, installed_words, server_folder, word_key
from nookvox.models.word_note import MAX_PHRASE_CHARACTERS, MAX_TRAINED_BYTES, checksum_of, name_for, note_in
from nookvox.satellite.service_directory import WORD_SERVER, ServiceDirectory
from nookvox.satellite.state_store import StateStore

_log = logging.getLogger(__name__)

ASK_EVERY_S, LONGEST_WAIT_S = 30, 600
FETCH_S = 30
MAX_WORDS = 100


class ServerWords:
    """Keeps the data folder's wake-words/server up to date."""

    def __init__(self, settings: Settings, directory: ServiceDirectory) -> None:
        self._settings = settings
        self._directory = directory
        self._named = settings.satellite.trained_words_uri
        self._folder = server_folder(settings.data_dir)
        self._warning = WarnOnce(_log)

    async def follow(self) -> None:
        """Run until cancelled, unless there is no way to find a server."""
        retries = Backoff(ASK_EVERY_S, LONGEST_WAIT_S)
        while self._named or self._settings.zeroconf:
            if await self.copy():
                retries.reset()
            await retries.wait()

    async def copy(self) -> bool:
        """Fetch the words that are new or have changed, and return whether that worked.

        A word that the server has lost stays, as it may be in use here.
        """
        try:
            with await self._connect() as connection:
                offered = InfoFields.read(await describe(connection)).trained_words
                for name, checksum in offered.items():
                    if self._is_wanted(name, checksum):
                        await _fetch(connection, name, checksum, self._folder)
        except (NookvoxError, OSError) as error:
            if self._named or not isinstance(error, PeerError):  # a home need not have a server
                self._warning.warn(f"Cannot get the server's trained wake words: {error}")
            return False
        self._warning.resolve()
        return True

    async def _connect(self) -> Connection:
        if self._named:
            return await connect(self._named, "the wake service")
        # The add-on is not on zeroconf, and serves everything at one address.
        if uri := self._settings.satellite.asr_uri:
            with suppress(PeerError), await connect(uri) as connection:
                if (await describe(connection)).get("wake"):
                    return await connect(uri, "the wake service")
        return await self._directory.connect(WORD_SERVER)

    def _is_wanted(self, name: str, checksum: str) -> bool:
        """A copy never hides a word of the user's, and a built-in one only if the user has named the server."""
        if name != name_for(name) or len(name) > MAX_PHRASE_CHARACTERS:  # it is about to name a file
            return False
        if (path := self._folder / f"{name}.tflite").exists():
            return checksum_of(path) != checksum
        namesakes = [word for word in _installed(self._settings) if word_key(word.name) == word_key(name)]
        has_room = len(list(self._folder.glob("*.tflite"))) < MAX_WORDS
        return has_room and all(word.bundled and self._named for word in namesakes)


async def copy_missing_words(settings: Settings, *, forget: bool) -> None:
    """Ask the server once if the settings name a word that is not here, as the satellite could not start without it."""
    ours = settings.satellite
    wanted = [*ours.stop_word, *(settings.wake.wake_word_name if ours.wakes_on_device else ())]
    is_missing = set(map(word_key, wanted)) - {word_key(word.name) for word in _installed(settings)}
    if is_missing and (ours.trained_words_uri or settings.zeroconf):
        store = StateStore(satellite_folder(settings) / "memory.json")
        if forget:
            store.update(services={})
        await ServerWords(settings, ServiceDirectory(store)).copy()
        await store.flush()


def _installed(settings: Settings) -> list[WakeWord]:
    return list(installed_words(settings.data_dir, settings.wake.custom_model_dir, settings.wake.engine).values())


async def _fetch(connection: Connection, name: str, checksum: str, folder: Path) -> None:
    await connection.send(GetWord(name=name).event())
    model = (await expect(connection, GetWord.ANSWER, limit_s=FETCH_S)).payload or b""
    if len(model) > MAX_TRAINED_BYTES or hashlib.sha256(model).hexdigest() != checksum or not note_in(model):
        raise PeerError(f'{connection.name} sent a damaged model for "{name}".')
    await asyncio.to_thread(write_atomically, folder / f"{name}.tflite", model)
    _log.info("Got the wake word %s from %s", name, connection.name)
