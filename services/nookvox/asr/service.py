"""The speech-to-text service, which answers Wyoming requests with whichever engine it is given."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from wyoming.asr import Transcript, TranscriptChunk, TranscriptStart, TranscriptStop
from wyoming.event import Event
from wyoming.info import AsrModel, AsrProgram, Info

from nookvox.asr.auto_model import tune_model
from nookvox.asr.contract import AsrEngine, Spotted, Transcription
from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.languages import Languages
from nookvox.asr.lead_ins import LeadIns
from nookvox.asr.separate_guide import guide_supervisor, start_guide
from nookvox.asr.utterance import Utterance
from nookvox.core import limits
from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.errors import EngineError, PeerError, RequestError, SettingsError
from nookvox.core.health import Health
from nookvox.core.ipc import reports
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background, first_of
from nookvox.core.workers.launch import Candidate, Launch
from nookvox.core.workers.supervisor import Supervisor
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import LeadIn, TranscribeFields, TranscriptFields
from nookvox.core.wyoming.info import WIZARD_ASR, artifact
from nookvox.core.wyoming.replaceable import RequestService
from nookvox.core.wyoming.server import Client
from nookvox.hardware.planning.plan import Plan
from nookvox.hardware.speed_record import SpeedRecord

if TYPE_CHECKING:
    from nookvox.asr.home.repair import TranscriptRepairer

_log = logging.getLogger(__name__)

WAKE_CLIP_SAMPLES = 2 * SPEECH_RATE_HZ
SENSITIVITY_S = {"aggressive": 0.25, "relaxed": 1.25}  # as in Home Assistant
CPU_BATCH, GPU_BATCH = 2, 4  # how many clips of long audio are decoded at once


class _Partials:
    """Sends partial transcripts, each with the whole text so far. Clients that do not want them skip them."""

    def __init__(self, client: Client, language: str | None) -> None:
        self._connection = client.connection
        self._language = language
        self._text: str | None = None

    def send(self, text: str) -> None:
        if self._text is None:
            self._connection.post(TranscriptStart(language=self._language))
        if text != self._text:
            self._connection.post(TranscriptChunk(text))
        self._text = text


class AsrService(RequestService):
    """Serves each request as an `Utterance`, and shares one supervised engine among all clients."""

    role = "asr"
    openers = ("transcribe", "audio-start", "audio-chunk", "audio-stop", LeadIn.TYPE)

    def __init__(
        self,
        settings: Settings,
        descriptor: AsrDescriptor,
        plans: Sequence[Plan],
        speed: SpeedRecord | None = None,
        notes: Sequence[str] = (),
        guide: AsrDescriptor | None = None,
    ) -> None:
        self._data_dir = settings.data_dir
        self._settings = settings.asr
        self._has_wizard_name = settings.wizard_names
        self._descriptor = descriptor
        self._speed = speed
        self._plans: dict[str, Plan] = {}
        self._engine = Supervisor[AsrEngine](self.role, [self._candidate(plan) for plan in plans], notes)
        self._guide = guide_supervisor(guide, plans[-1].threads) if guide else None
        self._guide_codes = (guide or descriptor).language_codes
        self._languages = Languages((), {})
        self._requests = 0
        self._lead_ins = LeadIns()
        self._background = Background()
        self._home: TranscriptRepairer | None = None

    def _candidate(self, plan: Plan) -> Candidate:
        self._plans[str(plan)] = plan
        return Candidate(str(plan), partial(self._launch, plan), plan.active())

    def _launch(self, plan: Plan) -> Launch:
        return self._descriptor.launch(str(plan), self._descriptor.config(plan), plan.environment)

    async def start(self) -> None:
        if self._settings.knows_home:
            from nookvox.asr.home.repair import TranscriptRepairer  # its libraries load only where there is a home

            self._home = TranscriptRepairer(
                self._settings, self._data_dir, self._guide or self._engine, self._guide_codes
            )
            await self._home.grammars.start()
        await self._engine.start()
        if self._engine.has_started.is_set():
            await self._finish_start()
        else:
            self._background.start(self._finish_start())

    async def usable(self) -> None:
        await self._engine.has_started.wait()  # before that, its languages are unknown

    async def _finish_start(self) -> None:
        await self._engine.has_started.wait()
        self._languages = Languages(await self._engine.call(AsrEngine.languages), self._descriptor.language_codes)
        try:
            self._languages.code_for(self._settings.language)
        except RequestError as error:
            raise SettingsError(f"asr: {error}") from None
        if self._guide:
            self._background.start(start_guide(self._guide))
        if self._speed and not self._speed.is_settled:
            self._background.start(tune_model(self._engine, self._speed, self._candidate))

    async def stop(self) -> None:
        await self._background.stop()
        if self._home:
            await self._home.grammars.stop()
        if self._guide:
            await self._guide.stop()
        await self._engine.stop()

    def health(self) -> Health:
        return self._engine.health()

    def info(self) -> Info:
        name = Path(self._plans[self._engine.label].model).name
        about = artifact(name, f"{self._descriptor.name} {name}", *self._descriptor.attribution)
        program = AsrProgram(
            **artifact("nookvox-asr", "nookvox speech to text"),
            models=[AsrModel(**about, languages=self._languages.offered())],
            supports_transcript_streaming=True,
            # Home Assistant's detector adds up short pauses and cuts commands, and it waits longer than ours.
            requires_external_vad=not self._settings.end_silence_seconds,
        )
        return Info(asr=[program, WIZARD_ASR] if self._has_wizard_name else [program])

    async def answer(self, client: Client, event: Event) -> Event | None:
        if not self._engine.has_started.is_set():
            raise EngineError(self.health().detail)
        if event.type == LeadIn.TYPE:
            if client.is_on_this_host:  # no other host may put words into somebody's command
                self._lead_ins.keep(LeadIn.from_event(event).client, LeadIn.audio_of(event))
        elif event.type == "transcribe" and (phrase := TranscribeFields.read(event.data).wake_phrase):
            await self._give_second_opinion(client, event, phrase)
        else:
            return await self._request(client, event)
        return None

    async def _give_second_opinion(self, client: Client, request: Event, phrase: str) -> None:
        """Transcribe a possible wake word. It was said before any turn, so it is neither logged nor reported."""
        language = self._languages.code_for(fields.optional(request, "language", str) or self._settings.language)
        decoder, clip = fields.ChunkDecoder(), NO_SAMPLES
        while (event := await client.read(limits.STALL_S)) and event.type != "audio-stop":
            for samples in decoder.decode(event) if event.type == "audio-chunk" else ():
                clip = np.concatenate([clip, samples])[-WAKE_CLIP_SAMPLES:]
        if event:
            heard = Spotted("")
            if len(clip):
                heard = await first_of(self._spot(clip, language, phrase), client.leaves())
            transcript = Transcript(heard.text, language=language)
            await client.send(TranscriptFields(fits_phrase=heard.fits_phrase).add_to(transcript))

    async def _spot(self, clip: Samples, language: str | None, phrase: str) -> Spotted:
        """A guide is a small model that can be told the phrase, so it does this better than the engine beside it."""
        if self._guide and self._guide.has_started.is_set():
            return await self._guide.call(AsrEngine.spot, clip, self._guide_codes.get(language or "", language), phrase)
        return await self._engine.call(AsrEngine.spot, clip, language, phrase)

    def _end_silence_s(self, request: Event) -> float:
        """The pause after which the service ends this request itself; 0 leaves that to the client."""
        sensitivity = fields.optional(request, "vad_sensitivity", str) if request.type == "transcribe" else None
        usual_s = 0 if TranscribeFields.read(request.data).recording else self._settings.end_silence_seconds
        return SENSITIVITY_S.get(sensitivity or "", usual_s) if usual_s else 0

    def _batch_size(self) -> int:
        """How many clips to decode at once. On a CPU it is one while another client is waiting."""
        if self._plans[self._engine.label].device != "cpu":
            return GPU_BATCH
        return CPU_BATCH if self._requests == 1 else 1

    def _report(self, client: Client, first: Event, heard: Transcription, listen_s: float, asr_s: float) -> None:
        """Tell the web role of a finished request. Of a recording, it gets the times and not the words."""
        asked = TranscribeFields.read(first.data)
        is_turn = not asked.recording
        text, unrepaired = (reports.clipped(each or "") * is_turn for each in (heard.text, heard.unrepaired))
        name = client.connection.name
        report = reports.Transcribed(name, text, unrepaired or None, listen_s, asr_s, is_turn, asked.turn)
        reports.send(self._data_dir, report)

    async def _request(self, client: Client, first: Event) -> Event | None:
        """Serve the request that begins with this event. Return the next one's first, if that has been read."""
        tag = fields.optional(first, "language", str) if first.type == "transcribe" else None
        language = self._languages.code_for(tag or self._settings.language)
        partials = _Partials(client, language)
        dialect = (tag or self._settings.language) if language else None
        asked = TranscribeFields.read(first.data) if first.type == "transcribe" else TranscribeFields()
        is_recording = asked.recording
        with_home = partial(self._home.transcribe, self._engine, dialect) if self._home and not is_recording else None
        utterance = Utterance(
            self._engine,
            language,
            self._end_silence_s(first),
            self._batch_size,
            partials.send,
            with_home,
            self._settings.end_by_meaning,
            is_recording and not asked.urgent,
        )
        if not is_recording and len(lead_in := self._lead_ins.take(client.connection.name)):
            utterance.add_audio(lead_in)
        self._requests += 1
        try:
            began = time.monotonic()
            last = await _receive(client, first, utterance)
            spoken = max(began, time.monotonic() - utterance.waited_in_silence_s)
            if last.type == "transcribe":
                return last
            heard = await first_of(utterance.finish(), client.leaves())
        finally:
            self._requests -= 1
            utterance.cancel_early_decode()
        if heard.unrepaired:
            _log.info("asr: heard %r, and took it for %r", heard.unrepaired, heard.text)
        else:
            _log.debug("Heard %r", heard.text)
        partials.send(heard.text)
        self._report(client, first, heard, spoken - began, time.monotonic() - spoken)
        transcript = Transcript(heard.text, language=heard.language)
        client.connection.post(TranscriptFields(unrepaired=heard.unrepaired).add_to(transcript))
        await client.send(TranscriptStop())
        if last.type == "audio-stop":
            return None
        # We answered first. Older Home Assistants go on sending, and only read after their own audio-stop.
        while (event := await client.read()) and event.type not in ("transcribe", "audio-start", "audio-stop"):
            pass
        return None if event and event.type == "audio-stop" else event


async def _until_done(task: asyncio.Task[Any]) -> None:
    await asyncio.wait([task])  # cancelling this leaves the task alone


async def _receive(client: Client, first: Event, utterance: Utterance) -> Event:
    """Feed the client's audio to the utterance, and return the event that ended it."""
    decoder = fields.ChunkDecoder()
    event: Event | None = first
    while event:
        if event.type == "audio-start":
            fields.audio_format(event)
        elif event.type == "audio-chunk":
            for samples in decoder.decode(event):
                utterance.add_audio(samples)
                await client.connection.yield_if_due()
                if utterance.has_backlog:
                    await first_of(utterance.transcribe_backlog(), client.leaves())
            if decode := utterance.deciding_decode:
                await first_of(_until_done(decode), client.connection.more_arrives())
            if utterance.speaker_has_finished and not client.connection.has_backlog:
                return event
        elif event.type == "audio-stop":
            utterance.add_audio(decoder.finish())
            return event
        elif event.type == "transcribe" and event is not first:
            return event
        event = await client.read(limits.STALL_S)
    raise PeerError(f"{client.connection.name} left before audio-stop.")
