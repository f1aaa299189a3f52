"""The text-to-speech service, which answers Wyoming requests with whichever engine it is given."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial

from wyoming.audio import AudioStop
from wyoming.event import Event
from wyoming.info import Info, TtsProgram, TtsVoice, TtsVoiceSpeaker
from wyoming.tts import SynthesizeStopped

from nookvox.core import limits
from nookvox.core.errors import PeerError, RequestError
from nookvox.core.health import Health
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import all_of, in_thread
from nookvox.core.workers.launch import Candidate, Launch
from nookvox.core.workers.supervisor import Supervisor
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.info import WIZARD_TTS, artifact
from nookvox.core.wyoming.replaceable import RequestService
from nookvox.core.wyoming.server import Client
from nookvox.hardware.planning.plan import Plan
from nookvox.tts.contract import Speaker, TtsEngine
from nookvox.tts.descriptor import TtsDescriptor
from nookvox.tts.library import VoiceLibrary
from nookvox.tts.reading.pronunciations import Pronunciations
from nookvox.tts.reading.reader import Piece, Reader, conventions
from nookvox.tts.refused_voice import RefusedVoice
from nookvox.tts.reply_timer import ReplyTimer
from nookvox.tts.synthesizer import PlaybackBuffer, Synthesizer

CHUNK_BYTES = 4096
READ_CHARACTERS = 200  # at a time, so that a long text delays neither its own first sound nor other clients
# Home Assistant sorts a language's voices by description, and preselects the first. A bracket sorts before a name.
SUGGESTED = "(suggested) "


class TtsService(RequestService):
    """Turns each request's text into spoken sentences, and streams their sound as it is rendered."""

    role = "tts"
    openers = ("synthesize", "synthesize-start")

    def __init__(
        self, settings: Settings, descriptor: TtsDescriptor, plans: Sequence[Plan], notes: Sequence[str] = ()
    ) -> None:
        self._settings = settings
        self._descriptor = descriptor
        self._library = VoiceLibrary(settings.tts, descriptor.catalogue())
        self._pronunciations = Pronunciations(settings.tts.pronunciations)
        self._refused = RefusedVoice(self._library)
        labels = [f"{self._library.default.name} on {plan.device}" for plan in plans]
        self._engine = Supervisor[TtsEngine](
            self.role,
            [
                Candidate(label, partial(self._launch, label, plan), plan.active(self._library.default.name))
                for label, plan in zip(labels, plans, strict=True)
            ],
            notes,
        )
        self._synthesizer = Synthesizer(self._engine, settings.tts.sentence_silence)

    def _launch(self, label: str, plan: Plan) -> Launch:
        return self._descriptor.launch(label, self._descriptor.config(plan, self._library.speaker()), plan.environment)

    async def start(self) -> None:
        await all_of(self._engine.start(), in_thread(partial(conventions, self._library.default.language)))

    async def stop(self) -> None:
        await self._engine.stop()

    def health(self) -> Health:
        return replace(self._engine.health(), refused_voice=self._refused.latest())

    def info(self) -> Info:
        offered = self._library.offered()
        suggested = self._library.suggested(offered)
        voices = [
            TtsVoice(
                **artifact(
                    voice.name, SUGGESTED * (voice.name in suggested) + voice.description, *self._descriptor.attribution
                ),
                languages=[voice.language],
                speakers=[TtsVoiceSpeaker(name) for name in voice.speakers] or None,
            )
            for voice in offered
        ]
        about = artifact("nookvox-tts", "nookvox text to speech")
        program = TtsProgram(**about, voices=voices, supports_synthesize_streaming=True)
        return Info(tts=[program, WIZARD_TTS] if self._settings.wizard_names else [program])

    async def answer(self, client: Client, event: Event) -> None:
        if event.type == "synthesize":
            text = fields.required(event, "text", str)
            _check_length(len(text))
            await self._reply(client, await self._speaker(event), _whole_text(text))
        else:
            await self._reply(client, await self._speaker(event), _streamed_text(client))
            await client.send(SynthesizeStopped())

    async def _speaker(self, request: Event) -> Speaker:
        voice = Event("voice", fields.optional(request, "voice", dict) or {})
        if type(voice.data.get("speaker")) is int:
            voice.data["speaker"] = str(voice.data["speaker"])
        wishes = [fields.optional(voice, name, str) for name in ("name", "language", "speaker")]
        return await self._refused.speaker(*wishes)

    async def _reply(self, client: Client, speaker: Speaker, texts: AsyncIterator[str]) -> None:
        """Speak one reply, with one audio-start and one audio-stop: Home Assistant heeds only the first of each."""
        reader = Reader(await in_thread(partial(conventions, speaker.language)), self._pronunciations)
        audio_format = await self._synthesizer.audio_format(speaker)
        await client.send(fields.audio_start(audio_format))
        playback, timer = PlaybackBuffer(), ReplyTimer()
        async for piece in _pieces(reader, timer.note_text(texts)):
            timer.start()
            async for pcm in self._synthesizer.speak(speaker, piece, playback):
                timer.note_sound()
                for start in range(0, len(pcm), CHUNK_BYTES):
                    await client.send(fields.audio_chunk(audio_format, pcm[start : start + CHUNK_BYTES]))
        timer.report(self._settings.data_dir, client.connection.name)
        await client.send(AudioStop())


def _check_length(characters: int) -> None:
    if characters > limits.MAX_TEXT_CHARACTERS:
        raise RequestError(f"the text is over the limit of {limits.MAX_TEXT_CHARACTERS} characters. Send it in parts.")


async def _pieces(reader: Reader, texts: AsyncIterator[str]) -> AsyncIterator[Piece]:
    async for text in texts:
        for start in range(0, len(text), READ_CHARACTERS):
            for piece in reader.add(text[start : start + READ_CHARACTERS]):
                yield piece
            await asyncio.sleep(0)
    for piece in reader.finish():
        yield piece


async def _whole_text(text: str) -> AsyncIterator[str]:
    yield text


async def _streamed_text(client: Client) -> AsyncIterator[str]:
    """The chunks of a streamed text. The `synthesize` event that repeats it for older services is skipped."""
    characters = 0
    # A language model can think, or call tools, for a long time between words.
    while event := await client.read(limits.IDLE_S):
        if event.type == "synthesize-chunk":
            text = fields.required(event, "text", str)
            characters += len(text)
            _check_length(characters)
            yield text
        elif event.type == "synthesize-stop":
            return
    raise PeerError(f"{client.connection.name} left before synthesize-stop.")
