"""What a program costs, with all its processes."""

import re
import time
from pathlib import Path

from support.command import children
from support.processes import peak_memory_mb


def family(pid: int) -> list[int]:
    return [pid, *(member for child in children(pid) for member in family(child))]


def cpu_seconds(pid: int) -> float:
    # The id that clock_getcpuclockid(3) gives. /proc counts in ticks of 10 ms, too coarse for an idle program.
    return sum(time.clock_gettime(~member << 3 | 2) for member in family(pid))


def resident_mb(pid: int) -> float:
    statuses = "".join(Path(f"/proc/{member}/status").read_text() for member in family(pid))
    return sum(map(int, re.findall(r"VmRSS:\s+(\d+)", statuses))) / 1024


def peak_mb(pid: int) -> float:
    return peak_memory_mb(*family(pid))
