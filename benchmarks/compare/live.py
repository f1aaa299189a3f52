"""Whisper base on speech in real time: the wait after the pause, and whether a shorter pause cuts a command."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise

import numpy as np

from compare.asr import by_language_group, error_rates
from compare.bench import Bench, in_turn, progress
from compare.corpus import Clip
from compare.exchange import transcribe, transcribe_live
from compare.report import Result, Row, faster, medians_ms, never
from compare.scoring import is_cut
from compare.servers import serve_both
from compare.signals import hiss, trim

LEAD_S, INNER_PAUSE_S, FINAL_PAUSE_S = 0.2, 0.5, 0.7
COMMANDS, JOINS = 12, 6


def _join(port: int, first: Clip, second: Clip) -> Result:
    samples = np.concatenate([hiss(LEAD_S), trim(first.samples()), hiss(INNER_PAUSE_S), trim(second.samples())])
    return {
        "clips": [first.name, second.name],
        "references": [first.text, second.text],
        "language": first.language,
        "live": asdict(transcribe_live(port, samples, first.language, FINAL_PAUSE_S)),
        "file": asdict(transcribe(port, samples, first.language)),
    }


def run(bench: Bench) -> Result:
    commands, clips, joins = bench.corpus.commands(), [], []
    english, others = ([clip for clip in commands if (clip.language == "en") == each] for each in (True, False))
    with serve_both(bench, "asr") as servers:
        for index, clip in enumerate(bench.some(english, COMMANDS) + bench.some(others, COMMANDS)):
            progress(f"live {clip.name}")
            speech = np.concatenate([hiss(LEAD_S), trim(clip.samples())])
            item: Result = {"clip": clip.name, "language": clip.language, "reference": clip.text}
            for side in in_turn(index):
                item[side] = asdict(transcribe_live(servers[side].port, speech, clip.language, FINAL_PAUSE_S))
            clips.append(item)
        pairs = [(a, b) for a, b in pairwise(commands) if a.path.parent == b.path.parent and a.text != b.text]
        for first, second in bench.some(pairs, JOINS):
            progress(f"joined {first.name} and {second.name}")
            joins.append(_join(servers["ours"].port, first, second))
    return {"clips": clips, "joins": joins}


def rows(result: Result) -> Iterator[Row]:
    joins = result["joins"]
    for group, clips in by_language_group(result["clips"]):
        wait = f"{group}, live, the wait after a {FINAL_PAUSE_S} s pause"
        yield faster(f"Whisper base, {wait}", *medians_ms(clips), 20)
        yield Row(f"WER of those {len(clips)} clips", *error_rates(clips), "%")
    for way, name in (("live", "live"), ("file", "from a file")) if joins else ():
        cut = sum(j[way]["interrupted"] or is_cut(*j["references"], j[way]["text"], j["language"]) for j in joins)
        yield never(f"Commands cut at a {INNER_PAUSE_S} s pause, {name}, of {len(joins)}", cut)
