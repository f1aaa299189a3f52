"""Recording and playing through PyAudio, in helper processes only: PortAudio hangs for as long as the sound server.

As a program, `record DEVICE CHANNELS` prints one line of JSON, with the format or an error, and then writes 16-bit
audio to standard output. `list` prints the devices. The mixer's helper plays through `OutputStream`.
"""

import json
import sys
import time
from functools import cached_property
from typing import Any, NoReturn

# The microphone never rests, and each chunk wakes three processes. The speaker's buffer holds a few chunks.
CHUNK_S = {"input": 0.08, "output": 0.02}
WAIT_SHARE = 0.75  # of a block
PREFERRED_RATES_HZ = {"input": 16000, "output": 48000}
NOUNS = {"input": "microphone", "output": "speaker"}


def print_json(**message: object) -> None:
    print(json.dumps(message), flush=True)


def fail(cause: str) -> NoReturn:
    print_json(error=cause)
    print(cause, file=sys.stderr)
    sys.exit(1)


try:
    import pyaudio
except ImportError as error:
    from nookvox.core.errors import missing_module

    fail(missing_module(error, "satellite"))


def devices(audio: Any, direction: str) -> dict[int, str]:
    infos = (audio.get_device_info_by_index(index) for index in range(audio.get_device_count()))
    return {info["index"]: info["name"] for info in infos if info[f"max{direction.title()}Channels"] > 0}


def find_device(names: dict[int, str], wanted: str, noun: str) -> int:
    by_number = [index for index in names if str(index) == wanted]
    exact = [index for index, name in names.items() if name.casefold() == wanted.casefold()]
    partial = [index for index, name in names.items() if wanted.casefold() in name.casefold()]
    matches = by_number if wanted.isdigit() else exact[:1] or partial
    if len(matches) != 1:
        cause = f'several {noun}s match "{wanted}"' if matches else f'no {noun} matches "{wanted}"'
        fail(f"{cause}. Choose from: " + "; ".join(f"{index} = {names[index]}" for index in matches or names) + ".")
    return matches[0]


def choose_format(audio: Any, direction: str, wanted: str, min_channels: int = 1) -> tuple[dict[str, Any], str]:
    """The arguments that the device will open with, and its name. Converting the audio is the satellite's job."""
    names, noun = devices(audio, direction), NOUNS[direction]
    if not names:
        fail(f"no {noun} was found. Plug one in, or start the sound server; `nookvox demo` works without.")
    if wanted:
        index = find_device(names, wanted, noun)
    else:
        try:
            index = getattr(audio, f"get_default_{direction}_device_info")()["index"]
        except OSError:
            index = next(iter(names))
    info = audio.get_device_info_by_index(index)
    for rate in (PREFERRED_RATES_HZ[direction], int(info["defaultSampleRate"]), 48000):
        counts = range(min_channels, min(16, info[f"max{direction.title()}Channels"]) + 1)
        for channels in sorted(counts, key=lambda count: direction == "output" and count != 2):
            wish = {"device": index, "channels": channels, "format": pyaudio.paInt16}
            try:
                audio.is_format_supported(rate, **{f"{direction}_{key}": value for key, value in wish.items()})
            except ValueError:
                continue
            arguments = {"rate": rate, "channels": channels, "format": pyaudio.paInt16, direction: True}
            arguments |= {f"{direction}_device_index": index, "frames_per_buffer": round(rate * CHUNK_S[direction])}
            return arguments, names[index]
    fail(f'the {noun} "{names[index]}" is busy, or lacks the format or channel. Free it, or choose another.')


def record(audio: Any, wanted: str, min_channels: int) -> None:
    arguments, name = choose_format(audio, "input", wanted, min_channels)
    stream = audio.open(**arguments)
    print_json(rate=arguments["rate"], channels=arguments["channels"], name=name)
    while True:
        sys.stdout.buffer.write(stream.read(arguments["frames_per_buffer"], exception_on_overflow=False))
        sys.stdout.buffer.flush()


class OutputStream:
    """A stream to the speaker, in stereo where the device has that. It announces its format, as `record` does."""

    def __init__(self, wanted: str) -> None:
        self._wanted = wanted
        self._audio = pyaudio.PyAudio()
        self._arguments, name = choose_format(self._audio, "output", wanted)
        self._stream = self._audio.open(**self._arguments)
        self.rate_hz: int = self._arguments["rate"]
        self.channels: int = self._arguments["channels"]
        self.block_frames: int = self._arguments["frames_per_buffer"]
        print_json(rate=self.rate_hz, channels=self.channels, name=name, latency_s=self._stream.get_output_latency())

    @cached_property
    def _is_exclusive(self) -> bool:
        """Whether our stream keeps other programs from the device. Finding that it does takes PortAudio a second."""
        device = self._arguments["output_device_index"]
        try:
            return not self._audio.is_format_supported(
                self.rate_hz, output_device=device, output_channels=self.channels, output_format=pyaudio.paInt16
            )
        except ValueError:
            return True

    def write(self, pcm: bytes) -> None:
        """Play a block of 16-bit audio, and return shortly before the device has room for the next."""
        if self._stream and self._stream.is_stopped():
            try:
                self._stream.start_stream()
            except OSError:  # the sound server has restarted meanwhile
                self._close()
        if self._stream is None:
            try:
                self._stream = self._audio.open(**self._arguments)
            except OSError:
                # It may have been plugged in again meanwhile, and PortAudio lists devices only as it starts.
                self._audio.terminate()
                self._audio = pyaudio.PyAudio()
                index = choose_format(self._audio, "output", self._wanted)[0]["output_device_index"]
                self._stream = self._audio.open(**self._arguments | {"output_device_index": index})
        self._stream.write(pcm)
        # The later that the next block is mixed, the sooner a change of volume is heard.
        time.sleep(max(0, WAIT_SHARE * self.block_frames - self._stream.get_write_available()) / self.rate_hz)

    def rest(self) -> None:
        """Stop the stream until the next `write`, and free the device if nobody else could use it."""
        if self._is_exclusive:
            self._close()
        else:
            self._stream.stop_stream()

    def _close(self) -> None:
        self._stream.close()
        self._stream = None


def main(action: str, wanted: str = "", min_channels: str = "1") -> None:
    try:
        audio = pyaudio.PyAudio()
        if action == "list":
            print_json(**{noun: devices(audio, direction) for direction, noun in NOUNS.items()})
        else:
            record(audio, wanted.strip(), int(min_channels))
    except OSError as error:
        sys.exit(f"PortAudio: {error.strerror or error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
