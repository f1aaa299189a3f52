"""The cost of waiting: a satellite that listens for its word, and services with no client."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from compare.bench import Bench, progress
from compare.report import Result, Row
from compare.servers import LOOPBACK, satellite_command, serve
from compare.signals import generated_noise
from compare.usage import cpu_seconds, family, resident_mb
from rig.process import Process
from rig.sound_card import SoundCard
from support.command import data_dir_with_models

SETTLE_S, WATCH_S = 3, 30
FAINT = 0.1  # of generated noise, which makes -50 dBFS
SATELLITE_PERCENT, SATELLITE_MB, SERVICE_PERCENT = 3, 200, 0.1
ROLES = ("wake", "asr", "tts")


def run(bench: Bench) -> Result:
    watch_s = 5 * bench.count(WATCH_S // 5)
    with ExitStack() as stack:
        pids = {role: stack.enter_context(serve(bench, role, "ours")).process.pid for role in ROLES}
        card = stack.enter_context(SoundCard())
        argv = satellite_command("Idle", data_dir_with_models(bench.scratch / "idle"), f"tcp://{LOOPBACK}:0")
        satellite = stack.enter_context(Process(argv, env=card.env))
        satellite.wait_for_log("Listening on")
        satellite.wait_for_log("satellite: ready on")
        pids["satellite"] = satellite.pid
        progress(f"watching for {watch_s} s")
        noise = FAINT * generated_noise(SETTLE_S + watch_s + 1, colour=0.5)
        playing = stack.enter_context(ThreadPoolExecutor(1)).submit(card.say, noise)
        time.sleep(SETTLE_S)
        began, before = time.monotonic(), {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(watch_s)
        result = {
            name: {
                "core_percent": 100 * (cpu_seconds(pid) - before[name]) / (time.monotonic() - began),
                "resident_mb": resident_mb(pid),
                "processes": len(family(pid)),
            }
            for name, pid in pids.items()
        }
        playing.result()
        satellite.stop()
    return result


def _under(work: str, value: float, limit: float, unit: str) -> Row:
    return Row(work, value, None, unit, target=f"under {limit:g}{' ' * (unit != '%')}{unit}", met=value < limit)


def rows(result: Result) -> Iterator[Row]:
    satellite = result["satellite"]
    yield _under("Idle satellite, share of a core", satellite["core_percent"], SATELLITE_PERCENT, "%")
    yield _under("Idle satellite, resident memory of all processes", satellite["resident_mb"], SATELLITE_MB, "MB")
    for role in ROLES:
        yield _under(f"Idle {role} service, share of a core", result[role]["core_percent"], SERVICE_PERCENT, "%")
