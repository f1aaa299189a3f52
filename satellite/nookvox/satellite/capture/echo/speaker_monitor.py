"""Records what the speaker plays while another program uses it, from the monitor that the sound server keeps of it.

The monitor is open only for as long as such a program has a stream there, as it would keep the speaker from sleeping.
"""

import asyncio
import logging
import shutil
from contextlib import aclosing

from nookvox.core.audio.pcm import SPEECH_FORMAT, Decoder
from nookvox.core.backoff import Backoff
from nookvox.core.errors import SoundError
from nookvox.core.tasks import cancel
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.capture.echo.reference import Reference
from nookvox.satellite.devices import sound_server
from nookvox.satellite.devices.sound_program import SoundCommand, SoundProgram

_log = logging.getLogger(__name__)

PROGRAMS = ("pactl", "parec")
LATENCY_MS = 60  # the microphone's audio may have to wait this long
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 30
MIN_CHECK_S = 0.1  # between two looks at the streams
STALL_S = 2


class SpeakerMonitor:
    """Feeds the reference. `setting` is "auto" for the satellite's own speaker, or the name of one."""

    def __init__(self, setting: str, reference: Reference) -> None:
        self._named_sink = None if setting == "auto" else setting.removesuffix(".monitor")
        self._reference = reference
        self._own_sink: int | None = None  # where our stream was last seen; it comes and goes
        self._hears_mixer = False
        self.servers_lost = 0  # how often a sound server that had answered has ended
        self._has_server = False
        self._backoff = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
        self._warning = WarnOnce(_log)

    async def run(self) -> None:
        if missing := [program for program in PROGRAMS if not shutil.which(program)]:
            level = logging.WARNING if self._named_sink else logging.DEBUG
            _log.log(level, "Other programs' sound will not be cancelled: %s is not installed.", missing[0])
            return
        while True:
            await self._follow_server()
            self.servers_lost += self._has_server
            self._own_sink, self._has_server = None, False
            await self._backoff.wait()

    async def _follow_server(self) -> None:
        recorded, recording = None, None
        try:
            async with aclosing(sound_server.stream_changes()) as changes:
                async for _ in changes:
                    if (sink := await self._sink_to_record()) != recorded:
                        await cancel(recording)
                        recorded, recording = sink, asyncio.create_task(self._record(sink)) if sink else None
                    await asyncio.sleep(MIN_CHECK_S)
        finally:
            await cancel(recording)

    async def _sink_to_record(self) -> str | None:
        while (streams := await sound_server.streams()) is None or not (names := await sound_server.sink_names()):
            await self._backoff.wait()  # a steady stream may never cause another event
        self._backoff.reset()
        self._has_server = True
        self._own_sink = next((stream.sink for stream in streams if stream.is_ours), self._own_sink)
        busy = {stream.sink for stream in streams if not (stream.is_ours or stream.corked)}
        if not busy:
            return None
        own = None if self._own_sink is None else names.get(self._own_sink)
        sink = self._named_sink or own or await sound_server.default_sink()
        if self._named_sink and sink not in names.values():
            self._warning.warn(f'echo_monitor: there is no speaker "{sink}". Choose from: {", ".join(names.values())}.')
        self._hears_mixer = sink == own
        return sink if sink in map(names.get, busy) else None

    async def _record(self, sink: str) -> None:
        while True:
            try:
                await self._run_recorder(sink)
            except SoundError as error:
                self._warning.warn(f"Other programs' sound is not being cancelled. {error}")
            await asyncio.sleep(FIRST_RETRY_S)

    async def _run_recorder(self, sink: str) -> None:
        arguments = (
            *("parec", f"--device={sink}.monitor", f"--latency-msec={LATENCY_MS}", "--client-name=nookvox"),
            *("--format=s16le", "--channels=1", f"--rate={SPEECH_FORMAT.rate}"),
            "--property=node.dont-reconnect=true",  # PipeWire would give it the microphone if the speaker went away
        )
        program = await SoundProgram.start(SoundCommand("monitor", arguments, SPEECH_FORMAT))
        decoder = Decoder(SPEECH_FORMAT)
        _log.debug('Cancelling what other programs play on "%s"', sink)
        try:
            while True:
                async with asyncio.timeout(STALL_S):
                    pcm = await program.output.read(SPEECH_FORMAT.bytes_per_second)
                if not pcm:
                    raise await program.why_ended()
                self._warning.resolve("Other programs' sound is being cancelled again.")
                self._reference.monitoring(decoder.decode(pcm), hears_mixer=self._hears_mixer)
        except TimeoutError:
            raise program.stuck() from None
        finally:
            self._reference.finished_monitoring()
            await program.stop()
