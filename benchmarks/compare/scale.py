"""More work: ten times the input, several clients at once, and a larger Whisper."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import numpy as np

from compare.asr import error_rates
from compare.bench import SIDES, Bench, in_turn, progress, pull
from compare.exchange import synthesize, transcribe
from compare.replies import replies
from compare.report import Result, Row, faster, medians_ms
from compare.servers import Server, serve_both
from compare.signals import RATE, Samples, hiss, playback
from compare.usage import peak_mb

CLIENTS = (1, 4, 8)
REQUESTS = 8
SHORT_AUDIO_S = 15
SHORT_TEXT_REPLIES = 2
GROWTH, ALLOWED_GROWTH = 10, 12
SETTLE_S = 0.25

Ask = Callable[[int, Any], float]  # from a port and an input to the seconds that the answer took


def _tenfold(servers: dict[str, Server], ask: Ask, pieces: Sequence[Any], whole: Any) -> Result:
    """Time an input whole and in tenths, so that the long and the short requests have the same content."""
    result: Result = {side: {"tenths": []} for side in SIDES}
    for index, piece in enumerate(pieces):
        for side in in_turn(index, SETTLE_S):
            result[side]["tenths"].append(ask(servers[side].port, piece))
    for side in in_turn(0, SETTLE_S):
        pid = servers[side].process.pid
        before_mb, seconds = peak_mb(pid), ask(servers[side].port, whole)
        result[side] |= {"seconds": seconds, "peak_before_mb": before_mb, "peak_mb": peak_mb(pid)}
    return result


def _crowds(bench: Bench, servers: dict[str, Server], ask: Ask, inputs: Callable[[int], list[Any]]) -> list[Result]:
    crowds = []
    for index, clients in enumerate(CLIENTS):
        progress(f"{clients} at once")
        asked, crowd = inputs(max(clients, bench.count(REQUESTS))), {"clients": clients}
        for side in in_turn(index, SETTLE_S):
            began = time.monotonic()
            with ThreadPoolExecutor(clients) as pool:
                waits = list(pool.map(partial(ask, servers[side].port), asked))
            crowd[side] = {"waits": waits, "seconds": median(waits), "all_seconds": time.monotonic() - began}
        crowds.append(crowd)
    return crowds


def _asr(bench: Bench) -> Result:
    language, commands = bench.corpus.main_commands()
    sounds = [np.concatenate([clip.samples(), hiss(0.3)]) for clip in commands]
    whole = np.resize(np.concatenate(sounds), GROWTH * SHORT_AUDIO_S * RATE)

    def ask(port: int, samples: Samples) -> float:
        return transcribe(port, samples, language).seconds

    with serve_both(bench, "asr") as servers:
        progress(f"{SHORT_AUDIO_S} s and {GROWTH * SHORT_AUDIO_S} s of audio")
        tenfold = _tenfold(servers, ask, bench.some(np.split(whole, GROWTH)), whole)
        crowds = _crowds(bench, servers, ask, lambda count: [sounds[n * len(sounds) // count] for n in range(count)])
    return {"tenfold": tenfold, "crowds": crowds}


def _tts(bench: Bench) -> Result:
    texts = replies()
    pieces = [" ".join(islice(texts, SHORT_TEXT_REPLIES)) for _ in range(GROWTH)]
    # As long as its tenths and all but the same, yet with no sentence that a cache could hold.
    whole = " ".join(pieces).replace(" the ", " one ")

    def first_sound(port: int, text: str) -> float:
        spoken = synthesize(port, text)
        return playback(spoken.chunks, spoken.rate)[0]

    with serve_both(bench, "tts") as servers:
        progress(f"{len(whole) // GROWTH} and {len(whole)} characters")
        tenfold = _tenfold(servers, lambda port, text: synthesize(port, text).seconds, pieces, whole)
        # Every other length, so that each crowd gets a like mix.
        crowds = _crowds(bench, servers, first_sound, lambda count: list(islice(texts, 17))[::2][:count])
    return {"tenfold": tenfold, "crowds": crowds}


def _small(bench: Bench) -> Result:
    folder, clips = next(iter(bench.corpus.speech.items()))
    progress(f"Whisper small on {folder}")
    pull(bench.data_dir, "small")
    items = []
    with serve_both(bench, "asr", model="small") as servers:
        for index, clip in enumerate(bench.some(clips)):
            item: Result = {"clip": clip.name, "language": clip.language, "reference": clip.text}
            for side in in_turn(index):
                item[side] = asdict(transcribe(servers[side].port, clip.samples(), clip.language))
            items.append(item)
    return {"folder": folder, "clips": items}


def run(bench: Bench) -> Result:
    return {"asr": _asr(bench), "tts": _tts(bench), "small": _small(bench)}


def rows(result: Result) -> Iterator[Row]:
    kinds = (("asr", "Whisper base", "audio", "transcript"), ("tts", "Piper", "text", "first audible sample"))
    for role, name, what, answer in kinds:
        sides = [result[role]["tenfold"][side] for side in SIDES]
        ours, peer = (side["seconds"] / float(np.mean(side["tenths"])) for side in sides)
        work = f"{name}, times the time for ten times the {what}"
        yield Row(work, ours, peer, target=f"at most {ALLOWED_GROWTH}", met=ours <= ALLOWED_GROWTH)
        yield faster(f"{name}, that long {what}", *(1000 * side["seconds"] for side in sides))
        yield Row(f"{name}, peak memory by then, all processes", *(side["peak_mb"] for side in sides), "MB")
        for crowd in result[role]["crowds"]:
            yield faster(f"{name}, to {answer}, {crowd['clients']} at once", *medians_ms([crowd]))
    folder, clips = result["small"]["folder"], result["small"]["clips"]
    yield faster(f"Whisper small beside the peer's base, {folder}", *medians_ms(clips))
    yield Row(f"WER of those {len(clips)} clips", *error_rates(clips), "%")
