"""A plain "stop" over a reply and over a ring, on a satellite that has no service on its host."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

from compare.bench import Bench, progress
from compare.report import Result, Row, never
from compare.signals import RATE, Samples, trim
from rig.sound_card import SoundCard
from rig.tools import Unavailable
from support.acoustics import speech_level
from support.command import Service, data_dir_with_models
from support.satellite import Remote
from support.scripted_room import Dialler, follow
from support.speech import PROGRAMME, speak

TARGET_S = 0.7
BEFORE_S, AFTER_S = 2, 1.5
TRAPS = (
    "Stop.",
    "Okay, I will stop the music.",
    "The bus stop is at the top of the hill, next to the shop.",
    "I added bread to the shopping list. The shop closes at six.",
    "To end the alarm, just say: stop.",
    "Top. Shop. Stop. Those three words sound much alike.",
    "The washing machine will stop in ten minutes, and the top shelf is empty.",
    "Stop! That door is still open.",
)


def _wait_s(card: SoundCard, remote: Remote, word: Samples) -> float | None:
    """From the end of the word until the satellite is idle. It is None if that does not happen."""
    with ThreadPoolExecutor(1) as pool:
        began = time.monotonic()
        playing = pool.submit(card.say, np.concatenate([speak(BEFORE_S), word, speak(AFTER_S)]))
        while not playing.done():
            if remote.state["phase"] == "idle":
                return time.monotonic() - began - BEFORE_S - len(word) / RATE
            time.sleep(0.01)
    remote.ctl("stop")
    return None


def run(bench: Bench) -> Result:
    clips = [
        clip for clips in bench.corpus.speech.values() for clip in clips if clip.text.lower().strip(".!") == "stop"
    ]
    if not clips:
        raise Unavailable('the corpus has no recording of "stop"')
    folder, level = data_dir_with_models(bench.scratch / "stop"), speech_level(speak(PROGRAMME))
    flags = ["--duck-volume", "1", "--no-second-opinion"]
    result: Result = {"reply": [], "ring": [], "traps": []}
    with SoundCard(echo_gain=0.5) as card, Service("satellite", *flags, data_dir=folder, env=card.env) as satellite:
        remote, hass = follow(satellite), Dialler(satellite)
        for clip in bench.some(clips):
            progress(clip.name)
            word = trim(clip.samples())
            word = word * level / speech_level(word) / 2  # as loud as the echo
            hass.announce(speak(PROGRAMME))
            remote.wait_for_state(phase="speaking")
            result["reply"].append(_wait_s(card, remote, word))
            hass.send("timer-finished", id=clip.name)
            remote.wait_for_state(phase="ringing")
            result["ring"].append(_wait_s(card, remote, word))
        for text in bench.some(TRAPS):
            remote.forget()
            hass.announce(speak(text, 1.5))
            result["traps"].append(remote.expect("turn-ended", timeout=30)["outcome"] == "stopped")
    return result


def rows(result: Result) -> Iterator[Row]:
    for kind in ("reply", "ring"):
        waits = [each for each in result[kind] if each is not None]
        share = 100 * sum(abs(each) <= TARGET_S for each in waits) / len(result[kind])
        work = f'"Stop" by {len(result[kind])} people that ends a {kind} within {TARGET_S} s'
        yield Row(work, share, None, "%", f"median {median(waits):.2f} s" if waits else "", "at least 90%", share >= 90)
    yield never(
        f'Of {len(result["traps"])} replies with "stop", "top" or "shop", those that stop', sum(result["traps"])
    )
