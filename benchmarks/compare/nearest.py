"""Three satellites that hear one wake word: how many answer, and whether it is the nearest."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle

from compare.bench import Bench, progress
from compare.corpus import OTHER_PHRASES
from compare.report import Result, Row, never
from compare.signals import Samples, trim
from rig.network import Network
from rig.tools import Unavailable, require
from support.acoustics import at_microphone
from support.several_satellites import Satellite, say_to_each, start_satellites

TURNS = {"sound": 100, "lossy": 25, "killed": 15}
DISTANCES_M = (1, 2, 4)
GAINS_DB = (-6, 0, 6)
MAX_DELAY_S = 0.15
NOISE_DB, NOISE_SPREAD_DB = -30, 3
SETTLE_S = 0.8
NEAREST_PERCENT = 95
LOSE_A_FIFTH = """add table ip loss; add chain ip loss in { type filter hook input priority 0; };
    add rule ip loss in iifname eth0 meta l4proto udp numgen random mod 5 == 0 drop"""


def _detections(satellite: Satellite) -> int:
    return satellite.process.log.count(", scoring ")


def _turn(satellites: list[Satellite], word: Samples, chance: random.Random) -> Result:
    distances, gains = (chance.sample(each, len(satellites)) for each in (DISTANCES_M, GAINS_DB))
    sounds = [
        at_microphone(
            word,
            distance_m,
            chance.getrandbits(32),
            gain_db,
            NOISE_DB + chance.uniform(-NOISE_SPREAD_DB, NOISE_SPREAD_DB),
            chance.uniform(0, MAX_DELAY_S),
        )
        for distance_m, gain_db in zip(distances, gains, strict=True)
    ]
    before = [_detections(each) for each in satellites]
    say_to_each(satellites, sounds)
    time.sleep(SETTLE_S)
    heard = [_detections(each) > count for each, count in zip(satellites, before, strict=True)]
    answered = [each.has_answered for each in satellites]
    for each in satellites:
        each.remote.ctl("stop")
    return {"distances_m": distances, "gains_db": gains, "heard": heard, "answered": answered}


def run(bench: Bench) -> Result:
    require("nft")
    recorded = {name: clips for name, clips in bench.corpus.wake.items() if name != OTHER_PHRASES}
    if not recorded:
        raise Unavailable("the corpus has no wake words")
    name = max(recorded, key=lambda each: len(recorded[each]))
    clips, chance, result = cycle(recorded[name]), random.Random(0), {}
    with Network() as network, ExitStack() as stack:
        satellites = start_satellites(stack, network, bench.scratch / "nearest", "abc", "--wake-word-name", name)
        for condition, usual in TURNS.items():
            progress(f"{condition}: {bench.count(usual)} turns")
            for each in satellites if condition != "sound" else ():
                each.host.run(["nft", LOSE_A_FIFTH if condition == "lossy" else "flush ruleset"])
            if condition == "killed":
                satellites.pop().process.kill()
            # A word that no satellite detects is a miss of the model, and makes no turn.
            turns = (_turn(satellites, trim(next(clips).samples()), chance) for _ in range(2 * usual))
            heard = (turn for turn in turns if any(turn["heard"]))
            result[condition] = [turn for _, turn in zip(range(bench.count(usual)), heard, strict=False)]
    return result


def rows(result: Result) -> Iterator[Row]:
    turns = result["sound"]
    work = f"Of three satellites, turns in which not exactly one answered, of {len(turns)}"
    yield never(work, sum(sum(turn["answered"]) != 1 for turn in turns))
    nearest = 100 * sum(turn["answered"][turn["distances_m"].index(DISTANCES_M[0])] for turn in turns) / len(turns)
    goal = f"at least {NEAREST_PERCENT}%", nearest >= NEAREST_PERCENT
    yield Row("Those that the nearest answered", nearest, None, "%", "", *goal)
    for condition, name in (("lossy", "With a fifth of the packets lost"), ("killed", "With one satellite killed")):
        counts = [sum(turn["answered"]) for turn in result[condition]]
        work, doubles = f"{name}, turns with no answer, of {len(counts)}", sum(count > 1 for count in counts)
        yield Row(work, counts.count(0), None, "", f"{doubles} with two", "0", 0 not in counts)
