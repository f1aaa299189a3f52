"""The microphone: its interface, and the one that records through a sound program."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncGenerator, Callable
from typing import Protocol

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Decoder, PcmFormat, Samples
from nookvox.core.errors import SoundError
from nookvox.core.tasks import first_of, forever
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.devices.sound_program import SoundCommand, SoundProgram

_log = logging.getLogger(__name__)

NOT_OPEN_YET = "the microphone is not open yet"
STALL_S = 3
REOPEN_S = 1.5
ZEROS_S = 2  # a working microphone hisses; only a noise gate or a mute switch is this quiet
TRIAL_S = 1
# Waking up for each chunk is a third of what an idle satellite costs. A batch is shorter than any wake word, so a word
# that begins in one is being followed chunk by chunk before it ends.
BATCH_S = 0.32
MAX_BATCH_BYTES = 32768  # half of what a pipe holds


class Microphone(Protocol):
    """Where the room's sound comes from."""

    @property
    def problem(self) -> str | None: ...

    async def run(self, deliver: Callable[[Samples], None]) -> None:
        """Deliver 16 kHz samples until cancelled."""

    def batch_reads(self, allowed: bool) -> None:
        """Allow deliveries to be larger and less frequent, or ask for whatever is waiting at once."""
        return


class ProgramMicrophone(Microphone):
    """Records through a sound program, and starts it again when the device vanishes, stalls or goes dead."""

    def __init__(self, command: SoundCommand, channel: int | None = None) -> None:
        self._command = command
        self._channel = channel
        self._warning = WarnOnce(_log)
        self._flowing = False
        self._has_gate = False
        self._zeros_s = 0.0  # of audio, since the last sample that was not zero
        self._is_urgent = asyncio.Event()
        self._is_urgent.set()

    @property
    def problem(self) -> str | None:
        return None if self._flowing else self._warning.cause or NOT_OPEN_YET

    async def run(self, deliver: Callable[[Samples], None]) -> None:
        while True:
            try:
                program = await SoundProgram.start(self._command)
                self._zeros_s, self._has_gate = 0, False
                try:
                    await first_of(self._record(program, deliver), self._until_found_dead(program))
                finally:
                    await program.stop()
            except Exception as error:  # whatever it is, the satellite must not stay deaf
                self._flowing = False
                self._warning.warn(error)
                await asyncio.sleep(REOPEN_S)

    def batch_reads(self, allowed: bool) -> None:
        if allowed:
            self._is_urgent.clear()
        else:
            self._is_urgent.set()

    async def _record(self, program: SoundProgram, deliver: Callable[[Samples], None]) -> None:
        async for samples in self._read(program):
            if not self._flowing:
                self._flowing = True
                _log.info('Listening on "%s"', program.name)
            if samples.any():
                self._has_gate = self._has_gate or self._zeros_s > ZEROS_S
                self._zeros_s = 0
                self._warning.resolve("The microphone works again.")
            else:
                self._zeros_s += len(samples) / SPEECH_RATE_HZ
            deliver(samples)
            if not self._is_urgent.is_set():
                await self._let_audio_gather(program)

    async def _let_audio_gather(self, program: SoundProgram) -> None:
        batch_s = min(BATCH_S, MAX_BATCH_BYTES / program.audio_format.bytes_per_second)
        with program.output_paused(), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(batch_s):
                await self._is_urgent.wait()

    async def _until_found_dead(self, program: SoundProgram) -> None:
        """Return once the stream sends only zeros, and a second stream does better or cannot be opened beside it.

        Some speakerphones send pure silence between words, and reopening one would cost it wake words. A stream whose
        zeros have once ended by themselves is taken for such a device.
        """
        while not self._has_gate:
            await asyncio.sleep(ZEROS_S / 2)
            if self._zeros_s > ZEROS_S:
                self._warning.warn(program.error(f'"{program.name}" sends only zeros. Check that it is not muted.'))
                if await self._worth_reopening() and self._zeros_s > ZEROS_S:
                    return
        await forever()

    async def _worth_reopening(self) -> bool:
        try:
            trial = await SoundProgram.start(self._command)
        except SoundError:
            return True
        try:
            async with asyncio.timeout(TRIAL_S), contextlib.aclosing(self._read(trial)) as audio:
                while not (await anext(audio)).any():
                    pass
            await asyncio.sleep(0.3 + BATCH_S)  # for the same sound to reach the first stream, if it lives
        except TimeoutError:
            return False
        except SoundError:
            pass
        finally:
            await trial.stop()
        return True

    async def _read(self, program: SoundProgram) -> AsyncGenerator[Samples, None]:
        source, channel = program.audio_format, self._channel
        if channel is not None and channel >= source.channels:
            raise program.error(f"it has no channel {channel}. Choose a mic_channel_index below {source.channels}.")
        decoder = Decoder(source if channel is None else PcmFormat(source.rate, source.width))
        pcm = b""
        while True:
            try:
                async with asyncio.timeout(STALL_S):
                    more = await program.output.read(source.bytes_per_second)
            except TimeoutError:
                raise program.error(
                    f'"{program.name}" sends no audio. Check the device and the sound server.'
                ) from None
            if not more:
                raise await program.why_ended()
            if channel is None:
                yield decoder.decode(more)
                continue
            pcm += more
            whole = len(pcm) - len(pcm) % source.frame_bytes
            frames = np.frombuffer(pcm[:whole], np.uint8).reshape(-1, source.channels, source.width)
            pcm = pcm[whole:]
            yield decoder.decode(frames[:, channel].tobytes())
