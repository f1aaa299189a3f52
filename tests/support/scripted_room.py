"""A real satellite process whose microphone, speaker and Home Assistant are played by the test."""

import json
import os
import queue
import socket
import threading
import time

import numpy as np

from rig.waiting import wait_until
from support.client import pcm
from support.command import Service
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
    def __init__(self, folder, data_dir):
        self.folder, self.data_dir = folder, data_dir
        self.microphone = PipedMicrophone(folder / "microphone")
        self.played = folder / "played.raw"
        self.played.touch()
        self.satellite = None

    def start(self, *flags, env=None):
        if self.satellite:
            self.satellite.close()
        sound = ["--mic-command", self.microphone.command, "--snd-command", f"sh -c 'cat >> {self.played}'"]
        self.satellite = Service(
            "satellite", *sound, "--duck-volume", "1", "--debug", *flags, data_dir=self.data_dir, env=env
        )
        self.satellite.wait_for_log("Listening on")
        return self.satellite

    @property
    def played_s(self):
        return self.played.stat().st_size / 2 / 22050

    def ctl(self, command, **more):
        return ctl(self.data_dir / "satellite/0", command, **more)

    def close(self):
        if self.satellite:
            self.satellite.close()
        self.microphone.close()


def ctl(folder, command, **more):
    descriptor = os.open(folder, os.O_RDONLY)
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(10)
        channel.connect(f"/proc/self/fd/{descriptor}/control")
        os.close(descriptor)
        channel.sendall(json.dumps({"command": command, **more}).encode() + b"\n")
        return json.loads(channel.makefile().readline())


class Dialler:
    """Connects to a satellite as Home Assistant does, and keeps every event that it is sent."""

    def __init__(self, satellite):
        connections = satellite.log.count("Home Assistant connected")
        self.client = satellite.client(timeout=None)
        self.send = self.client.send
        self.received = []
        self.hung_up = threading.Event()
        self._unread = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self.send("run-satellite")
        satellite.wait_for_log("Home Assistant connected", count=connections + 1)

    def expect(self, kind, timeout=15):
        while (event := self._unread.get(timeout=timeout)).type != kind:
            pass
        return event

    def kinds(self):
        return [event.type for event in self.received]

    def reply(self, samples):
        self.client.send_audio(samples)

    def hang_up(self):
        self.client.socket.shutdown(socket.SHUT_RDWR)

    def _read(self):
        try:
            while event := self.client.read():
                self.received.append(event)
                self._unread.put(event)
        except (OSError, ValueError):
            pass
        self.hung_up.set()
