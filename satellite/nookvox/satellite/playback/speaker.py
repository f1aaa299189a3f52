"""The speaker: its interface, and the one that plays through a sound program."""

import asyncio
import logging
from collections.abc import AsyncIterable
from typing import Protocol

from nookvox.core.audio.pcm import NO_SAMPLES, Decoder, PcmFormat, Samples, to_pcm
from nookvox.core.errors import SoundError
from nookvox.core.tasks import cancel
from nookvox.satellite.devices.sound_program import SoundCommand, SoundProgram

_log = logging.getLogger(__name__)

Chunks = AsyncIterable[tuple[PcmFormat, bytes]]

LATE_S = 5  # how far a player may fall behind the clock before it counts as stuck


class Speaker(Protocol):
    """Where the player sends its audio."""

    async def start(self) -> None: ...

    async def play(self, chunks: Chunks) -> None:
        """Play the audio, and return when the last of it has been heard.

        Cancelling cuts it off. Calls take turns.
        """

    async def stop(self) -> None: ...


class ProgramSpeaker:
    """Plays each sound through a process of its own. Ending that is the one sure way to flush any player and driver."""

    def __init__(self, command: SoundCommand) -> None:
        self._command = command
        self._turn = asyncio.Lock()
        self._spare: asyncio.Task[SoundProgram | SoundError] | None = None

    async def start(self) -> None:
        self._prepare()
        if self._spare and isinstance(spare := await asyncio.shield(self._spare), SoundError):
            _log.warning("%s", spare)

    async def stop(self) -> None:
        await cancel(self._spare)
        if self._spare and not self._spare.cancelled() and isinstance(spare := self._spare.result(), SoundProgram):
            await spare.stop()

    async def play(self, chunks: Chunks) -> None:
        async with self._turn:
            program = await self._take_spare() or await SoundProgram.start(self._command)
            try:
                await _Playback(program).play(chunks)
            finally:
                self._prepare()
                await program.stop()

    def _prepare(self) -> None:
        """Start our PyAudio helper ahead of the next sound, as it is slow to start.

        Users' commands are not, and would hold the device while they waited.
        """

        async def start() -> SoundProgram | SoundError:
            try:
                return await SoundProgram.start(self._command)
            except SoundError as error:
                return error

        if self._command.audio_format is None and not self._spare:
            self._spare = asyncio.create_task(start())

    async def _take_spare(self) -> SoundProgram | None:
        spare = await asyncio.shield(self._spare) if self._spare else None
        self._spare = None
        return spare if isinstance(spare, SoundProgram) else None


class _Playback:
    """Writes one sound to a program, and notices if that falls behind."""

    def __init__(self, program: SoundProgram) -> None:
        self._program = program
        self._ends_at = 0.0

    async def play(self, chunks: Chunks) -> None:
        program = self._program
        decoder: Decoder | None = None
        try:
            async for source, pcm in chunks:
                if decoder is None or decoder.source != source:
                    decoder = Decoder(source, program.audio_format.rate)
                for samples in decoder.decode_by_seconds(pcm):
                    await self._write(samples)
            await self._write(decoder.finish() if decoder else NO_SAMPLES)
            program.input.close()
            async with asyncio.timeout_at(self._ends_at + LATE_S):
                await program.wait()
        except TimeoutError:
            raise program.error(f'"{program.name}" is stuck. Check the device and the sound server.') from None
        except ConnectionError:
            raise await program.why_ended() from None

    async def _write(self, samples: Samples) -> None:
        target = self._program.audio_format
        self._ends_at = max(self._ends_at, asyncio.get_running_loop().time()) + len(samples) / target.rate
        self._program.input.write(to_pcm(samples, target.width, target.channels))
        async with asyncio.timeout_at(self._ends_at + LATE_S):
            await self._program.input.drain()
