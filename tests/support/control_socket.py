"""A satellite's control socket, used as docs/reference/control.md tells other programs to use it."""

import json
import os
import socket
import threading
from contextlib import contextmanager, suppress

from rig.waiting import wait_until


class ControlSocket:
    """The socket in this folder, which is satellite/PORT in a data folder. It follows the events from the start."""

    def __init__(self, folder, timeout=60):
        self._folder = folder
        self.events = []
        self._following = wait_until(self._try_to_connect, f"a control socket in {folder}", timeout)
        self._following.sendall(b'{"command": "events"}\n')
        threading.Thread(target=self._follow, daemon=True).start()
        self.wait_for("state", timeout=timeout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._following, suppress(OSError):
            self._following.shutdown(socket.SHUT_RDWR)

    def ask(self, command, **fields):
        with self._connect() as channel, channel.makefile() as lines:
            channel.settimeout(30)
            channel.sendall(json.dumps({"command": command, **fields}).encode() + b"\n")
            return json.loads(lines.readline())

    @contextmanager
    def gauges(self):
        """The readings that an open page gets, as an iterator."""
        with self._connect() as channel, channel.makefile() as lines:
            channel.settimeout(5)
            channel.sendall(b'{"command": "gauges"}\n')
            yield map(json.loads, lines)

    def wait_for(self, kind, *, count=1, timeout=30):
        """Wait until this many events of a type have come, and return the last of them."""

        def found():
            return [event for event in self.events if event["type"] == kind][count - 1 :]

        return wait_until(found, f"the satellite's event {kind}", timeout)[0]

    def wait_until_it_hears(self, timeout=60):
        wait_until(lambda: not self.ask("state")["problem"], "the microphone and the wake word to work", timeout)

    def _connect(self):
        # The folder's own path may be too long for a socket's address.
        descriptor, channel = os.open(self._folder, os.O_RDONLY), socket.socket(socket.AF_UNIX)
        try:
            channel.connect(f"/proc/self/fd/{descriptor}/control")
        except OSError:
            channel.close()
            raise
        finally:
            os.close(descriptor)
        return channel

    def _try_to_connect(self):
        with suppress(OSError):
            return self._connect()

    def _follow(self):
        with suppress(OSError), self._following.makefile() as lines:
            for line in lines:
                self.events.append(json.loads(line))
