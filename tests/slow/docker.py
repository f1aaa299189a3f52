"""A real Docker engine, on one of the rig's hosts. It has its own files, and leaves the machine's own engine alone."""

import os
import shlex
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from rig.tools import ROOT, TOOLS, require
from rig.waiting import wait_until
from slow.images import buildah

COMPOSE = TOOLS / "linters/bin/docker-compose"
# The compose files use the host's network, so the engine needs no bridge and no packet filter.
ENGINE_FLAGS = ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
SOUND_DEVICES = Path("/dev/snd")  # Docker makes this folder for the satellite, on a machine that has no sound card
PRIVATE_MOUNTS = """
mount -t tmpfs run /run
mkdir -p /run/user/1000/pulse
mount --bind "$0" /run/user/1000/pulse
ln -s socket /run/user/1000/pulse/native
"""


def _remove_sound_devices():
    with suppress(OSError):
        SOUND_DEVICES.rmdir()


class Docker(ExitStack):
    """The engine takes the sound card's server for that of the user with id 1000."""

    def __init__(self, host, folder, sound_card):
        super().__init__()
        require("dockerd", "docker")
        self._host, self._folder = host, folder
        if not SOUND_DEVICES.exists():
            self.callback(_remove_sound_devices)
        self._env = {"DOCKER_HOST": f"unix://{folder}/docker.sock", "DOCKER_CONFIG": str(folder / "client")}
        (settings := folder / "daemon.json").write_text("{}")
        argv = [shutil.which("dockerd"), f"--config-file={settings}", f"--host={self._env['DOCKER_HOST']}"]
        argv += [f"--data-root={folder}/data", "--exec-root=/run/docker", "--pidfile=/run/docker.pid", *ENGINE_FLAGS]
        sound = sound_card.env["PULSE_SERVER"].removeprefix("unix:").rpartition("/")[0]
        os.chown(sound, 1000, 1000)  # as a desktop user's own is
        self._engine = host.start(
            ["unshare", "--mount", "sh", "-ec", f"{PRIVATE_MOUNTS}exec {shlex.join(argv)}", sound]
        )
        self.callback(self._engine.stop, 60)
        wait_until(self._answers, "the Docker engine", 60)

    def run(self, *arguments, check=True):
        return self._host.run(["docker", *arguments], env=self._env, check=check, timeout=600)

    def compose(self, file, *arguments, env=None):
        argv = [COMPOSE, "--file", ROOT / "docker" / file, *arguments]
        return self._host.run(argv, env=self._env | (env or {}), timeout=600).stdout

    def load(self, container, tag):
        """Take the image that buildah has built. The engine's host has no way out, so it could not build one."""
        archive = self._folder / "image.tar"
        buildah("push", "--quiet", container.image, f"docker-archive:{archive}:{tag}")
        self.run("load", "--input", archive)
        archive.unlink()

    def inspect(self, name, field):
        return self.run("inspect", "--format", f"{{{{{field}}}}}", name).stdout.strip()

    def _answers(self):
        self._engine.check_running()
        return self.run("version", check=False).returncode == 0
