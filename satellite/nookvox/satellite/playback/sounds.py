"""The satellite's sounds: its own, made from sine waves, or the user's."""

from pathlib import Path

import numpy as np

from nookvox.core.audio.pcm import Samples, downmix, resample
from nookvox.core.errors import SettingsError
from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.turn.effects import Sound

RATE_HZ = 22050
LEVEL = 0.3
ATTACK_S = 0.005
MAX_FILE_S = 30

# Notes as (pitch in Hz, seconds). The wake sound is short and high, so that it masks little of a command.
MELODIES = {
    Sound.WAKE: [(1319, 0.05), (1760, 0.09)],
    Sound.DONE: [(1319, 0.06), (988, 0.1)],
    Sound.ERROR: [(392, 0.16), (294, 0.3)],
    Sound.TIMER: [(1047, 0.14), (1319, 0.14), (1568, 0.4)],
}


def load_sounds(settings: SatelliteSettings) -> dict[Sound, Samples]:
    files = {
        Sound.WAKE: settings.awake_wav,
        Sound.DONE: settings.done_wav,
        Sound.ERROR: settings.error_wav,
        Sound.TIMER: settings.timer_finished_wav,
    }
    return {sound: _read(file) if file else _melody(sound) for sound, file in files.items()}


def _melody(sound: Sound) -> Samples:
    notes = []
    for pitch_hz, seconds in MELODIES[sound]:
        time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
        envelope = np.minimum(1, time_s / ATTACK_S) * (1 - time_s / seconds) ** 2
        notes.append(LEVEL * envelope * np.sin(2 * np.pi * pitch_hz * time_s))
    return np.concatenate(notes).astype(np.float32)


def _read(path: Path) -> Samples:
    import soundfile

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.frames > MAX_FILE_S * file.samplerate:
                raise SettingsError(f"{path}: longer than {MAX_FILE_S} s. Choose a shorter sound.")
            return resample(downmix(file.read(dtype="float32", always_2d=True).T), file.samplerate, RATE_HZ)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Correct the path of this sound.") from None
    except soundfile.SoundFileError:
        raise SettingsError(f"{path}: not a sound. Give a WAV, FLAC, MP3 or Ogg file.") from None
