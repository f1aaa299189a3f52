"""The downloads that the page has started: running ones, and failed ones until they are dismissed."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.tasks import Background, cancel, in_thread
from nookvox.models import download_process
from nookvox.models.catalogue import Catalogue
from nookvox.models.store import StoredModel

_log = logging.getLogger(__name__)

MAX_RUNNING = 3


@dataclass
class _Download:
    """The progress of one download."""

    total_bytes: int | None
    task: asyncio.Task[None] | None = None
    warning: str | None = None  # such as that it is trying again, until something more arrives
    error: str | None = None

    def note(self, message: download_process.Message) -> None:
        self.total_bytes = message.size_bytes or self.total_bytes
        self.warning = message.text if message.kind == "warning" else None


class Downloads:
    """Starts and cancels downloads. `on_change` is called when one begins or ends."""

    def __init__(self, background: Background, on_change: Callable[[], None]) -> None:
        self._background = background
        self._on_change = on_change
        self._downloads: dict[StoredModel, _Download] = {}

    def states(self) -> dict[StoredModel, dict[str, Any]]:
        """How each download is doing, as the page is told."""
        return {
            model: {"state": "failed", "error": each.error}
            if each.error
            else {"state": "running", "total_bytes": each.total_bytes, "warning": each.warning}
            for model, each in self._downloads.items()
        }

    def start(self, catalogue: Catalogue, name: str) -> None:
        """Start or resume a published model's download. A name from a client never becomes a path or a repository."""
        entry = next((entry for entry in catalogue.published() if entry.name == name), None)
        if entry is None:
            raise RequestError(f'"{name[:100]}" is not in the catalogue. Use `nookvox models pull` for others.')
        model = catalogue.stored(name)
        running = [each for each, download in self._downloads.items() if not download.error]
        if model in running:
            return
        if len(running) >= MAX_RUNNING:
            raise RequestError(f"{MAX_RUNNING} downloads are running. Cancel one, or wait for one to end.")
        download = self._downloads[model] = _Download(entry.size_bytes)
        download.task = self._background.start(self._run(catalogue, model, download))
        self._on_change()

    async def discard(self, model: StoredModel) -> None:
        """Cancel a download or dismiss a failed one, and remove what has arrived of it."""
        # Shielded, so that a page which leaves meanwhile does not leave a row that runs for good.
        await asyncio.shield(self._discard(model))

    async def _discard(self, model: StoredModel) -> None:
        download = self._downloads.get(model)
        try:
            await cancel(download.task if download else None)
            if model.work.path.exists():
                await in_thread(model.work.discard)
        except OSError as error:
            raise NookvoxError(f"cannot remove {model.work.path}: {error.strerror}.") from None
        finally:
            if download and self._downloads.get(model) is download:
                del self._downloads[model]
            self._on_change()

    async def _run(self, catalogue: Catalogue, model: StoredModel, download: _Download) -> None:
        try:
            await download_process.download(catalogue, model.name, download.note)
        except (NookvoxError, OSError) as error:
            _log.warning("%s", error)
            download.error = str(error)
        else:
            del self._downloads[model]
        self._on_change()
