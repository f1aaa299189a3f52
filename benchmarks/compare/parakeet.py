"""Parakeet beside the peer's Whisper base: the wait and the errors, on the same clips sent at once."""

from collections.abc import Iterator
from dataclasses import asdict

from compare.asr import error_rates
from compare.bench import Bench, in_turn, progress
from compare.exchange import transcribe
from compare.report import Result, Row, faster, medians_ms
from compare.servers import serve_both
from compare.usage import peak_mb
from rig.tools import Unavailable
from support.command import nookvox

CLIPS = 32  # of each folder


def run(bench: Bench) -> Result:
    if (pulled := nookvox("models", "pull", "parakeet", "--data-dir", bench.data_dir, timeout=3600)).returncode:
        raise Unavailable(pulled.stderr.splitlines()[-1])
    items = []
    with serve_both(bench, "asr", model="parakeet") as servers:
        for folder, clips in bench.corpus.speech.items():
            progress(folder)
            for index, clip in enumerate(bench.some(clips, CLIPS)):
                item: Result = {"clip": clip.name, "language": clip.language, "reference": clip.text}
                for side in in_turn(index):
                    item[side] = asdict(transcribe(servers[side].port, clip.samples(), clip.language))
                items.append(item)
        return {"clips": items, "peak_mb": [peak_mb(server.process.pid) for server in servers.values()]}


def rows(result: Result) -> Iterator[Row]:
    clips = result["clips"]
    yield faster("Parakeet beside the peer's Whisper base, sent at once", *medians_ms(clips))
    for language in sorted({clip["language"] for clip in clips}):
        some = [clip for clip in clips if clip["language"] == language]
        yield Row(f"Parakeet's WER, {language} ({len(some)} clips)", *error_rates(some), "%")
    yield Row("Parakeet's peak memory, all processes", *result["peak_mb"], "MB")
