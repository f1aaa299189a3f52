"""The speaker: its interface, and the one that plays through a mixer on a device or on the user's own program."""

import asyncio
import itertools
from collections.abc import AsyncIterable, AsyncIterator
from typing import Protocol

import numpy as np
import soxr

from nookvox.core.audio.pcm import PcmFormat, to_samples
from nookvox.core.tasks import first_of
from nookvox.satellite.devices.sound_program import SoundCommand
from nookvox.satellite.playback.mixer import Add, Channel, Close, End, Frames, Open, SetLevel
from nookvox.satellite.playback.outputs.command import CommandOutput
from nookvox.satellite.playback.outputs.device import DeviceOutput
from nookvox.satellite.playback.outputs.protocol import EchoReference, Output

Chunks = AsyncIterable[tuple[PcmFormat, bytes]]

AHEAD_S = 1  # what the mixer holds of each sound, to play on while this process is busy


class Speaker(Protocol):
    """Where the satellite's sound goes. A class that derives from this needs only `play`."""

    @property
    def problem(self) -> str | None:
        """Why it cannot play, if that is known without trying."""
        return None

    async def run(self, echo: EchoReference) -> None:
        """Be ready to play until cancelled, and give `echo` whatever is played."""
        return

    async def play(self, chunks: Chunks, channel: Channel = Channel.VOICE) -> None:
        """Play the audio, and return when the last of it has been heard. A failure raises SoundError.

        Cancelling cuts it off. Calls for one channel take turns.
        """

    def set_level(self, level: SetLevel) -> None:
        return


class MixingSpeaker(Speaker):
    """Converts each sound to the output's format, and feeds it to the output's mixer."""

    def __init__(self, command: SoundCommand) -> None:
        self._output: Output = DeviceOutput(command) if command.audio_format is None else CommandOutput(command)
        self._turns = {channel: asyncio.Lock() for channel in Channel}
        self._tracks = itertools.count()

    @property
    def problem(self) -> str | None:
        return self._output.problem

    async def run(self, echo: EchoReference) -> None:
        await self._output.run(echo)

    def set_level(self, level: SetLevel) -> None:
        self._output.tell(level)

    async def play(self, chunks: Chunks, channel: Channel = Channel.VOICE) -> None:
        async with self._turns[channel]:
            output, track, sent = self._output, next(self._tracks), 0
            target = await output.ready()
            try:
                async for frames in _converted(chunks, target):
                    if not sent:
                        output.tell(Open(track, channel))
                    output.tell(Add(track, frames))
                    sent += len(frames)
                    await output.until_taken(track, sent - AHEAD_S * target.rate)
                if sent:
                    output.tell(End(track))
                    await output.until_heard(track, sent)
            finally:
                if sent:
                    output.tell(Close(track))


async def play_once(command: SoundCommand, chunks: Chunks) -> None:
    """Open the speaker for one sound, in a program that has no satellite."""
    speaker = MixingSpeaker(command)
    await first_of(speaker.run(EchoReference()), speaker.play(chunks))


class _Converter:
    """Turns one stream of PCM chunks, cut anywhere, into frames. Stereo stays stereo if the output has it."""

    def __init__(self, source: PcmFormat, target: PcmFormat) -> None:
        self.source = source
        self._columns = 2 if source.channels == target.channels == 2 else 1
        self._partial_frame = b""
        self._resampler = soxr.ResampleStream(source.rate, target.rate, self._columns)
        self._resamples = source.rate != target.rate

    def convert(self, pcm: bytes, *, last: bool = False) -> Frames:
        source, pcm = self.source, self._partial_frame + pcm
        whole = len(pcm) - len(pcm) % source.frame_bytes
        self._partial_frame = pcm[whole:]
        frames = to_samples(pcm[:whole], source.width, source.channels // self._columns).reshape(-1, self._columns)
        return np.asarray(self._resampler.resample_chunk(frames, last)) if self._resamples else frames


async def _converted(chunks: Chunks, target: PcmFormat) -> AsyncIterator[Frames]:
    """The chunks as frames, in pieces that are never empty and at most a second long."""
    converter: _Converter | None = None
    async for source, pcm in chunks:
        if converter and converter.source != source and len(rest := converter.convert(b"", last=True)):
            yield rest
        if converter is None or converter.source != source:
            converter = _Converter(source, target)
        for start in range(0, len(pcm), source.bytes_per_second):
            if len(frames := converter.convert(pcm[start : start + source.bytes_per_second])):
                yield frames
    if converter and len(rest := converter.convert(b"", last=True)):
        yield rest
