"""The helper program that runs the mixer and keeps one stream open on the sound device.

It is a process of its own for two reasons. PortAudio hangs for as long as the sound server does. And the device's
buffer is short, so that a change of volume is heard at once, which leaves no time to wait for a busy satellite.

After one line of JSON with the format or an error, it reads pickled changes for the mixer on standard input. It
reports what it plays on standard output: for every few blocks a `Mix` in mono, after its length. An empty one follows
the last sound.
"""

import contextlib
import fcntl
import os
import pickle
import queue
import struct
import sys
import threading
from typing import BinaryIO

import numpy as np

from nookvox.satellite.playback.mixer import Change, Channel, Mix, Mixer

LENGTH = struct.Struct("<I")
REPORT_PIPE_BYTES = 1024 * 1024  # five seconds, for which the satellite may be busy without a gap in the sound
REPORT_BLOCKS = 4  # each report wakes the satellite
MUSIC_BLOCKS = 2  # mixed at once while only music plays, which may be for hours
REST_S = 10  # of silence, after which the stream is stopped: playing silence takes 2% of a core
# A device that starts from rest takes several blocks at once, sooner than a reply's second piece can follow its first.
# So the mixer waits this long for a piece, which is less than a block, before it fills in silence.
NEXT_PIECE_S = 0.015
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


def _report(mixes: list[Mix], output: BinaryIO) -> None:
    frames = np.concatenate([mix.frames for mix in mixes])
    played = {track: count for mix in mixes for track, count in mix.played.items()}
    report = pickle.dumps(Mix((frames[:, :1] + frames[:, -1:]) * np.float32(0.5), played))
    output.write(LENGTH.pack(len(report)) + report)
    output.flush()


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
    unreported: list[Mix] = []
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
        sounding = mixer.sounding
        if sounding == {Channel.VOICE} and mixer.lacks(stream.block_frames):
            with contextlib.suppress(queue.Empty):
                mixer.apply(changes.get(timeout=NEXT_PIECE_S))
                continue
        blocks = MUSIC_BLOCKS if sounding == {Channel.MUSIC} else 1
        mix = mixer.mix(blocks * stream.block_frames)
        silent_frames = 0 if mix.played else stream.block_frames
        if unreported and not sounding:  # the sound was closed or paused between two blocks
            _report(unreported, reports)
            unreported = []
        unreported.append(mix)
        if blocks * len(unreported) >= REPORT_BLOCKS or mixer.sounding != sounding or not sounding:
            _report(unreported, reports)
            unreported = []
        frames = mix.frames.repeat(stream.channels // mix.frames.shape[1], axis=1)
        stream.write((frames * 32767).round().astype("<i2").tobytes())


if __name__ == "__main__":
    try:
        main(sys.argv[1].strip())
    except OSError as error:
        print(f"PortAudio: {error.strerror or error}", file=sys.stderr, flush=True)
        os._exit(1)
