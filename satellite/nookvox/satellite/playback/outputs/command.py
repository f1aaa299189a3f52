"""The output to the user's own program, `snd_command`.

The program runs only while there is something to play. Closing its input is the one sure way to make any player finish
a sound, and ending it the one sure way to cut a sound off. Speech alone is written as fast as the program takes it.
Music is written by the clock, or a change of volume would wait behind all that a pipe can hold.
"""

import asyncio

from nookvox.core.audio.pcm import Decoder, PcmFormat, to_pcm
from nookvox.core.errors import SoundError
from nookvox.core.tasks import first_of
from nookvox.satellite.devices.sound_program import SoundCommand, SoundProgram
from nookvox.satellite.playback.mixer import Change, Channel, Close, Mixer, Open, SetLevel
from nookvox.satellite.playback.outputs.protocol import LATE_S, EchoReference, Output, Progress

MUSIC_BLOCK_S, SPEECH_BLOCK_S = 0.02, 0.25
MUSIC_AHEAD_S = 0.2


class CommandOutput(Output):
    """Mixes in this process, and writes the result to the program."""

    def __init__(self, command: SoundCommand) -> None:
        assert command.audio_format
        self._command = command
        self._format = command.audio_format
        self._mixer = Mixer(self._format.rate, self._loudspeakers)
        self._progress = Progress()
        self._echo = EchoReference()
        self._changed = asyncio.Event()
        self._cut_off = asyncio.Event()
        self._channels: dict[int, Channel] = {}  # by track
        self._paused: set[Channel] = set()
        self._program: SoundProgram | None = None
        self._written_until = 0.0  # when the last of what has been written will be heard

    @property
    def _loudspeakers(self) -> int:
        return 2 if self._format.channels == 2 else 1

    async def ready(self) -> PcmFormat:
        return self._format

    def tell(self, change: Change) -> None:
        match change:
            case Open(track, channel):
                self._progress.open(track)
                self._channels[track] = channel
            case Close(track):
                self._progress.close(track)
                del self._channels[track]
            case SetLevel(channel, paused=paused):
                self._paused = self._paused | {channel} if paused else self._paused - {channel}
            case _ if change.track not in self._progress.taken:
                return
        self._mixer.apply(change)
        if set(self._channels.values()) <= self._paused:
            self._mixer.drop_fades()
            self._cut_off.set()
        self._changed.set()

    async def until_taken(self, track: int, frames: int) -> None:
        await self._progress.until(track, lambda taken: taken >= frames)

    async def until_heard(self, track: int, frames: int) -> None:
        """A sound has been heard when the program has ended, or by the clock while other sound keeps that running."""
        await self.until_taken(track, frames)
        heard_at, program = self._written_until, self._program

        def is_heard(_: int) -> bool:
            return program is None or program is not self._program or bool(self._mixer.sounding and _now() >= heard_at)

        await self._progress.until(track, is_heard)

    async def run(self, echo: EchoReference) -> None:
        self._echo = echo
        while True:
            while not self._mixer.sounding:
                await self._until_changed()
            self._cut_off.clear()
            try:
                await first_of(self._run_program(), self._until_cut_off())
            except SoundError as error:
                for track in self._progress.taken:
                    self._mixer.apply(Close(track))
                self._mixer.drop_fades()
                self._progress.fail_all(error)
            echo.finished_playing()
            self._program, self._written_until = None, 0
            self._progress.advance({})

    async def _until_changed(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _until_cut_off(self) -> None:
        await self._cut_off.wait()

    async def _run_program(self) -> None:
        program = self._program = await SoundProgram.start(self._command)
        copy = Decoder(self._format)
        try:
            while count := await self._next_block_frames():
                mix = self._mixer.mix(count)
                pcm = to_pcm(mix.frames.ravel(), self._format.width, self._format.channels // self._loudspeakers)
                self._echo.playing(copy.decode(pcm), by_the_clock=Channel.MUSIC in self._mixer.sounding)
                program.input.write(pcm)
                self._written_until = max(self._written_until, _now()) + count / self._format.rate
                self._progress.advance(mix.played)
                async with asyncio.timeout_at(self._written_until + LATE_S):
                    await program.input.drain()
                await asyncio.sleep(0)
            program.input.close()
            async with asyncio.timeout_at(self._written_until + LATE_S):
                await program.wait()
        except TimeoutError:
            raise program.stuck() from None
        except ConnectionError:
            raise await program.why_ended() from None
        finally:
            await program.stop()

    async def _next_block_frames(self) -> int:
        """Wait until a block is due, and return its length. 0 means that all is played."""
        while (sounding := self._mixer.sounding) and not self._cut_off.is_set():
            if Channel.MUSIC in sounding:
                if (early_s := self._written_until - MUSIC_AHEAD_S - _now()) <= 0:
                    return round(MUSIC_BLOCK_S * self._format.rate)
                await asyncio.sleep(early_s)
            elif waiting := self._mixer.waiting_frames:
                return min(waiting, round(SPEECH_BLOCK_S * self._format.rate))
            else:
                await self._until_changed()
        return 0


def _now() -> float:
    return asyncio.get_running_loop().time()
