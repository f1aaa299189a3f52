"""The user's programs and event service, told of each step without ever holding the satellite up."""

import asyncio
import contextlib
import json
import logging
import os
import shlex
import signal

from nookvox.core.errors import PeerError
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.satellite.control.notices import Notice
from nookvox.satellite.feed import Feed

_log = logging.getLogger(__name__)

# Notice: the hook's name, and the field that it gets on standard input. "*" is all fields, as JSON.
HOOKS = {
    "run-satellite": ("startup", None),
    "satellite-connected": ("connected", None),
    "satellite-disconnected": ("disconnected", None),
    "detect": ("detect", None),
    "detection": ("detection", "name"),
    "streaming-started": ("streaming_start", None),
    "voice-started": ("stt_start", None),
    "voice-stopped": ("stt_stop", None),
    "streaming-stopped": ("streaming_stop", None),
    "transcript": ("transcript", "text"),
    "synthesize": ("synthesize", "text"),
    "audio-start": ("tts_start", None),
    "audio-stop": ("tts_stop", None),
    "played": ("tts_played", None),
    "error": ("error", "text"),
    "timer-started": ("timer_started", "*"),
    "timer-updated": ("timer_updated", "*"),
    "timer-cancelled": ("timer_cancelled", "id"),
    "timer-finished": ("timer_finished", "id"),
}

HEAD_START_S = 0.3  # the next hook waits this long for the one before, so that quick ones keep their order
HOOK_LIMIT_S = 60
MAX_RUNNING = 32
MAX_WAITING = 100


class Hooks:
    def __init__(self, settings: SatelliteSettings, background: Background) -> None:
        self._settings = settings
        self._background = background
        self._calls: Feed[tuple[str, str]] = Feed(MAX_WAITING)
        self._places = asyncio.Semaphore(MAX_RUNNING)

    def tell(self, notice: Notice) -> None:
        name, field = HOOKS.get(notice.type, (None, None))
        if name and (command := getattr(self._settings, f"{name}_command")):
            text = json.dumps(notice.data) if field == "*" else notice.data.get(field or "") or ""
            self._calls.put((command, str(text)))

    async def run(self) -> None:
        async for command, text in self._calls:
            await self._places.acquire()
            call = self._background.start(_call(command, text))
            call.add_done_callback(lambda _: self._places.release())
            await asyncio.wait([call], timeout=HEAD_START_S)


async def _call(command: str, text: str) -> None:
    """What was said reaches the program on its input only, never as part of a command line."""
    try:
        process = await asyncio.create_subprocess_exec(
            *shlex.split(command), stdin=asyncio.subprocess.PIPE, start_new_session=True
        )
    except OSError as error:
        _log.warning("Cannot run the hook `%s`: %s.", command, error.strerror)
        return
    try:
        await asyncio.wait_for(process.communicate(text.encode(errors="replace")), HOOK_LIMIT_S)
        if process.returncode:
            _log.warning("The hook `%s` exited with status %d.", command, process.returncode)
    except TimeoutError:
        _log.warning("The hook `%s` ran for %d s, and was ended.", command, HOOK_LIMIT_S)
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class EventService:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._notices: Feed[Notice] = Feed(MAX_WAITING)
        self._warning = WarnOnce(_log)

    def tell(self, notice: Notice) -> None:
        self._notices.put(notice)

    async def run(self) -> None:
        """A notice that cannot be delivered is dropped: lights must not replay the past."""
        connection: Connection | None = None
        try:
            async for notice in self._notices:
                try:
                    if connection and connection.peer_left.is_set():
                        connection.close()
                        connection = None
                    connection = connection or await connect(self._uri, "the event service")
                    await connection.send(notice)
                    self._warning.resolve("The event service answers again.")
                except PeerError as error:
                    self._warning.warn(error)
                    if connection:
                        connection.close()
                    connection = None
                    self._notices.clear()
        finally:
            if connection:
                connection.close()
