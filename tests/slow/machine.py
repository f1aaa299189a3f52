"""A Debian system in a folder, with a copy of this checkout, and a virtual sound card as its default device."""

import os
import pty
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from rig.process import Process
from rig.tools import ROOT
from rig.waiting import wait_until
from slow.images import Container, buildah
from support.command import children

CHECKOUT = "/home/pi/nookvox"
PI_4 = "cortex-a72"
PACKAGES = "dbus libasound2-plugins systemd systemd-sysv"
MOUNTS = 'for each in dev proc sys; do mount --rbind /$each "$0/$each"; done && mount --bind "$1" "$0/srv"'
QEMU = "mount -t binfmt_misc none /mnt && cat /usr/lib/binfmt.d/qemu-aarch64.conf >/mnt/register"
# qemu shows programs the host's /proc/cpuinfo, and onnxruntime crashes on finding an x86 there.
QEMU += ' && mount --bind "$0/cpuinfo" "$0/proc/cpuinfo"'
PI_4_CORE = (
    "processor\t: {}\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    "CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
)


class Machine(ExitStack):
    """It shares this host's network, to reach the package mirrors. Keep its services on loopback, without zeroconf."""

    def __init__(self, image, sound_card, architecture="amd64"):
        super().__init__()
        container = self.enter_context(Container(image, "--arch", architecture))
        self.root = Path(buildah("mount", container.name))
        self._env = ["env", "--ignore-environment", "HOME=/root", f"QEMU_CPU={PI_4}", *container.config["Env"]]
        self._sound = Path(sound_card.env["PULSE_SERVER"].removeprefix("unix:")).parent
        self._sound.chmod(0o755)
        self._system = None
        self._chroot(emulate=architecture != "amd64")
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copy(f"/{name}", self.root / name)
        self.run(f"apt-get update && apt-get install --yes --no-install-recommends {PACKAGES}")
        self.run("systemctl mask timers.target systemd-networkd.service systemd-networkd.socket")
        self.write("/etc/asound.conf", 'pcm.!default { type pulse server "unix:/srv/socket" }\n')
        listing = ["git", "-c", "safe.directory=*", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            self.path(f"{CHECKOUT}/{name}").parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, self.path(f"{CHECKOUT}/{name}"))

    def path(self, name):
        return self.root / name.lstrip("/")

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def command(self, script):
        return [*self._enter, *self._env, "sh", "-c", script]

    def run(self, script, *, status=0, typed=None):
        """With `typed`, its input is a terminal."""
        keyboard, terminal = pty.openpty()
        os.write(keyboard, (typed or "").encode())
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(self.command(script), stdin=terminal if typed else subprocess.DEVNULL, **output)
        for end in (keyboard, terminal):
            os.close(end)
        assert status in (None, result.returncode), result.stdout[-5000:]
        return result.stdout

    def boot(self):
        """Or reboot. Nobody logs in."""
        self.shut_down()
        flags = ["--boot", "--register=no", "--keep-unit", "--console=passive", "--link-journal=no", "--machine=pi"]
        self._system = Process(["systemd-nspawn", *flags, f"--directory={self.root}", f"--bind={self._sound}:/srv"])
        self.callback(self.shut_down)

        def systemd():
            self._system.check_running()
            return children(self._system.pid, "systemd/systemd")

        self._enter = ["nsenter", "--all", "--root", "--wd", f"--target={wait_until(systemd, 'systemd')[0]}"]
        is_up = lambda: self.run("systemctl is-system-running", status=None).strip() in ("running", "degraded")  # noqa: E731
        wait_until(is_up, "the boot to finish", 300)

    def shut_down(self):
        if self._system:
            with self._system as system:
                self._system = None
                system.stop(90)

    def _chroot(self, emulate):
        """From Linux 6.7, a user namespace can have an emulator of its own, which leaves the host's alone."""
        self.write("/cpuinfo", "".join(map(PI_4_CORE.format, range(os.cpu_count()))))
        holder = self.enter_context(Process(["unshare", "--user", "--mount", "sleep", "infinity"]))
        proc = Path(f"/proc/{holder.pid}")
        wait_until(lambda: (proc / "comm").read_text() == "sleep\n", "the namespace")
        for name in ("uid_map", "gid_map"):
            (proc / name).write_text("0 0 65536")
        inside = ["nsenter", "--user", "--mount", f"--target={holder.pid}"]
        subprocess.run([*inside, "sh", "-ec", f"{MOUNTS}; {QEMU * emulate}", self.root, self._sound], check=True)
        self._enter = [*inside, "chroot", str(self.root)]
