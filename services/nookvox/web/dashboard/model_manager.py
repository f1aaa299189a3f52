"""The page's card of models and voices: what is here, what can be had, what is on its way, and which is used."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.tasks import Background, in_thread
from nookvox.models.catalogue import Catalogue
from nookvox.models.choices import ChoiceFile, Request
from nookvox.models.store import StoredModel
from nookvox.web.dashboard.downloads import Downloads
from nookvox.web.dashboard.model_rows import Row, present_rows, published_rows
from nookvox.web.roles import Roles

BUSY_S, IDLE_S = 0.3, 1  # between looks at the data folder, which other processes change too
PICK_UP_S = 10  # a service looks for requests every second


class ModelManager:
    """Lists, downloads, chooses and removes models. A model is named by its catalogue's kind and its own name."""

    def __init__(self, data_dir: Path, catalogues: Sequence[Catalogue], roles: Roles, background: Background) -> None:
        self._catalogues = {catalogue.kind: catalogue for catalogue in catalogues}
        self._choices = {catalogue.role: ChoiceFile(data_dir, catalogue.role) for catalogue in catalogues}
        self._roles = roles
        self._background = background
        self._downloads = Downloads(background, self._notify)
        self._changed = asyncio.Event()

    async def published(self) -> list[Row]:
        return await in_thread(lambda: [row for each in self._catalogues.values() for row in published_rows(each)])

    async def follow(self) -> AsyncIterator[dict[str, Any]]:
        """Yield the models that are here and each role's choice, now and after each change."""
        sent = None
        while True:
            changed = self._changed
            now = await in_thread(partial(self._read, self._downloads.states()))
            if now != sent:
                yield (sent := now)
            is_busy = any(row.get("download", {}).get("state") in ("running", "elsewhere") for row in now["rows"])
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), BUSY_S if is_busy else IDLE_S)

    def download(self, kind: str, name: str) -> None:
        self._downloads.start(self._catalogues[kind], name)

    async def discard_download(self, kind: str, name: str) -> None:
        await self._downloads.discard(self._catalogues[kind].stored(name))

    async def remove(self, kind: str, name: str) -> None:
        """Remove a downloaded model, unless a service on this host is using it."""
        catalogue = self._catalogues[kind]
        model = catalogue.stored(name)
        if model not in catalogue.installed():
            raise RequestError(f'"{name[:100]}" is not a downloaded model, so nothing was removed.')
        status = await self._roles.status(catalogue.role)
        if status.is_on_this_host and status.in_use == name.rpartition("/")[2]:
            raise RequestError(f"{name} is in use. Use another first.")
        try:
            await in_thread(model.remove)
        except OSError as error:
            raise NookvoxError(f"cannot remove {model.folder}: {error.strerror}.") from None
        await self._change_choice(catalogue.role, lambda file: file.forget(name))

    async def use(self, role: str, name: str | None) -> None:
        """Ask a service to use a model, or with None the automatic choice. The service checks the name."""
        status = await self._roles.status(role)
        if not (status.is_on_this_host and status.health.plan):
            raise RequestError(f"no {role} service of nookvox runs on this host. Choose on the page of its own host.")
        if status.health.plan.set_by:
            raise RequestError(f"{status.health.plan.set_by} goes before this page. Remove it, and restart nookvox.")
        if status.state == "starting":
            raise RequestError(f"the {role} service is still loading its model. Try again soon.")
        request = Request(name=name)
        await self._change_choice(role, lambda file: file.put_request(request))
        self._background.start(self._expect_pick_up(role, request))

    async def withdraw(self, role: str) -> None:
        """Cancel a change of model, or dismiss a failed one."""
        await self._change_choice(role, lambda file: file.put_request(None))

    async def _expect_pick_up(self, role: str, request: Request) -> None:
        """Fail a request that no service takes up."""
        file, deadline = self._choices[role], time.monotonic() + PICK_UP_S
        cause = f"the {role} service does not read {file.path}. Give it the same data folder and account."
        while (await in_thread(file.read)).request == request:
            if time.monotonic() > deadline:
                with suppress(NookvoxError):
                    await self._change_choice(role, lambda file: file.settle(request, cause))
                return
            await asyncio.sleep(IDLE_S)

    async def _change_choice(self, role: str, change: Callable[[ChoiceFile], None]) -> None:
        file = self._choices[role]
        try:
            await in_thread(partial(change, file))
        except OSError as error:
            raise NookvoxError(f"cannot write {file.path}: {error.strerror or error}.") from None
        self._notify()

    def _read(self, downloads: dict[StoredModel, Row]) -> dict[str, Any]:
        return {
            "rows": [row for catalogue in self._catalogues.values() for row in present_rows(catalogue, downloads)],
            "choices": {role: file.read().model_dump() for role, file in self._choices.items()},
        }

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
