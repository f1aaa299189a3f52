"""The satellite role: puts the runtime together from the settings, and offers it as a Wyoming endpoint."""

import asyncio
import logging
import socket
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import SettingsError
from nookvox.core.health import Health
from nookvox.core.ipc import reports
from nookvox.core.ipc.control_socket import satellite_folder
from nookvox.core.memory import release_freed_memory
from nookvox.core.net.addresses import is_on_this_host
from nookvox.core.settings.schema import SatelliteSettings, Settings
from nookvox.core.tasks import Background
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.server import Client, Service
from nookvox.core.wyoming.wire import Connection, connect
from nookvox.models.wake_words import (
    STOP_ROLE,
    WakeWord,
    home_assistant_folder,
    installed_words,
    stop_words,
)
from nookvox.satellite.capture.microphone import Microphone, ProgramMicrophone
from nookvox.satellite.control.event_service import EventService
from nookvox.satellite.control.hooks import Hooks
from nookvox.satellite.control.server import ControlServer
from nookvox.satellite.control.turn_log import log_step
from nookvox.satellite.control.turn_reports import TurnReporter
from nookvox.satellite.devices.sound_program import microphone_command, speaker_command
from nookvox.satellite.health.diagnosis import Diagnosis
from nookvox.satellite.health.service_watch import Watched
from nookvox.satellite.links.direct.handlers import BuiltinHandler, ConversationHandler, Handler, WyomingHandler
from nookvox.satellite.links.direct.link import DirectLink
from nookvox.satellite.links.esphome.link import EsphomeLink
from nookvox.satellite.links.esphome.wake_word_menu import WakeWordMenu
from nookvox.satellite.links.offers import Offers
from nookvox.satellite.links.wyoming.info import Info, satellite_info
from nookvox.satellite.links.wyoming.link import WyomingLink
from nookvox.satellite.playback.speaker import MixingSpeaker, Speaker
from nookvox.satellite.service_directory import NoServiceError, ServiceDirectory
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn.machine import Phase, Transition
from nookvox.satellite.turn.runtime import Parts, Runtime
from nookvox.satellite.wakeword.monitor import OWN_VOICE_THRESHOLD, Detectors
from nookvox.satellite.wakeword.nearest.arbiter import Arbiter
from nookvox.satellite.wakeword.nearest.peers import meet_peers
from nookvox.satellite.wakeword.server_words import ServerWords
from nookvox.satellite.wakeword.service_words import ServiceWords
from nookvox.satellite.wakeword.words import WakeWords
from nookvox.satellite.wakeword.wyoming_detector import WyomingDetector

_log = logging.getLogger(__name__)

STOP_TRANSCRIPT_S = 5
TURN_CLEANUP_S = 0.2


class SatelliteService(Service):
    """The satellite, with its links, its control socket and its hooks."""

    role = "satellite"

    def __init__(
        self,
        settings: Settings,
        local_services: Mapping[str, Connector],
        *,
        forget: bool = False,
        microphone: Microphone | None = None,
        speaker: Speaker | None = None,
    ) -> None:
        """`local_services` are those in this process, by role. `forget` chooses the others anew."""
        ours = settings.satellite
        _refuse_contradictions(ours)
        folder = satellite_folder(settings)
        store = StateStore(folder / "memory.json")
        if forget:
            store.update(services={})
        self._settings = settings
        self._local_services = local_services
        self._name = ours.name or socket.gethostname()
        self._directory = ServiceDirectory(store)
        self._microphone = microphone or ProgramMicrophone(microphone_command(ours), ours.mic_channel_index)
        language = None if ours.language == "auto" else ours.language
        asr, tts = self._connector("asr", ours.asr_uri), self._connector("tts", ours.tts_uri)
        home_language = language if "language" in ours.model_fields_set else None
        direct = DirectLink(asr, self._handler(), tts, language, home_language)
        on_device = ours.wakes_on_device
        wake_words = WakeWords(settings.wake, store, on_device, partial(_installed, settings) if on_device else None)
        self._service_words = ServiceWords(self._connector("wake", ours.wake_uri))
        self._wyoming = WyomingLink(is_allowed=ours.home_assistant_link != "esphome")
        self._esphome = self._esphome_link(wake_words, direct)
        if self._esphome is None:
            wake_words.ensure_one_is_active()
        self._offers = Offers(settings, store, self._wyoming, self._esphome)
        self._arbiter = Arbiter(settings.allow_from, never_yields=ours.wake_on == "home-assistant")
        parts = Parts(
            microphone=self._microphone,
            speaker=speaker or MixingSpeaker(speaker_command(ours)),
            detectors=self._detectors(wake_words, asr, language),
            wake_words=wake_words,
            links=[link for link in (self._esphome, self._wyoming, direct) if link],
            voice=direct,
            store=store,
            arbiter=self._arbiter,
        )
        self.runtime = Runtime(settings, parts)
        check_words = None if ours.wake_on == "home-assistant" else self._service_words.check
        diagnosis = Diagnosis(settings, self.runtime, parts.links, store, self._watched_services())
        self._control_server = ControlServer(folder, self._name, self.runtime, check_words, diagnosis)
        self._started = AsyncExitStack()

    async def start(self) -> None:
        ours, background = self._settings.satellite, Background()
        self._started.push_async_callback(background.stop)
        outlets: list[Hooks | EventService] = [Hooks(ours, background)]
        if ours.event_uri:
            outlets.append(EventService(ours.event_uri))
        reporter = TurnReporter(partial(reports.send, self._settings.data_dir), self.runtime.silence_s)
        followers = (reporter, self._offers, *outlets)
        for subscriber in (log_step, _release_memory_after_turn, *(each.follow for each in followers)):
            self._started.enter_context(self.runtime.subscribe(subscriber))
        for outlet in outlets:
            background.start(outlet.run())
        for part in (self._control_server, self.runtime):
            self._started.push_async_callback(part.stop)
            await part.start()
        background.start(self._advertise_esphome())
        background.start(self._meet_peers())
        background.start(self._copy_trained_words())

    async def usable(self) -> None:
        await self.runtime.has_heard.wait()

    async def offered(self) -> None:
        await self._offers.until(self._offers.offers_wyoming)

    async def withdrawn(self) -> None:
        await self._offers.until(lambda: not self._offers.offers_wyoming())

    def has_been_added(self) -> bool:
        return self._offers.was_added_over_wyoming

    async def stop(self) -> None:
        await self._started.aclose()

    @property
    def audio_flows(self) -> bool:
        return self._microphone.problem is None

    def health(self) -> Health:
        status = self.runtime.status()
        problem = status.hearing_problem
        return Health(not problem, problem or status.phase.value + ", muted" * status.muted, problems=status.problems)

    def info(self) -> Info:
        return satellite_info(self._name, self._settings, self.runtime.wake_words.active)

    async def serve(self, client: Client) -> None:
        await self._wyoming.serve(client)

    async def _advertise_esphome(self) -> None:
        await self.usable()
        await self._offers.advertise_esphome()

    async def _meet_peers(self) -> None:
        await self.usable()  # the others would wait in vain for a satellite that has no microphone
        await meet_peers(self._settings, self._arbiter)

    async def _copy_trained_words(self) -> None:
        await self.usable()
        if self._settings.satellite.trained_words_uri or "asr" not in self._local_services:  # or this is the server
            await ServerWords(self._settings, self._directory).follow()

    def _esphome_link(self, wake_words: WakeWords, direct: DirectLink) -> EsphomeLink | None:
        settings, ours = self._settings, self._settings.satellite
        if ours.home_assistant_link == "wyoming" or ours.wake_on == "home-assistant":
            return None
        folder = home_assistant_folder(settings.data_dir) if ours.wakes_on_device else None
        menu = WakeWordMenu(wake_words, self._service_words, folder)
        return EsphomeLink(settings, self._name, menu, direct.transcribe)

    def _detectors(self, wake_words: WakeWords, asr: Connector, language: str | None) -> Detectors:
        settings, ours = self._settings, self._settings.satellite
        local = self._local_services.get("wake") or self._local_services.get(STOP_ROLE)
        names = stop_words(ours.stop_word, _installed(settings)) if local else []
        # Before the wake word, the room's sound may go to a speech-to-text service only if that is on this host.
        asr_is_local = is_on_this_host(ours.asr_uri) if ours.asr_uri else "asr" in self._local_services
        detectors = Detectors(self._wyoming)
        if ours.wake_on != "home-assistant":
            wake = partial(
                WyomingDetector, self._connector("wake", ours.wake_uri), lambda: wake_words.active, wake_words
            )
            detectors = Detectors(wake(), wake(OWN_VOICE_THRESHOLD))
        if not (local and names):
            return detectors
        stop = partial(WyomingDetector, local, lambda: names, wake_words)
        transcriber = partial(_transcribe_clip, asr, language) if asr_is_local else None
        return replace(detectors, stop_model=stop(), own_stop=stop(OWN_VOICE_THRESHOLD), stop_transcriber=transcriber)

    def _watched_services(self) -> list[Watched]:
        ours = self._settings.satellite
        kinds = ["wake"] * (ours.wake_on != "home-assistant") + ["asr", "tts"] + ["handle"] * bool(ours.handle_uri)
        uris = {kind: getattr(ours, f"{kind}_uri") for kind in kinds}
        return [Watched(kind, self._connector(kind, uri, to_watch=True)) for kind, uri in uris.items()]

    def _connector(self, kind: str, uri: str | None, *, to_watch: bool = False) -> Connector:
        async def nowhere() -> Connection:
            raise NoServiceError(f"no {kind} service is set, and zeroconf is off. Give --{kind}-uri.")

        # The satellite add-on only guesses that the other add-on is installed.
        if uri and to_watch and self._settings.web.ingress and kind in ("asr", "tts"):
            return partial(self._directory.connect_to_guess, kind, uri)
        if uri:
            return partial(connect, uri, f"the {kind} service")
        if kind in self._local_services:
            return self._local_services[kind]
        directory = self._directory
        return (
            partial(directory.connect_to_watch if to_watch else directory.connect, kind)
            if self._settings.zeroconf
            else nowhere
        )

    def _handler(self) -> Handler:
        ours = self._settings.satellite
        if ours.handle_uri:
            return WyomingHandler(self._connector("handle", ours.handle_uri))
        if ours.hass_token:
            return ConversationHandler(ours.hass_api, ours.hass_token)
        if ours.language.partition("-")[0] not in ("en", "auto"):
            _log.info("Without Home Assistant, only English commands are understood. --handle-uri can change that.")
        return BuiltinHandler()


async def _transcribe_clip(asr: Connector, language: str | None, clip: Samples) -> str:
    with await asr() as connection:
        audio = client.at_once(clip)
        transcript = await client.transcribe_recording(connection, audio, language, STOP_TRANSCRIPT_S, urgent=True)
        return str(transcript.data["text"])


def _installed(settings: Settings) -> dict[str, WakeWord]:
    return installed_words(settings.data_dir, settings.wake.custom_model_dir, settings.wake.engine)


def _refuse_contradictions(ours: SatelliteSettings) -> None:
    for one, other in (("mic_device", "mic_command"), ("snd_device", "snd_command")):
        if getattr(ours, one) and getattr(ours, other):
            raise SettingsError(f"satellite: both {one} and {other} are set. Keep one.")
    if ours.home_assistant_link == "esphome" and ours.wake_on == "home-assistant":
        raise SettingsError("satellite: wake_on = home-assistant needs home_assistant_link = wyoming. Change one.")
    if ours.wake_uri and ours.wake_on == "home-assistant":
        raise SettingsError("satellite: wake_uri is set, but wake_on is home-assistant. Keep one.")


def _release_memory_after_turn(step: Transition) -> None:
    """Give back the memory that held a turn's audio, once its tasks have ended."""
    if step.before.phase != Phase.IDLE and step.after.phase == Phase.IDLE:
        asyncio.get_running_loop().call_later(TURN_CLEANUP_S, release_freed_memory)
