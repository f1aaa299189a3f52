"""Commands said to the real satellite while a television talks: whether the turn ends, and whether it is understood."""

import random
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby

from compare.bench import SIDES, Bench, progress
from compare.corpus import Clip
from compare.kitchen import Kitchen, Scene, spoken_turn, start_services, turns_in_each
from compare.names import judge_for, verdict
from compare.report import Result, Row
from compare.signals import trim
from rig.sound_card import SoundCard
from rig.tools import Unavailable
from support.acoustics import with_television
from support.speech import speak

FOLDERS = ("en-synthetic", "en-recorded")
BELOW_DB = (10, None, 20, 5)  # the television against the talker; None is a quiet room
TARGET = FOLDERS[0], BELOW_DB[0]
IN_TIME_PERCENT, RIGHT_PERCENT, WRONG_PERCENT = 90, 80, 3
IN_TIME_S = 1.5
BEFORE_S = 4
CHIME_GAIN = 0.3  # from the speaker to the microphone
WAKE_WORD = "alexa"  # its model hears Piper's voice best, so that few commands go untried


def _scenes(bench: Bench, clip: Clip) -> dict[int | None, Scene]:
    """The same turn and programme, at each of the television's levels."""
    chance = random.Random(clip.name)
    turn = spoken_turn(trim(speak(f"{WAKE_WORD.title()}.")), clip, BEFORE_S, chance)
    programme = trim(chance.choice(bench.corpus.talk).samples())
    seed = chance.getrandbits(32)
    return {db: replace(turn, sound=with_television(turn.sound, programme, db, seed)) for db in BELOW_DB}


def run(bench: Bench) -> Result:
    corpus = bench.corpus
    if not (corpus.talk and "en" in corpus.homes and (folders := [each for each in FOLDERS if each in corpus.speech])):
        raise Unavailable(f"the corpus needs talk, an English home, and {' or '.join(FOLDERS)}")
    judge, turns = judge_for("en", corpus.homes["en"]), []
    with ExitStack() as stack:
        kitchens = []
        for side in SIDES:
            # The rig's echo is a stream on the sound server, which ducking would turn down.
            flags = [*start_services(bench, stack, side), "--duck-volume", "1", "--wake-word-name", WAKE_WORD]
            kitchens.append(Kitchen(bench, stack, stack.enter_context(SoundCard(echo_gain=CHIME_GAIN)), flags))
        for folder in folders:
            clips = bench.some([clip for clip in corpus.speech[folder] if judge.command(clip.text)])
            scenes = [_scenes(bench, clip) for clip in clips]
            for below_db in BELOW_DB:
                progress(f"{folder}, television {below_db} dB below")
                heard = turns_in_each(kitchens, [each[below_db] for each in scenes])
                for clip, each in zip(clips, heard, strict=True):
                    sides = {side: turn | verdict(judge, clip.text, turn["text"]) for side, turn in each.items()}
                    turns.append({"folder": folder, "below_db": below_db, "reference": clip.text} | sides)
    return {"turns": turns}


def _is_in_time(turn: Result) -> bool:
    return turn["wait_s"] is not None and 0 <= turn["wait_s"] <= IN_TIME_S


def _is_cut(turn: Result) -> bool:
    return turn["wait_s"] is not None and turn["wait_s"] < 0


def rows(result: Result) -> Iterator[Row]:
    for (folder, below_db), group in groupby(result["turns"], lambda turn: (turn["folder"], turn["below_db"])):
        turns = list(group)
        woken = [[turn[side] for turn in turns if turn[side]["woke"]] for side in SIDES]
        name = f"{folder}, " + ("quiet" if below_db is None else f"talk {below_db} dB below")
        is_target = (folder, below_db) == TARGET
        in_time = [100 * sum(map(_is_in_time, each)) / max(1, len(each)) for each in woken]
        cut = " and ".join(str(sum(map(_is_cut, each))) for each in woken)
        goal = (f"at least {IN_TIME_PERCENT}%", in_time[0] >= IN_TIME_PERCENT) if is_target else ("", None)
        work = f"{name}: turns that end within {IN_TIME_S} s, of the {len(woken[0])} of {len(turns)} that woke it"
        yield Row(work, *in_time, "%", f"{cut} cut", *goal)
        right, wrong = ([sum(t["verdict"] == v for t in each) for each in woken] for v in ("right", "wrong"))
        percents = [100 * count / max(1, len(each)) for count, each in zip(right, woken, strict=True)]
        is_met = percents[0] >= RIGHT_PERCENT and 100 * wrong[0] < WRONG_PERCENT * len(woken[0])
        goal = (f"at least {RIGHT_PERCENT}%, under {WRONG_PERCENT}% wrong", is_met) if is_target else ("", None)
        yield Row("Those that were right", *percents, "%", f"{wrong[0]} and {wrong[1]} wrong", *goal)
