"""A cheap loudspeaker in a reverberant room, with a clock of its own, between the sound card's speaker and its room."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import soxr

from rig.process import Process
from rig.recording import Samples
from rig.sound_card import ROOM, SPEAKER, UNDUCKED, SoundCard
from support.acoustics import RATE, room_response

BLOCK_SAMPLES = 640
BUFFER_BLOCKS = 3
STALL_S = 0.2
DIRECT_DB = 8  # over the reverberation: it stands beside the microphone


@dataclass(frozen=True)
class Loudspeaker:
    gain: float = 0.5
    drive: float = 1.5  # of a tanh, at full scale: 14% of third harmonic
    delay_s: float = 0  # on top of about 0.2 s of buffers
    drift_ppm: float = 80

    def start(self, card: SoundCard) -> Process:
        env = card.env | {"PULSE_SOURCE": f"{SPEAKER}.monitor", "PULSE_SINK": ROOM, "PULSE_PROP": UNDUCKED}
        argv = [sys.executable, "-m", "rig.loudspeaker", *astuple(self)]
        process = Process(argv, env=env, cwd=Path(__file__).parents[1])
        process.wait_for_log("sounding")
        return process

    def sound(self, played: Samples) -> Samples:
        """What the microphone gets, with its tail, and without the drift."""
        response = np.pad(room_response(seed=0, direct_db=DIRECT_DB), (round(self.delay_s * RATE), 0))
        length = len(played) + len(response)
        size, distorted = 1 << length.bit_length(), self.gain * np.tanh(self.drive * played) / self.drive
        return np.fft.irfft(np.fft.rfft(distorted, size) * np.fft.rfft(response, size))[:length].astype(np.float32)

    def _run(self) -> None:
        import pyaudio

        with suppress(PermissionError):  # a real room never waits for a processor
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))
        audio, clock = pyaudio.PyAudio(), soxr.ResampleStream(RATE, RATE * (1 + self.drift_ppm / 1e6), 1)
        ringing = np.zeros(len(self.sound(np.zeros(BLOCK_SAMPLES))), np.float32)
        source = audio.open(RATE, 1, pyaudio.paFloat32, input=True, frames_per_buffer=BLOCK_SAMPLES)
        room = audio.open(RATE, 1, pyaudio.paFloat32, output=True, frames_per_buffer=BUFFER_BLOCKS * BLOCK_SAMPLES)
        print("sounding")
        for block in _live_blocks(source):
            ringing += self.sound(block)
            room.write(clock.resample_chunk(ringing[:BLOCK_SAMPLES]).tobytes())
            ringing = np.pad(ringing[BLOCK_SAMPLES:], (0, BLOCK_SAMPLES))


def _live_blocks(source) -> Iterator[Samples]:
    """The source's blocks, without those that pile up while the host stalls: they would add to the delay for good."""
    block_s, last_read, is_behind = BLOCK_SAMPLES / RATE, time.monotonic(), False
    while True:
        asked = time.monotonic()
        block = np.frombuffer(source.read(BLOCK_SAMPLES, exception_on_overflow=False), np.float32)
        now = time.monotonic()
        is_behind = now - last_read > STALL_S or (is_behind and now - asked < block_s / 4)
        last_read = now
        if not is_behind:
            yield block


if __name__ == "__main__":
    Loudspeaker(*map(float, sys.argv[1:]))._run()
