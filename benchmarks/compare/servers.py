"""The real commands of both sides, started with the same weights and threads."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from compare.bench import SIDES, Bench
from compare.exchange import synthesize, transcribe
from compare.usage import family
from rig.network import Host
from rig.process import Argv, Process
from rig.tools import TOOLS
from rig.waiting import wait_until
from support.command import NOOKVOX, STEADY_VOICE, VOICE
from support.speech import speak

PEERS = TOOLS / "peers" / "bin"
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
LOOPBACK = "127.0.0.1"
START_S = 300


@dataclass(frozen=True)
class Server:
    process: Process
    port: int


def _command(bench: Bench, role: str, side: str, model: str) -> Argv:
    threads = ["--cpu-threads", bench.threads]
    whisper = ["--compute-type", "int8", *threads]
    # Without its randomness a voice says the same on both sides, so both do the same work.
    voice = ["--voice", VOICE, *STEADY_VOICE]
    if side == "ours":
        flags = {"asr": ["--model", model, *whisper], "tts": [*voice, *threads], "wake": ["--refractory-seconds", "0"]}
        return [NOOKVOX, role, *flags[role], "--device", "cpu", "--no-zeroconf", "--data-dir", bench.data_dir]
    models = bench.data_dir / "models"
    offline = ["--local-files-only", "--download-dir", bench.scratch]
    if role == "asr":
        weights = ["--model", models / "whisper" / model, "--data-dir", bench.scratch]
        return [PEERS / "wyoming-faster-whisper", *weights, *whisper, *offline]
    return [PEERS / "wyoming-piper", *voice, "--data-dir", models / "piper" / VOICE, *offline]


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def _warm_up(role: str, server: Server) -> None:
    def listening() -> bool:
        server.process.check_running()
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, server.port)) == 0

    wait_until(listening, f"{server.process.name} to listen", START_S)
    if role == "asr":
        transcribe(server.port, speak("This is to warm up."), "en")
    elif role == "tts":
        synthesize(server.port, "This is to warm up.")


def _confine(process: Process, cores: int) -> None:
    """Hold a process to some cores, as wyoming-piper has no thread option. onnxruntime pins threads, so all move."""
    allowed = sorted(os.sched_getaffinity(0))
    if cores < len(allowed):
        for pid in family(process.pid):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), allowed[:cores])


@contextmanager
def serve(
    bench: Bench, role: str, side: str, *, model: str = "base", host: Host | None = None, flags: Argv = ()
) -> Iterator[Server]:
    """A service that has answered once: on loopback, or on every address of a host of the rig."""
    port = host.call(_free_port) if host else _free_port()
    argv = [*_command(bench, role, side, model), *flags, "--uri", f"tcp://{'0.0.0.0' if host else LOOPBACK}:{port}"]
    with (host.start if host else Process)(argv, env=OFFLINE) as process:
        server = Server(process, port)
        if side == "ours":
            process.wait_for_log(f"{role}: ready on", START_S)
        if host:
            host.call(_warm_up, role, server)
        else:
            _warm_up(role, server)
        _confine(process, bench.threads)
        yield server
        process.stop()


@contextmanager
def serve_both(bench: Bench, role: str, *, model: str = "base") -> Iterator[dict[str, Server]]:
    """Run our service and the peer's. `model` is ours; the peer's Whisper is always base."""
    with ExitStack() as stack:
        models = {"ours": model, "peer": "base"}
        yield {side: stack.enter_context(serve(bench, role, side, model=models[side])) for side in SIDES}


def satellite_command(name: str, data_dir: Path, uri: str) -> Argv:
    """The command of a satellite that uses PyAudio on the rig's sound card."""
    sound = ["--mic-device", "micro", "--snd-device", "speaker"]
    return [NOOKVOX, "satellite", "--name", name, *sound, "--uri", uri, "--no-zeroconf", "--data-dir", data_dir]
