"""Trained and built-in wake words, by themselves and with a second opinion: what they hear, and what wakes them."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from pyopen_wakeword import Model
from wyoming.event import read_event

from compare.bench import Bench, progress, pull
from compare.corpus import OTHER_PHRASES, Clip
from compare.exchange import connect, events_until, send_paced, transcribe
from compare.report import Result, Row
from compare.servers import LOOPBACK, OFFLINE, Server, serve
from compare.signals import RATE, Samples, hiss
from compare.usage import resident_mb
from nookvox.wake.phrase_match import LOOSE, holds_phrase
from nookvox.wake.training.voices import ENGLISH
from rig.process import Process
from rig.tools import Unavailable
from support.acoustics import in_room
from support.command import NOOKVOX

STEP = 1280
WAYS = ("alone", "checked")
PLACES = {"close": "", "room": ", across a room"}
BUILT_IN = [word.value for word in Model]
TIMED_CLIPS = 20  # of each word


def _train(bench: Bench, folder: Path) -> list[Result]:
    """Train each phrase with the real command. The voices are there, and the cache is empty."""
    pull(bench.data_dir, *ENGLISH)
    folder.mkdir()
    (folder / "models").symlink_to(bench.data_dir / "models")
    runs = []
    for name in bench.corpus.phrases:
        progress(f"training {name}")
        began, peak_mb = time.monotonic(), 0.0
        with Process([NOOKVOX, "train", name, "--data-dir", folder], env=OFFLINE) as process:
            while process.running:
                peak_mb = max(peak_mb, resident_mb(process.pid))
                time.sleep(0.5)
        if not (folder / f"wake-words/{name}.tflite").exists():
            raise RuntimeError(process.log)
        runs.append({"seconds": time.monotonic() - began, "peak_mb": peak_mb})
    return runs


def _padded(clip: Clip, place: str, seed: int) -> Samples:
    samples = in_room(clip.samples(), seed) if place == "room" else clip.samples()
    samples = np.pad(samples, (0, RATE + -(len(samples) + RATE) % STEP))
    return (samples + hiss(len(samples) / RATE)).astype(np.float32)


def _detections(server: Server, sounds: Sequence[Samples], words: list[str]) -> list[list[str]]:
    """The words that are detected in each sound, when all are played in a row."""
    with connect(server.port) as client:
        client.send("detect", names=words, keeps_audio=True)
        client.send_chunks(np.zeros(25 * STEP))
        for sound in sounds:
            client.send_chunks(sound, chunk_bytes=8 * STEP)
        client.send("ping")
        events = [event.data for event in events_until(client.read, "pong") if event.type == "detection"]
    ends, found = 25 * STEP + np.cumsum([len(sound) for sound in sounds]), [[] for _ in sounds]
    for event in events:
        found[np.searchsorted(ends, event["timestamp"] * RATE // 1000)].append(event["name"])
    return found


def _delay_s(server: Server, sound: Samples, word: str) -> float | None:
    """In real time: from sending the audio at which the word is detected, to the detection."""
    with connect(server.port) as client, client.socket.makefile("rb") as file, ThreadPoolExecutor(1) as reader:
        client.send("detect", names=[word], keeps_audio=True)
        events = events_until(partial(read_event, file), "pong")
        answers = reader.submit(lambda: [(time.monotonic(), each) for each in events if each.type == "detection"])
        send_paced(client, sound, STEP, began := time.monotonic())
        client.send("ping")
        return next((at - began - event.data["timestamp"] / 1000 for at, event in answers.result()), None)


def run(bench: Bench) -> Result:
    corpus, folder = bench.corpus, bench.scratch / "trained"
    if not corpus.phrases:
        raise Unavailable("the corpus has no phrases/NAME/")
    result: Result = {"training": _train(bench, folder), "trained": list(corpus.phrases), "places": {}}
    words = [*corpus.phrases, *BUILT_IN]
    said = {word: bench.some(clips) for word, clips in (corpus.phrases | corpus.wake).items() if word in words}
    phrases = bench.some(corpus.wake.get(OTHER_PHRASES, []))
    others = [
        *phrases,
        *bench.some(corpus.talk),
        *(each for clips in corpus.speech.values() for each in bench.some(clips)),
    ]
    with ExitStack() as stack:
        asr = stack.enter_context(serve(bench, "asr", "ours"))
        common = ["--custom-model-dir", folder / "wake-words", "--refractory-seconds", "2"]
        flags = ["--no-second-opinion"], ["--second-opinion-uri", f"tcp://{LOOPBACK}:{asr.port}"]
        servers = [stack.enter_context(serve(bench, "wake", "ours", flags=[*common, *each])) for each in flags]
        # The other phrases may include the trained ones, and have no transcripts.
        texts = {clip: transcribe(asr.port, clip.samples(), "en").text for clip in phrases}
        others = [clip for clip in others if texts.get(clip) != ""]

        def holds(clip: Clip, word: str) -> bool:
            return holds_phrase(texts[clip], word, LOOSE) if clip in texts else holds_phrase(clip.text, word)

        for place in PLACES:
            progress(f"listening: {place}")
            sounds = [_padded(clip, place, seed) for seed, clip in enumerate(others)]
            scores = result["places"][place] = {"hours": sum(map(len, sounds)) / RATE / 3600}
            for way, server in zip(WAYS, servers, strict=True):
                scores[way] = {word: {"false": []} for word in words}
                for clip, found in zip(others, _detections(server, sounds, words), strict=True):
                    for word in (each for each in found if not holds(clip, each)):
                        scores[way][word]["false"].append(clip.name)
                for word, clips in said.items():
                    found = _detections(server, [_padded(clip, place, at) for at, clip in enumerate(clips)], [word])
                    scores[way][word]["heard"] = [bool(each) for each in found]
        progress("timing")
        timed = [(word, clip) for word, clips in said.items() for clip in bench.some(clips, TIMED_CLIPS)]
        with ThreadPoolExecutor(len(servers)) as pool:
            sounds = (partial(_delay_s, sound=_padded(clip, "room", 0), word=word) for word, clip in timed)
            pairs = [list(pool.map(delay_s, servers)) for delay_s in sounds]
        result["delays_s"] = [checked - alone for alone, checked in pairs if None not in (alone, checked)]
        result["was_too_slow"] = "too slow" in servers[1].process.log
    return result


def rows(result: Result) -> Iterator[Row]:
    first, *later = result["training"]
    yield Row("Training the first word", first["seconds"], None, "s", "", "under 360 s", first["seconds"] < 360)
    if seconds := max((each["seconds"] for each in later), default=0):
        yield Row("Training a later word", seconds, None, "s", "", "under 120 s", seconds < 120)
    peak_mb = max(each["peak_mb"] for each in result["training"])
    yield Row("Peak memory of training, all processes", peak_mb, None, "MB", "", "under 1,500 MB", peak_mb < 1500)
    for place, where in PLACES.items():
        scores = result["places"][place]
        yield from _trained_rows(scores, result["trained"], where)
        yield from _built_in_rows(scores, where)
    median_ms, worst_ms = 1000 * np.quantile(result["delays_s"], [0.5, 1])
    work = f"With a second opinion, the longest added delay of {len(result['delays_s'])} detections"
    outcome = f"median {median_ms:.0f} ms" + "; it was left out for a while, as too slow" * result["was_too_slow"]
    yield Row(work, worst_ms, None, "ms", outcome, "at most 300 ms", worst_ms <= 300)


def _trained_rows(scores: Result, words: list[str], where: str) -> Iterator[Row]:
    for word in words:
        for way, how, least, most in (("alone", "by itself", 90, 2), ("checked", "with a second opinion", 95, 0.5)):
            heard, false = scores[way][word]["heard"], len(scores[way][word]["false"])
            share, outcome = 100 * float(np.mean(heard)), f"{false} false in {scores['hours']:.1f} h"
            target, met = f"{least}%, {most} an hour", share >= least and false / scores["hours"] <= most
            judged = ("", None) if where else (target, met)
            yield Row(f'Trained "{word}" {how}{where}: heard, of {len(heard)}', share, None, "%", outcome, *judged)


def _built_in_rows(scores: Result, where: str) -> Iterator[Row]:
    alone, checked = ([scores[way][word] for word in BUILT_IN] for way in WAYS)
    worst, worst_alone = (max(len(each["false"]) for each in way) / scores["hours"] for way in (checked, alone))
    work = f"Built-in words with a second opinion{where}: the worst one's false wakes an hour"
    yield Row(work, worst, None, "", f"{worst_alone:.1f} without", "under 0.5", worst < 0.5)
    pairs = [
        pair
        for a, b in zip(alone, checked, strict=True)
        for pair in zip(a.get("heard", []), b.get("heard", []), strict=True)
    ]
    if kept := [is_kept for was_heard, is_kept in pairs if was_heard]:
        lost = 100 * kept.count(False) / len(kept)
        yield Row(f"Of their {len(kept)} detections, those that it loses", lost, None, "%", "", "at most 1%", lost <= 1)
