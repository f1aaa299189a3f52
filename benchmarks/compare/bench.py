"""What every part is given: the corpus, the options, and the rules of taking turns."""

import hashlib
import json
import platform
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from compare.corpus import Corpus
from rig.tools import ROOT
from support.command import nookvox

T = TypeVar("T")

SIDES = ("ours", "peer")


@dataclass(frozen=True)
class Bench:
    """One run's corpus and options."""

    corpus: Corpus
    threads: int
    data_dir: Path
    output: Path
    scratch: Path
    limit: int | None

    def count(self, usual: int) -> int:
        return min(usual, self.limit or usual)

    def some(self, items: Sequence[T], usual: int | None = None) -> list[T]:
        """A sample of `usual` items, or of all, within the limit. It is evenly spread, and the same in every run."""
        count = self.count(min(len(items), usual or len(items)))
        return [items[index * len(items) // count] for index in range(count)]

    def conditions(self) -> str:
        name = re.search(r"^(?:model name|Model)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        facts = [name[1] if name else platform.machine(), f"threads: {self.threads}"]
        facts += [f"Python {platform.python_version()}", time.strftime("%Y-%m-%d")]
        return ", ".join(facts + [f"--limit {self.limit}"] * bool(self.limit))

    @contextmanager
    def peer_answers(self, part: str) -> Iterator[dict[str, Any]]:
        """A cache of the peer's answers in earlier runs, by `digest` of the question. It holds no times."""
        file = self.output / "peer-answers" / f"{part}-{digest((ROOT / 'requirements/peers.txt').read_bytes())}.json"
        answers = json.loads(file.read_text()) if file.exists() else {}
        try:
            yield answers
        finally:
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(answers))


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def in_turn(index: int, settle_s: float = 0.05) -> Iterator[str]:
    """Yield both sides, each first half of the time. A rest before each lets the other's threads stop spinning."""
    for side in SIDES[:: -1 if index % 2 else 1]:
        time.sleep(settle_s)
        yield side


def pull(data_dir: Path, *names: str) -> None:
    result = nookvox("models", "pull", *names, "--data-dir", data_dir, timeout=3600)
    if result.returncode:
        raise SystemExit(result.stderr)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
