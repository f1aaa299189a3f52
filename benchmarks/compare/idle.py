"""The cost of waiting: a connected satellite that listens for its word, also over music, and idle services."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import soxr
from aioesphomeapi import ZERO_NOISE_PSK, MediaPlayerState

from compare.bench import Bench, progress
from compare.report import Result, Row
from compare.servers import LOOPBACK, satellite_command, serve
from compare.signals import generated_noise
from compare.usage import cpu_seconds, family, resident_mb
from rig.loudspeaker import Loudspeaker
from rig.process import Process
from rig.sound_card import SoundCard
from support import music, radio
from support.command import data_dir_with_models, free_port
from support.esphome_client import KEY, EsphomeClient
from support.radio import Radio, encoded, tone

SETTLE_S, WATCH_S = 12, 30  # the speaker's stream runs on for ten seconds after a sound
FAINT = 0.1  # of generated noise, which makes -50 dBFS
SATELLITE_PERCENT, SATELLITE_MB, MUSIC_PERCENT, SERVICE_PERCENT = 3, 220, 10, 0.1
ROLES = ("wake", "asr", "tts")


def _use_once(stack: ExitStack, port: int, server: Radio) -> EsphomeClient:
    """Connect with a key and stay connected, as Home Assistant does, and play an announcement."""
    with EsphomeClient(port, ZERO_NOISE_PSK) as first:
        first.call("noise_encryption_set_key", KEY.encode())
    client = stack.enter_context(EsphomeClient(port, KEY, as_assistant=True))
    client.call("send_voice_assistant_announcement_await_response", server.add("/tone", encoded(tone(1))), 10)
    return client


def _watch(pids: dict[str, int], card: SoundCard, watch_s: float) -> Result:
    """What each program uses while the room has faint noise."""
    progress(f"watching for {watch_s} s")
    noise = FAINT * generated_noise(SETTLE_S + watch_s + 1, colour=0.5)
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(card.say, noise)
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
    return result


def run(bench: Bench) -> Result:
    watch_s = 5 * bench.count(WATCH_S // 5)
    song = soxr.resample(music.song(2 * SETTLE_S + watch_s, seed=0), music.RATE, radio.RATE)
    with ExitStack() as stack:
        pids = {role: stack.enter_context(serve(bench, role, "ours")).process.pid for role in ROLES}
        card, server = stack.enter_context(SoundCard()), stack.enter_context(closing(Radio()))
        argv = satellite_command("Idle", data_dir_with_models(bench.scratch / "idle"), f"tcp://{LOOPBACK}:0")
        port = free_port()
        satellite = stack.enter_context(Process([*argv, "--esphome-uri", f"{LOOPBACK}:{port}"], env=card.env))
        satellite.wait_for_log("Listening on")
        satellite.wait_for_log("satellite: ready on")
        client = _use_once(stack, port, server)
        result = _watch(pids | {"satellite": satellite.pid}, card, watch_s)
        stack.enter_context(Loudspeaker().start(card))
        client.music(volume=1, media_url=server.add("/song.mp3", encoded(song, "mp3", "libmp3lame")))
        result |= _watch({"music": satellite.pid}, card, watch_s)
        client.wait_for("Media player", state=MediaPlayerState.PLAYING)
        satellite.stop()
    return result


def _under(work: str, value: float, limit: float, unit: str) -> Row:
    return Row(work, value, None, unit, target=f"under {limit:g}{' ' * (unit != '%')}{unit}", met=value < limit)


def rows(result: Result) -> Iterator[Row]:
    satellite = result["satellite"]
    yield _under("Idle satellite, share of a core", satellite["core_percent"], SATELLITE_PERCENT, "%")
    yield _under("Idle satellite, resident memory of all processes", satellite["resident_mb"], SATELLITE_MB, "MB")
    playing = "Satellite that plays and cancels an MP3, share of a core"
    yield _under(playing, result["music"]["core_percent"], MUSIC_PERCENT, "%")
    for role in ROLES:
        yield _under(f"Idle {role} service, share of a core", result[role]["core_percent"], SERVICE_PERCENT, "%")
