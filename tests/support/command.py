"""The installed `nookvox` command."""

import re
import socket
import subprocess
import sys
from pathlib import Path

from rig.process import Process, environment
from rig.tools import MODELS
from support.client import Client

NOOKVOX = Path(sys.executable).with_name("nookvox")
VOICE = "en_US-ljspeech-medium"
# Piper varies each reading at random, and about one in forty is then transcribed as other words.
STEADY_VOICE = ("--noise-scale", "0", "--noise-w-scale", "0")


def nookvox(*arguments, env=None, cwd=None, timeout=120):
    """Run to its end. Whatever goes wrong, the user must not see a traceback."""
    argv = [NOOKVOX, *map(str, arguments)]
    result = subprocess.run(argv, env=environment(env), cwd=cwd, capture_output=True, text=True, timeout=timeout)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_open(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def data_dir_with_models(folder):
    """A data folder of a test's own, which shares the downloaded models. Do not damage those."""
    folder.mkdir(parents=True, exist_ok=True)
    for shared in ("models", "cache"):
        (MODELS / shared).mkdir(exist_ok=True)
        (folder / shared).symlink_to(MODELS / shared)
    return folder


class Service(Process):
    """One role on a free loopback port."""

    def __init__(self, role, *flags, data_dir=MODELS, env=None, port=0, ready=True):
        where = ["--uri", f"tcp://127.0.0.1:{port}", "--no-zeroconf", "--data-dir", data_dir]
        super().__init__([NOOKVOX, role, *where, *flags], env=env)
        self.role, self.data_dir = role, data_dir
        if ready:
            self.wait_until_ready()

    def wait_until_ready(self):
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.wait_for_log(f"{self.role}: ready on", 120))[1])
        self.uri = f"tcp://127.0.0.1:{self.port}"

    def client(self, timeout=30):
        return Client(self.port, timeout)


def children(pid, containing=""):
    """The ids of a process's children whose command line holds this text."""
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            try:
                if containing.encode() in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
            except OSError:
                continue  # it has just ended
    return found
