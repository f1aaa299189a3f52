"""The satellite as a Wyoming endpoint, put together from its settings."""

import logging
import socket
from collections.abc import Mapping
from functools import partial

from wyoming.info import Info, Satellite, WakeModel, WakeProgram

from nookvox.core.errors import PeerError, SettingsError
from nookvox.core.health import Health
from nookvox.core.ipc import reports
from nookvox.core.ipc.control_socket import satellite_folder
from nookvox.core.net.addresses import is_loopback
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.settings.schema import SatelliteSettings, Settings
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.info import artifact
from nookvox.core.wyoming.server import Client, Service
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.models.wake_words import installed_words, phrase_of
from nookvox.satellite.capture.microphone import Microphone, ProgramMicrophone
from nookvox.satellite.control.hooks import EventService, Hooks
from nookvox.satellite.control.server import Control
from nookvox.satellite.control.turn_reports import TurnTimer
from nookvox.satellite.devices.sound_program import microphone_command, speaker_command
from nookvox.satellite.directory import Directory
from nookvox.satellite.links.direct.handlers import BuiltinHandler, ConversationHandler, Handler, WyomingHandler
from nookvox.satellite.links.direct.link import DirectLink
from nookvox.satellite.links.wyoming.link import HassLink
from nookvox.satellite.playback.speaker import ProgramSpeaker, Speaker
from nookvox.satellite.state_store import Memory
from nookvox.satellite.turn.events import Event, TimerRang
from nookvox.satellite.turn.notices import Notice
from nookvox.satellite.turn.runtime import Edges, Runtime
from nookvox.satellite.turn.timers import Timers
from nookvox.satellite.wakeword.monitor import Detectors
from nookvox.satellite.wakeword.service_detector import ServiceWaker
from nookvox.satellite.wakeword.thresholds import Tuning

_log = logging.getLogger(__name__)

OWN_VOICE_THRESHOLD = 0.1  # an echo can score higher than the clean sound did


def wakes_on_device(settings: SatelliteSettings) -> bool:
    return settings.wake_on == "device" and not settings.wake_uri


class SatelliteService(Service):
    role = "satellite"

    def __init__(
        self,
        settings: Settings,
        neighbours: Mapping[str, Connector],
        *,
        forget: bool = False,
        microphone: Microphone | None = None,
        speaker: Speaker | None = None,
    ) -> None:
        """`neighbours` are the services in this process, by role."""
        ours = settings.satellite
        _refuse_contradictions(ours)
        folder = satellite_folder(settings)
        memory = Memory(folder / "memory.json")
        if forget:
            memory.update(services={})
        self._settings = settings
        self._neighbours = neighbours
        self._name = ours.name or socket.gethostname()
        self._directory = Directory(memory)
        self._tuning = Tuning(settings.wake, memory, wakes_on_device(ours))
        timers = Timers(memory, partial(self._post, TimerRang()), self._tell)
        self._hass = HassLink(self._post, self._tell, self._muted_by_home_assistant, timers)
        language = None if ours.language == "auto" else ours.language
        asr, tts = self._connector("asr", ours.asr_uri), self._connector("tts", ours.tts_uri)
        self._microphone = microphone or ProgramMicrophone(microphone_command(ours), ours.mic_channel_index)
        edges = Edges(
            self._microphone,
            speaker or ProgramSpeaker(speaker_command(ours)),
            self._detectors(asr, language),
            self._hass,
            DirectLink(asr, self._handler(timers), tts, language),
            timers,
        )
        self.runtime = Runtime(ours, memory, edges)
        self.runtime.listeners.append(TurnTimer(partial(reports.send, settings.data_dir)).tell)
        can_trigger = ours.wake_on != "home-assistant"
        self._control = Control(folder, self._name, self.runtime, self._tuning, can_trigger)

    async def start(self) -> None:
        ours = self._settings.satellite
        await self._control.start()
        outlets: list[Hooks | EventService] = [Hooks(ours, self.runtime.background)]
        if ours.event_uri:
            outlets.append(EventService(ours.event_uri))
        for outlet in outlets:
            self.runtime.listeners.append(outlet.tell)
            self.runtime.background.start(outlet.run())
        self.runtime.start()

    async def usable(self) -> None:
        await self.runtime.has_heard.wait()

    async def stop(self) -> None:
        await self._control.stop()
        await self.runtime.stop()

    @property
    def audio_flows(self) -> bool:
        return self._microphone.problem is None

    def health(self) -> Health:
        state = self.runtime.state
        return Health(not self.runtime.problem, self.runtime.problem or state.phase.value + ", muted" * state.muted)

    def info(self) -> Info:
        ours = self._settings.satellite
        satellite = Satellite(**artifact(self._name, "nookvox satellite"), area=ours.area)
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

    def _tell(self, notice: Notice) -> None:
        self.runtime.tell(notice)

    def _muted_by_home_assistant(self, muted: bool) -> None:
        self.runtime.remember_mute(muted_by_home_assistant=muted)

    def _detectors(self, asr: Connector, language: str | None) -> Detectors:
        settings, ours = self._settings, self._settings.satellite
        if ours.wake_on == "home-assistant":
            return Detectors(self._hass)
        wake, words = self._connector("wake", ours.wake_uri), settings.wake.wake_word_name
        stop = _stop_models(settings) if wakes_on_device(ours) else []
        # Before the wake word, the room's sound may go to a recogniser only if that is on this host.
        asr_is_local = _is_on_this_host(ours.asr_uri) if ours.asr_uri else "asr" in self._neighbours
        return Detectors(
            ServiceWaker(wake, words, self._tuning),
            ServiceWaker(wake, [*words, *stop], self._tuning, OWN_VOICE_THRESHOLD),
            ServiceWaker(wake, stop, self._tuning) if stop else None,
            asr if asr_is_local else None,
            language,
        )

    def _connector(self, kind: str, uri: str | None) -> Connector:
        async def nowhere() -> Connection:
            raise PeerError(f"no {kind} service is set, and zeroconf is off. Give --{kind}-uri.")

        if uri:
            return partial(connect, uri, f"the {kind} service")
        if kind in self._neighbours:
            return self._neighbours[kind]
        return partial(self._directory.connect, kind) if self._settings.zeroconf else nowhere

    def _handler(self, timers: Timers) -> Handler:
        ours = self._settings.satellite
        if ours.handle_uri:
            return WyomingHandler(self._connector("handle", ours.handle_uri))
        if ours.hass_token:
            return ConversationHandler(ours.hass_api, ours.hass_token)
        if ours.language.partition("-")[0] not in ("en", "auto"):
            _log.info("Without Home Assistant, only English commands are understood. --handle-uri can change that.")
        return BuiltinHandler(timers)


def _stop_models(settings: Settings) -> list[str]:
    words = installed_words(settings.data_dir, settings.wake.custom_model_dir, settings.wake.engine)
    return [name for name, word in words.items() if word.phrase == "Stop"][:1]


def _is_on_this_host(uri: str) -> bool:
    address = parse_uri(uri)
    return not isinstance(address, Tcp) or is_loopback(address.host)


def _refuse_contradictions(ours: SatelliteSettings) -> None:
    for one, other in (("mic_device", "mic_command"), ("snd_device", "snd_command")):
        if getattr(ours, one) and getattr(ours, other):
            raise SettingsError(f"satellite: both {one} and {other} are set. Keep one.")
    if ours.wake_uri and ours.wake_on == "home-assistant":
        raise SettingsError("satellite: wake_uri is set, but wake_on is home-assistant. Keep one.")
