"""The control socket: one line of JSON in, one out. Only the account that runs the satellite can open it."""

import asyncio
import contextlib
import json
from functools import partial
from pathlib import Path
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.ipc.control_socket import socket_address
from nookvox.core.tasks import Background, first_of
from nookvox.satellite.control.gauges import Gauges
from nookvox.satellite.control.notices import Notice
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.events import Stopped, Woke
from nookvox.satellite.turn.runtime import Runtime
from nookvox.satellite.wakeword.thresholds import Tuning

MAX_WAITING_NOTICES = 200


class Control:
    def __init__(self, folder: Path, name: str, runtime: Runtime, tuning: Tuning, can_trigger: bool) -> None:
        self._folder = folder
        self._runtime = runtime
        self._tuning = tuning
        self._gauges = Gauges(name, runtime, tuning, can_trigger)
        self._can_trigger = can_trigger
        self._server: asyncio.Server | None = None
        self._clients = Background()

    async def start(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.chmod(0o700)

        def accepted(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._clients.start(self._serve(reader, writer))

        with socket_address(self._folder) as address:
            self._server = await asyncio.start_unix_server(accepted, address)
        (self._folder / "control").chmod(0o600)

    async def stop(self) -> None:
        if self._server:
            self._server.close()
            (self._folder / "control").unlink(missing_ok=True)
        await self._clients.stop()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            try:
                while line := await reader.readline():
                    request = json.loads(line)
                    if not isinstance(request, dict):
                        raise ValueError
                    if request.get("command") == "events":
                        await first_of(self._follow(writer), _until_closed(reader))
                        return
                    if request.get("command") == "gauges":
                        await first_of(self._gauges.show(partial(_send, writer)), _until_closed(reader))
                        return
                    self._obey(request)
                    await _send(writer, self._runtime.status())
            except (ValueError, RecursionError):
                await _send(writer, {"error": 'send one JSON object on a line, such as {"command": "state"}.'})
            except NookvoxError as error:
                await _send(writer, {"error": str(error)})

    def _obey(self, request: dict[str, Any]) -> None:
        match request.get("command"):
            case "trigger" if self._runtime.state.muted:
                raise RequestError("the satellite is muted. Run `nookvox ctl unmute` first.")
            case "trigger" if not self._can_trigger:
                raise RequestError(
                    "with the wake word in Home Assistant, only it can start a turn. Use --wake-on device."
                )
            case "trigger":
                self._runtime.post(Woke(None))
            case "stop":
                self._runtime.post(Stopped())
            case "mute":
                self._runtime.remember_mute(muted_here=True)
            case "unmute":
                self._runtime.remember_mute(muted_here=False, muted_by_home_assistant=False)
            case "volume":
                percent = request.get("percent")
                if type(percent) is not int or not 0 <= percent <= 100:
                    raise RequestError(f"the volume cannot be {percent!r:.20}. Give a whole number from 0 to 100.")
                self._runtime.set_volume(percent)
            case "threshold":
                self._tuning.set_threshold(request.get("word"), request.get("threshold"))
            case "state":
                pass
            case other:
                raise RequestError(f"no command is called {other!r:.40}. See `nookvox ctl --help`.")

    async def _follow(self, writer: asyncio.StreamWriter) -> None:
        waiting: Feed[Notice] = Feed(MAX_WAITING_NOTICES)
        waiting.put(Notice("state", {"phase": self._runtime.state.phase.value, "muted": self._runtime.state.muted}))
        self._runtime.listeners.append(waiting.put)
        try:
            async for notice in waiting:
                await _send(writer, {"type": notice.type, **notice.data})
        finally:
            self._runtime.listeners.remove(waiting.put)


async def _send(writer: asyncio.StreamWriter, message: dict[str, Any]) -> None:
    writer.write(json.dumps(message).encode() + b"\n")
    await writer.drain()


async def _until_closed(reader: asyncio.StreamReader) -> None:
    while await reader.read(4096):
        pass
