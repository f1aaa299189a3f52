"""Finds the other roles for the web role, and asks how they are doing."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from nookvox.core.errors import PeerError
from nookvox.core.health import NOT_STARTED, PART_OF_SERVICE, Health, Problem, failures
from nookvox.core.ipc.satellite_client import NoSatelliteError, SatelliteClient
from nookvox.core.net.addresses import is_loopback, is_own_address
from nookvox.core.net.uri import Tcp, from_this_host, parse_uri
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.client import Connector, describe
from nookvox.core.wyoming.extensions import DescribeFields, InfoFields
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.models import whisper

SERVICES = ("wake", "asr", "tts")
CACHE_S = 0.5  # a role is asked no more often, since anyone can call /healthz


State = Literal["ok", "starting", "failing", "absent"]


@dataclass(frozen=True)
class Status:
    """How one role is doing, for the page, /healthz and /metrics."""

    role: str
    state: State
    health: Health
    where: str = ""
    is_on_this_host: bool = True
    models: list[str] = field(default_factory=list)  # what it offers
    in_use: str | None = None  # the plan's model, as the data folder names it

    @property
    def problems(self) -> tuple[Problem, ...]:
        if self.health.problems or self.state != "failing":
            return self.health.problems
        return (Problem(PART_OF_SERVICE.get(self.role, self.role), self.health.detail.removeprefix(f"{self.role}: ")),)


@dataclass(frozen=True)
class _Location:
    """Where a service is looked for."""

    connector: Connector
    where: str
    is_required: bool  # for /healthz: it is in this process, or named under [web]
    is_expected: bool = True  # if nothing answers, it is failing and not just absent
    is_on_this_host: bool = True


class Roles:
    """The web role's connections to the other roles, and their cached statuses."""

    def __init__(self, settings: Settings, in_process: Mapping[str, Connector]) -> None:
        """`in_process` has a connector for each role that runs in this process."""
        self._has_satellite = "satellite" in in_process
        self.satellite = SatelliteClient(settings, self._has_satellite)
        self._locations = {role: _locate(settings, in_process, role) for role in SERVICES}
        self._locks = {role: asyncio.Lock() for role in ("satellite", *SERVICES)}
        self._starting = set(in_process)  # unlike a port, a connector in this process answers before its service works
        self._seen: set[str] = set()
        self._found: dict[str, _Location] = {}
        self._satellite_uris: dict[str, str] = {}  # the services that it has found over zeroconf
        self._satellite_problems: tuple[Problem, ...] = ()
        self._cached: dict[str, tuple[float, Status]] = {}

    async def connect(self, role: str) -> Connection:
        """Connect to a service. One in this process that is still starting raises PeerError."""
        if role in self._starting:
            if (await self.status(role)).state == "starting":
                raise PeerError(f"the {role} service is still loading its model. Try again soon.")
            self._starting.discard(role)
        if not self._locations[role].is_expected:
            await self.status(role)
        return await self._found.get(role, self._locations[role]).connector()

    async def statuses(self, *, only_required: bool = False) -> list[Status]:
        is_required = {"satellite": self._has_satellite} | {
            role: at.is_required for role, at in self._locations.items()
        }
        return await asyncio.gather(
            *(self.status(role) for role in is_required if is_required[role] or not only_required)
        )

    async def status(self, role: str) -> Status:
        async with self._locks[role]:
            asked_at, status = self._cached.get(role, (0, None))
            # "starting" is never cached, or it could be reported after the log has said "ready".
            if status is None or status.state == "starting" or time.monotonic() - asked_at > CACHE_S:
                status = await (self._ask_satellite() if role == "satellite" else self._ask_service(role))
                # A role that was seen here and is now absent has failed. The satellite remembers those elsewhere.
                if status.state != "absent" and status.is_on_this_host:
                    self._seen.add(role)
                elif status.state == "absent" and role in self._seen:
                    status = replace(status, state="failing")
                self._cached[role] = time.monotonic(), status
            return status

    async def _ask_service(self, role: str) -> Status:
        """A service that nothing names and that is not on this host is the one that the satellite has found."""
        location = self._locations[role]
        if (status := await self._ask_at(location, role)).state == "absent":
            await self.status("satellite")
            known = [each for each in failures(self._satellite_problems) if each.part == PART_OF_SERVICE[role]]
            if uri := self._satellite_uris.get(role):
                status = await self._ask_at(location := _at(uri, role, is_expected=True), role)
            elif known:
                status = Status(role, "failing", Health(False, known[0].cause), is_on_this_host=False)
        self._found[role] = location
        return status

    async def _ask_at(self, location: _Location, role: str) -> Status:
        status = partial(Status, role, where=location.where, is_on_this_host=location.is_on_this_host)
        reached = False
        try:
            with await location.connector() as connection:
                reached = True
                info = await describe(connection, DescribeFields(health_of=role))
        except PeerError as error:
            return status("failing" if reached or location.is_expected else "absent", Health(False, str(error)))
        if not info.get(role):
            return status("failing", Health(False, f"what answers at {location.where} is no {role} service."))
        health = InfoFields.read(info).nookvox or Health(True, "another program's Wyoming service")
        state: State = "ok" if health.healthy else "starting" if health.detail == NOT_STARTED else "failing"
        in_use = health.plan.model if health.plan else None
        if in_use and role == "asr":
            in_use = whisper.canonical_name(in_use) or in_use
        return status(state, health, models=_names(info[role]), in_use=in_use)

    async def _ask_satellite(self) -> Status:
        status = partial(Status, "satellite")
        try:
            now = await self.satellite.ask({"command": "state"})
        except PeerError as error:
            self._satellite_uris, self._satellite_problems = {}, ()
            # The satellite starts last, as it uses the others.
            if self._has_satellite:
                return status("starting", Health(False, NOT_STARTED))
            return status("absent" if isinstance(error, NoSatelliteError) else "failing", Health(False, str(error)))
        self._satellite_uris = now.get("services", {})
        self._satellite_problems = problems = tuple(Problem(**each) for each in now.get("problems", ()))
        works = not (failures(problems) or now["problem"])
        return status("ok" if works else "failing", Health(works, now["problem"] or now["phase"], problems=problems))


def _locate(settings: Settings, in_process: Mapping[str, Connector], role: str) -> _Location:
    """Choose where to look for a service: as named under [web], in this process, the satellite's, or this host's."""
    named = getattr(settings.web, f"{role}_uri")
    if role in in_process and not named:
        return _Location(in_process[role], "", True)
    elsewhere = named or getattr(settings.satellite, f"{role}_uri")
    if not elsewhere:
        own = _at(str(from_this_host(getattr(settings, role).uri)), role, is_expected=False)
        return replace(own, is_on_this_host=True)
    # The satellite add-on only guesses that the other add-on is installed.
    return replace(_at(elsewhere, role, is_expected=bool(named or not settings.web.ingress)), is_required=bool(named))


def _at(uri: str, role: str, *, is_expected: bool) -> _Location:
    address = parse_uri(uri)
    is_here = not isinstance(address, Tcp) or is_loopback(address.host) or is_own_address(address.host)
    return _Location(partial(connect, uri, f"the {role} service"), uri, False, is_expected, is_here)


def _names(programs: Any) -> list[str]:
    """The names of the models or voices in an `info`. Any program may have written it, so odd entries are skipped."""
    match programs:
        case [{"models": list(offered)} | {"voices": list(offered)}, *_]:
            return [each["name"] for each in offered if isinstance(each, dict) and isinstance(each.get("name"), str)]
    return []
