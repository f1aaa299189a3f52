"""The wake word and commands while the satellite's speaker plays, 10 dB louder than the talker."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from compare.bench import SIDES, Bench, progress
from compare.corpus import OTHER_PHRASES
from compare.kitchen import Kitchen, spoken_turn, start_services, turns_in_each
from compare.names import judge_for, verdict
from compare.report import Result, Row, never
from compare.signals import RATE, Samples, trim
from rig.loudspeaker import Loudspeaker
from rig.pipewire import PipeWireCard
from rig.sound_card import SoundCard
from rig.tools import Unavailable
from support.acoustics import TALKER_LEVEL, speech_level, with_television
from support.esphome_client import EsphomeClient
from support.music import PEAK, song
from support.radio import Radio


@dataclass(frozen=True)
class Condition:
    name: str
    programme: str | None = None  # "music" or "talk"
    is_own: bool = False
    card: type[SoundCard] = SoundCard
    delay_s: float = 0

    @property
    def target_percent(self) -> int:
        return 90 if self.is_own else 80


CONDITIONS = (
    Condition("a quiet room"),
    Condition("our own music", "music", is_own=True),
    Condition("our own talk radio, on PipeWire", "talk", is_own=True, card=PipeWireCard, delay_s=0.4),
    Condition("another program's music, on PipeWire", "music", card=PipeWireCard),
    Condition("another program's talk radio", "talk", delay_s=0.4),
)
FOLDER = "en-synthetic"
LOUDER_DB = 10
BEFORE_S = 1.5
SONG_S = 60
PLAYED_WORDS, PLAYED_EVERY_S = 12, 3


def _talk(bench: Bench, seconds: float) -> Samples:
    passages = (trim(clip.samples()) for clip in bench.corpus.talk)
    return np.resize(np.concatenate([PEAK * each / np.abs(each).max() for each in passages]), round(seconds * RATE))


def _programme(bench: Bench, kind: str, words: list[Samples], seconds: float) -> tuple[Samples, float]:
    """It begins by saying the wake word itself, again and again. Also returns for how long."""
    seconds += (opening_s := (1 + len(words)) * PLAYED_EVERY_S)
    songs = (song(SONG_S, seed) for seed in range(1 + int(seconds / SONG_S)))
    sound = np.concatenate(list(songs)) if kind == "music" else _talk(bench, seconds)
    for number, word in enumerate(words, 1):
        sound[number * PLAYED_EVERY_S * RATE :][: len(word) + RATE // 2] = np.pad(
            PEAK * word / np.abs(word).max(), RATE // 4
        )
    return sound.astype(np.float32), opening_s


@contextmanager
def _playing(kitchen: Kitchen, file: Path, *, is_own: bool) -> Iterator[None]:
    """Play the file, and fail if it has stopped before the end of the block."""
    if not is_own:
        with kitchen.card.play_as_another_program(file) as player:
            yield
            player.check_running()
        return
    with closing(Radio()) as radio, EsphomeClient(kitchen.esphome_port) as client:
        client.music(volume=1, media_url=radio.add("/programme.wav", file.read_bytes()))
        yield
        if kitchen.remote.state["music"] != "playing":
            raise RuntimeError("the music stopped too soon")


def _loudspeaker(condition: Condition, programme: Samples) -> Loudspeaker:
    loudspeaker = Loudspeaker(gain=1, delay_s=condition.delay_s)
    level = speech_level(loudspeaker.sound(programme))
    return replace(loudspeaker, gain=TALKER_LEVEL * 10 ** (LOUDER_DB / 20) / level)


def run(bench: Bench) -> Result:
    corpus = bench.corpus
    recorded = {name: clips for name, clips in corpus.wake.items() if name != OTHER_PHRASES}
    if not (recorded and corpus.talk and "en" in corpus.homes and FOLDER in corpus.speech):
        raise Unavailable(f"the corpus needs wake words, talk, an English home, and {FOLDER}")
    name, judge = max(recorded, key=lambda each: len(recorded[each])), judge_for("en", corpus.homes["en"])
    words = (trim(clip.samples()) for clip in cycle(recorded[name]))
    clips, chance = bench.some([clip for clip in corpus.speech[FOLDER] if judge.command(clip.text)]), random.Random(0)
    turns = [spoken_turn(next(words), clip, BEFORE_S, chance) for clip in clips]
    scenes = [replace(turn, sound=with_television(turn.sound, None, None, seed)) for seed, turn in enumerate(turns)]
    played_words, result = [next(words) for _ in range(bench.count(PLAYED_WORDS))], {}
    longest_s = 20 + sum(1.5 * len(scene.sound) / RATE for scene in scenes)
    with ExitStack() as lasting:
        services = [start_services(bench, lasting, side) for side in SIDES]
        for condition in CONDITIONS:
            progress(condition.name)
            with ExitStack() as stack:
                programme, opening_s = _programme(bench, condition.programme or "talk", played_words, longest_s)
                soundfile.write(file := bench.scratch / "programme.wav", programme, RATE)
                kitchens = []
                for flags in services:
                    card = stack.enter_context(condition.card())
                    stack.enter_context(_loudspeaker(condition, programme).start(card))
                    kitchens.append(Kitchen(bench, stack, card, [*flags, "--wake-word-name", name]))
                for kitchen in kitchens if condition.programme else ():
                    stack.enter_context(_playing(kitchen, file, is_own=condition.is_own))
                time.sleep(opening_s * bool(condition.programme))
                false_wakes = sum(len(kitchen.remote.all("detection")) for kitchen in kitchens)
                heard = [
                    {side: turn | verdict(judge, clip.text, turn["text"]) for side, turn in each.items()}
                    for clip, each in zip(clips, turns_in_each(kitchens, scenes), strict=True)
                ]
            result[condition.name] = {"false_wakes": false_wakes, "turns": heard}
    return result | {"played_words": len(SIDES) * len(played_words), "references": [clip.text for clip in clips]}


def _counts(turns: list[Result], key: str, value: object) -> list[int]:
    return [sum(turn[side][key] == value for turn in turns) for side in SIDES]


def rows(result: Result) -> Iterator[Row]:
    quiet = result[CONDITIONS[0].name]["turns"]
    woke, right = sum(_counts(quiet, "woke", True)), _counts(quiet, "verdict", "right")
    yield Row(f"Turns that are right in a quiet room, of {len(quiet)}", *right)
    for condition in CONDITIONS[1:]:
        turns, least = result[condition.name]["turns"], condition.target_percent
        heard = 100 * sum(_counts(turns, "woke", True)) / max(1, woke)
        work = f"Over {condition.name}: wake words heard, of the quiet room's"
        yield Row(work, heard, None, "%", "", f"at least {least}%", heard >= least)
        ours, peer = (100 * count / max(1, right[0]) for count in _counts(turns, "verdict", "right"))
        wrong = "{} and {} wrong".format(*_counts(turns, "verdict", "wrong"))
        yield Row(
            "Turns that are right, of ours in the quiet room",
            ours,
            peer,
            "%",
            wrong,
            f"at least {least}%",
            ours >= least,
        )
    played = result["played_words"] * len(CONDITIONS[1:])
    yield never(
        f"Wakes by the {played} wake words that were played", sum(result[c.name]["false_wakes"] for c in CONDITIONS)
    )
