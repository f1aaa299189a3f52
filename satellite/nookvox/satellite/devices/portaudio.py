"""The helper program that records or plays through PyAudio.

It is a process of its own, because PortAudio hangs for as long as the sound server does.

`record DEVICE CHANNELS` and `play DEVICE` first print one line of JSON, with the format or an error, and then pass
16-bit audio through standard output or input. `list` prints the devices.
"""

import json
import sys
from typing import Any, NoReturn

CHUNK_S = {"input": 0.08, "output": 0.04}  # the microphone never rests, and each chunk wakes three processes
PREFERRED_RATES_HZ = {"input": 16000, "output": 22050}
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
        for channels in range(min_channels, min(16, info[f"max{direction.title()}Channels"]) + 1):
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


def play(audio: Any, wanted: str) -> None:
    """Play standard input. The program starts ahead of need, so it opens the device only when audio comes."""
    arguments, name = choose_format(audio, "output", wanted)
    print_json(rate=arguments["rate"], channels=arguments["channels"], name=name)
    chunk_bytes = 2 * arguments["channels"] * arguments["frames_per_buffer"]
    if chunk := sys.stdin.buffer.read(chunk_bytes):
        try:
            stream = audio.open(**arguments)
        except OSError:
            # It may have been plugged in again while we waited, and PortAudio lists devices only as it starts.
            audio.terminate()
            audio = pyaudio.PyAudio()
            index = choose_format(audio, "output", wanted)[0]["output_device_index"]
            stream = audio.open(**arguments | {"output_device_index": index})
        while chunk:
            stream.write(chunk)
            chunk = sys.stdin.buffer.read(chunk_bytes)
        # Stopping does not wait for the last buffers with every driver.
        for _ in range(round(stream.get_output_latency() / CHUNK_S["output"]) + 1):
            stream.write(bytes(chunk_bytes))
        stream.stop_stream()


def main(action: str, wanted: str = "", min_channels: str = "1") -> None:
    try:
        audio = pyaudio.PyAudio()
        if action == "list":
            print_json(**{noun: devices(audio, direction) for direction, noun in NOUNS.items()})
        elif action == "record":
            record(audio, wanted.strip(), int(min_channels))
        else:
            play(audio, wanted.strip())
    except OSError as error:
        sys.exit(f"PortAudio: {error.strerror or error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
