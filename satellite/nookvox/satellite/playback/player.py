"""Plays replies and the satellite's own sounds, on the mixer's voice channel."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nookvox.core.audio.pcm import PcmFormat, to_pcm
from nookvox.core.errors import NookvoxError, SoundError
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.links.protocol import Voice
from nookvox.satellite.playback import sounds
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.playback.speaker import Chunks, Speaker
from nookvox.satellite.playback.volume import Volume
from nookvox.satellite.turn.effects import Sound
from nookvox.satellite.turn.events import Event, Failed, Played, ReplyArrived, TurnId
from nookvox.satellite.turn.failures import cause_of

_log = logging.getLogger(__name__)

FORMAT = PcmFormat(sounds.RATE_HZ)
DONE_DELAY_S = 0.8  # a prompt reply is its own acknowledgement, and must not wait behind one
RING_PAUSE_S = 1.1
NAME_PAUSE_S = 0.2  # between the ring and a timer's name
RING_RETRY_S = 1
TRY_S = 0.05
LEAD_IN_LEVEL = 3e-4  # inaudible, but not the digital silence that some speakers sleep through
MIN_LEAD_IN_GAIN = 0.01

Speech = list[tuple[PcmFormat, bytes]]


class Player:
    """Plays one thing after another, and posts the progress of each reply. `voice` says the names of timers."""

    def __init__(
        self,
        settings: SatelliteSettings,
        speaker: Speaker,
        volume: Volume,
        voice: Voice,
        post: Callable[[Event], None],
        background: Background,
    ) -> None:
        self._failure: str | None = None  # why the latest sound could not be played
        self._settings = settings
        self._speaker = speaker
        self._volume = volume
        self._voice = voice
        self._post = post
        self._background = background
        self._sounds = {sound: to_pcm(samples) for sound, samples in sounds.load_sounds(settings).items()}
        self._tasks: set[asyncio.Task[None]] = set()
        self._reply: Reply | None = None

    @property
    def problem(self) -> str | None:
        return self._speaker.problem or self._failure

    async def try_speaker(self) -> None:
        """Renew `problem` by playing a moment of silence, unless a sound is doing that anyway."""

        async def silence() -> Chunks:
            yield _silence(TRY_S)

        async def play() -> None:
            with suppress(SoundError):
                await self._play(silence())

        if not self._tasks:
            await asyncio.wait([self._start(play())])

    def play_reply(self, turn: TurnId, reply: Reply) -> None:
        async def play() -> None:
            try:
                await self._play(reply.chunks())
            except Exception as error:
                outcome: Event = Failed(turn, cause_of(error))
            else:
                outcome = Played(turn)
            self._close_reply()
            self._post(outcome)

        self._reply = reply
        reply.when_complete(lambda: self._post(ReplyArrived(turn)))
        self._start(play())

    def play_sound(self, sound: Sound) -> None:
        async def once() -> Chunks:
            yield FORMAT, self._sounds[sound]

        async def play() -> None:
            await asyncio.sleep(DONE_DELAY_S if sound is Sound.DONE else 0)
            try:
                await self._play(once())
            except SoundError as error:
                _log.warning("Cannot play the %s sound: %s", sound.value, error)

        self._start(play())

    def ring(self, names: Sequence[str]) -> None:
        """Play the timer's sound until `stop`, with these names after each ring as soon as they can be said."""
        speech: Speech = []

        async def render() -> None:
            try:
                speech.extend([_silence(NAME_PAUSE_S), *await self._voice.render(", ".join(names) + ".")])
            except NookvoxError as error:
                _log.warning("Cannot say the timer's name: %s", error)

        async def ring() -> None:
            warning = WarnOnce(_log)
            while True:
                try:
                    await self._play(self._ringing(speech))
                except SoundError as error:
                    warning.warn(f"Cannot play the timer sound: {error}")
                # A timer that ended during a reboot is due before the sound server is up.
                await asyncio.sleep(RING_RETRY_S)

        self._start(ring())
        if names:
            self._start(render())

    def stop(self) -> None:
        """Cut off what is playing, and drop what is waiting to."""
        for task in self._tasks:
            task.cancel()
        self._close_reply()

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._background.start(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _close_reply(self) -> None:
        reply, self._reply = self._reply, None
        if reply:
            reply.close()

    async def _play(self, chunks: Chunks) -> None:
        try:
            await self._speaker.play(self._after_lead_in(chunks))
        except SoundError as error:
            self._failure = str(error)
            raise
        self._failure = None

    async def _after_lead_in(self, chunks: Chunks) -> Chunks:
        level = LEAD_IN_LEVEL / max(self._volume.voice_gain, MIN_LEAD_IN_GAIN)  # the same at any volume
        hiss = np.random.default_rng(0).normal(0, level, round(self._settings.snd_lead_in_seconds * FORMAT.rate))
        lead_in = to_pcm(hiss.astype(np.float32))
        async for chunk in chunks:
            if lead_in:
                yield FORMAT, lead_in
            lead_in = b""
            yield chunk

    async def _ringing(self, speech: Speech) -> Chunks:
        """The ring and the speech, over and over. It keeps to the clock, as not every output does."""
        loop = asyncio.get_running_loop()
        written_until = loop.time()
        while True:
            for part in ([(FORMAT, self._sounds[Sound.TIMER])], speech, [_silence(RING_PAUSE_S)]):
                await asyncio.sleep(written_until - RING_PAUSE_S / 4 - loop.time())
                for audio_format, pcm in tuple(part):
                    written_until += len(pcm) / audio_format.bytes_per_second
                    yield audio_format, pcm


def _silence(seconds: float) -> tuple[PcmFormat, bytes]:
    return FORMAT, bytes(FORMAT.frame_bytes * round(seconds * FORMAT.rate))
