"""The output to a sound device. The mixer runs in a helper process, which this starts, feeds and watches."""

import asyncio
import logging
import pickle
from contextlib import suppress
from typing import NoReturn

import soxr

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, PcmFormat
from nookvox.core.errors import SoundError
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.devices.sound_program import SoundCommand, SoundProgram
from nookvox.satellite.playback.mixer import Change, Channel, Close, Mix, Open, SetLevel
from nookvox.satellite.playback.outputs.device_process import LENGTH
from nookvox.satellite.playback.outputs.protocol import LATE_S, EchoReference, Output, Progress

_log = logging.getLogger(__name__)

REOPEN_S = 10  # after a failure, unless a sound is due sooner


class DeviceOutput(Output):
    """Keeps the helper running. When it fails, so do the sounds that are playing."""

    def __init__(self, command: SoundCommand) -> None:
        self._command = command
        self._program: SoundProgram | None = None
        self._levels: dict[Channel, SetLevel] = {}
        self._channels: dict[int, Channel] = {}  # by track
        self._progress = Progress()
        self._echo = EchoReference()
        self._attempt: asyncio.Future[SoundError | None] | None = None  # the next to open it, while a sound waits
        self._wanted = asyncio.Event()
        self._warning = WarnOnce(_log)

    @property
    def problem(self) -> str | None:
        return None if self._program else self._warning.cause

    async def ready(self) -> PcmFormat:
        while self._program is None:
            self._attempt = self._attempt or asyncio.get_running_loop().create_future()
            self._wanted.set()
            if error := await asyncio.shield(self._attempt):
                raise error
        return self._program.audio_format

    def tell(self, change: Change) -> None:
        match change:
            case SetLevel(channel):
                self._levels[channel] = change
            case Open(track, channel):
                self._progress.open(track)
                self._channels[track] = channel
                if self._program is None:
                    self._progress.fail_all(SoundError(self._warning.cause))
                elif not self._is_paused(track):
                    self._echo.playing(NO_SAMPLES, by_the_clock=True)
        if self._program and (isinstance(change, SetLevel) or change.track in self._progress.taken):
            self._program.input.write(pickle.dumps(change))
        if isinstance(change, Close):
            self._progress.close(change.track)
            del self._channels[change.track]

    async def until_taken(self, track: int, frames: int) -> None:
        while True:
            before, was_paused = self._progress.taken.get(track), self._is_paused(track)
            with suppress(TimeoutError):
                async with asyncio.timeout(LATE_S):
                    return await self._progress.until(track, lambda taken: taken >= frames)
            if (
                self._program
                and self._progress.taken.get(track) == before
                and not (was_paused or self._is_paused(track))
            ):
                self._progress.fail_all(self._program.stuck())
                self._program.kill()

    async def until_heard(self, track: int, frames: int) -> None:
        await self.until_taken(track, frames)
        await asyncio.sleep(self._program.latency_s if self._program else 0)

    async def run(self, echo: EchoReference) -> None:
        self._echo = echo
        while True:
            try:
                await self._run_helper()
            except SoundError as error:
                self._warning.warn(error)
                self._progress.fail_all(error)
                self._end_attempt(error)
            echo.finished_playing()
            if self._attempt is None:
                self._wanted.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), REOPEN_S)

    async def _run_helper(self) -> NoReturn:
        program = self._program = await SoundProgram.start(self._command)
        try:
            for level in self._levels.values():
                self.tell(level)
            self._end_attempt(None)
            await self._follow(program)
        except asyncio.IncompleteReadError:
            raise await program.why_ended() from None
        finally:
            self._program = None
            await program.stop()

    async def _follow(self, program: SoundProgram) -> NoReturn:
        """Take the helper's reports of what it plays."""
        resampler: soxr.ResampleStream | None = None
        while True:
            (length,) = LENGTH.unpack(await program.output.readexactly(LENGTH.size))
            mix: Mix = pickle.loads(await program.output.readexactly(length))
            self._progress.advance(mix.played)
            if mix.played:
                self._warning.resolve("The speaker works again.")
                # The better qualities hold audio back for longer, and the microphone's audio would wait for it.
                resampler = resampler or soxr.ResampleStream(program.audio_format.rate, SPEECH_RATE_HZ, 1, quality="LQ")
                self._echo.playing(resampler.resample_chunk(mix.frames[:, 0]), by_the_clock=True)
            elif resampler:
                self._echo.playing(resampler.resample_chunk(NO_SAMPLES, last=True))
                self._echo.finished_playing(all_heard=True)
                resampler = None

    def _is_paused(self, track: int) -> bool:
        level = self._levels.get(self._channels[track])
        return level is not None and level.paused

    def _end_attempt(self, error: SoundError | None) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt:
            attempt.set_result(error)
