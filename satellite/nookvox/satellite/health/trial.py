"""Sends a recorded "Okay Nabu" and "What time is it?" down the path of a turn, for `nookvox doctor --turn`.

Nothing is played, and no hook runs. The assistant gets the question only after it has been heard right, so that it
cannot be taken for a command. Over ESPHome a run cannot be held at its transcript, and an assistant for another
language might hear a command. So there it gets no sound at all, and the services are tried directly.
"""

import asyncio
import wave
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from nookvox.core.audio.pcm import Samples, to_samples
from nookvox.core.errors import NookvoxError, PeerError
from nookvox.core.health import PART_OF_SERVICE, Part
from nookvox.core.tasks import first_of
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.wire import Connection
from nookvox.models.wake_words import word_key
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.feed import Feed, ReplayableFeed
from nookvox.satellite.links.protocol import AssistantError, Turn, TurnRunner
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.effects import Outcome
from nookvox.satellite.wakeword.service_words import ServiceWords

WORD, QUESTION = "Okay Nabu", "What time is it?"
TURN_S = 60
LINK_NAMES = {"esphome": "ESPHome", "wyoming": "Wyoming"}


@dataclass(frozen=True)
class Stage:
    """How one part did. After the first that fails, no other is tried."""

    part: Part
    verdict: Literal["ok", "note", "FAIL"]
    text: str


BUSY = Stage(Part.ASSISTANT, "note", "not tried, as the satellite is in a turn")
ALWAYS_RUNNING = Stage(Part.ASSISTANT, "note", "not tried, as its pipeline is busy waiting for the wake word")


class Trial:
    """One satellite's trial. `services` are those that exist, by kind, and `check_assistant` makes an empty run."""

    def __init__(
        self,
        control: Control,
        run_turn: TurnRunner,
        services: Mapping[str, Connector],
        check_assistant: Callable[[], Awaitable[bool]],
        try_speaker: Callable[[], Awaitable[None]],
    ) -> None:
        self._control = control
        self._run_turn = run_turn
        self._services = services
        self._wake = services.get("wake")  # None if Home Assistant detects the wake word
        self._check_assistant = check_assistant
        self._try_speaker = try_speaker

    async def run(self) -> list[Stage]:
        stages = []
        async for stage in self._stages():
            stages.append(stage)
            if stage.verdict == "FAIL":
                break
        return stages

    async def _stages(self) -> AsyncIterator[Stage]:
        status = self._control.status()
        muted = Stage(Part.MICROPHONE, "FAIL", "the satellite is muted. Run `nookvox ctl unmute`.")
        yield muted if status.muted else self._known(Part.MICROPHONE, "its sound arrives")
        yield self._known(Part.WAKE_WORD, "") if status.hearing_problem else await self._wake_word()
        over = f"Home Assistant is connected over {LINK_NAMES.get(status.integration or '')}"
        yield self._known(Part.LINK, over if status.integration else "the satellite calls the services itself")
        if status.integration == "esphome":
            was_checked = await self._check_assistant()
            yield await self._service("asr", _hear_question)
            yield self._known(Part.ASSISTANT, "it is ready to take a command") if was_checked else BUSY
            yield await self._service("tts", _speak_question)
        else:
            for stage in await _Question(self._run_turn).ask() if self._wake else [ALWAYS_RUNNING]:
                yield stage
        await self._try_speaker()
        yield self._known(Part.SPEAKER, "it took a moment of silence")

    def _known(self, part: Part, if_well: str) -> Stage:
        problem = next((each for each in self._control.status().problems if each.part == part), None)
        if problem is None:
            return Stage(part, "ok", if_well)
        return Stage(part, "note" if problem.is_warning else "FAIL", problem.cause)

    async def _service(self, kind: str, attempt: Callable[[Connection], Awaitable[str]]) -> Stage:
        part = PART_OF_SERVICE[kind]
        if (known := self._known(part, "")).verdict == "FAIL":
            return known
        if kind not in self._services:
            return Stage(part, "note", "not tried, as the satellite cannot reach that service itself")
        try:
            with await self._services[kind]() as connection:
                return Stage(part, "ok", await attempt(connection))
        except NookvoxError as error:
            return Stage(part, "FAIL", str(error))

    async def _wake_word(self) -> Stage:
        if self._wake is None:
            return Stage(Part.WAKE_WORD, "note", "not tried, as Home Assistant detects it")
        words, active = ServiceWords(self._wake), self._control.wake_words.active
        if not active:
            return Stage(Part.WAKE_WORD, "FAIL", "none is chosen. Choose one on the device page in Home Assistant.")
        try:
            await words.check(active)
            name = next((word.name for word in await words.offered() if word_key(word.name) == word_key(WORD)), None)
            if name is None:
                return Stage(Part.WAKE_WORD, "ok", f"the service has loaded {' and '.join(active)}")
            with await self._wake() as connection:
                is_heard = await client.hears(connection, name, _recording("okay_nabu.wav"))
        except NookvoxError as error:
            return Stage(Part.WAKE_WORD, "FAIL", str(error))
        if is_heard:
            return Stage(Part.WAKE_WORD, "ok", f'heard "{WORD}"; it listens for {" and ".join(active)}')
        return Stage(Part.WAKE_WORD, "FAIL", f'a clear "{WORD}" was not heard. Lower the threshold in the settings.')


class _Question:
    """Takes the question through speech to text, the assistant and text to speech."""

    def __init__(self, run_turn: TurnRunner) -> None:
        self._run_turn = run_turn
        self._events: Feed[on.Event] = Feed()
        audio: ReplayableFeed[Samples] = ReplayableFeed()
        audio.put(_recording("what_time_is_it.wav"))
        audio.end()
        self._turn = Turn("trial", None, audio, self._events.put, needs_approval=True)
        self._done: dict[Part, str] = {}
        self._misheard: str | None = None

    async def ask(self) -> list[Stage]:
        failure: NookvoxError | None = None
        try:
            async with asyncio.timeout(TURN_S):
                await first_of(self._run(), self._follow())
        except TimeoutError:
            failure = PeerError(f"no answer came within {TURN_S} s. Check its log.")
        except NookvoxError as error:
            failure = error
        if self._misheard:
            text = f'heard "{self._misheard}" for "{QUESTION}", as it may in another language. The rest was not tried.'
            return [Stage(Part.SPEECH_TO_TEXT, "note", text)]
        stages: list[Stage] = []
        for part in (Part.SPEECH_TO_TEXT, Part.ASSISTANT, Part.TEXT_TO_SPEECH):
            if isinstance(failure, AssistantError) and (failure.part is part or part not in self._done):
                return [*stages, Stage(failure.part, "FAIL", str(failure))]
            if part not in self._done:
                return [*stages, Stage(part, "FAIL", str(failure or "it gave nothing. Check its log."))]
            stages.append(Stage(part, "ok", self._done[part]))
        return stages

    async def _run(self) -> None:
        await self._run_turn(self._turn)
        self._events.end()
        await asyncio.sleep(TURN_S)  # for `_follow` to read what is left

    async def _follow(self) -> None:
        """Return after the reply, at the end of the events, or at a transcript that must not be carried out."""
        async for event in self._events:
            match event:
                case on.TranscriptReceived(text=text) if word_key(text) != word_key(QUESTION):
                    self._misheard = text
                    return
                case on.TranscriptReceived(text=text):
                    self._done[Part.SPEECH_TO_TEXT] = f'heard "{text}"'
                    self._turn.approve()
                case on.Answered(text=text):
                    self._done[Part.ASSISTANT] = f'answered "{text}"'
                case on.ReplyBegan(reply=Reply() as reply):
                    await self._take(reply)
            if Part.ASSISTANT in self._done and Part.TEXT_TO_SPEECH in self._done:
                self._turn.close(Outcome.DONE)  # a link may keep a turn open until it is told that the reply is over
                return

    async def _take(self, reply: Reply) -> None:
        try:
            seconds = sum([len(pcm) / audio_format.bytes_per_second async for audio_format, pcm in reply.chunks()])
        finally:
            reply.close()
        if seconds:
            self._done[Part.TEXT_TO_SPEECH] = f"gave {seconds:.1f} s of speech"


async def _hear_question(connection: Connection) -> str:
    audio = client.at_once(_recording("what_time_is_it.wav"))
    if text := (await client.transcribe_recording(connection, audio, None, TURN_S)).data["text"]:
        return f'heard "{text}"'
    raise PeerError(f'{connection.name} heard nothing in a clear "{QUESTION}" Check its model.')


async def _speak_question(connection: Connection) -> str:
    chunks = client.synthesize(connection, QUESTION, None, TURN_S)
    if seconds := sum([len(pcm) / audio_format.bytes_per_second async for audio_format, pcm in chunks]):
        return f"gave {seconds:.1f} s of speech"
    raise PeerError(f"{connection.name} gave no sound. Check its log.")


def _recording(name: str) -> Samples:
    with files(__package__).joinpath(name).open("rb") as file, wave.open(file) as clip:
        return to_samples(clip.readframes(clip.getnframes()))
