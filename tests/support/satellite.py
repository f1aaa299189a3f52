"""A running satellite, seen through its control socket."""

import json
import os
import socket
import threading
from contextlib import suppress

from rig.waiting import wait_until

PATIENCE_S = 10  # about as long as a person waits for a satellite to react


def _connect(folder):
    channel, descriptor = socket.socket(socket.AF_UNIX), os.open(folder, os.O_RDONLY)
    try:
        channel.connect(f"/proc/self/fd/{descriptor}/control")
    except OSError:
        channel.close()
        raise
    finally:
        os.close(descriptor)
    return channel


def ctl(folder, command, **more):
    with _connect(folder) as channel:
        channel.settimeout(PATIENCE_S)
        channel.sendall(json.dumps({"command": command, **more}).encode() + b"\n")
        return json.loads(channel.makefile().readline())


class Remote:
    """Sends commands to the satellite whose control socket is in `folder`, and keeps every event that it publishes.

    `expect` reads the events in order: each call goes on from where the one before stopped.
    """

    def __init__(self, folder, process):
        self.folder = folder
        self.events = []
        self._read = 0

        def answers():
            process.check_running()
            with suppress(OSError):
                return _connect(folder)

        channel = wait_until(answers, "the control socket", 120)
        channel.sendall(b'{"command": "events"}\n')
        threading.Thread(target=self._follow, args=[channel], daemon=True).start()
        wait_until(lambda: self.events, "the first event")

    def ctl(self, command, **more):
        return ctl(self.folder, command, **more)

    @property
    def state(self):
        return self.ctl("state")

    def wait_for_state(self, timeout=PATIENCE_S, **wanted):
        wait_until(lambda: wanted.items() <= self.state.items(), f"the state {wanted}", timeout)

    def wait_for_problem(self, timeout=PATIENCE_S):
        return wait_until(lambda: self.state["problem"], "a problem", timeout)

    def wait_until_listening(self):
        self.wait_for_state(60, problem=None)

    def expect(self, kind, timeout=PATIENCE_S, **wanted):
        """Wait for the next event of this kind with these fields, and return it."""

        def found():
            for index in range(self._read, len(self.events)):
                if (wanted | {"type": kind}).items() <= self.events[index].items():
                    self._read = index + 1
                    return self.events[index]
            return None

        try:
            return wait_until(found, f"the event {kind} {wanted}", timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; there came: {self.events[self._read :]}") from None

    def expect_phase(self, phase, timeout=PATIENCE_S):
        return self.expect("state", timeout, phase=phase)

    def all(self, kind, field=None):
        """Every event of this kind since the last `forget`, or one field of each."""
        return [event[field] if field else event for event in self.events if event["type"] == kind]

    def forget(self):
        self.events.clear()
        self._read = 0

    def _follow(self, channel):
        with channel, suppress(OSError):
            for line in channel.makefile():
                self.events.append(json.loads(line))
