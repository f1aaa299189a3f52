"""Commands said to the real satellite while a television talks: whether the turn ends, and whether it is understood."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import groupby, product

import numpy as np

from compare.bench import SIDES, Bench, progress
from compare.corpus import Clip
from compare.names import home_flags, judge_for, prompt_flags, verdict
from compare.report import Result, Row
from compare.servers import LOOPBACK, satellite_command, serve
from compare.signals import RATE, Samples, trim
from rig.process import Process
from rig.sound_card import SoundCard
from rig.tools import Unavailable
from support.acoustics import speech_level, with_television
from support.command import data_dir_with_models
from support.satellite import Remote
from support.speech import speak

FOLDERS = ("en-synthetic", "en-recorded")
BELOW_DB = (10, None, 20, 5)  # the television against the talker; None is a quiet room
TARGET = FOLDERS[0], BELOW_DB[0]
IN_TIME_PERCENT, RIGHT_PERCENT, WRONG_PERCENT = 90, 80, 3
IN_TIME_S = 1.5
BEFORE_S, AFTER_S = 4, 3
GAP_S, WORD_GAIN_DB = (0.2, 1.2), (-2, 4)  # from the wake word to the command, and the word's level against it
CHIME_GAIN = 0.3  # from the speaker to the microphone
WAKE_WORD = "Okay Nabu."


class _Kitchen:
    """One side's services, and a satellite that uses them."""

    def __init__(self, bench: Bench, stack: ExitStack, side: str) -> None:
        home = bench.corpus.homes["en"]
        flags = home_flags(home, []) if side == "ours" else prompt_flags(home)
        asr, tts = (
            stack.enter_context(serve(bench, role, side, flags=more)) for role, more in (("asr", flags), ("tts", []))
        )
        self._card = stack.enter_context(SoundCard(echo_gain=CHIME_GAIN))
        folder = data_dir_with_models(bench.scratch / f"television-{side}")
        uris = ["--asr-uri", f"tcp://{LOOPBACK}:{asr.port}", "--tts-uri", f"tcp://{LOOPBACK}:{tts.port}"]
        argv = [*satellite_command(side, folder, f"tcp://{LOOPBACK}:0"), *uris, "--duck-volume", "1"]
        stack.enter_context(Process(argv, env=self._card.env))
        self._remote = Remote(folder / "satellite/0")
        self._remote.wait_until_it_hears()

    def turn(self, sound: Samples, command_ends_s: float) -> Result:
        """The wait is until the satellite stops listening. It is None if that does not happen during the sound."""
        remote, wait_s, text = self._remote, None, ""
        remote.forget()
        with ThreadPoolExecutor(1) as pool:
            began, playing = time.monotonic(), pool.submit(self._card.say, sound)
            while wait_s is None and not playing.done():
                time.sleep(0.01)
                if remote.all("streaming-stopped"):
                    wait_s = time.monotonic() - began - command_ends_s
            woke = bool(remote.all("detection"))
            with suppress(TimeoutError):
                text = remote.expect("transcript", timeout=5 * woke)["text"]
            remote.ctl("stop")
        return {"woke": woke, "wait_s": wait_s, "text": text}


def _scene(bench: Bench, clip: Clip, below_db: int | None) -> tuple[Samples, float]:
    """What the microphone gets, and when the command ends in it."""
    chance, command, word = random.Random(clip.name), trim(clip.samples()), trim(speak(WAKE_WORD))
    word = word * speech_level(command) / speech_level(word) * 10 ** (chance.uniform(*WORD_GAIN_DB) / 20)
    speech = np.concatenate([speak(BEFORE_S), word, speak(chance.uniform(*GAP_S)), command, speak(AFTER_S)])
    programme = trim(chance.choice(bench.corpus.talk).samples())
    return with_television(speech, programme, below_db, chance.getrandbits(32)), len(speech) / RATE - AFTER_S


def run(bench: Bench) -> Result:
    corpus = bench.corpus
    if not (corpus.talk and "en" in corpus.homes and (folders := [each for each in FOLDERS if each in corpus.speech])):
        raise Unavailable(f"the corpus needs talk, an English home, and {' or '.join(FOLDERS)}")
    judge, turns = judge_for("en", corpus.homes["en"]), []
    with ExitStack() as stack, ThreadPoolExecutor(len(SIDES)) as pool:
        kitchens = [_Kitchen(bench, stack, side) for side in SIDES]
        for folder, below_db in product(folders, BELOW_DB):
            progress(f"{folder}, television {below_db} dB below")
            for clip in bench.some([clip for clip in corpus.speech[folder] if judge.command(clip.text)]):
                scene, started = _scene(bench, clip, below_db), []
                for kitchen in kitchens:  # the second follows late, so that the two do not decode at once
                    time.sleep(AFTER_S * bool(started))
                    started.append(pool.submit(kitchen.turn, *scene))
                heard = zip(SIDES, (each.result() for each in started), strict=True)
                sides = {side: turn | verdict(judge, clip.text, turn["text"]) for side, turn in heard}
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
