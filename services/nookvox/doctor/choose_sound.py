"""The installer's questions: choose a microphone and a speaker, try both, and keep the choice in the settings file."""

import asyncio
import math
import re
import socket
import sys
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import numpy as np

from nookvox.core.audio.pcm import SPEECH_FORMAT, PcmFormat, Samples, to_pcm
from nookvox.core.errors import SettingsError, SoundError
from nookvox.core.settings.editor import update_settings_file
from nookvox.core.settings.loader import load_settings
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.terminal import printable
from nookvox.doctor.checks import CLIPPING_DB, record
from nookvox.hosting.entry_point import exit_status
from nookvox.satellite.devices.sound_program import list_devices, speaker_command
from nookvox.satellite.playback.speaker import play_once

RECORD_S = 4
FAINT_DB = -40
MAX_NAME_CHARACTERS = 100


def choose_sound(file: Path) -> int:
    """Ask for a name and the sound devices until the user is content, and save them in this settings file."""
    satellite = load_settings(file).satellite
    if satellite.mic_command or satellite.snd_command:
        raise SettingsError(f"{file} sets mic_command or snd_command. Remove them, to choose devices.")
    name = satellite.name or socket.gethostname()
    name = printable(_ask(f"Name in Home Assistant, such as Kitchen [{name}]: "))[:MAX_NAME_CHARACTERS] or name
    while True:
        devices = asyncio.run(list_devices())
        try:
            choice = {
                "mic_device": _choose("microphone", devices.get("microphone", {}), satellite.mic_device),
                "snd_device": _choose("speaker", devices.get("speaker", {}), satellite.snd_device),
            }
            satellite = satellite.model_copy(update=choice)
            _ask(f"Press Enter, then speak for {RECORD_S} seconds from where you will usually stand. ")
            asyncio.run(_record_and_play_back(satellite))
            if _yes("Did you hear yourself clearly?"):
                break
        except SoundError as error:
            print(error)
        if not _yes("Try again? If not, the sound settings stay as they are."):
            choice = {}
            break
    update_settings_file(file, "satellite", {"name": name, **choice})
    print(f"Saved in {file}.")
    return 0


def stable_name(name: str, names: Mapping[str, str]) -> str:
    """A device's name without its card number, which can change at a reboot, unless only that sets it apart."""
    short = re.sub(r" \(hw:\d+,\d+\)$", "", name)
    return short if sum(short.casefold() in other.casefold() for other in names.values()) == 1 else name


def _ask(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        raise SettingsError("no answer was given, so nothing was changed. Run this in a terminal.") from None


def _yes(question: str) -> bool:
    return not _ask(f"{question} [Y/n] ").lower().startswith("n")


def _choose(noun: str, names: Mapping[str, str], current: str | None) -> str:
    """List the devices and ask for one. The suggestion is the current one, or else a USB device, or else a card."""
    if not names:
        raise SoundError(f"No {noun} was found. Plug one in, and stop any program that is using it.")
    listed = list(names.values())
    hints = [current or "USB", "(hw:", ""]
    likely = [n for hint in hints for n, name in enumerate(listed) if hint in name]
    print(f"\n{noun.title()}s:")
    for number, name in enumerate(listed, 1):
        print(f"  {number}  {printable(name)}")
    numbers = {str(number): name for number, name in enumerate(listed, 1)} | {"": listed[likely[0]]}
    while (answer := _ask(f"Which {noun}? [{likely[0] + 1}] ")) not in numbers:
        print(f"Type a number from 1 to {len(listed)}.")
    return stable_name(numbers[answer], names)


async def _record_and_play_back(satellite: SatelliteSettings) -> None:
    name, heard = await record(satellite, RECORD_S)
    if not (peak := float(np.abs(heard).max())):
        raise SoundError(f'"{name}" sends only zeros. Unmute it in alsamixer, or choose another.')
    level_db = 20 * math.log10(peak)
    advice = "Lower its gain in alsamixer." if level_db > CLIPPING_DB else "That is good."
    print(f"It peaked at {level_db:.0f} dB. {'Raise its gain in alsamixer.' if level_db < FAINT_DB else advice}")
    print("Playing it back.", flush=True)
    await play_once(speaker_command(satellite), _chunks(heard))


async def _chunks(samples: Samples) -> AsyncIterator[tuple[PcmFormat, bytes]]:
    yield SPEECH_FORMAT, to_pcm(samples)


if __name__ == "__main__":
    sys.exit(exit_status(lambda: choose_sound(Path(sys.argv[1]))))
