"""A real satellite process whose microphone, speaker and Home Assistant are played by the test."""

import os
import queue
import socket
import threading
import time

import numpy as np
from wyoming.event import Event

from rig.waiting import wait_until
from support.client import pcm
from support.command import Service
from support.satellite import PATIENCE_S, Remote
from support.speech import RATE

CHUNK_SAMPLES = 640


class PipedMicrophone:
    """Writes faint hiss into a named pipe in real time, with whatever is said on top."""

    def __init__(self, path):
        os.mkfifo(path)
        self.command = f"cat {path}"
        self.stalled = False
        self._pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._to_say = np.zeros(0, np.float32)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def say(self, samples):
        with self._lock:
            self._to_say = np.concatenate([self._to_say, samples])
        wait_until(lambda: not len(self._to_say), "the speech to be played", 60)

    def close(self):
        self._closed.set()
        self._thread.join()
        os.close(self._pipe)

    def _run(self):
        random, next_at = np.random.default_rng(0), time.monotonic()
        while not self._closed.wait(max(0, next_at - time.monotonic())):
            next_at += CHUNK_SAMPLES / RATE
            with self._lock:
                said, self._to_say = np.split(self._to_say, [CHUNK_SAMPLES])
            chunk = np.pad(said, (0, CHUNK_SAMPLES - len(said))) + random.normal(0, 3e-4, CHUNK_SAMPLES)
            try:
                os.write(self._pipe, b"" if self.stalled else pcm(chunk))
            except BlockingIOError:
                continue  # nobody is listening


class Room:
    """`remote` follows the satellite that was started last."""

    def __init__(self, folder, data_dir):
        self.folder, self.data_dir = folder, data_dir
        self.microphone = PipedMicrophone(folder / "microphone")
        self.played = folder / "played.raw"
        self.played.touch()
        self.sound_flags = ["--mic-command", self.microphone.command, "--snd-command", f"sh -c 'cat >> {self.played}'"]
        self.satellite = self.remote = None

    def start(self, *flags, env=None, patch=None):
        """`patch` is Python code that runs in the satellite's process first, to bring about a fault."""
        if self.satellite:
            self.satellite.close()
        if patch:
            (self.folder / "patch").mkdir(exist_ok=True)
            only_here = f"import sys\nif sys.orig_argv[1].endswith('nookvox'):\n    exec({patch!r})\n"
            (self.folder / "patch/sitecustomize.py").write_text(only_here)
            env = {"PYTHONPATH": str(self.folder / "patch"), **(env or {})}
        flags = [*self.sound_flags, "--duck-volume", "1", "--debug", *flags]
        self.satellite = Service("satellite", *flags, data_dir=self.data_dir, env=env)
        self.remote = follow(self.satellite, waits="home-assistant" not in flags)
        return self.satellite

    @property
    def played_s(self):
        return self.played.stat().st_size / 2 / 22050

    def ctl(self, command, **more):
        return self.remote.ctl(command, **more)

    def close(self):
        if self.satellite:
            self.satellite.close()
        self.microphone.close()


def follow(satellite, waits=True):
    """A remote for a satellite that was started as a `Service`. It `waits` until that can hear its wake word."""
    remote = Remote(satellite.data_dir / "satellite/0")
    if waits:
        remote.wait_until_it_hears()
    return remote


class Dialler:
    """Connects to a satellite as Home Assistant does, and keeps every event that it is sent.

    It acknowledges a request to cancel the run, and records that as an event of the type "cancel".
    """

    def __init__(self, satellite):
        self.client = satellite.client(timeout=None)
        self.received = []
        self.hung_up = threading.Event()
        self._unread = queue.Queue()
        self._sending = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        self.send("run-satellite")
        self.catch_up()

    def send(self, kind, payload=None, /, **data):
        with self._sending:
            self.client.send(kind, payload, **data)

    def catch_up(self):
        """Wait until the satellite has taken everything that was sent so far."""
        self._pong = threading.Event()
        self.send("ping")
        assert self._pong.wait(PATIENCE_S)

    def expect(self, kind, timeout=PATIENCE_S):
        while (event := self._unread.get(timeout=timeout)).type != kind:
            pass
        return event

    def kinds(self):
        return [event.type for event in self.received]

    def command_audio(self):
        return b"".join(event.payload for event in self.received if event.type == "audio-chunk")

    def announce(self, samples, **stop):
        self.send("audio-start", rate=RATE, width=2, channels=1)
        for at in range(0, len(samples), 1024):
            self.send("audio-chunk", pcm(samples[at : at + 1024]), rate=RATE, width=2, channels=1)
        self.send("audio-stop", **stop)

    def reply(self, samples):
        self.announce(samples, timestamp=1000 * len(samples) // RATE)

    def hang_up(self):
        self.client.socket.shutdown(socket.SHUT_RDWR)

    def _read(self):
        try:
            while event := self.client.read():
                if event.type == "pong":
                    self._pong.set()
                    continue
                if event.type == "run-pipeline" and event.data["start_stage"] == "tts":
                    event = Event("cancel")
                    self.send("error", text="tts_input is required", code="validation-error")
                self.received.append(event)
                self._unread.put(event)
        except (OSError, ValueError):
            pass
        self.hung_up.set()
