"""Refuses a machine on which numpy would die with "Illegal instruction". It may use only the standard library."""

import json
import os
import struct
from collections.abc import Collection
from pathlib import Path

from nookvox.core.errors import NookvoxError
from nookvox.hardware.machine import MACHINE_VARIABLE

# The x86-64-v2 level: each flag as Linux spells it, and as people know it.
X86_64_V2 = {
    "pni": "SSE3",
    "ssse3": "SSSE3",
    "sse4_1": "SSE4.1",
    "sse4_2": "SSE4.2",
    "popcnt": "POPCNT",
    "cx16": "CMPXCHG16B",
    "lahf_lm": "LAHF",
}
PYTHON_BITS = struct.calcsize("P") * 8


class UnsupportedMachineError(NookvoxError):
    code = "unsupported-machine"


def check_cpu() -> None:
    """Raise UnsupportedMachineError if this machine, or the one in NOOKVOX_MACHINE, cannot run the libraries."""
    problem = cpu_problem(os.uname().machine, PYTHON_BITS, read_cpu_flags(Path("/"))) or _described_problem()
    if problem:
        raise UnsupportedMachineError(problem)


def cpu_problem(architecture: str, bits: int, cpu_flags: Collection[str]) -> str | None:
    """The reason why the speech libraries cannot run on such a CPU, with its fix. None if they can."""
    if bits < 64:
        return (
            f"this is a {bits}-bit system, and the speech libraries exist only for 64-bit ones. Install a 64-bit OS; "
            "on a Raspberry Pi 3, 4, 5 or Zero 2, that is Raspberry Pi OS (64-bit)."
        )
    missing = ", ".join(name for flag, name in X86_64_V2.items() if flag not in cpu_flags)
    # Flags that cannot be read prove nothing.
    if architecture != "x86_64" or not cpu_flags or not missing:
        return None
    if "hypervisor" in cpu_flags:
        return (
            f"this virtual machine's CPU hides {missing}, and the speech libraries need x86-64-v2. Set its CPU type "
            'to "host" (Proxmox: Hardware, Processors, Type; libvirt: host-passthrough), shut it down and start it.'
        )
    return f"this CPU lacks {missing}, and the speech libraries need x86-64-v2. Use a newer machine."


def read_cpu_flags(root: Path) -> tuple[str, ...]:
    try:
        # Line by line: on a large host the whole file is slow to produce.
        with (root / "proc/cpuinfo").open(errors="replace") as lines:
            for line in lines:
                key, _, value = line.partition(":")
                if key.strip() in ("flags", "Features"):
                    return tuple(sorted(value.split()))
    except OSError:
        pass
    return ()


def _described_problem() -> str | None:
    if not (path := os.environ.get(MACHINE_VARIABLE)):
        return None
    try:
        machine = json.loads(Path(path).read_bytes())["machine"]
        return cpu_problem(machine["architecture"], machine.get("bits", 64), machine.get("cpu_flags", ()))
    except (OSError, ValueError, LookupError, TypeError):
        return None  # the probe validates the file, and names what is wrong with it
