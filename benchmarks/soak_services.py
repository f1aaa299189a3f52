"""Send mixed requests to the three services while killing their workers.

It passes if every request gets an answer or an `error`, and if the memory of all processes ends within 10% of its
level after warm-up. Run it with the project's Python: .venv/bin/python benchmarks/soak_services.py
"""

import argparse
import asyncio
import itertools
import os
import random
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, Eventable
from wyoming.info import Describe
from wyoming.tts import Synthesize, SynthesizeChunk, SynthesizeStart, SynthesizeStop

ROLES = ("wake", "asr", "tts")
ROOMS = ("kitchen", "hall", "garden", "bedroom in the attic")
ANSWER_S = 180
MEMORY_TOLERANCE = 0.1
WARM_UP_REQUESTS = 40
DESCRIBE_EVERY_S = 0.1
RATE_HZ, CHUNK_BYTES = 22050, 2048
KINDS = ("wake", "transcribe", "synthesize", "stream", "bad")


@dataclass(frozen=True)
class Request:
    role: str
    events: list[Eventable]
    answers: tuple[str, ...]


@dataclass
class Soak:
    pid: int
    ports: dict[str, int]
    recordings: dict[str, bytes] = field(default_factory=dict)
    outcomes: Counter[str] = field(default_factory=Counter)
    kills: int = 0
    worst_describe_s: float = 0

    async def ask(self, request: Request) -> list[Event]:
        """Every event up to the answer or an error. Raises OSError if neither comes."""
        async with asyncio.timeout(ANSWER_S), AsyncTcpClient("127.0.0.1", self.ports[request.role]) as client:
            for sent in request.events:
                await client.write_event(sent.event())
            events = []
            while event := await client.read_event():
                events.append(event)
                if event.type in (*request.answers, "error"):
                    return events
        raise ConnectionError("closed without an answer")

    async def record(self) -> None:
        for text in ("Okay Nabu.", *(f"Turn on the light in the {room}." for room in ROOMS)):
            events = await self.ask(Request("tts", [Synthesize(text)], ("audio-stop",)))
            self.recordings[text] = b"".join(event.payload or b"" for event in events) + bytes(RATE_HZ)

    def request(self, kind: str, chance: random.Random) -> Request:
        wake_word, *commands = self.recordings.values()
        text = f"It is {chance.randrange(40)} degrees in the {chance.choice(ROOMS)}."
        match kind:
            case "wake":
                return Request("wake", _audio(wake_word), ("detection", "not-detected"))
            case "transcribe":
                return Request("asr", [Transcribe(language="en"), *_audio(chance.choice(commands))], ("transcript",))
            case "synthesize":
                return Request("tts", [Synthesize(text)], ("audio-stop",))
            case "stream":
                chunks = [SynthesizeChunk(f"{word} ") for word in f"{text} Anything else?".split()]
                return Request("tts", [SynthesizeStart(), *chunks, SynthesizeStop()], ("synthesize-stopped",))
        return Request(chance.choice(("wake", "asr")), [AudioStart(0, 2, 1)], ())

    async def load(self, count: int, clients: int, chance: random.Random) -> None:
        async def client(kinds: Iterator[str]) -> None:
            for kind in kinds:
                try:
                    outcome = (await self.ask(self.request(kind, chance)))[-1].type
                except (OSError, EOFError) as error:
                    outcome = f"UNANSWERED ({error!r})"
                self.outcomes[f"{kind}: {outcome}"] += 1

        kinds = iter(chance.choices(KINDS, weights=(5, 5, 5, 4, 1), k=count))
        await asyncio.gather(*(client(kinds) for _ in range(clients)))

    async def kill_workers(self, every_s: float) -> None:
        for role in itertools.cycle(ROLES):
            await asyncio.sleep(every_s)
            for pid in _children(self.pid):
                with suppress(OSError):  # it has just ended
                    if f"nookvox.{role}.engine".encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                        os.kill(pid, signal.SIGKILL)
                        self.kills += 1

    async def time_describe(self) -> None:
        for role in itertools.cycle(ROLES):
            began = time.monotonic()
            try:
                await self.ask(Request(role, [Describe()], ("info",)))
            except (OSError, EOFError) as error:
                self.outcomes[f"describe: UNANSWERED ({error!r})"] += 1
            self.worst_describe_s = max(self.worst_describe_s, time.monotonic() - began)
            await asyncio.sleep(DESCRIBE_EVERY_S)

    def memory_mb(self) -> dict[str, float]:
        """Proportional set sizes, so that shared libraries count once."""
        sizes = {}
        for pid in (self.pid, *_children(self.pid)):
            engine = re.search(r"nookvox\.(\w+)\.engine", Path(f"/proc/{pid}/cmdline").read_text())
            size_kb = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0]
            sizes[engine[1] if engine else "services"] = int(size_kb) / 1024
        return dict(sorted(sizes.items()))


def _audio(pcm: bytes) -> list[Eventable]:
    chunks = [AudioChunk(RATE_HZ, 2, 1, pcm[start : start + CHUNK_BYTES]) for start in range(0, len(pcm), CHUNK_BYTES)]
    return [AudioStart(RATE_HZ, 2, 1), *chunks, AudioStop()]


def _children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@asynccontextmanager
async def services(model: str, data_dir: Path | None) -> AsyncIterator[Soak]:
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("nookvox"), "run", *ROLES, "--model", model, "--no-zeroconf"),
        *(["--data-dir", str(data_dir)] if data_dir else []),
        env=os.environ | {f"NOOKVOX_{role.upper()}__URI": "tcp://127.0.0.1:0" for role in ROLES},
        stderr=asyncio.subprocess.PIPE,
    )
    soak, ready = Soak(process.pid, {}), asyncio.Event()

    async def follow_log() -> None:
        assert process.stderr
        async for line in process.stderr:
            if b'audio "rate" is 0' not in line:  # our own bad requests
                sys.stderr.write(line.decode(errors="replace"))
            if found := re.search(rb"(\w+): ready on tcp://127.0.0.1:(\d+)", line):
                soak.ports[found[1].decode()] = int(found[2])
            if len(soak.ports) == len(ROLES):
                ready.set()
        ready.set()

    following = asyncio.create_task(follow_log())
    try:
        await ready.wait()
        if len(soak.ports) < len(ROLES):
            raise SystemExit("The services did not start. Their log is above.")
        yield soak
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        await following


async def run(options: argparse.Namespace) -> bool:
    async with services(options.model, options.data_dir) as soak:
        await soak.record()
        await soak.load(WARM_UP_REQUESTS, options.clients, random.Random(0))
        before_mb, began = soak.memory_mb(), time.monotonic()
        soak.outcomes.clear()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (soak.kill_workers(options.kill_every), soak.time_describe())]
            await soak.load(options.requests, options.clients, random.Random(1))
            for task in tasks:
                task.cancel()
        print(f"{options.requests} requests in {time.monotonic() - began:.0f} s; {soak.kills} workers killed")
        for outcome, count in sorted(soak.outcomes.items()):
            print(f"{count:>6}  {outcome}")
        # A worker that has only just been restarted would hide a leak in the others.
        await soak.load(WARM_UP_REQUESTS, options.clients, random.Random(2))
        after_mb = soak.memory_mb()
    for name, size_mb in before_mb.items():
        print(f"{name:<9} {size_mb:5.0f} MB after warm-up, {after_mb.get(name, 0):5.0f} MB at the end")
    growth = sum(after_mb.values()) / sum(before_mb.values()) - 1
    print(f"Memory in all: {growth:+.1%}. Worst describe: {1000 * soak.worst_describe_s:.0f} ms.")
    answered = not any("UNANSWERED" in outcome for outcome in soak.outcomes)
    return answered and after_mb.keys() == before_mb.keys() and abs(growth) <= MEMORY_TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000, help="[2000]")
    parser.add_argument("--clients", type=int, default=8, help="[8]")
    parser.add_argument("--kill-every", type=float, default=30, metavar="SECONDS", help="[30]")
    parser.add_argument("--model", default="auto", help="Whisper model. [auto]")
    parser.add_argument("--data-dir", type=Path, help="Unset, nookvox's own.")
    passed = asyncio.run(run(parser.parse_args()))
    print("Passed." if passed else "FAILED.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
