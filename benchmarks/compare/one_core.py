"""The services held to one core, which is the nearest thing here to a small board."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from compare import tts
from compare.asr import LANGUAGES
from compare.bench import Bench, in_turn, progress
from compare.exchange import transcribe
from compare.report import Result, Row, faster, medians_ms
from compare.servers import serve_both

COMMANDS = 24
AHEAD = 3


def run(bench: Bench) -> Result:
    bench, clips = replace(bench, threads=1), []
    with serve_both(bench, "asr") as servers:
        for language in LANGUAGES:
            progress(language)
            commands = [clip for clip in bench.corpus.commands() if clip.language == language]
            for index, clip in enumerate(bench.some(commands, COMMANDS)):
                heard = {side: transcribe(servers[side].port, clip.samples(), language) for side in in_turn(index)}
                clips.append({"clip": clip.name, "language": language} | {k: asdict(v) for k, v in heard.items()})
    return {"clips": clips} | tts.run(bench)


def rows(result: Result) -> Iterator[Row]:
    for code, language in LANGUAGES.items():
        if clips := [clip for clip in result["clips"] if clip["language"] == code]:
            headline = "Speech to text on one core" if code == "en" else None
            yield faster(f"On one core: Whisper base, {language}, sent at once", *medians_ms(clips), AHEAD, headline)
    yield from (replace(row, work=f"On one core: {row.work}", headline=None) for row in tts.rows(result, AHEAD))
