"""How often the wake word is heard during a reply, in simulated reverberant rooms, and how often it is heard falsely.

It passes if, with the default echo cancellation, each level of echo keeps 85% of the quiet room's detections. Run it
with the project's Python: .venv/bin/python benchmarks/echo.py [CORPUS ...]
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
from echo_listener import REPLY_AT, Listener, listen, listener_for, pipeline_in
from echo_room import Room, count, mixed, sounding_span

from nookvox.core.audio.files import read_audio
from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples, resample
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import SatelliteSettings, WakeSettings
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.turn.events import Woke
from rig.tools import MODELS
from support.command import VOICE, nookvox
from support.speech import speak

Condition = tuple[str, str] | None  # a cancellation and a level of echo, or None for the quiet room

TARGET = 0.85
CANCELLATIONS = ("linear", "webrtc", "off")
ECHO_GAINS = {"No echo": 0.0, "Moderate echo": 1.0, "Loud echo": 10 ** (15 / 20)}
WORD_AT_S = (0.5, 3)  # into the reply
LATEST_S = 1  # after the word's end, for a detection to count
PIPER_WORDS = 40
PIPER_PITCHES = (0.8, 1.1)
REPLIES = (
    "Today will be mostly cloudy with a high of twelve degrees, and light rain is expected late in the afternoon.",
    "The front door is locked, the garage is closed, and three of the lights upstairs are still switched on.",
    "Your shopping list has milk, bread, apples and coffee on it, and I have just added a packet of brown rice.",
    "The washing machine finished about ten minutes ago, and the dishwasher has another half an hour to go.",
    "You have two appointments tomorrow, the dentist at nine in the morning and dinner with Alex at seven.",
    "Okay, now playing the evening news in the living room, and after that a collection of quiet piano music.",
)
OWN_WORD_REPLIES = (
    "{}, turn on the lamp.",
    "To get my attention, just say {}, and then tell me what you need.",
    "I am listening for one phrase only. {}. Nothing else will wake me.",
)


@dataclass(frozen=True)
class Corpus:
    words: dict[str, list[Samples]]
    others: dict[str, list[Samples]]  # by kind; none of them holds a wake word


def read_corpus(folders: list[Path], limit: int | None) -> Corpus:
    words, others = defaultdict(list), defaultdict(list)
    for folder in folders:
        for path in sorted(folder.glob("wake/*/*.wav")):
            (others["Other phrases"] if path.parent.name == "none" else words[path.parent.name]).append(path)
        for kind in ("speech", "noise"):
            for path in sorted(folder.glob(f"{kind}/**/*.wav")):
                others[kind.capitalize()].append(path)
    if not words:
        raise SystemExit("Found no recordings of a wake word. They belong in CORPUS/wake/WORD/*.wav.")

    def read(groups: dict[str, list[Path]]) -> dict[str, list[Samples]]:
        return {
            name: [np.concatenate([NO_SAMPLES, *read_audio(path)]) for path in paths[:limit]]
            for name, paths in groups.items()
        }

    return Corpus(read(words), read(others))


def piper_corpus(limit: int | None, chance: np.random.Generator) -> Corpus:
    """One voice at several pitches, which is easier to detect than people are."""

    def said(text: str) -> Samples:
        return resample(speak(text), round(SPEECH_RATE_HZ * chance.uniform(*PIPER_PITCHES)), SPEECH_RATE_HZ)

    word = WakeSettings().wake_word_name[0]
    words = [said(f"{phrase_of(word)}.") for _ in range(limit or PIPER_WORDS)]
    return Corpus({word: words}, {"Speech": [said(text) for text in REPLIES[:limit]]})


def trial(word: str, recording: Samples, replies: list[Samples], chance: np.random.Generator) -> list[Condition]:
    """The conditions under which the word is heard, all in one room."""
    listener, room = listener_for(word), Room(chance)
    reply, earlier_reply = (replies[index] for index in chance.choice(len(replies), 2, replace=False))
    start, end = sounding_span(recording)
    word_at = REPLY_AT + count(chance.uniform(*WORD_AT_S))
    quiet = mixed(room.hiss(word_at + end - start + count(LATEST_S)), room.talker(recording), word_at - start)
    while REPLY_AT + len(reply) < len(quiet):  # the reply must outlast the word
        reply = np.concatenate([reply, earlier_reply])
    echo = room.echo(reply)

    def heard(wakes: list[Woke]) -> bool:
        return bool(wakes) and wakes[0].position > word_at  # an earlier one is false, and would have ended the reply

    conditions: list[Condition] = [None] if heard(listen([listener], quiet)) else []
    for cancellation, (level, gain) in product(CANCELLATIONS, ECHO_GAINS.items()):
        pipeline = pipeline_in(room, cancellation, gain, earlier_reply)
        if heard(listen([listener], mixed(quiet, gain * echo, REPLY_AT), reply, pipeline)):
            conditions.append((cancellation, level))
    return conditions


def report_detections(corpus: Corpus, seed: int, jobs: int) -> bool:
    heard: Counter[Condition] = Counter()
    replies = [speak(text) for text in REPLIES]
    trials = [(word, recording) for word, recordings in corpus.words.items() for recording in recordings]
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        outcomes = [
            pool.submit(trial, word, recording, replies, np.random.default_rng([seed, number]))
            for number, (word, recording) in enumerate(trials)
        ]
        for done, outcome in enumerate(outcomes, 1):
            heard.update(outcome.result())
            if done % 20 == 0:
                print(f"{done} of {len(trials)} recordings", file=sys.stderr)
    quiet = heard[None]
    words = ", ".join(f"{len(recordings)} of {word}" for word, recordings in corpus.words.items())
    print(f"Recordings: {words}. Heard in a quiet room: {quiet} of {len(trials)}.\n")
    if not quiet:
        return False
    rows = [
        [name, *(f"{heard[name, level]} ({heard[name, level] / quiet:.0%})" for level in ECHO_GAINS)]
        for name in CANCELLATIONS
    ]
    print("Heard during a reply, and as a share of the quiet room's:\n")
    print_table(["echo_cancellation", *ECHO_GAINS], rows)
    default = SatelliteSettings().echo_cancellation
    return all(heard[default, level] >= TARGET * quiet for level in ECHO_GAINS)


def report_false_wakes(corpus: Corpus, listeners: dict[str, Listener], limit: int | None, seed: int) -> None:
    chance = np.random.default_rng(seed)
    wakes: Counter[str] = Counter()
    samples: Counter[str] = Counter()
    for kind, recordings in corpus.others.items():
        for recording in recordings:
            room = Room(chance)
            microphone = mixed(room.hiss(len(recording) + count(LATEST_S)), room.talker(recording), 0)
            wakes[kind] += len(listen(listeners.values(), microphone))
            samples[kind] += len(recording)

    def play(kind: str, text: str, listening: Iterable[Listener]) -> None:
        room, reply = Room(chance), speak(text)
        hiss, echo = room.hiss(REPLY_AT + len(reply) + count(LATEST_S)), room.echo(reply)
        for cancellation, gain in product(CANCELLATIONS, filter(None, ECHO_GAINS.values())):
            row, microphone = f"{kind}, {cancellation}", mixed(hiss, gain * echo, REPLY_AT)
            samples[row] += len(reply)
            for woke in listen(listening, microphone, reply, pipeline_in(room, cancellation, gain, speak(REPLIES[0]))):
                wakes[row] += 1
                when = f"{(woke.position - REPLY_AT) / SPEECH_RATE_HZ:.1f} s into {text!r}"
                print(f"{woke.word} woke {when} ({cancellation}, gain {gain:.1f})", file=sys.stderr)

    for text in REPLIES[:limit]:
        play("Echo of replies", text, listeners.values())
    for listener, text in product(listeners.values(), OWN_WORD_REPLIES[:limit]):
        play("Echo of replies that say the word", text.format(listener.word.phrase), [listener])
    hours = {kind: length / SPEECH_RATE_HZ / 3600 for kind, length in samples.items()}
    rows = [[kind, f"{hours[kind]:.3f}", str(wakes[kind]), f"{wakes[kind] / hours[kind]:.1f}"] for kind in hours]
    print(f"False wakes, summed over {', '.join(listeners)}; the echo is half moderate and half loud:\n")
    print_table(["Sound", "Hours", "False wakes", "Per hour"], rows)


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    layout = "Folders with WAV files under wake/WORD/, wake/none/, speech/ and noise/. Unset, Piper speaks."
    parser.add_argument("corpus", nargs="*", type=Path, metavar="CORPUS", help=layout)
    parser.add_argument("--limit", type=int, metavar="N", help="Use at most N recordings of each word and kind.")
    parser.add_argument("--seed", type=int, default=0, help="[0]")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="[one for each core]")
    options = parser.parse_args()
    if options.jobs < 1 or (options.limit is not None and options.limit < 1):
        parser.error("--limit and --jobs must be at least 1")
    if (pulled := nookvox("models", "pull", VOICE, "--data-dir", MODELS, timeout=600)).returncode:
        raise SystemExit(pulled.stderr)
    began = time.monotonic()
    try:
        if options.corpus:
            corpus = read_corpus(options.corpus, options.limit)
        else:
            corpus = piper_corpus(options.limit, np.random.default_rng(options.seed))
        listeners = {word: listener_for(word) for word in corpus.words}
    except NookvoxError as error:
        raise SystemExit(str(error)) from None
    passed = report_detections(corpus, options.seed, options.jobs)
    report_false_wakes(corpus, listeners, options.limit, options.seed)
    verdict = "Passed" if passed else f"FAILED: the default keeps less than {TARGET:.0%}"
    print(f"{verdict}. It took {time.monotonic() - began:.0f} s.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
