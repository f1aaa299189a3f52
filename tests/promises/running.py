"""`nookvox run` on a host of the rig, on its usual ports, reached only in the ways that are public."""

import json
import shlex
import sys
from contextlib import ExitStack, suppress

from promises.installation import HERE
from rig.waiting import wait_until
from support.client import Client, pcm
from support.control_socket import ControlSocket
from support.speech import speak
from support.web import fetch

PORTS = {"wake": 10400, "asr": 10300, "tts": 10200, "satellite": 10700, "web": 10800}


class Running(ExitStack):
    """The roles, which include the satellite and web, once all of them work."""

    def __init__(self, installation, host, data_dir, roles, *flags, env=None):
        super().__init__()
        self.installation, self.host, self.data_dir = installation, host, data_dir
        self._inbox = data_dir.parent / "speech.raw"
        microphone = shlex.join([sys.executable, "-P", str(HERE / "microphone.py"), str(self._inbox)])
        sound = ["--mic-command", microphone, "--snd-command", "sh -c 'cat >/dev/null'", "--duck-volume", "1"]
        argv = [installation.command, "run", *roles, "--data-dir", data_dir, "--device", "cpu", *sound, *flags]
        self.process = self.enter_context(host.start(argv, env=env))
        wait_until(self._is_healthy, "all roles to work", 120)
        self.control = self.enter_context(ControlSocket(data_dir / f"satellite/{PORTS['satellite']}"))

    def say(self, *parts):
        """Begin to speak into the microphone."""
        draft = self._inbox.with_suffix(".new")
        draft.write_bytes(pcm(speak(*parts)))
        draft.rename(self._inbox)

    def client(self, role):
        return self.host.call(Client, PORTS[role])

    def fetch(self, path, body=None, headers=None):
        return self.host.call(fetch, ("127.0.0.1", PORTS["web"]), path, body, headers)

    def ctl(self, *arguments):
        return self.installation.run("ctl", *arguments, "--data-dir", self.data_dir).stdout

    def discover(self):
        return json.loads(self.host.run([self.installation.command, "discover", "--json"]).stdout)

    def connect_as_home_assistant(self):
        client = self.client("satellite")
        client.send("run-satellite")
        self.control.wait_for("satellite-connected")
        return client

    def _is_healthy(self):
        self.process.check_running()
        with suppress(OSError):
            return self.fetch("/healthz").status == 200
