"""Piper: the wait for the first audible sample and for the whole reply, gaps, and the sound itself."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from compare.bench import SIDES, Bench, in_turn, progress
from compare.exchange import synthesize
from compare.replies import ENDINGS, replies
from compare.report import Result, Row, faster, medians_ms, never
from compare.servers import serve_both
from compare.signals import Samples, playback
from support.voices import assert_same_sound, unsliced

SETTLE_S = 0.25
WHOLE_FACTOR = 1.15


def _is_unsliced(samples: Samples, text: str) -> bool:
    try:
        assert_same_sound(samples, unsliced(text))
    except AssertionError:
        return False
    return True


def run(bench: Bench) -> Result:
    items: list[Result] = [{"text": text} for text in bench.some(list(islice(replies(), 2 * len(ENDINGS))))]
    sounds = {}
    with serve_both(bench, "tts") as servers:
        for index, item in enumerate(items):
            progress(f"reply {index + 1} of {len(items)}")
            for side in in_turn(index, SETTLE_S):
                spoken = synthesize(servers[side].port, item["text"])
                audible, gaps = playback(spoken.chunks, spoken.rate)
                item[side] = {"chunk": spoken.chunks[0][0], "audible": audible, "gaps": gaps, "seconds": spoken.seconds}
                sounds[side, index] = np.concatenate([samples for _, samples in spoken.chunks])
    # Only now, since it would take the cores from the services.
    for index, item in enumerate(items):
        item["same_samples"] = _is_unsliced(sounds["ours", index], item["text"])
    return {"replies": items}


def rows(result: Result, ahead: float = 5) -> Iterator[Row]:
    items = result["replies"]
    headline = "Text to speech: the first sound of a reply"
    yield faster("Piper, request to first audible sample", *medians_ms(items, "audible"), ahead, headline)
    yield faster("Piper, request to first chunk", *medians_ms(items, "chunk"))
    ours, peer = medians_ms(items)
    outcome, target = f"{ours / peer:.2f}x as much", f"at most {WHOLE_FACTOR}x"
    yield Row("Piper, the whole reply", ours, peer, "ms", outcome, target, ours <= WHOLE_FACTOR * peer)
    gaps = (sum(item[side]["gaps"] > 0 for item in items) for side in SIDES)
    yield never(f"Replies with a gap in playback, of {len(items)}", *gaps)
    yield never(f"Replies unlike unsliced synthesis, of {len(items)}", sum(not item["same_samples"] for item in items))
