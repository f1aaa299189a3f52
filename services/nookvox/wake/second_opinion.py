"""Asks a speech-to-text service whether a doubtful detection really was the wake word."""

import asyncio
import logging
from contextlib import suppress

from nookvox.core.audio.pcm import Samples
from nookvox.core.backoff import Backoff
from nookvox.core.errors import PeerError, RefusedError
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.extensions import InfoFields, LeadIn, TranscriptFields
from nookvox.models.wake_words import WakeWord
from nookvox.wake.phrase_match import EXACT, LOOSE, NEAR, holds_phrase

_log = logging.getLogger(__name__)

LOOK_AGAIN_S = 20  # for a service that is absent
SLOW_CHECKS_TO_REST = 3
# A check that comes too late still occupies the service, just when the command is on its way.
FIRST_REST_S, LONGEST_REST_S = 60, 3600
HAND_OVER_S = 0.02


class SecondOpinion:
    """One service, and whether it is worth asking. Unless the user `has_chosen` it, it must be one of ours."""

    def __init__(self, connector: Connector, has_chosen: bool) -> None:
        self._connector = connector
        self._has_chosen = has_chosen
        self._is_ready = False
        self._look_at = 0.0
        self._slow_checks = 0
        self._rests = Backoff(FIRST_REST_S, LONGEST_REST_S)
        self._warning = WarnOnce(_log)
        self._background = Background()

    async def stop(self) -> None:
        await self._background.stop()

    def is_ready(self) -> bool:
        """Whether to ask. If not, this looks for the service now and then, so nothing runs while no audio flows."""
        now = asyncio.get_running_loop().time()
        if not self._is_ready and now >= self._look_at:
            self._look_at = now + LOOK_AGAIN_S
            self._background.start(self._look())
        return self._is_ready

    async def confirms(self, word: WakeWord, clip: Samples, deadline: float, *, exactly: bool) -> bool | None:
        """Whether the clip holds the word. None if there is no answer by `deadline`, on the loop's clock."""
        phrases = [word.phrase, *filter(None, [word.note.sounds_like if word.note else None])]
        try:
            async with asyncio.timeout_at(deadline):
                with await self._connector() as connection:
                    # The service goes by the phrase's length for how much of the clip matters.
                    longest = max(phrases, key=len)
                    transcript = await client.transcribe_wake_word(connection, clip, longest, word.language)
        except TimeoutError:
            self._slow_checks += 1
            if self._slow_checks >= SLOW_CHECKS_TO_REST:
                self._rest("the speech-to-text service is too slow for it", self._rests.next_s())
        except RefusedError as error:  # such as for this word's language
            self._warning.warn(f"wake: no second opinion on {word.name}: {error}")
        except PeerError as error:
            self._rest(str(error).rstrip("."), LOOK_AGAIN_S)
        else:
            self._slow_checks = 0
            self._rests.reset()
            # A name comes out in many spellings, such as "Okay Nargo". That will do if the sound fits the phrase too.
            likeness = EXACT if exactly else LOOSE if TranscriptFields.read(transcript.data).fits_phrase else NEAR
            text = str(transcript.data.get("text", ""))
            return any(holds_phrase(text, phrase, likeness) for phrase in phrases)
        return None

    async def hand_over(self, lead_in: LeadIn, audio: Samples) -> None:
        """Give the service what a client has sent to us in place of it, while a detection was held."""
        with suppress(PeerError, TimeoutError):
            async with asyncio.timeout(HAND_OVER_S):
                with await self._connector() as connection:
                    connection.post(lead_in.with_audio(audio))
                    await client.describe(connection)  # its answer shows that the audio has been taken

    async def _look(self) -> None:
        try:
            with await self._connector() as connection:
                info = await client.describe(connection)
        except PeerError as error:
            if self._has_chosen:
                self._rest(str(error).rstrip("."), LOOK_AGAIN_S)
            return
        health = InfoFields.read(info).nookvox
        self._is_ready = bool(info.get("asr")) and (health.healthy if health else self._has_chosen)
        if self._is_ready:
            _log.debug("%s gives a second opinion on doubtful detections", connection.name)
        elif self._has_chosen and not info.get("asr"):
            self._rest(f"{connection.name} does not offer speech to text", LOOK_AGAIN_S)

    def _rest(self, cause: str, seconds: float) -> None:
        self._warning.warn(f"wake: no second opinion for now, and every detection counts: {cause}.")
        self._is_ready, self._look_at = False, asyncio.get_running_loop().time() + seconds
