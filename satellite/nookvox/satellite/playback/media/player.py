"""The media player, which plays one file or radio stream at a time on the mixer's music channel."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from enum import Enum

from nookvox.core.errors import SoundError
from nookvox.core.tasks import Background
from nookvox.satellite.playback.media.fetch import Audio, decoded
from nookvox.satellite.playback.media.http import host_of
from nookvox.satellite.playback.mixer import Channel
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.playback.volume import Volume
from nookvox.satellite.subscribers import Subscribers
from nookvox.satellite.turn.events import LinkFailed
from nookvox.satellite.turn.failures import cause_of

_log = logging.getLogger(__name__)

SPEAKER_RETRY_S, SPEAKER_RETRIES = 2, 5  # long enough for a sound server to restart
PROBLEM_S = 600  # for which a failure is shown, if nothing else is played


class MediaState(Enum):
    IDLE = "idle"
    PLAYING = "playing"
    PAUSED = "paused"


class MediaPlayer:
    """Plays, pauses and stops. `changes` is told of each change of `state`."""

    def __init__(
        self,
        speaker: Speaker,
        volume: Volume,
        changes: Subscribers[None],
        report: Callable[[LinkFailed], None],
        background: Background,
    ) -> None:
        self.state = MediaState.IDLE
        self._speaker = speaker
        self._volume = volume
        self._changes = changes
        self._report = report
        self._background = background
        self._task: asyncio.Task[None] | None = None
        self._failure: tuple[str, float] | None = None  # the cause, and until when it is shown

    @property
    def problem(self) -> str | None:
        return self._failure[0] if self._failure and asyncio.get_running_loop().time() < self._failure[1] else None

    def play(self, url: str) -> None:
        """Play this in place of whatever is playing."""
        self._drop()
        self._task = self._background.start(self._play(url))
        self._enter(MediaState.PLAYING)

    def pause(self) -> None:
        if self.state is MediaState.PLAYING:
            self._volume.pause_music(True)
            self._enter(MediaState.PAUSED)

    def resume(self) -> None:
        if self.state is MediaState.PAUSED:
            self._volume.pause_music(False)
            self._enter(MediaState.PLAYING)

    def stop(self) -> None:
        self._drop()
        self._enter(MediaState.IDLE)

    def _drop(self) -> None:
        if self._task:
            self._task.cancel()
        self._failure = None

    def _enter(self, state: MediaState) -> None:
        self.state = state
        self._changes.tell(None)

    async def _play(self, url: str) -> None:
        # Not before now, or a moment of the paused sound that this replaces would be heard.
        self._volume.pause_music(self.state is MediaState.PAUSED)
        try:
            async with aclosing(decoded(url)) as audio:
                await self._play_on_speaker(audio)
        except Exception as error:
            cause = f"Cannot play the music: {cause_of(error).rstrip('.')}."
            self._failure = cause, asyncio.get_running_loop().time() + PROBLEM_S
            self._report(LinkFailed(cause))
        else:
            _log.debug("The music from %s has ended", host_of(url))
        self._enter(MediaState.IDLE)

    async def _play_on_speaker(self, audio: Audio) -> None:
        now, failures = asyncio.get_running_loop().time, 0
        while True:
            began = now()
            try:
                return await self._speaker.play(audio, Channel.MUSIC)
            except SoundError:
                failures = 1 if now() - began > 60 else failures + 1
                if failures > SPEAKER_RETRIES:
                    raise
            await asyncio.sleep(SPEAKER_RETRY_S)
