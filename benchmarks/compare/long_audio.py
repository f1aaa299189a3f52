"""Long recordings: the words that each side drops when passages of read speech are joined into one."""

from collections.abc import Iterator

import numpy as np

from compare.bench import SIDES, Bench, digest, progress
from compare.exchange import transcribe
from compare.report import Result, Row
from compare.scoring import dropped_words
from compare.servers import serve_both
from compare.signals import RATE, Samples
from rig.tools import Unavailable
from support.client import pcm

RECORDINGS = ((2, 4), (20, 1))  # minutes, and how many of that length


def _recordings(bench: Bench) -> Iterator[tuple[int, list[Samples]]]:
    """Each recording's minutes and passages. Those of one length share no passage."""
    for minutes, count in RECORDINGS:
        talk = (clip.samples() for clip in bench.corpus.talk)
        for _ in range(bench.count(count)):
            passages: list[Samples] = []
            while sum(map(len, passages)) < minutes * 60 * RATE and (passage := next(talk, None)) is not None:
                passages.append(passage)
            if passages:
                yield minutes, passages


def run(bench: Bench) -> Result:
    if not bench.corpus.talk:
        raise Unavailable("the corpus has no talk")
    recordings = []
    with serve_both(bench, "asr") as servers, bench.peer_answers("long-audio") as known:

        def heard(side: str, samples: Samples) -> str:
            key = digest(pcm(samples))
            if side == "peer" and key in known:
                return str(known[key])
            text = transcribe(servers[side].port, samples, "en").text
            known.update({key: text} if side == "peer" else {})
            return text

        for minutes, passages in _recordings(bench):
            progress(f"a recording of {minutes} minutes")
            # The passages have no transcripts. What the peer makes of each alone stands in, which favours the peer.
            reference = " ".join(heard("peer", passage) for passage in passages)
            texts = {side: heard(side, np.concatenate(passages)) for side in SIDES}
            recordings.append({"minutes": minutes, "reference": reference, **texts})
    return {"recordings": recordings}


def rows(result: Result) -> Iterator[Row]:
    for minutes, _ in RECORDINGS:
        some = [each for each in result["recordings"] if each["minutes"] == minutes]
        ours, peer = (sum(dropped_words(each["reference"], each[side], "en") for each in some) for side in SIDES)
        words = sum(len(each["reference"].split()) for each in some)
        work = f"Words dropped from {minutes}-minute recordings, of {words:,}"
        yield Row(work, ours, peer, target="no more", met=ours <= peer)
