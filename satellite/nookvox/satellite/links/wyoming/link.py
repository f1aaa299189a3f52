"""Home Assistant dials the satellite. This tracks which of its connections counts, and its mute switch."""

import logging
import time
from collections.abc import AsyncIterable, Callable

from nookvox.core import limits
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import PeerError
from nookvox.core.wyoming.server import Client
from nookvox.satellite.control.notices import Notice
from nookvox.satellite.links.protocol import Detected, Post
from nookvox.satellite.links.wyoming.session import HassSession
from nookvox.satellite.turn.timers import Timers

_log = logging.getLogger(__name__)

SILENT_S = 12  # it pings every two seconds, unless we are muted
# Muting and unloading the integration send the same event, but only unloading hangs up straight after it.
UNLOAD_S = 1


class HassLink:
    def __init__(
        self, post: Post, tell: Callable[[Notice], None], mute: Callable[[bool], None], timers: Timers
    ) -> None:
        self._post = post
        self._tell = tell
        self._mute = mute
        self._timers = timers
        self._paused = False
        self._session: HassSession | None = None

    @property
    def is_connected(self) -> bool:
        # Once paused it reads nothing more, so a satellite that is unmuted by hand answers by itself.
        return self._session is not None and not self._paused

    @property
    def ends_speech(self) -> bool:
        return self._session is not None and not self._session.detects_voice

    async def serve(self, client: Client) -> None:
        """Most connections only ask `describe`, and must not disturb the one that said `run-satellite`."""
        event = await client.read()
        while event and event.type != "run-satellite":
            event = await client.read(limits.IDLE_S)
        if event is None:
            return
        self.reset()
        session = self._session = HassSession(client.connection, self._post, self._timers)
        self._paused = False
        self._tell(Notice("satellite-connected"))
        _log.info("Home Assistant connected")
        self._mute(False)
        paused_at: float | None = None
        try:
            while (event := await client.read(None if paused_at else SILENT_S)) and session is self._session:
                if event.type == "pause-satellite":
                    paused_at = paused_at or time.monotonic()
                    self._paused = True
                    self._mute(True)
                elif event.type == "run-satellite":
                    paused_at, self._paused = None, False
                    self._mute(False)
                else:
                    session.receive(event)
        finally:
            if session is self._session:
                self.reset()
                if paused_at and time.monotonic() - paused_at < UNLOAD_S:
                    self._mute(False)

    def reset(self) -> None:
        """Hang up. Home Assistant dials again in three seconds, which clears a run that has gone deaf."""
        session, self._session = self._session, None
        if session:
            session.close()
            _log.info("Home Assistant disconnected")
            self._tell(Notice("satellite-disconnected"))

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected:
        return await self._current().wait_for_word(audio)

    async def run_turn(self, word: str | None, audio: AsyncIterable[Samples], post: Post) -> None:
        await self._current().run_turn(word, audio, post)

    def _current(self) -> HassSession:
        if self._session is None or self._paused:
            raise PeerError("Home Assistant is not connected. Add the satellite there, under Settings, Devices.")
        return self._session
