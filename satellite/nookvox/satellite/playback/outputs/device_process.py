"""The helper program that runs the mixer and keeps one stream open on the sound device.

It is a process of its own for two reasons. PortAudio hangs for as long as the sound server does. And the device's
buffer is short, so that a change of volume is heard at once, which leaves no time to wait for a busy satellite.

After one line of JSON with the format or an error, it reads pickled changes for the mixer on standard input. For each
block that it plays of a sound, it writes a `Mix` in mono to standard output, after its length.
"""

import contextlib
import fcntl
import os
import pickle
import queue
import struct
import sys
import threading
from dataclasses import replace
from typing import BinaryIO

from nookvox.satellite.playback.mixer import Change, Mixer

LENGTH = struct.Struct("<I")
REPORT_PIPE_BYTES = 1024 * 1024  # five seconds, for which the satellite may be busy without a gap in the sound
REST_S = 10  # of silence, after which the stream is stopped: playing silence takes 2% of a core
REALTIME_PRIORITY = 5


def _read_changes(changes: queue.SimpleQueue[Change]) -> None:
    try:
        while True:
            changes.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # the satellite has gone, and the main thread may be stuck in PortAudio


def _private_output() -> BinaryIO:
    """Standard output, for us alone. Some ALSA plugins chatter there."""
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with contextlib.suppress(OSError):
        fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, REPORT_PIPE_BYTES)
    return output


def main(device: str) -> None:
    from nookvox.satellite.devices.portaudio import OutputStream

    with contextlib.suppress(OSError):  # it needs root, or a limit such as systemd's LimitRTPRIO
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(REALTIME_PRIORITY))
    stream = OutputStream(device)
    reports = _private_output()
    changes: queue.SimpleQueue[Change] = queue.SimpleQueue()
    threading.Thread(target=_read_changes, args=[changes], daemon=True).start()
    mixer = Mixer(stream.rate_hz, 2 if stream.channels == 2 else 1)
    silence, silent_frames = bytes(2 * stream.channels * stream.block_frames), 0
    while True:
        if silent_frames > REST_S * stream.rate_hz:
            stream.rest()
            while not mixer.sounding:
                mixer.apply(changes.get())
        while not changes.empty():
            mixer.apply(changes.get())
        if silent_frames and not mixer.sounding:
            silent_frames += stream.block_frames
            stream.write(silence)
            continue
        mix = mixer.mix(stream.block_frames)
        silent_frames = 0 if mix.played else stream.block_frames
        report = pickle.dumps(replace(mix, frames=mix.frames.mean(axis=1, keepdims=True)))
        reports.write(LENGTH.pack(len(report)) + report)
        reports.flush()
        frames = mix.frames.repeat(stream.channels // mix.frames.shape[1], axis=1)
        stream.write((frames * 32767).round().astype("<i2").tobytes())


if __name__ == "__main__":
    try:
        main(sys.argv[1].strip())
    except OSError as error:
        print(f"PortAudio: {error.strerror or error}", file=sys.stderr, flush=True)
        os._exit(1)
