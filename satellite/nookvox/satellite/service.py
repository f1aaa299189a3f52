"""The satellite as a Wyoming endpoint, put together from its settings."""

import logging
import socket
from collections.abc import Mapping
from functools import partial

from wyoming.info import Info, Satellite, WakeModel, WakeProgram

from nookvox.core.about import Health, artifact
from nookvox.core.client import Connector
from nookvox.core.errors import PeerError, SettingsError
from nookvox.core.server import Client, Service
from nookvox.core.settings import SatelliteSettings, Settings
from nookvox.core.wire import Connection, connect
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.direct_link import DirectLink
from nookvox.satellite.directory import Directory
from nookvox.satellite.events import Event, TimerRang
from nookvox.satellite.handlers import BuiltinHandler, ConversationHandler, Handler, WyomingHandler
from nookvox.satellite.hass_link import HassLink
from nookvox.satellite.link import Waker
from nookvox.satellite.memory import Memory
from nookvox.satellite.microphone import Microphone, ProgramMicrophone
from nookvox.satellite.runtime import Edges, Runtime
from nookvox.satellite.sound_program import microphone_command, speaker_command
from nookvox.satellite.speaker import ProgramSpeaker, Speaker
from nookvox.satellite.waker import ServiceWaker

_log = logging.getLogger(__name__)


def wakes_on_device(settings: SatelliteSettings) -> bool:
    return settings.wake_on == "device" and not settings.wake_uri


class SatelliteService(Service):
    role = "satellite"

    def __init__(
        self,
        settings: Settings,
        neighbours: Mapping[str, Connector],
        memory: Memory,
        microphone: Microphone | None = None,
        speaker: Speaker | None = None,
    ) -> None:
        """`neighbours` are the services in this process, by role."""
        self._settings = settings
        self._neighbours = neighbours
        self._directory = Directory(memory)
        ours = settings.satellite
        _refuse_contradictions(ours)
        self._hass = HassLink(self._post)
        waker: Waker = self._hass
        if ours.wake_on != "home-assistant":
            waker = ServiceWaker(self._connector("wake", ours.wake_uri), settings.wake.wake_word_name)
        language = None if ours.language == "auto" else ours.language
        edges = Edges(
            microphone or ProgramMicrophone(microphone_command(ours)),
            speaker or ProgramSpeaker(speaker_command(ours)),
            waker,
            self._hass,
            DirectLink(
                self._connector("asr", ours.asr_uri), self._handler(), self._connector("tts", ours.tts_uri), language
            ),
        )
        self.runtime = Runtime(ours, memory, edges)

    async def start(self) -> None:
        self.runtime.start()

    async def usable(self) -> None:
        await self.runtime.has_heard.wait()

    async def stop(self) -> None:
        await self.runtime.stop()

    def health(self) -> Health:
        state = self.runtime.state
        return Health(not self.runtime.problem, self.runtime.problem or state.phase.value + ", muted" * state.muted)

    def info(self) -> Info:
        ours = self._settings.satellite
        satellite = Satellite(**artifact(ours.name or socket.gethostname(), "nookvox satellite"), area=ours.area)
        # Home Assistant looks up the phrase here, to let only one satellite answer to it.
        models = [
            WakeModel(**artifact(word, phrase_of(word)), languages=[], phrase=phrase_of(word))
            for word in self._settings.wake.wake_word_name
        ]
        wake = WakeProgram(**artifact("nookvox-wake", "The satellite's wake words"), models=models)
        return Info(satellite=satellite, wake=[] if ours.wake_on == "home-assistant" else [wake])

    async def serve(self, client: Client) -> None:
        await self._hass.serve(client)

    def _post(self, event: Event) -> None:
        self.runtime.post(event)

    def _connector(self, kind: str, uri: str | None) -> Connector:
        async def nowhere() -> Connection:
            raise PeerError(f"no {kind} service is set, and zeroconf is off. Give --{kind}-uri.")

        if uri:
            return partial(connect, uri, f"the {kind} service")
        if kind in self._neighbours:
            return self._neighbours[kind]
        return partial(self._directory.connect, kind) if self._settings.zeroconf else nowhere

    def _handler(self) -> Handler:
        ours = self._settings.satellite
        if ours.handle_uri:
            return WyomingHandler(self._connector("handle", ours.handle_uri))
        if ours.hass_token:
            return ConversationHandler(ours.hass_api, ours.hass_token)
        if ours.language.partition("-")[0] not in ("en", "auto"):
            _log.info("Without Home Assistant, only English commands are understood. --handle-uri can change that.")
        return BuiltinHandler(partial(self._post, TimerRang()))


def _refuse_contradictions(ours: SatelliteSettings) -> None:
    for one, other in (("mic_device", "mic_command"), ("snd_device", "snd_command")):
        if getattr(ours, one) and getattr(ours, other):
            raise SettingsError(f"satellite: both {one} and {other} are set. Keep one.")
    if ours.wake_uri and ours.wake_on == "home-assistant":
        raise SettingsError("satellite: wake_uri is set, but wake_on is home-assistant. Keep one.")
