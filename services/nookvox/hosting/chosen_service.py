"""Runs speech to text or text to speech with the model that was chosen on the page, and follows that choice."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from nookvox.core.errors import EngineError, NookvoxError
from nookvox.core.health import Health
from nookvox.core.tasks import first_of, in_thread
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.replaceable import ReplaceableService, RequestService
from nookvox.models.choices import ChoiceFile, Request

_log = logging.getLogger(__name__)

CHECK_S = 1
STOPPED = "the service was stopped while it loaded that. If it ran out of memory, choose a smaller one."

Build = Callable[[str | None], Awaitable[RequestService]]  # for a model's name, or for None as the settings have it


class ChosenService(ReplaceableService):
    """Builds a whole new service for each choice, which takes over once its engine has passed the self-test."""

    def __init__(self, usual: RequestService, build: Build, data_dir: Path, set_by: str | None) -> None:
        """`usual` runs where nothing is chosen. `set_by` is the setting that overrides any choice, if there is one."""
        super().__init__(usual)
        self._build = build
        self._file = ChoiceFile(data_dir, self.role)
        self._set_by = set_by
        self._running: str | None = None  # the choice that is in use
        self._followed: str | None = None  # the last choice that was tried, so that a failing one is tried once

    async def start(self) -> None:
        """A choice that fails never stops the start, or the page on which it can be changed would be gone too."""
        if self._set_by:
            await super().start()
            return
        choice = await in_thread(self._file.read)
        self._followed, request = choice.name, choice.request
        if choice.name and (error := await self._attempt(choice.name, self._start_chosen(choice.name))):
            request = Request(name=choice.name, state="failed", error=error)
        elif request and request.state == "loading":
            request = Request(name=request.name, state="failed", error=STOPPED)
        elif request and request.state == "failed" and request.name == choice.name:
            request = None  # it failed at an earlier start, and works again
        if not self._running:
            await super().start()
        if request != choice.request:
            self._background.start(self._store(partial(self._file.put_request, request)))
        self._background.start(self._follow())

    def health(self) -> Health:
        health = super().health()
        if health.plan and self._set_by:
            return replace(health, plan=replace(health.plan, set_by=self._set_by))
        if health.plan and self._running:
            return replace(health, plan=replace(health.plan, reason="chosen on the page"))
        return health

    async def _start_chosen(self, name: str) -> None:
        usual, self._current = self._current, await self._build(name)
        try:
            await _start_healthy(self._current)
        except BaseException:
            self._current = usual
            raise
        self._running = name

    async def _switch(self, name: str | None) -> None:
        if name != self._running:
            service = await self._build(name)
            await _start_healthy(service)
            self.replace(service)
            _log.info("%s: now using %s", self.role, service.health().detail)
        self._running = self._followed = name

    async def _attempt(self, name: str | None, work: Awaitable[None]) -> str | None:
        """Await the work of loading a choice, and return why it failed."""
        try:
            await work
        except (NookvoxError, OSError) as error:
            cause = str(error).removeprefix(f"{self.role}: ")
            _log.warning("%s: cannot use %s: %s", self.role, name or "the automatic choice", cause)
            return cause
        return None

    async def _follow(self) -> None:
        while True:
            stamp, choice = self._file.stamp(), await in_thread(self._file.read)
            if (request := choice.request) and request.state == "asked":
                await self._store(partial(self._file.mark_loading, request))
                error = await self._attempt(request.name, first_of(self._switch(request.name), self._gone(request)))
                await self._store(partial(self._file.settle, request, error))
            elif choice.name != self._followed:  # another service has stored it, or the file was deleted
                self._followed = choice.name
                await self._attempt(choice.name, self._switch(choice.name))
            while self._file.stamp() == stamp:
                await asyncio.sleep(CHECK_S)

    async def _gone(self, request: Request) -> None:
        """Return once the request has been cancelled, or another has taken its place."""
        while (await in_thread(self._file.read)).has(request):
            await asyncio.sleep(CHECK_S)

    async def _store(self, change: Callable[[], None]) -> None:
        """Change the file, as soon as the disk allows."""
        failure = WarnOnce(_log)
        while True:
            try:
                return await in_thread(change)
            except OSError as error:
                failure.warn(f"{self.role}: cannot write {self._file.path}: {error.strerror or error}.")
            await asyncio.sleep(CHECK_S)


async def _start_healthy(service: RequestService) -> None:
    """Start a service, or leave nothing of it running. One with a damaged model would start, and keep trying."""
    try:
        await service.start()
        if not (health := service.health()).healthy:
            raise EngineError(health.detail)
    except BaseException:
        await service.stop()
        raise
