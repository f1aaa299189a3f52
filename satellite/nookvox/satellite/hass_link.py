"""Home Assistant dials the satellite. This tracks which of its connections counts, and its mute switch."""

import logging
import time
from collections.abc import AsyncIterable

from nookvox.core import limits
from nookvox.core.audio import Samples
from nookvox.core.errors import PeerError
from nookvox.core.server import Client
from nookvox.satellite.events import MuteChanged
from nookvox.satellite.hass_session import HassSession
from nookvox.satellite.link import Detected, Post

_log = logging.getLogger(__name__)

SILENT_S = 12  # it pings every two seconds, unless we are muted
# Muting and unloading the integration send the same event, but only unloading hangs up straight after it.
UNLOAD_S = 1


class HassLink:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._session: HassSession | None = None

    @property
    def is_connected(self) -> bool:
        return self._session is not None

    async def serve(self, client: Client) -> None:
        """Most connections only ask `describe`, and must not disturb the one that said `run-satellite`."""
        event = await client.read()
        while event and event.type != "run-satellite":
            event = await client.read(limits.IDLE_S)
        if event is None:
            return
        self.reset()
        session = self._session = HassSession(client.connection, self._post)
        _log.info("Home Assistant connected")
        self._post(MuteChanged(False))
        paused_at: float | None = None
        try:
            while (event := await client.read(None if paused_at else SILENT_S)) and session is self._session:
                if event.type == "pause-satellite":
                    paused_at = paused_at or time.monotonic()
                    self._post(MuteChanged(True))
                elif event.type == "run-satellite":
                    paused_at = None
                    self._post(MuteChanged(False))
                else:
                    session.receive(event)
        finally:
            if session is self._session:
                self.reset()
                _log.info("Home Assistant disconnected")
                if paused_at and time.monotonic() - paused_at < UNLOAD_S:
                    self._post(MuteChanged(False))

    def reset(self) -> None:
        """Hang up. Home Assistant dials again in three seconds, which clears a run that has gone deaf."""
        session, self._session = self._session, None
        if session:
            session.close()

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detected:
        return await self._current().wait_for_word(audio)

    async def run_turn(self, word: str, audio: AsyncIterable[Samples], post: Post) -> None:
        await self._current().run_turn(word, audio, post)

    def _current(self) -> HassSession:
        if self._session is None:
            raise PeerError("Home Assistant is not connected. Add the satellite there, under Settings, Devices.")
        return self._session
