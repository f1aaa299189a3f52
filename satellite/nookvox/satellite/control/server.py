"""The control socket, which takes one line of JSON and answers with one. Only the satellite's account can open it."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.ipc.control_socket import abstract_address, is_own_account, socket_address
from nookvox.core.tasks import Background, first_of
from nookvox.satellite.control.gauges import show_gauges
from nookvox.satellite.control.notices import Notice, notices, state_notice
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.control.status import status_json
from nookvox.satellite.feed import Feed
from nookvox.satellite.health.diagnosis import Diagnosis
from nookvox.satellite.turn.machine import Transition
from nookvox.satellite.turn.timers import Timer
from nookvox.satellite.wakeword.words import MAX_ACTIVE

_log = logging.getLogger(__name__)

MAX_WAITING_NOTICES = 200
UNSTORED_COMMANDS = ("trigger", "stop", "state", "check")  # the others are answered once their change is on the disk

CheckWords = Callable[[list[str]], Awaitable[None]]


class ControlServer:
    """Serves the control interface as JSON, on the socket `control` in the satellite's folder."""

    def __init__(
        self,
        folder: Path,
        name: str,
        control: Control,
        check_words: CheckWords | None = None,
        diagnosis: Diagnosis | None = None,
    ) -> None:
        """`check_words` has the wake service load some words. Without it, they cannot be chosen here."""
        self._check_words = check_words
        self._diagnosis = diagnosis
        self._folder = folder
        self._constants = {"name": name, "started_at": time.time()}
        self._control = control
        self._server: asyncio.Server | None = None
        self._clients = Background()

    async def start(self) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._folder.chmod(0o700)
            with socket_address(self._folder) as address:
                self._server = await asyncio.start_unix_server(self._accepted, address)
            (self._folder / "control").chmod(0o600)
        except OSError as error:
            _log.warning("%s takes no socket: %s. `nookvox ctl` works all the same.", self._folder, error.strerror)
            with contextlib.suppress(OSError):  # a second satellite of the same folder
                self._server = await asyncio.start_unix_server(self._accepted_if_ours, abstract_address(self._folder))

    def _accepted(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.start(self._serve(reader, writer))

    def _accepted_if_ours(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if is_own_account(writer.get_extra_info("socket")):
            self._accepted(reader, writer)
        else:
            writer.close()

    async def stop(self) -> None:
        if self._server:
            self._server.close()
            with contextlib.suppress(OSError):
                (self._folder / "control").unlink()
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
                        gauges = show_gauges(self._constants, self._control, partial(_send, writer))
                        await first_of(gauges, _until_closed(reader))
                        return
                    await _send(writer, await self._answer(request))
            except (ValueError, RecursionError):
                await _send(writer, {"error": 'send one JSON object on a line, such as {"command": "state"}.'})
            except NookvoxError as error:
                await _send(writer, {"error": str(error)})

    async def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        match request.get("command"):
            case "trial" if self._diagnosis:
                return {"stages": [asdict(stage) for stage in await self._diagnosis.trial()]}
            case "check" if self._diagnosis:
                await self._diagnosis.check()
            case "wake-words":
                await self._choose_words(request.get("words"))
            case _:
                self._obey(request)
        status = status_json(self._control)
        if request.get("command") not in UNSTORED_COMMANDS:
            await self._control.flush()
        return status

    async def _choose_words(self, words: object) -> None:
        if self._check_words is None:
            raise RequestError(
                "Home Assistant detects this satellite's wake word. Choose it in the assistant's settings."
            )
        if not (isinstance(words, list) and 0 < len(words) <= MAX_ACTIVE and all(type(each) is str for each in words)):
            raise RequestError(f"the wake words cannot be {words!r:.40}. Give one or two from `nookvox models list`.")
        await self._check_words(words)
        self._control.wake_words.set_active(list(dict.fromkeys(words)))

    def _obey(self, request: dict[str, Any]) -> None:
        control = self._control
        match request.get("command"):
            case "trigger":
                control.trigger()
            case "stop":
                control.stop_turn()
            case "mute" | "unmute" as command:
                control.set_muted(command == "mute")
            case "volume":
                control.preferences.set_volume(request.get("percent"))
            case "music-volume":
                control.preferences.set_music_volume(request.get("percent"))
            case "music":
                _obey_music(control, request.get("action"))
            case "wake-sound":
                control.preferences.set_wake_sound(request.get("on"))
            case "end-silence":
                control.preferences.set_end_silence(request.get("seconds"))
            case "sensitivity":
                control.wake_words.set_sensitivity(request.get("percent"))
            case "forget-key":
                control.forget_key()
            case "forget-services":
                control.forget_services()
            case "threshold":
                threshold = request.get("threshold")
                if threshold is not None and type(threshold) not in (int, float):
                    raise RequestError(f"the threshold cannot be {threshold!r:.20}. Give a number above 0 and up to 1.")
                control.wake_words.set_threshold(str(request.get("word")), threshold)
            case "cancel-timer":
                for timer in _chosen_timers(control.timers.all(), request):
                    control.timers.cancel(timer)
            case "state":
                pass
            case other:
                raise RequestError(f"no command is called {other!r:.40}. See `nookvox ctl --help`.")

    async def _follow(self, writer: asyncio.StreamWriter) -> None:
        """Send the present state, and then every notice."""
        waiting: Feed[Notice] = Feed(MAX_WAITING_NOTICES)

        def queue(step: Transition) -> None:
            for notice in notices(step):
                waiting.put(notice)

        status = self._control.status()
        waiting.put(state_notice(status.phase, status.muted, status.turn))
        with self._control.subscribe(queue):
            async for notice in waiting:
                await _send(writer, {"type": notice.type, **notice.data})


def _obey_music(control: Control, action: object) -> None:
    match action:
        case "pause":
            control.music.pause()
        case "resume":
            control.music.resume()
        case "stop":
            control.music.stop()
        case "mute" | "unmute":
            control.preferences.set_music_muted(action == "mute")
        case _:
            raise RequestError(f"the music cannot {action!r:.40}. Give pause, resume, stop, mute or unmute.")


def _chosen_timers(timers: list[Timer], request: dict[str, Any]) -> list[Timer]:
    """The timers that a request means: all, the one with this id or name, or else the only one."""
    if request.get("all") is True:
        return timers
    if (wanted := request.get("timer")) is not None:
        name = str(wanted).casefold()
        timers = [timer for timer in timers if wanted == timer.id or (timer.name and timer.name.casefold() == name)]
    if not timers:
        cause = "no timer is running" if wanted is None else f"no timer has the id or name {wanted!r:.40}"
        raise RequestError(f"{cause}. See `nookvox ctl timers`.")
    if len(timers) > 1:
        raise RequestError(f"{len(timers)} timers fit. Give an id from `nookvox ctl timers`, or --all.")
    return timers


async def _send(writer: asyncio.StreamWriter, message: dict[str, Any]) -> None:
    writer.write(json.dumps(message).encode() + b"\n")
    await writer.drain()


async def _until_closed(reader: asyncio.StreamReader) -> None:
    while await reader.read(4096):
        pass
