"""Hooks: the user's own programs, which run at the steps of a turn."""

import asyncio
import contextlib
import json
import logging
import os
import shlex
import signal
from dataclasses import dataclass

from nookvox.core.children import end_with_us
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.satellite.control.notices import notices
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.machine import Transition

_log = logging.getLogger(__name__)

# For each notice: the hook's name, and the field that it gets on standard input. "*" is all fields, as JSON.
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

TURN_VARIABLE = "NOOKVOX_TURN_ID"

HEAD_START_S = 0.3  # the next hook waits this long for the one before, so that quick ones keep their order
HOOK_LIMIT_S = 60
MAX_RUNNING = 32
MAX_WAITING = 100


@dataclass(frozen=True)
class _Call:
    command: str
    text: str
    turn: str


class Hooks:
    """Starts the program that the settings name for each notice, in order, and never holds the satellite up."""

    def __init__(self, settings: SatelliteSettings, background: Background) -> None:
        self._settings = settings
        self._background = background
        self._calls: Feed[_Call] = Feed(MAX_WAITING)
        self._places = asyncio.Semaphore(MAX_RUNNING)

    def follow(self, step: Transition) -> None:
        for notice in notices(step):
            name, field = HOOKS.get(notice.type, (None, None))
            if name and (command := getattr(self._settings, f"{name}_command")):
                text = json.dumps(notice.data) if field == "*" else notice.data.get(field or "") or ""
                self._calls.put(_Call(command, str(text), notice.data.get("turn", "")))

    async def run(self) -> None:
        async for call in self._calls:
            await self._places.acquire()
            task = self._background.start(_run(call.command, call.text, call.turn))
            task.add_done_callback(lambda _: self._places.release())
            await asyncio.wait([task], timeout=HEAD_START_S)


async def _run(command: str, text: str, turn: str) -> None:
    """Run one hook. What was said reaches it on its input only, never as part of a command line."""
    try:
        process = await asyncio.create_subprocess_exec(
            *shlex.split(command),
            stdin=asyncio.subprocess.PIPE,
            env=os.environ | {TURN_VARIABLE: turn},
            start_new_session=True,
        )
    except OSError as error:
        _log.warning("Cannot run the hook `%s`: %s.", command, error.strerror)
        return
    end_with_us(process.pid, whole_group=True)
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
