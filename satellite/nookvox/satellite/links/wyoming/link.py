"""The Wyoming link. Home Assistant dials the satellite; this tracks which connection counts, and the mute switch."""

import asyncio
from collections.abc import AsyncIterable

from nookvox.core import limits
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import PeerError, RequestError
from nookvox.core.wyoming.server import Client
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.protocol import Contact, Link, Turn
from nookvox.satellite.links.wyoming.connection import HassConnection
from nookvox.satellite.turn.events import ConnectionChanged
from nookvox.satellite.wakeword.detector import Detection

SILENT_S = 12  # Home Assistant pings every two seconds, unless we are muted
# Muting and unloading the integration send the same event, but only unloading hangs up straight after it.
UNLOAD_S = 1


class WyomingLink(Link):
    """Runs turns through Home Assistant's pipeline. It is also a wake word detector, for `wake_on = home-assistant`."""

    _control: Control

    def __init__(self, *, is_allowed: bool = True) -> None:
        self._is_allowed = is_allowed
        self._hass: HassConnection | None = None
        self._last_pause_at = 0.0

    @property
    def is_ready(self) -> bool:
        # Once paused it reads nothing more, so a satellite that is unmuted by hand uses its next link.
        return self._hass is not None and not self._hass.state.paused

    @property
    def is_connected(self) -> bool:
        return self._hass is not None

    @property
    def integration(self) -> str:
        return "wyoming"

    @property
    def contact(self) -> Contact | None:
        return self._hass.contact if self._hass else None

    @property
    def ends_speech(self) -> bool:
        return self._hass is not None and not self._hass.detects_voice

    async def start(self, control: Control) -> None:
        self._control = control

    async def run_turn(self, turn: Turn) -> None:
        await self._connected().run_turn(turn)

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detection | None:
        return await self._connected().wait_for_word(audio)

    async def serve(self, client: Client) -> None:
        """Serve one connection. Most only ask `describe`, and must not disturb the one that said `run-satellite`."""
        event = await client.read()
        while event and event.type != "run-satellite":
            event = await client.read(limits.IDLE_S)
        if event is None:
            return
        if not self._is_allowed:
            raise RequestError("home_assistant_link is esphome. Delete the satellite under Wyoming, in Home Assistant.")
        self._disconnect()
        hass = self._hass = HassConnection(client.connection, self._control)
        self._control.report(ConnectionChanged(connected=True))
        self._control.set_muted_by_assistant(False)
        now = asyncio.get_running_loop().time
        paused_at: float | None = None
        try:
            while (event := await client.read(SILENT_S if paused_at is None else None)) and hass is self._hass:
                hass.receive(event)
                if event.type in ("pause-satellite", "run-satellite"):
                    self._last_pause_at = now()
                    paused_at = (paused_at or now()) if hass.state.paused else None
                    self._control.set_muted_by_assistant(hass.state.paused)
        finally:
            if hass is self._hass:
                self._disconnect()
                if paused_at is not None and now() - paused_at < UNLOAD_S:
                    self._control.set_muted_by_assistant(False)

    def _disconnect(self) -> None:
        hass, self._hass = self._hass, None
        if hass:
            hass.close()
            # Unmuting dials again too, but with the timers intact. Stopping says `pause-satellite` just before its end.
            if not hass.state.paused or asyncio.get_running_loop().time() - self._last_pause_at < UNLOAD_S:
                self._control.timers.assistant_left()
            self._control.report(ConnectionChanged(connected=False))

    def _connected(self) -> HassConnection:
        if self._hass is None or not self.is_ready:
            raise PeerError("Home Assistant is not connected. Add the satellite there, under Settings, Devices.")
        return self._hass
