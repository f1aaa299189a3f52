"""A checkout of nookvox, today's or a release's, with the environment that it is installed in."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rig.process import environment
from rig.tools import ROOT

HERE = Path(__file__).parent
RELEASES = sorted((HERE / "releases").glob("*/"))

# A small computer with an NVIDIA card. Plans made for it are the same wherever the tests run.
GPU = {"kind": "cuda", "index": 0, "name": "NVIDIA GeForce RTX 3060", "selector": "0", "driver": "580.95.05"}
GPU |= {"memory_mb": 12288, "free_mb": 12000, "capability": [8, 6]}
MACHINE = {"architecture": "x86_64", "cores": 2, "memory_mb": 1536, "cpu_name": "Example CPU", "gpus": [GPU]}
MACHINE |= {"cpu_flags": ["avx", "avx2", "fma", "popcnt", "sse4_1", "sse4_2", "ssse3", "cx16", "lahf_lm", "pni"]}


@dataclass(frozen=True)
class Installation:
    checkout: Path
    python: Path

    @property
    def command(self):
        return self.python.with_name("nookvox")

    def run(self, *arguments, env=None, check=True):
        return _run([self.command, *arguments], env, check)

    def introspect(self, *arguments):
        """The facts that introspect.py finds in this installation's interpreter."""
        return set(_run([self.python, "-P", HERE / "introspect.py", *arguments], None, True).stdout.splitlines())


TODAY = Installation(ROOT, Path(sys.executable))


def described_machine(folder):
    """The variable that makes nookvox plan for MACHINE."""
    (folder / "machine.json").write_text(json.dumps({"version": 1, "machine": MACHINE}))
    return {"NOOKVOX_MACHINE": str(folder / "machine.json")}


def _run(argv, env, check):
    result = subprocess.run(argv, env=environment(env), capture_output=True, text=True, timeout=900)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result
