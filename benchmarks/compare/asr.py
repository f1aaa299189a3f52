"""Whisper base on clips sent at once: the wait and the errors, clean and in noise."""

import random
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from compare.bench import SIDES, Bench, digest, in_turn, progress
from compare.corpus import is_command
from compare.exchange import transcribe
from compare.report import Result, Row, faster, medians_ms, never
from compare.scoring import character_error_rate, loops, normalise, word_error_rate
from compare.servers import serve_both
from compare.signals import Samples, mix
from rig.tools import Unavailable
from support.client import pcm

LANGUAGES = {"en": "English", "fr": "French"}  # the others are reported together
AHEAD = 5
SNR_DB = 10
TIMED_PER_FOLDER = 12  # the peer is asked these again, even if its transcripts are known
WER_MARGIN, CER_MARGIN = 2, 0.5


def _questions(bench: Bench) -> Iterator[tuple[Result, Samples, bool]]:
    """Each clip's description, its sound, and whether it must be timed."""
    noises = bench.corpus.noises()
    for folder, clips in bench.corpus.speech.items():
        clips = bench.some(clips)
        timed = bench.some([clip for clip in clips if is_command(clip.text)] or clips, TIMED_PER_FOLDER)
        for noisy in (False, True):
            for clip in clips:
                samples = clip.samples()
                if noisy:
                    samples = mix(samples, random.Random(clip.name).choice(noises), SNR_DB)
                about = {"clip": clip.name, "folder": folder, "noisy": noisy, "language": clip.language}
                yield about | {"reference": clip.text}, samples, clip in timed
    for number, samples in bench.some(list(enumerate(noises))):
        yield {"clip": f"noise/{number:03}", "folder": None, "language": "en", "reference": ""}, samples, False


def run(bench: Bench) -> Result:
    if not bench.corpus.speech:
        raise Unavailable("the corpus has no speech")
    questions = list(_questions(bench))
    weights = (bench.data_dir / "models/whisper/base/manifest.json").read_bytes()
    with serve_both(bench, "asr") as servers, bench.peer_answers("asr") as known:
        for index, (item, samples, timed) in enumerate(questions):
            key = digest(pcm(samples), item["language"].encode(), weights)
            for side in in_turn(index):
                if side == "peer" and key in known and not timed:
                    item[side] = {"text": known[key]}
                else:
                    item[side] = asdict(transcribe(servers[side].port, samples, item["language"]))
            known[key] = item["peer"]["text"]
            if index % 20 == 0:
                progress(f"clip {index + 1} of {len(questions)}")
    return {"clips": [item for item, _, _ in questions]}


def error_rates(clips: list[Result]) -> list[float]:
    return [word_error_rate((c["reference"], c[side]["text"], c["language"]) for c in clips) for side in SIDES]


def by_language_group(clips: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    """English takes fewer tokens than the rest, and the full window less often. One median would say little."""
    for group in (*LANGUAGES.values(), "other languages"):
        if some := [clip for clip in clips if LANGUAGES.get(clip["language"], "other languages") == group]:
            yield group, some


def rows(result: Result) -> Iterator[Row]:
    everything = result["clips"]
    speech, noise = [c for c in everything if c["folder"]], [c for c in everything if not c["folder"]]
    for group, clips in by_language_group(speech):
        commands = [clip for clip in clips if is_command(clip["reference"])] or clips
        clean, noisy = (medians_ms(clip for clip in commands if clip["noisy"] == each) for each in (False, True))
        headline = f"Speech to text: a command in {group}" if group in LANGUAGES.values() else None
        yield faster(f"Whisper base, a command in {group}, sent at once", *clean, AHEAD, headline)
        yield faster(f"Whisper base, a command in {group}, with noise at {SNR_DB} dB", *noisy)
    for (folder, noisy), alike in groupby(speech, lambda clip: (clip["folder"], clip["noisy"])):
        clips = list(alike)
        name = f"{folder}{', noisy' * noisy} ({len(clips)} clips)"
        ours, peer = error_rates(clips)
        yield faster(f"Wait, {name}", *medians_ms(clips))
        outcome, target = f"{ours - peer:+.1f} points", f"at most +{WER_MARGIN}"
        yield Row(f"WER, {name}", ours, peer, "%", outcome, target, ours - peer <= WER_MARGIN)
    for language in sorted({clip["language"] for clip in speech}):
        clips = [clip for clip in speech if clip["language"] == language and not clip["noisy"]]
        ours, peer = (
            character_error_rate((c["reference"], c[side]["text"], language) for c in clips) for side in SIDES
        )
        outcome, target = f"{ours - peer:+.1f} points", f"at most +{CER_MARGIN}"
        yield Row(f"CER, {language} ({len(clips)} clips)", ours, peer, "%", outcome, target, ours - peer <= CER_MARGIN)
    looping = (sum(loops(c["reference"], c[side]["text"], c["language"]) for c in everything) for side in SIDES)
    yield never(f"Transcripts that loop, of {len(everything)}", *looping)
    invented = (sum(bool(normalise(clip[side]["text"], "en")) for clip in noise) for side in SIDES)
    yield Row(f"Noise clips given a text, of {len(noise)}", *invented)
