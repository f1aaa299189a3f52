"""Asks one of the satellite's Wyoming services every few seconds whether it works. It sends no audio.

Home Assistant does not tell a satellite which services its assistant uses. So these are the ones that the satellite
would call itself: in most homes they are the same.
"""

import asyncio
import contextlib
import logging
from dataclasses import dataclass
from typing import NoReturn

from nookvox.core.backoff import Backoff
from nookvox.core.errors import EngineError, NookvoxError, PeerError
from nookvox.core.health import PART_OF_SERVICE, Problem
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.health_check import ask_health
from nookvox.core.wyoming.wire import Connection
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.health.missing_voice import MissingVoice
from nookvox.satellite.health.protocol import Watch
from nookvox.satellite.service_directory import NoServiceError
from nookvox.satellite.turn.events import ConnectionChanged
from nookvox.satellite.turn.machine import Transition

_log = logging.getLogger(__name__)

ASK_EVERY_S, ANSWER_S = 2.5, 4
# Another program's service may take one client at a time, and not answer while it works.
OTHER_PROGRAMS_EVERY_S = OTHER_PROGRAMS_ANSWER_S = 30
RETRY_S = 1
QUICK_TRIES, RARE_S = 300, 30  # each try may search the network
# Between searches for a service that the home may not have at all.
LONGEST_SEARCH_WAIT_S, LONGEST_SEARCH_WAIT_BESIDE_HOME_ASSISTANT_S = 6, 60


@dataclass(frozen=True)
class Watched:
    """Which service to watch."""

    kind: str  # such as "asr"
    connector: Connector  # raises NoServiceError if none is set or can be found


class ServiceWatch(Watch):
    """Keeps one connection open to a service of ours, and connects again whenever that fails."""

    def __init__(self, service: Watched) -> None:
        self.kind = service.kind
        self._uri: str | None = None
        self._is_ours = True
        self._failed_tries = 0
        self._connector = service.connector
        self._warning = WarnOnce(_log)
        self._cause: str | None = None
        self.is_missing = False  # as against broken
        self._voice = MissingVoice()  # only text to speech refuses any
        self._look_now = asyncio.Event()

    @property
    def is_down(self) -> bool:
        return self._cause is not None and not self.is_missing

    def problem(self, has_home_assistant: bool) -> Problem | None:
        is_unused = has_home_assistant and (self.kind == "handle" or (self.is_missing and self.kind != "wake"))
        if self._cause is None:
            return self._voice.problem(has_home_assistant)
        if is_unused:
            return None
        if self.is_missing and self.kind != "wake":
            cause = f"Home Assistant is not connected, and {self._cause}"
            return Problem(PART_OF_SERVICE[self.kind], cause, is_warning=True)
        return Problem(PART_OF_SERVICE[self.kind], self._cause)

    def service_uris(self) -> dict[str, str]:
        return {self.kind: self._uri} if self._uri and not self.is_missing else {}

    async def run(self, control: Control) -> None:
        searches = Backoff(RETRY_S, LONGEST_SEARCH_WAIT_BESIDE_HOME_ASSISTANT_S)

        def look_after_change(step: Transition) -> None:
            if isinstance(step.event, ConnectionChanged):
                searches.reset()
                self._look_now.set()

        with control.subscribe(look_after_change), control.subscribe(self._voice.follow):
            while True:
                await self._follow()
                wait_s = searches.next_s() if self.is_missing else RETRY_S
                if not control.status().integration:
                    wait_s = min(wait_s, LONGEST_SEARCH_WAIT_S)
                self._failed_tries += 1
                self._look_now.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait_s if self._failed_tries < QUICK_TRIES else max(wait_s, RARE_S)):
                        await self._look_now.wait()

    async def _follow(self) -> None:
        """Return once the service cannot be reached. One that hangs up, as a replica does, gets a second try."""
        try:
            while True:
                with await self._connector() as connection:
                    await self._ask(connection, is_brief=False)
                    if self._is_ours:
                        with contextlib.suppress(_HungUpError):
                            await self._keep_asking(connection)
                await asyncio.sleep(0 if self._is_ours else OTHER_PROGRAMS_EVERY_S)
        except NookvoxError as error:
            self._note(error, is_missing=isinstance(error, NoServiceError))

    async def _keep_asking(self, connection: Connection) -> NoReturn:
        while True:
            await asyncio.sleep(RETRY_S)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(connection.peer_left.wait(), ASK_EVERY_S - RETRY_S)
            try:
                await self._ask(connection, is_brief=True)
            except PeerError:
                if connection.peer_left.is_set():
                    raise _HungUpError from None
                raise

    async def _ask(self, connection: Connection, *, is_brief: bool) -> None:
        limit_s = ANSWER_S if self._is_ours else OTHER_PROGRAMS_ANSWER_S
        note_refusal = self._voice.asking()
        health = await ask_health(connection, self.kind, limit_s, is_brief=is_brief)
        note_refusal(health.refused_voice if health else None)
        self._uri, self._is_ours = connection.uri, health is not None
        self._failed_tries = 0
        if health is None or health.healthy:
            self._cause, self.is_missing = None, False
            self._warning.resolve(f"The {self.kind} service works again.")
        else:
            detail = health.detail.removeprefix(f"{self.kind}: ").rstrip(".")
            self._note(EngineError(f"{connection.name}: {detail}."), is_missing=False)

    def _note(self, error: NookvoxError, *, is_missing: bool) -> None:
        self._cause, self.is_missing = str(error), is_missing
        if not is_missing:
            self._warning.warn(error)
        else:
            self._warning.resolve()


class _HungUpError(Exception):
    """The service closed a connection on which it had answered."""
