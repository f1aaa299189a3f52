"""The CPU and memory limits of this process's control groups, version 1 or 2."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from nookvox.hardware.detection.system_files import MB, as_number, read_number, read_text


def quota_cores(root: Path) -> float | None:
    shares = []
    for group in _groups(root, "cpu"):
        quota, _, period = read_text(group / "cpu.max").partition(" ")
        quota_us = as_number(quota) or read_number(group / "cpu.cfs_quota_us")
        period_us = as_number(period) or read_number(group / "cpu.cfs_period_us")
        if quota_us and period_us:
            shares.append(quota_us / period_us)
    return min(shares, default=None)


def memory_limit_mb(root: Path) -> int | None:
    # Past memory.high a process is not killed, but slowed to a crawl.
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = (read_number(group / name) for group in _groups(root, "memory") for name in names)
    return min((limit // MB for limit in limits if limit), default=None)


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its ancestors, whose limits bind it too."""
    memberships = [line.split(":", 2) for line in read_text(root / "proc/self/cgroup").splitlines()]
    for line in read_text(root / "proc/self/mountinfo").splitlines():
        mount, filesystem = (part.split() for part in line.partition(" - ")[::2])
        if len(mount) < 5 or len(filesystem) < 3:
            continue
        if filesystem[0] == "cgroup2":
            key = ""
        elif filesystem[0] == "cgroup" and controller in filesystem[2].split(","):
            key = controller
        else:
            continue
        own = next((entry[2] for entry in memberships if len(entry) == 3 and key in entry[1].split(",")), "/")
        # A container often has its own group mounted at the top, under the host's name for it.
        group = PurePosixPath(own)
        below = group.relative_to(mount[3]) if group.is_relative_to(mount[3]) else PurePosixPath()
        for folder in (below, *below.parents):
            yield root / mount[4].lstrip("/") / folder
