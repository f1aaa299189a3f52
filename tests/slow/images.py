"""Build and run images with buildah, which needs no engine."""

import json
import os
import signal
import subprocess
from pathlib import Path

from rig.waiting import wait_until
from support.command import children

# Where no registry is in reach, name local Debian images, such as debootstrap makes.
BASE, ARM_BASE = (os.environ.get(name) for name in ("BASE_IMAGE", "ARM_BASE_IMAGE"))
DEBIAN = "debian:trixie-slim"
PULL = ["--pull-never"] if BASE else []
BUILDAH = ["env", "BUILDAH_ISOLATION=chroot", "BUILDAH_FORMAT=docker", "buildah"]
# So that nothing outlives a failed test.
OWN_PROCESSES = ["unshare", "--pid", "--kill-child", "--mount-proc"]


def buildah(*arguments):
    result = subprocess.run([*BUILDAH, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, (result.stdout + result.stderr)[-5000:]
    return result.stdout.strip()


class Container:
    def __init__(self, image, *flags):
        self.image = image
        self.name = buildah("from", "--quiet", *PULL, *flags, image)
        self.config = json.loads(buildah("inspect", self.name))["Docker"]["config"]
        for volume in self.config.get("Volumes") or ():
            buildah("config", f"--volume={volume}-", self.name)  # or buildah lays its own over the test's

    def __enter__(self):
        return self

    def __exit__(self, *_):
        buildah("rm", self.name)

    def command(self, *argv, volumes=None, env=None, flags=()):
        """As the image's own user. It shares the network of whichever host runs it."""
        mounts = [f"--volume={source}:{target}" for target, source in (volumes or {}).items()]
        variables = [f"--env={name}={value}" for name, value in (env or {}).items()]
        return [*OWN_PROCESSES, *BUILDAH, "run", *mounts, *variables, *flags, self.name, "--", *map(str, argv)]

    def start_command(self, *arguments, **options):
        """What `docker run IMAGE ARGUMENTS` starts."""
        return self.command(*self.config.get("Entrypoint") or [], *arguments or self.config["Cmd"], **options)

    def health_command(self):
        return self.command(*self.config["Healthcheck"]["Test"][1:])


def build(context, *flags):
    """A container of the new image. Layers are kept, so `buildah rmi --prune` gives the room back."""
    base = [f"--build-arg={name}={BASE}" for name in ("BASE", "ROCM_BASE")] if BASE else []
    return Container(buildah("build", "--quiet", "--layers", *PULL, *base, *flags, context).splitlines()[-1])


def first_process(runner):
    """The container's own, below buildah's."""
    pid = runner.pid
    while Path(f"/proc/{pid}/cmdline").read_text().startswith(("unshare", "buildah")):
        (pid,) = children(pid)
    return pid


def user_of(runner):
    return Path(f"/proc/{first_process(runner)}/status").read_text().partition("Uid:")[2].split()[:4]


def stop(runner):
    os.kill(first_process(runner), signal.SIGTERM)
    wait_until(lambda: not runner.running, "the container to stop", 10)
    return runner.returncode
