"""A child process that records or plays: one of our PyAudio helpers, or the user's own command."""

import asyncio
import contextlib
import json
import logging
import os
import secrets
import shlex
import signal
import sys
from asyncio.subprocess import SubprocessStreamProtocol as Streams
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from nookvox.core.audio.pcm import SPEECH_FORMAT, PcmFormat
from nookvox.core.children import end_with_us
from nookvox.core.errors import SoundError
from nookvox.core.settings.schema import SatelliteSettings

_log = logging.getLogger(__name__)

START_S = 8
BUFFER_BYTES = 65536
MIXER_HELPER = "nookvox.satellite.playback.outputs.device_process"

# Marks a satellite's streams in PulseAudio and PipeWire, so that ducking leaves them alone. Its value tells this
# satellite's from another's.
OWN_STREAM, OWN_MARK = "nookvox.own", f"satellite-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class SoundCommand:
    """How to start a sound program."""

    noun: str  # such as "microphone", for messages
    arguments: tuple[str, ...]
    audio_format: PcmFormat | None  # None for a PyAudio helper, which announces its own


def _marked_environment() -> dict[str, str]:
    """Our environment, with the mark added to any stream properties that the user has set."""
    pulse, pipewire = os.environ.get("PULSE_PROP", ""), os.environ.get("PIPEWIRE_PROPS", "")
    pipewire = pipewire.strip().removeprefix("{").removesuffix("}")
    return dict(os.environ) | {
        "PULSE_PROP": f"{OWN_STREAM}={OWN_MARK} {pulse}",
        "PIPEWIRE_PROPS": f"{{ {OWN_STREAM} = {OWN_MARK} {pipewire} }}",
    }


def helper_arguments(*arguments: str) -> tuple[str, ...]:
    return (sys.executable, "-P", "-m", "nookvox.satellite.devices.portaudio", *arguments)


def microphone_command(settings: SatelliteSettings) -> SoundCommand:
    if settings.mic_command:
        audio_format = PcmFormat(settings.mic_command_rate, settings.mic_command_width, settings.mic_command_channels)
        return SoundCommand("microphone", tuple(shlex.split(settings.mic_command)), audio_format)
    channels = 1 if settings.mic_channel_index is None else max(2, settings.mic_channel_index + 1)
    return SoundCommand("microphone", helper_arguments("record", settings.mic_device or "", str(channels)), None)


def speaker_command(settings: SatelliteSettings) -> SoundCommand:
    if settings.snd_command:
        audio_format = PcmFormat(settings.snd_command_rate, settings.snd_command_width, settings.snd_command_channels)
        return SoundCommand("speaker", tuple(shlex.split(settings.snd_command)), audio_format)
    return SoundCommand("speaker", (sys.executable, "-P", "-m", MIXER_HELPER, settings.snd_device or ""), None)


async def list_devices() -> dict[str, dict[str, str]]:
    """The names of the microphones and the speakers, by number. Empty if PortAudio is missing or hangs."""
    program = await SoundProgram.start(SoundCommand("sound", helper_arguments("list"), SPEECH_FORMAT))
    try:
        listing = json.loads(await asyncio.wait_for(program.output.readline(), START_S))
        return {} if "error" in listing else dict(listing)
    except (TimeoutError, ValueError):
        return {}
    finally:
        await program.stop()


class SoundProgram:
    """A running sound program. Raw audio passes through `input` and `output`."""

    audio_format: PcmFormat
    latency_s = 0.0  # from a write to its sound, if the program says

    def __init__(self, command: SoundCommand, transport: asyncio.SubprocessTransport, streams: Streams) -> None:
        process = asyncio.subprocess.Process(transport, streams, asyncio.get_running_loop())
        assert process.stdin and process.stdout
        self._output_pipe = transport.get_pipe_transport(1)
        self.name = command.arguments[0]
        self.input, self.output = process.stdin, process.stdout
        self._noun = command.noun
        self._process = process
        self._last_error_line = ""
        self._reading_errors = asyncio.create_task(self._read_errors())

    @classmethod
    async def start(cls, command: SoundCommand) -> Self:
        loop = asyncio.get_running_loop()
        try:
            # In a group of its own, so that a shell's children end with it.
            transport, streams = await loop.subprocess_exec(
                lambda: Streams(BUFFER_BYTES, loop),
                *command.arguments,
                env=_marked_environment(),
                start_new_session=True,
            )
        except OSError as error:
            cause = f"cannot run {command.arguments[0]}: {error.strerror}"
            raise SoundError(f"{command.noun}: {cause}. Install it, or correct the command.") from None
        end_with_us(transport.get_pid(), whole_group=True)
        self = cls(command, transport, streams)
        try:
            self.audio_format = command.audio_format or await self._announced_format()
        except BaseException:
            await self.stop()
            raise
        return self

    @contextlib.contextmanager
    def output_paused(self) -> Iterator[None]:
        """Leave what the program writes in its pipe meanwhile, where it does not wake this process."""
        assert isinstance(self._output_pipe, asyncio.ReadTransport)
        self._output_pipe.pause_reading()
        try:
            yield
        finally:
            self._output_pipe.resume_reading()

    def error(self, cause: str) -> SoundError:
        return SoundError(f"{self._noun}: {cause}")

    def stuck(self) -> SoundError:
        return self.error(f'"{self.name}" is stuck. Check the device and the sound server.')

    async def wait(self) -> None:
        if await self._process.wait():
            raise await self.why_ended()

    async def why_ended(self) -> SoundError:
        await asyncio.wait([self._reading_errors], timeout=1)
        cause = self._last_error_line or "it gave no reason"
        return self.error(
            f'"{self.name}" stopped ({cause}). Check that the device is plugged in and the sound server is up.'
        )

    def kill(self) -> None:
        if not self._reading_errors.done() or self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def stop(self) -> None:
        self.kill()
        self.input.close()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self.output.read()
                await self._process.wait()

    async def _announced_format(self) -> PcmFormat:
        self.name = "PortAudio"
        try:
            async with asyncio.timeout(START_S):
                # Some ALSA plugins chatter on standard output.
                while (line := await self.output.readline()) and not line.startswith(b'{"'):
                    pass
        except TimeoutError:
            raise self.error("the sound system does not answer. Restart PulseAudio or PipeWire.") from None
        if not line:
            raise await self.why_ended()
        message = json.loads(line)
        if "error" in message:
            raise self.error(message["error"])
        self.name, self.latency_s = message["name"], message.get("latency_s", 0)
        return PcmFormat(message["rate"], 2, message["channels"])

    async def _read_errors(self) -> None:
        """Keep the last line of standard error. Before it, PortAudio lists every device that it failed to open."""
        assert self._process.stderr
        while output := await self._process.stderr.read(65536):
            if text := output.decode(errors="replace").strip():
                self._last_error_line = text.splitlines()[-1].strip()[:200]
