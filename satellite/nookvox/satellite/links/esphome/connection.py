"""One client of the ESPHome API: answers its requests, and tells it each change of an entity.

Home Assistant keeps one connection open, and makes short ones beside it, to set the key among other things.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass

from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background, first_of
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.feed import Feed
from nookvox.satellite.links.esphome.assistant import Assistant
from nookvox.satellite.links.esphome.entities import ENTITIES
from nookvox.satellite.links.esphome.identity import KeyStore
from nookvox.satellite.links.esphome.messages import Message, api
from nookvox.satellite.links.esphome.wake_word_menu import WakeWordMenu
from nookvox.satellite.links.esphome.wire import ProtocolError, Wire
from nookvox.satellite.links.protocol import Contact
from nookvox.satellite.turn.events import LinkFailed
from nookvox.satellite.turn.machine import Phase

_log = logging.getLogger(__name__)

API_VERSION = 1, 10
GREETING_S = 10
PING_AFTER_S, SILENT_S = 2, 30
PROBLEM_POLL_S = 1
MAX_WAITING_REQUESTS = 20
WAKE_WORDS_LATE_S = 4.5  # Home Assistant gives up on their list after five
SET_UP_S, WIZARD_OPENS_S, LAST_WORDS_S = 25, 10, 0.3
WIZARD_AWAY_S = 2
IDLE_POLL_S = 0.1
STUCK_DISK_S = 2  # after this, the states go out all the same


@dataclass(frozen=True)
class Device:
    """What all connections share."""

    control: Control
    info: Message  # the DeviceInfoResponse
    keys: KeyStore
    menu: WakeWordMenu
    background: Background
    key_changed: Callable[[], None]
    subscribed: Callable[[Assistant, bool], None]  # a client has begun, or ceased, to be the voice assistant
    is_open: asyncio.Event  # while it is clear, new clients wait for their greeting


class ApiConnection:
    """Serves one client. A breach of the rules raises ProtocolError."""

    def __init__(self, wire: Wire, device: Device) -> None:
        self._wire = wire
        self._device = device
        self._control = device.control
        self._closing = asyncio.Event()
        self.assistant = Assistant(wire.send, self._closing.set, device.control, device.background)
        self._slow_requests: Feed[tuple[Message, float]] = Feed(MAX_WAITING_REQUESTS)  # with when each came
        self._shown_menu: Message | None = None
        self._predates_key = asyncio.Event()
        self._has_subscribed = asyncio.Event()
        self._has_announced = asyncio.Event()
        self._sent_states: dict[int, Message] | None = None  # by entity; None until the client subscribes
        self._changed = asyncio.Event()
        self._heard_at = 0.0

    @property
    def contact(self) -> Contact:
        return Contact(asyncio.get_running_loop().time() - self._heard_at, self._wire.own_host)

    async def greet(self) -> None:
        if not isinstance(await self._wire.read(), api.HelloRequest):
            raise ProtocolError("it did not begin with Hello")
        await self._device.is_open.wait()
        major, minor = API_VERSION
        name = self._device.info.name
        self._wire.send(
            api.HelloResponse(api_version_major=major, api_version_minor=minor, server_info="nookvox", name=name)
        )

    async def serve(self) -> None:
        self._heard_at = asyncio.get_running_loop().time()
        self.check_key()
        try:
            with (
                self._control.subscribe(self.assistant.follow),
                self._control.watch_changes(lambda _: self._changed.set()),
            ):
                await first_of(
                    self._read(),
                    self._keep_up(),
                    self._answer_slow_requests(),
                    self._mend_menu(),
                    self._until_set_up(),
                    self._until_closing(),
                )
        finally:
            self.assistant.close()
            self._device.subscribed(self.assistant, False)

    def check_key(self) -> None:
        """Arrange to end the connection if it was not made with the present key."""
        if self._wire.key == self._device.keys.key:
            return
        is_setting_up = self._wire.key is None and not self._has_subscribed.is_set()
        asyncio.get_running_loop().call_later(SET_UP_S if is_setting_up else LAST_WORDS_S, self._closing.set)
        if is_setting_up:
            self._predates_key.set()

    async def _until_set_up(self) -> None:
        """Return when the connection on which Home Assistant added us can be ended. It then comes back with the key.

        Before its subscription to the states, that would leave the device half set up. And if the device changes just
        as the set-up wizard opens, the wizard opens twice and hangs. So this waits until the wizard's chime is over.
        A slow browser takes seconds to ask for that, and a device that was added without the wizard never gets one.

        The wizard's wait for the wake word is lost with the connection. It begins another only after it has shown the
        device as unavailable, so the next connection is held up until a slow browser has done that.
        """
        await self._predates_key.wait()
        await self._has_subscribed.wait()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._has_announced.wait(), WIZARD_OPENS_S)
        await asyncio.sleep(LAST_WORDS_S)
        await self._until_idle()
        if self._has_announced.is_set():
            self._device.is_open.clear()
            asyncio.get_running_loop().call_later(WIZARD_AWAY_S, self._device.is_open.set)

    async def _until_idle(self) -> None:
        while self._control.status().phase is not Phase.IDLE:
            await asyncio.sleep(IDLE_POLL_S)

    async def _until_closing(self) -> None:
        await self._closing.wait()

    async def _read(self) -> None:
        while not isinstance(message := await self._wire.read(), api.DisconnectRequest):
            self._heard_at = asyncio.get_running_loop().time()
            if message is not None:
                await self._take(message)
            await asyncio.sleep(0)  # a flood of messages must not hold up the microphone
        self._wire.send(api.DisconnectResponse())

    async def _take(self, message: Message) -> None:
        send = self._wire.send
        match message:
            case api.HelloRequest():
                raise ProtocolError("it said Hello twice")
            case api.AuthenticationRequest():
                send(api.AuthenticationResponse())
            case api.PingRequest():
                send(api.PingResponse())
            case api.DeviceInfoRequest():
                send(self._device.info)
            case api.NoiseEncryptionSetKeyRequest():
                send(api.NoiseEncryptionSetKeyResponse(success=await self._set_key(message.key)))
            case api.ListEntitiesRequest():
                for entity in ENTITIES:
                    send(entity.listing())
                send(api.ListEntitiesDoneResponse())
            case api.SubscribeStatesRequest():
                self._sent_states = {}
                self._send_states()
                self._has_subscribed.set()
            case api.SubscribeVoiceAssistantRequest():
                self._device.subscribed(self.assistant, message.subscribe)
            case api.VoiceAssistantEventResponse():
                self.assistant.receive_event(message)
            case api.VoiceAssistantTimerEventResponse():
                self.assistant.receive_timer(message)
            case api.VoiceAssistantAnnounceRequest():
                self.assistant.announce(message)
                self._has_announced.set()
            case api.VoiceAssistantConfigurationRequest() | api.VoiceAssistantSetConfiguration():
                self._slow_requests.put((message, self._heard_at))
            case _:
                if isinstance(message, api.MediaPlayerCommandRequest) and message.announcement and message.media_url:
                    self.assistant.announce_media(message.media_url)
                self._obey(message)

    def _obey(self, command: Message) -> None:
        """Carry out a command to an entity, and answer with its state, changed or not."""
        for entity in ENTITIES:
            if entity.obey and entity.takes(command):
                try:
                    entity.obey(self._control, command)
                except NookvoxError as error:
                    self._control.report(LinkFailed(f"{entity.name}: {error}"))
                if self._sent_states:
                    self._sent_states.pop(entity.key, None)
                self._changed.set()

    async def _set_key(self, text: bytes) -> bool:
        keys = self._device.keys
        try:
            async with keys.lock:
                if self._wire.key != keys.key:
                    raise ProtocolError("it tried to replace a key that it does not have")
                if text:
                    await keys.set(text)
                else:
                    keys.forget()
        except ProtocolError:
            raise
        except NookvoxError as error:
            self._control.report(LinkFailed(f"ESPHome: {error}"))
            return False
        _log.info("Home Assistant has %s the encryption key", "set" if text else "withdrawn")
        self._device.key_changed()
        return True

    async def _answer_slow_requests(self) -> None:
        """Deal with the wake words, in order: Home Assistant sets them, and at once asks what they are."""
        menu = self._device.menu
        async for request, asked_at in self._slow_requests:
            try:
                if isinstance(request, api.VoiceAssistantSetConfiguration):
                    self._shown_menu = None  # until it asks
                    await menu.choose(request.active_wake_words)
                    await self._until_stored()
                else:
                    self._wire.send(answer := await menu.configuration(request))
                    is_late = asyncio.get_running_loop().time() - asked_at > WAKE_WORDS_LATE_S
                    self._shown_menu = api.VoiceAssistantConfigurationResponse() if is_late else answer
                    await menu.refresh()
            except NookvoxError as error:
                self._control.report(LinkFailed(f"The wake words stay as they were: {error}"))

    async def _mend_menu(self) -> None:
        """Return between turns if the client's list of wake words is wrong. It asks again only when it reconnects."""
        await self._device.menu.until_outdated(lambda: self._shown_menu)
        await self._until_idle()

    async def _keep_up(self) -> None:
        """Send the states as they change, for as long as the client answers."""
        now, has_pinged = asyncio.get_running_loop().time, False
        while (silent_s := now() - self._heard_at) < SILENT_S:
            if silent_s > PING_AFTER_S and not has_pinged:
                self._wire.send(api.PingRequest())
            has_pinged = silent_s > PING_AFTER_S
            await self._until_stored()
            self._changed.clear()
            self._send_states()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PROBLEM_POLL_S):
                    await self._changed.wait()
        raise ProtocolError(f"it has been silent for {SILENT_S} s")

    async def _until_stored(self) -> None:
        """Wait for the disk before confirming a choice, so that what Home Assistant shows survives a power cut."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STUCK_DISK_S):
                await self._control.flush()

    def _send_states(self) -> None:
        if self._sent_states is None:
            return
        for entity in ENTITIES:
            if (state := entity.state(self._control)) != self._sent_states.get(entity.key):
                self._sent_states[entity.key] = state
                self._wire.send(state)
