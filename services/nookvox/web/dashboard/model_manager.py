"""The page's list of models and voices: what is here, what can be had, and what is on its way."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background, in_thread
from nookvox.models import store, whisper
from nookvox.models import piper_voices as voices
from nookvox.models.store import StoredModel
from nookvox.web.roles import Roles

_log = logging.getLogger(__name__)

ROLE_OF = {whisper.KIND: "asr", voices.KIND: "tts"}
MAX_DOWNLOADS = 3


@dataclass
class _Download:
    total_bytes: int | None
    arrived_bytes: int = 0
    error: str | None = None


class ModelManager:
    def __init__(self, settings: Settings, roles: Roles, background: Background) -> None:
        self._data_dir = settings.data_dir
        self._voice_folders = settings.tts.custom_voice_dir
        self._roles = roles
        self._background = background
        self._downloads: dict[StoredModel, _Download] = {}

    async def rows(self) -> list[dict[str, Any]]:
        return await in_thread(self._rows)

    def downloads(self) -> list[dict[str, Any]]:
        for slot, download in self._downloads.items():
            download.arrived_bytes = max(download.arrived_bytes, slot.incoming_bytes())
        return [{"kind": slot.kind, "name": slot.name, **vars(each)} for slot, each in self._downloads.items()]

    def download(self, kind: str, name: str) -> None:
        """Only from the catalogues: a name from a client never becomes a path or a repository."""
        if name not in (whisper.CATALOGUE if kind == whisper.KIND else voices.catalogue()):
            raise RequestError(f'"{name[:100]}" is not in the catalogue. Use `nookvox models pull` for others.')
        slot = StoredModel(self._data_dir, kind, name)
        running = [each for each, download in self._downloads.items() if not download.error]
        if slot in running:
            return
        if len(running) >= MAX_DOWNLOADS:
            raise RequestError(f"{MAX_DOWNLOADS} downloads are running. Wait for one to end.")
        self._downloads[slot] = _Download(None if kind == whisper.KIND else _size_bytes(voices.catalogue()[name]))
        self._background.start(self._fetch(slot, self._downloads[slot]))

    async def remove(self, kind: str, name: str) -> None:
        slot = StoredModel(self._data_dir, kind, name)
        if slot not in store.installed(self._data_dir, kind):
            raise RequestError(f'"{name[:100]}" is not a downloaded model, so nothing was removed.')
        status = await self._roles.status(ROLE_OF[kind])
        if status.is_on_this_host and status.in_use == name.rpartition("/")[2]:
            raise RequestError(f"{name} is in use. Choose another in the settings first.")
        try:
            await in_thread(slot.remove)
        except OSError as error:
            raise NookvoxError(f"cannot remove {slot.folder}: {error.strerror}.") from None

    async def _fetch(self, slot: StoredModel, download: _Download) -> None:
        try:
            if slot.kind == whisper.KIND:
                download.total_bytes = await in_thread(partial(whisper.download_bytes, slot.name))
                await in_thread(partial(whisper.ensure_whisper, slot.name, self._data_dir))
            else:
                await in_thread(partial(voices.ensure_voice, voices.catalogue()[slot.name], self._data_dir))
        except (NookvoxError, OSError) as error:
            _log.warning("%s", error)
            download.error = str(error)
        finally:
            if not download.error:
                del self._downloads[slot]

    def _rows(self) -> list[dict[str, Any]]:
        rows: dict[tuple[str, str], dict[str, Any]] = {
            (whisper.KIND, name): {"state": "available", "in_catalogue": True} for name in whisper.CATALOGUE
        }
        for name, voice in voices.catalogue().items():
            facts = {"language": voice.language, "size_bytes": _size_bytes(voice), "in_catalogue": True}
            rows[voices.KIND, name] = {"state": "available", **facts}
        for slot in (slot for kind in ROLE_OF for slot in store.installed(self._data_dir, kind)):
            with suppress(FileNotFoundError):  # it is being removed
                facts = {"state": "installed", "problem": slot.problem(), "size_bytes": slot.size_bytes()}
                rows.setdefault((slot.kind, slot.name), {}).update(facts)
        for name, model in voices.own_voice_files(self._data_dir, self._voice_folders).items():
            try:
                rows[voices.KIND, name] = {"state": "own", "language": voices.own_voice(model).language}
            except NookvoxError as error:
                rows[voices.KIND, name] = {"state": "own", "problem": str(error)}
        return [{"kind": kind, "name": name, **row} for (kind, name), row in rows.items()]


def _size_bytes(voice: voices.Voice) -> int:
    return sum(file.size_bytes for file in voice.downloads)
