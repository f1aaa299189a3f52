"""Plays replies and the satellite's own sounds at the user's volume, with a copy for the echo canceller."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from typing import Any

import numpy as np

from nookvox.core.audio.pcm import Decoder, PcmFormat, Samples, to_pcm
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.capture.pipeline import CapturePipeline
from nookvox.satellite.playback import sounds
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.playback.speaker import Chunks, Speaker
from nookvox.satellite.turn.effects import Sound
from nookvox.satellite.turn.events import Event, Failed, Played, ReplyArrived, TurnId
from nookvox.satellite.turn.failures import cause_of

_log = logging.getLogger(__name__)

FORMAT = PcmFormat(sounds.RATE_HZ)
DONE_DELAY_S = 0.8  # a prompt reply is its own acknowledgement, and must not wait behind one
RING_PAUSE_S = 1.1
RING_RETRY_S = 1
LEAD_IN_LEVEL = 3e-4  # inaudible, but not the digital silence that some speakers sleep through


class Player:
    """Plays one thing after another, and posts the progress of each reply."""

    def __init__(
        self,
        settings: SatelliteSettings,
        speaker: Speaker,
        capture: CapturePipeline,
        volume: Callable[[], float],
        post: Callable[[Event], None],
        background: Background,
    ) -> None:
        self._settings = settings
        self._speaker = speaker
        self._capture = capture
        self._volume = volume
        self._post = post
        self._background = background
        self._sounds = sounds.load_sounds(settings)
        self._tasks: set[asyncio.Task[None]] = set()
        self._reply: Reply | None = None

    def play_reply(self, turn: TurnId, reply: Reply) -> None:
        async def play() -> None:
            try:
                await self._speaker.play(self._prepared(_decoded(reply.chunks()), cancel_echo=True))
            except Exception as error:
                outcome: Event = Failed(turn, cause_of(error))
            else:
                outcome = Played(turn)
            self._finish()
            self._post(outcome)

        self._reply = reply
        reply.when_complete(lambda: self._post(ReplyArrived(turn)))
        self._start(play())

    def play_sound(self, sound: Sound) -> None:
        """Play a sound once, or the timer's until `stop`."""

        async def play() -> None:
            await asyncio.sleep(DONE_DELAY_S if sound is Sound.DONE else 0)
            warning = WarnOnce(_log)
            while True:
                try:
                    await self._speaker.play(self._prepared(self._sound(sound), cancel_echo=sound is Sound.TIMER))
                except Exception as error:
                    is_ours = isinstance(error, NookvoxError)
                    warning.warn(f"Cannot play the {sound.value} sound: {error}" if is_ours else error)
                # A timer that ended during a reboot is due before the sound server is up.
                if sound is not Sound.TIMER:
                    return
                await asyncio.sleep(RING_RETRY_S)

        if self._settings.chime or sound not in (Sound.WAKE, Sound.DONE):
            self._start(play())

    def stop(self) -> None:
        """Cut off what is playing, and drop what is waiting to."""
        for task in self._tasks:
            task.cancel()
        self._finish()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._background.start(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _finish(self) -> None:
        self._capture.finished_playing()
        reply, self._reply = self._reply, None
        if reply:
            reply.close()

    async def _sound(self, sound: Sound) -> AsyncIterator[Samples]:
        samples = self._sounds[sound]
        if sound is not Sound.TIMER:
            yield samples
            return
        ring = np.pad(samples, (0, round(RING_PAUSE_S * FORMAT.rate)))
        loop = asyncio.get_running_loop()
        next_at = loop.time() - RING_PAUSE_S / 2
        while True:
            yield ring
            next_at += len(ring) / FORMAT.rate
            await asyncio.sleep(next_at - loop.time())

    async def _prepared(self, audio: AsyncIterable[Samples], *, cancel_echo: bool) -> Chunks:
        """The audio as it goes to the speaker: after the lead-in, and at the present volume."""
        copy = Decoder(FORMAT)
        lead_in = np.random.default_rng(0).normal(
            0, LEAD_IN_LEVEL, round(self._settings.snd_lead_in_seconds * FORMAT.rate)
        )
        before = lead_in.astype(np.float32)
        async for samples in audio:
            pcm = to_pcm(np.concatenate([before, samples * self._volume() * self._settings.snd_volume_multiplier]))
            before = before[:0]
            if cancel_echo:
                self._capture.playing(copy.decode(pcm))
            yield FORMAT, pcm


async def _decoded(chunks: Chunks) -> AsyncIterator[Samples]:
    decoder: Decoder | None = None
    async for source, pcm in chunks:
        if decoder is None or decoder.source != source:
            decoder = Decoder(source, FORMAT.rate)
        for samples in decoder.decode_by_seconds(pcm):
            yield samples
    if decoder:
        yield decoder.finish()
