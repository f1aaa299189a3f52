"""Play a tone through a real Home Assistant's media player for ten minutes, and speak 20 turns over it.

It passes if the tone has no gap, is at its old level after each turn, and memory stays flat. Then it times changes of
volume. It needs what script/test sets up. Run it with the project's Python: .venv/bin/python benchmarks/soak_music.py
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
from compare.home import start_of
from compare.usage import cpu_seconds, resident_mb
from host_stalls import host_stalls

from rig.network import Network
from rig.recording import Recording
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.home import Home
from support.radio import Radio, levels
from support.speech import speak

PLAYER = "media_player.kitchen_media_player"
RATE_HZ = 48_000
PITCH_HZ = 15_000  # above all that a voice has, so that the tone can be followed through a reply
WINDOW_S = 0.005
VOLUME = 0.5
GAP_SHARE = 0.1  # of the tone's level; a turn lowers it to 0.2
MEMORY_TOLERANCE_MB = 10
VOLUME_CHANGES, VOLUME_HEARD_S = 20, 0.1


def tone_levels(speaker: Recording, last_s: float | None = None) -> np.ndarray:
    samples = speaker.samples if last_s is None else speaker.latest(last_s)
    return levels(samples, RATE_HZ, PITCH_HZ, WINDOW_S) / VOLUME**2


def speak_turns(home: Home, speaker: Recording, turns: int, seconds: float) -> list[tuple[float, float]]:
    """Spread the turns over this time. Return the tone's level and the satellite's memory after each."""
    began, after = time.monotonic(), []
    for number in range(1, turns + 1):
        time.sleep(2)
        state = ("off", "on")[number % 2]
        reply = home.ask(f"Turn {state} the ceiling light.")
        if home.hass.state("light.ceiling_light") != state:
            raise SystemExit(f"Turn {number} was answered with {reply!r}.")
        time.sleep(max(1.5, began + number * seconds / turns - time.monotonic()))
        after.append((float(np.median(tone_levels(speaker, 0.5))), resident_mb(home.satellite.pid)))
        print(f"Turn {number}: the tone is at {after[-1][0]:.3f}, and memory at {after[-1][1]:.0f} MB", flush=True)
    return after


def time_volume_changes(home: Home, speaker: Recording) -> list[float]:
    """Seconds from each call to Home Assistant until the recording has the new level."""
    times_s, started_at = [], start_of(speaker)
    for number in range(VOLUME_CHANGES):
        volume = VOLUME if number % 2 else VOLUME / 2
        level, began_s = (volume / VOLUME) ** 2, time.monotonic() - started_at
        home.hass.call_service("media_player.volume_set", entity_id=PLAYER, volume_level=volume)
        time.sleep(0.6)
        since = levels(speaker.samples[round(began_s * RATE_HZ) :], RATE_HZ, PITCH_HZ, WINDOW_S) / VOLUME**2
        times_s.append(WINDOW_S * float(np.flatnonzero(np.abs(since - level) < 0.05)[0]))
    return times_s


def soak(home: Home, radio: Radio, turns: int, seconds: float) -> bool:
    home.hass.call_service("media_player.volume_set", entity_id=PLAYER, volume_level=VOLUME)
    media = {"media_content_id": f"{radio.url}/live", "media_content_type": "music"}
    home.hass.call_service("media_player.play_media", entity_id=PLAYER, **media)
    with home.card.record(rate=RATE_HZ) as opening:
        wait_until(lambda: opening.seconds > 1 and tone_levels(opening, 0.5).min() > 0.9, "the tone")
    with host_stalls() as stalls, home.card.record(rate=RATE_HZ) as speaker:
        started_at = start_of(speaker)
        after = speak_turns(home, speaker, turns, seconds)
    gaps = np.flatnonzero(np.diff((tone_levels(speaker) < GAP_SHARE).astype(int)) == 1) * WINDOW_S
    worst_level = max(abs(level - 1) for level, _ in after)
    settled_mb, last_mb = after[min(2, turns - 1)][1], after[-1][1]
    before_s = cpu_seconds(home.satellite.pid)
    home.say(speak(10))
    core_percent = 10 * (cpu_seconds(home.satellite.pid) - before_s)
    with home.card.record(rate=RATE_HZ) as changes:
        times_s = time_volume_changes(home, changes)
    print(f"\nGaps in {speaker.seconds:.0f} s: {len(gaps)}", *(f"at {at:.1f} s" for at in gaps[:20]))
    longest = sorted(stalls, key=lambda stall: -stall[1])[:10]
    print(
        f"Stalls of the host: {len(stalls)}", *(f"{1000 * s:.0f} ms at {at - started_at:.1f} s," for at, s in longest)
    )
    print(f"After a turn, the level was at most {100 * worst_level:.1f}% from the first")
    print(f"Resident memory: {settled_mb:.0f} MB after the third turn, and {last_mb:.0f} MB after the last")
    print(f"Share of a core while it plays: {core_percent:.1f}%")
    print(f"A change of volume is heard after {statistics.median(times_s):.3f} s, and at worst {max(times_s):.3f} s")
    is_flat = last_mb - settled_mb < MEMORY_TOLERANCE_MB
    return not len(gaps) and worst_level < 0.02 and is_flat and max(times_s) <= VOLUME_HEARD_S


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20, help="[20]")
    parser.add_argument("--seconds", type=float, default=600, help="[600]")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Network() as network, SoundCard(echo_gain=0.5) as card:
        home = Home(network, card, Path(folder), link="esphome")
        with closing(home.server.call(Radio, home.server.address, PITCH_HZ)) as radio:
            passed = soak(home, radio, options.turns, options.seconds)
    print("Passed." if passed else "FAILED.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
