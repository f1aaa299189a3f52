"""Whole sentences, right or wrong, when each side is told the home's names; and what must be left alone."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from compare import house
from compare.bench import Bench, digest, progress, pull
from compare.exchange import transcribe
from compare.report import Result, Row, never
from compare.scoring import normalise
from compare.servers import serve
from compare.signals import Samples
from nookvox.asr.home.files import read_home
from support.client import pcm

NOT_COMMANDS = ("words", "read")  # the ends of such folders' names
LEFT_PERCENT = 98
OPENS = re.compile(r"^(please )?(open|unlock|raise|lift)\b")

Clips = Iterable[tuple[str, str, Samples]]  # each with its set and its text


def _heard(bench: Bench, side: str, flags: list[object], language: str, clips: Clips) -> list[str]:
    texts = []
    with serve(bench, "asr", side, flags=flags) as server, bench.peer_answers("names") as known:
        for _, _, samples in clips:
            key = digest(pcm(samples), repr([language, *flags]).encode())
            texts.append(known[key] if key in known else transcribe(server.port, samples, language).text)
            if side == "peer":
                known[key] = texts[-1]
    return texts


def _compare(bench: Bench, home: Path, more: list[object], language: str, clips: Clips) -> list[Result]:
    given = read_home(home)
    names = [*(name for place in given.areas + given.floors for name in place), *(e.name for e in given.entities)]
    ours = _heard(bench, "ours", ["--home", home, *more], language, clips)
    peer = _heard(bench, "peer", ["--initial-prompt", f"{', '.join(names)}."], language, clips)
    return [
        {"set": name, "language": language, "reference": text, "ours": mine, "peer": theirs}
        for (name, text, _), mine, theirs in zip(clips, ours, peer, strict=True)
    ]


def _left_alone(bench: Bench, home: Path, more: list[object], clips: Clips) -> list[Result]:
    repaired, free = (_heard(bench, "ours", flags, "en", clips) for flags in (["--home", home, *more], []))
    return [
        {"set": name, "reference": text, "ours": mine, "free": unaided}
        for (name, text, _), mine, unaided in zip(clips, repaired, free, strict=True)
    ]


def run(bench: Bench) -> Result:
    commands: list[Result] = []
    folders = {name: bench.some(clips) for name, clips in bench.corpus.speech.items()}
    for language, home in sorted(bench.corpus.homes.items()):
        progress(f"commands in {language}")
        clips = [
            (name, clip.text, clip.samples())
            for name, some in folders.items()
            for clip in some
            if clip.language == language and not name.endswith(NOT_COMMANDS)
        ]
        commands += _compare(bench, home, [], language, clips)
    progress("commands and other sentences in the made-up home")
    pull(bench.data_dir, *house.VOICES)
    own, others = (
        [("the made-up home", *clip) for clip in house.spoken(kind, bench.data_dir, bench.corpus.noises(), bench.limit)]
        for kind in ("commands", "others")
    )
    more: list[object] = ["--sentences-dir", house.SENTENCES]
    commands += _compare(bench, house.HOME, more, "en", own)
    people = [(name, clip) for name, some in folders.items() if name.endswith(NOT_COMMANDS) for clip in some]
    others += [(name, clip.text, clip.samples()) for name, clip in people]
    return {"commands": commands, "others": _left_alone(bench, house.HOME, more, others)}


def _same(first: str, second: str, language: str = "en") -> bool:
    return normalise(first, language) == normalise(second, language)


def rows(result: Result) -> Iterator[Row]:
    for name, group in groupby(result["commands"], lambda item: item["set"]):
        items = list(group)
        ours, peer = (
            sum(not _same(i["reference"], i[side], i["language"]) for i in items) for side in ("ours", "peer")
        )
        work = f"With the home's names, wrong sentences in {name}, of {len(items)}"
        yield Row(work, ours, peer, target="at most half", met=2 * ours <= peer)
    others = result["others"]
    changed = [item for item in others if not _same(item["ours"], item["free"])]
    left = 100 * (1 - len(changed) / len(others))
    work = f"Sentences that are no command, left as heard, of {len(others)}"
    yield Row(work, left, None, "%", target=f"at least {LEFT_PERCENT}%", met=left >= LEFT_PERCENT)
    yield never("Those that became an unlock or an open", sum(bool(OPENS.match(i["ours"].lower())) for i in changed))
