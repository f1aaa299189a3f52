"""The satellite's own sounds, made from sine waves."""

import numpy as np

from nookvox.core.audio import PcmFormat, to_pcm
from nookvox.satellite.events import Sound

FORMAT = PcmFormat(22050)
LEVEL = 0.3
ATTACK_S = 0.005

# Notes as (pitch in Hz, seconds); a pitch of 0 is a rest.
MELODIES = {
    Sound.WAKE: [(880, 0.07), (1319, 0.11)],
    Sound.ERROR: [(392, 0.16), (294, 0.3)],
    Sound.TIMER: [(1047, 0.14), (1319, 0.14), (1568, 0.4), (0, 1.1)],
}


def render(sound: Sound) -> tuple[PcmFormat, bytes]:
    notes = []
    for pitch_hz, seconds in MELODIES[sound]:
        time_s = np.arange(round(seconds * FORMAT.rate)) / FORMAT.rate
        envelope = np.minimum(1, time_s / ATTACK_S) * (1 - time_s / seconds) ** 2
        notes.append(LEVEL * envelope * np.sin(2 * np.pi * pitch_hz * time_s))
    return FORMAT, to_pcm(np.concatenate(notes).astype(np.float32))
