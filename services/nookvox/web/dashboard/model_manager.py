"""The page's list of models and voices: what is here, what can be had, and what is on its way."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.tasks import Background, in_thread
from nookvox.models.catalogue import Catalogue
from nookvox.models.store import StoredModel
from nookvox.web.roles import Roles

_log = logging.getLogger(__name__)

MAX_DOWNLOADS = 3


@dataclass
class _Download:
    """The progress of one download. A failed one is kept, so that the page can show why."""

    total_bytes: int | None
    arrived_bytes: int = 0
    error: str | None = None


class ModelManager:
    """Lists, downloads and removes models for the page. A model is named by its catalogue's kind and its own name."""

    def __init__(self, catalogues: Sequence[Catalogue], roles: Roles, background: Background) -> None:
        self._catalogues = {catalogue.kind: catalogue for catalogue in catalogues}
        self._roles = roles
        self._background = background
        self._downloads: dict[StoredModel, _Download] = {}

    async def rows(self) -> list[dict[str, Any]]:
        """A row for each model that is published, downloaded or the user's own."""
        return await in_thread(lambda: [row for catalogue in self._catalogues.values() for row in _rows(catalogue)])

    def downloads(self) -> list[dict[str, Any]]:
        """The progress of the downloads that are running or have failed."""
        for model, download in self._downloads.items():
            download.arrived_bytes = max(download.arrived_bytes, model.incoming_bytes())
        return [{"kind": model.kind, "name": model.name, **vars(each)} for model, each in self._downloads.items()]

    def download(self, kind: str, name: str) -> None:
        """Start to download a published model. A name from a client never becomes a path or a repository."""
        catalogue = self._catalogues[kind]
        entry = next((entry for entry in catalogue.published() if entry.name == name), None)
        if entry is None:
            raise RequestError(f'"{name[:100]}" is not in the catalogue. Use `nookvox models pull` for others.')
        model = catalogue.stored(name)
        running = [each for each, download in self._downloads.items() if not download.error]
        if model in running:
            return
        if len(running) >= MAX_DOWNLOADS:
            raise RequestError(f"{MAX_DOWNLOADS} downloads are running. Wait for one to end.")
        self._downloads[model] = _Download(entry.size_bytes)
        self._background.start(self._fetch(catalogue, model, self._downloads[model]))

    async def remove(self, kind: str, name: str) -> None:
        """Remove a downloaded model, unless a service on this host is using it."""
        catalogue = self._catalogues[kind]
        model = catalogue.stored(name)
        if model not in catalogue.installed():
            raise RequestError(f'"{name[:100]}" is not a downloaded model, so nothing was removed.')
        status = await self._roles.status(catalogue.role)
        if status.is_on_this_host and status.in_use == name.rpartition("/")[2]:
            raise RequestError(f"{name} is in use. Choose another in the settings first.")
        try:
            await in_thread(model.remove)
        except OSError as error:
            raise NookvoxError(f"cannot remove {model.folder}: {error.strerror}.") from None

    async def _fetch(self, catalogue: Catalogue, model: StoredModel, download: _Download) -> None:
        try:
            download.total_bytes = await in_thread(partial(catalogue.download_bytes, model.name))
            await in_thread(partial(catalogue.ensure, model.name), is_background=True)
        except (NookvoxError, OSError) as error:
            _log.warning("%s", error)
            download.error = str(error)
        finally:
            if not download.error:
                del self._downloads[model]


def _rows(catalogue: Catalogue) -> Iterator[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for entry in catalogue.published():
        facts = _known(language=entry.language, size_bytes=entry.size_bytes)
        rows[entry.name] = {"state": "available", **facts, "in_catalogue": True}
    for model in catalogue.installed():
        with suppress(FileNotFoundError):  # it is being removed
            facts = {"state": "installed", "problem": model.problem(), "size_bytes": model.size_bytes()}
            rows.setdefault(model.name, {}).update(facts)
    for entry in catalogue.own():
        rows[entry.name] = {"state": "own", **_known(language=entry.language, problem=entry.problem)}
    return ({"kind": catalogue.kind, "name": name, **row} for name, row in rows.items())


def _known(**facts: object) -> dict[str, object]:
    return {name: value for name, value in facts.items() if value is not None}
