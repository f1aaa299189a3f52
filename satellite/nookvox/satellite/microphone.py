"""The room's sound, from a device that may vanish and come back."""

import asyncio
import logging
from collections.abc import Callable
from typing import Protocol

from nookvox.core.audio import Decoder, Samples
from nookvox.core.errors import SoundError
from nookvox.satellite.complaint import Complaint
from nookvox.satellite.sound_program import SoundCommand, SoundProgram

_log = logging.getLogger(__name__)

STALL_S = 3
REOPEN_S = 2


class Microphone(Protocol):
    @property
    def problem(self) -> str | None: ...

    async def run(self, deliver: Callable[[Samples], None]) -> None:
        """Deliver 16 kHz samples until cancelled."""


class ProgramMicrophone:
    def __init__(self, command: SoundCommand) -> None:
        self._command = command
        self._complaint = Complaint(_log)
        self._flowing = False

    @property
    def problem(self) -> str | None:
        return None if self._flowing else self._complaint.cause or "the microphone is not open yet"

    async def run(self, deliver: Callable[[Samples], None]) -> None:
        while True:
            try:
                await self._record(deliver)
            except SoundError as error:
                self._complaint.voice(error)
            self._flowing = False
            await asyncio.sleep(REOPEN_S)

    async def _record(self, deliver: Callable[[Samples], None]) -> None:
        program = await SoundProgram.start(self._command)
        decoder = Decoder(program.audio_format)
        try:
            while True:
                async with asyncio.timeout(STALL_S):
                    pcm = await program.output.read(program.audio_format.bytes_per_second)
                if not pcm:
                    raise await program.why_ended()
                if not self._flowing:
                    self._flowing = True
                    self._complaint.settle("The microphone works again.")
                    _log.info('Listening on "%s"', program.name)
                deliver(decoder.decode(pcm))
        except TimeoutError:
            raise program.error(f'"{program.name}" sends no audio. Check the device and the sound server.') from None
        finally:
            await program.stop()
