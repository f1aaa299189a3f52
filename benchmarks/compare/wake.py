"""Wake words: the CPU that listening takes, and what is heard."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from pyopen_wakeword import Model

from compare.bench import SIDES, Bench, digest, progress
from compare.exchange import connect, events_until, send_paced
from compare.report import Result, Row, faster
from compare.servers import OFFLINE, PEERS, Server, serve
from compare.signals import RATE, Samples, hiss
from compare.usage import cpu_seconds
from rig.process import environment
from support.client import pcm
from support.speech import speak

STEP, STEP_MS = 1280, 80
CPU_WORD = "alexa"  # all three have it
ROUNDS, ROUND_STEPS = 3, 60
TARGETS = {"pyopen-wakeword": 8, "openwakeword": 3}
GAP_S = 1


def _peer(bench: Bench, task: str, engine: str, samples: Samples, *words: str) -> Any:
    file = bench.scratch / "wake.raw"
    file.write_bytes(pcm(samples))
    argv = [PEERS / "python", "-I", Path(__file__).with_name("wake_peer.py"), task, engine, file, *words]
    result = subprocess.run(argv, env=environment(OFFLINE), capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{engine}: {result.stderr}")
    return json.loads(result.stdout)


def _our_cpu(server: Server, samples: Samples) -> float:
    with connect(server.port) as client:
        client.send("detect", names=[CPU_WORD])
        client.send_chunks(samples[: 25 * STEP], chunk_bytes=2 * STEP)
        time.sleep(0.5)
        before = cpu_seconds(server.process.pid)
        send_paced(client, samples, STEP, time.monotonic())
        time.sleep(STEP / RATE)
        return cpu_seconds(server.process.pid) - before


def _cpu(bench: Bench, server: Server) -> dict[str, list[float]]:
    """Each engine's CPU milliseconds for a second of audio, paced in real time, which costs more than a tight loop."""
    samples = np.resize(speak("The radio is playing in the next room.", 1), ROUND_STEPS * STEP)
    samples = samples + hiss(len(samples) / RATE)
    costs: dict[str, list[float]] = {name: [] for name in ("ours", *TARGETS)}
    for _ in range(bench.count(ROUNDS)):
        for name, rounds in costs.items():
            progress(f"CPU of {name}")
            cpu_s = _our_cpu(server, samples) if name == "ours" else _peer(bench, "cpu", name, samples, CPU_WORD)
            rounds.append(1000 * cpu_s * RATE / len(samples))
    return costs


def _our_detections(server: Server, stream: Samples, words: list[str]) -> list[tuple[str, int]]:
    with connect(server.port) as client:
        client.send("detect", names=words)
        client.send_audio(stream, chunk_bytes=2 * STEP)
        client.send_audio(b"")  # its not-detected marks the end of the answers
        events = [event for event in events_until(client.read, "not-detected") if event.type == "detection"]
    return [(event.data["name"], event.data["timestamp"] // STEP_MS - 1) for event in events]


def _detections(bench: Bench, server: Server) -> list[Result]:
    """What each side detects in one stream of all clips, with gaps, while listening for all the corpus's words."""
    words = [word.value for word in Model if word.value in bench.corpus.wake]
    if not words:
        return []
    folders = {**bench.corpus.wake, "noise": bench.corpus.noise}
    clips = [(folder, clip) for folder, each in folders.items() for clip in bench.some(each)]
    sounds = [hiss(2 * GAP_S), *(clip.samples() for _, clip in clips)]
    sounds = [np.pad(sound, (0, GAP_S * RATE + -(len(sound) + GAP_S * RATE) % STEP)) for sound in sounds]
    stream, ends = np.concatenate(sounds), np.cumsum([len(sound) // STEP for sound in sounds])
    progress(f"detections in {len(clips)} clips, {len(stream) / RATE:.0f} s")
    with bench.peer_answers("wake") as known:
        if (key := digest(pcm(stream), " ".join(words).encode())) not in known:
            known[key] = _peer(bench, "hear", "pyopen-wakeword", stream, *words)
    heard = {"ours": _our_detections(server, stream, words), "peer": known[key]}
    return [
        {"clip": clip.name, "word": folder if folder in words else None}
        | {side: sorted({word for word, step in heard[side] if start <= step < end}) for side in SIDES}
        for (folder, clip), start, end in zip(clips, ends[:-1], ends[1:], strict=True)
    ]


def run(bench: Bench) -> Result:
    with serve(bench, "wake", "ours") as server:
        return {"cpu_ms_per_s": _cpu(bench, server), "clips": _detections(bench, server)}


def rows(result: Result) -> Iterator[Row]:
    cpu, clips = result["cpu_ms_per_s"], result["clips"]
    for engine, target in TARGETS.items():
        work = f"Wake word, CPU per second of audio: our service, {engine}'s engine"
        headline = "Wake word: CPU time for each second of sound" if engine == "pyopen-wakeword" else None
        yield faster(work, median(cpu["ours"]), median(cpu[engine]), target, headline)
    if clips:
        said = sum(bool(clip["word"]) for clip in clips)
        ours, peer = (sum(clip["word"] in clip[side] for clip in clips) for side in SIDES)
        yield Row(f"Wake words heard, of {said}, beside pyopen-wakeword", ours, peer, "", "", "no fewer", ours >= peer)
        ours, peer = (sum(word != clip["word"] for clip in clips for word in clip[side]) for side in SIDES)
        yield Row(f"False detections in {len(clips)} clips", ours, peer, "", "", "no more", ours <= peer)
