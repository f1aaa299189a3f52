"""The ESPHome link. Home Assistant dials the satellite; this tracks which connection is the voice assistant."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from nookvox.core.errors import NookvoxError, PeerError
from nookvox.core.ipc.control_socket import satellite_folder
from nookvox.core.net.addresses import is_loopback
from nookvox.core.net.instance_name import instance_name
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.core.wyoming.info import VERSION
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.esphome.assistant import Assistant
from nookvox.satellite.links.esphome.connection import Device
from nookvox.satellite.links.esphome.identity import Identity, KeyStore
from nookvox.satellite.links.esphome.messages import Message, api
from nookvox.satellite.links.esphome.server import ApiServer
from nookvox.satellite.links.esphome.wake_word_menu import WakeWordMenu
from nookvox.satellite.links.protocol import Contact, Link, Turn
from nookvox.satellite.turn.events import ConnectionChanged

_log = logging.getLogger(__name__)

# Not SPEAKER, with which replies would come over the API: later, and at 16 kHz.
VOICE_ASSISTANT, API_AUDIO, TIMERS, ANNOUNCE, START_CONVERSATION = 1, 4, 8, 16, 32
FEATURES = VOICE_ASSISTANT | API_AUDIO | TIMERS | ANNOUNCE | START_CONVERSATION

Transcriber = Callable[[Turn], Awaitable[tuple[str, str | None]]]


class EsphomeLink(Link):
    """Runs turns through Home Assistant's pipeline. `transcribe` gives a turn's text and language without that."""

    _control: Control

    def __init__(self, settings: Settings, name: str, menu: WakeWordMenu, transcribe: Transcriber) -> None:
        folder = satellite_folder(settings)
        self.name = name
        self.identity = Identity.derived_from(instance_name(settings.data_dir, "satellite", folder.name))
        self._settings = settings
        self._keys = KeyStore(folder / "esphome.json")
        self._menu = menu
        self._transcribe = transcribe
        self._background = Background()
        self._server: ApiServer | None = None
        self._assistants: list[Assistant] = []  # the latest to subscribe is last, and runs the turns

    @property
    def is_ready(self) -> bool:
        return bool(self._assistants)

    @property
    def integration(self) -> str:
        return "esphome"

    @property
    def contact(self) -> Contact | None:
        connections = self._server.connections if self._server else ()
        return next((each.contact for each in connections if each.assistant in self._assistants[-1:]), None)

    @property
    def ends_speech(self) -> bool:
        return self.is_ready and not self._assistants[-1].detects_voice

    @property
    def has_key(self) -> bool:
        return self._keys.key is not None

    @property
    def address(self) -> Tcp | None:
        return self._server.address if self._server else None

    async def start(self, control: Control) -> None:
        self._control = control
        (is_open := asyncio.Event()).set()
        info = self._info()
        device = Device(
            control, info, self._keys, self._menu, self._background, self._key_changed, self._subscribed, is_open
        )
        self._server = ApiServer(self._settings, self.identity, device)
        await self._server.start()

    async def stop(self) -> None:
        if self._server:
            await self._server.stop()
        await self._background.stop()

    def forget_key(self) -> None:
        self._keys.forget()
        self._key_changed()
        _log.info("Forgot the encryption key")

    async def run_turn(self, turn: Turn) -> None:
        phrase = turn.wake_word and self._menu.phrase_of(turn.wake_word)
        if turn.needs_approval and phrase and not await self._assistant().claim(turn, phrase):
            return
        is_approved = not turn.needs_approval or await self._get_approval(turn)
        await self._assistant().run_turn(turn, phrase, is_approved=is_approved)

    def _assistant(self) -> Assistant:
        if not self._assistants:
            raise PeerError("Home Assistant disconnected during the turn.")
        return self._assistants[-1]

    async def _get_approval(self, turn: Turn) -> bool:
        """Have the command approved on a transcript of our own, as a run cannot be held after Home Assistant's."""
        try:
            text, language = await self._transcribe(turn)
        except NookvoxError as error:
            _log.debug("Home Assistant gets the command before the satellite knows it: %s", error)
            return False
        if not text.strip():  # the assistant's own service may understand more
            return False
        turn.transcribed(text, language)
        await turn.approved()
        return True

    def _subscribed(self, assistant: Assistant, is_subscribed: bool) -> None:
        was_ready = self.is_ready
        self._assistants = [each for each in self._assistants if each is not assistant] + [assistant] * is_subscribed
        if was_ready and not self.is_ready:
            self._control.timers.assistant_left()
        if was_ready != self.is_ready:
            self._control.report(ConnectionChanged(self.is_ready))

    def _key_changed(self) -> None:
        if not self.has_key:
            self._control.wake_words.ensure_one_is_active()
        for connection in self._server.connections if self._server else ():
            connection.check_key()

    def _info(self) -> Message:
        web = self._settings.web
        page = parse_uri(web.uri)
        return api.DeviceInfoResponse(
            name=self.identity.name,
            friendly_name=self.name,
            mac_address=self.identity.mac_with_colons,
            manufacturer="nookvox",
            model="Satellite",
            esphome_version=VERSION,
            suggested_area=self._settings.satellite.area or "",
            webserver_port=page.port if web.token and isinstance(page, Tcp) and not is_loopback(page.host) else 0,
            voice_assistant_feature_flags=FEATURES,
            api_encryption_supported=True,
            api_encryption_provisionable=True,
        )
