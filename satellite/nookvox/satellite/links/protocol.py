"""The interface between the runtime and a link.

A link takes a spoken command to an assistant, and brings back its reply. The runtime has an ordered list of links, and
gives each turn to the first that is ready.
"""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from nookvox.core.audio.pcm import PcmFormat, Samples
from nookvox.core.errors import PeerError
from nookvox.core.health import Part
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.effects import Outcome

PART_BY_CODE = {"wake": Part.WAKE_WORD, "stt": Part.SPEECH_TO_TEXT, "tts": Part.TEXT_TO_SPEECH}
PART_BY_WORDS = {"speech-to-text": Part.SPEECH_TO_TEXT, "text-to-speech": Part.TEXT_TO_SPEECH}


class AssistantError(PeerError):
    """Home Assistant's pipeline has reported an error."""

    def __init__(self, text: object, hass_code: object) -> None:
        super().__init__(f"Home Assistant: {text} ({hass_code}). Check the assistant under Settings, Voice assistants.")
        self.hass_code = str(hass_code)
        # An assistant that lacks a stage has only one code for all of them.
        named = next((part for words, part in PART_BY_WORDS.items() if words in str(text)), Part.ASSISTANT)
        self.part = PART_BY_CODE.get(self.hass_code.partition("-")[0], named)


@dataclass(frozen=True)
class Contact:
    """A link's present connection from Home Assistant."""

    silent_s: float
    dialled: str  # the satellite's address, as Home Assistant has it
    is_paused: bool = False  # it takes no turns


class Turn:
    """One turn, as its link sees it. The link reports each stage here; once the turn is over, reports are ignored."""

    def __init__(
        self,
        turn_id: on.TurnId,
        wake_word: str | None,
        audio: AsyncIterable[Samples],
        post: Callable[[on.Event], None],
        *,
        needs_approval: bool = False,
    ) -> None:
        self.id = turn_id
        self.wake_word = wake_word  # None for a button or a follow-up
        self.audio = audio  # the command, at 16 kHz; each iteration starts from its beginning
        # If set, the satellite may answer this command itself, and nothing may be carried out before `approved`.
        self.needs_approval = needs_approval
        self._post = post
        self._approval = asyncio.Event()
        self._when_over: Callable[[Outcome], None] = lambda _: None

    def speech_ended(self) -> None:
        self._post(on.SpeechEnded(self.id))

    def transcribed(self, text: str, language: str | None = None) -> None:
        self._post(on.TranscriptReceived(self.id, text.strip(), language))

    async def approved(self) -> None:
        """Wait, after `transcribed`, until the command may be carried out. If it may not, the link is cancelled."""
        await self._approval.wait()

    def answered(self, text: str, *, asks: bool = False) -> None:
        self._post(on.Answered(self.id, text, asks))

    def play(self, reply: Reply) -> None:
        self._post(on.ReplyBegan(self.id, reply))

    def when_over(self, callback: Callable[[Outcome], None]) -> None:
        """Call this the moment that the turn ends. Cancelling reaches `run_turn` only some steps of the loop later."""
        self._when_over = callback

    def close(self, outcome: Outcome) -> None:
        """For the runtime: end the turn."""
        self._when_over(outcome)

    def approve(self) -> None:
        """For the runtime: let `approved` return."""
        self._approval.set()


TurnRunner = Callable[[Turn], Awaitable[None]]


class Link(Protocol):
    """A way to reach an assistant. A class that derives from this needs only `run_turn`."""

    @property
    def is_ready(self) -> bool:
        """Whether it can take a turn now."""
        return True

    @property
    def integration(self) -> str | None:
        """The Home Assistant integration that runs its turns, if one does."""
        return None

    @property
    def contact(self) -> Contact | None:
        """How Home Assistant is connected, if it is."""
        return None

    @property
    def ends_speech(self) -> bool:
        """Whether its speech-to-text service decides when the person has finished."""
        return False

    @property
    def has_key(self) -> bool:
        """Whether it holds a key that it shares with its assistant."""
        return False

    def forget_key(self) -> None:
        return

    async def start(self, control: Control) -> None:
        """Begin to work. Between turns, a link drives the satellite through `control`."""
        return

    async def stop(self) -> None:
        return

    async def run_turn(self, turn: Turn) -> None:
        """Take a command to its reply, one turn at a time. A failure raises NookvoxError.

        It is cancelled when the turn is over. A command that is stopped before it is carried out must never be.
        """


class Voice(Protocol):
    """Speaks the satellite's own answers."""

    async def check(self) -> None:
        """Raise NookvoxError if it cannot speak now."""

    async def say(self, turn: Turn, text: str, language: str | None) -> None:
        """Play the text as this turn's reply. A failure raises NookvoxError."""

    async def render(self, text: str) -> list[tuple[PcmFormat, bytes]]:
        """The audio of a short text, in the home's language. A failure raises NookvoxError."""
