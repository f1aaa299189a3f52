"""Commands, judged by their meaning, when each side is told the home's names; and what must be left alone.

A transcript is right if hassil finds the same intent and slots in it as in what was said, wrong if it finds others, and
missed if it finds none. A clip whose own text means nothing to hassil is left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from compare import house
from compare.bench import SIDES, Bench, digest, progress, pull
from compare.exchange import transcribe
from compare.report import Result, Row, never
from compare.scoring import normalise
from compare.servers import serve
from compare.signals import Samples
from nookvox.asr.home.files import read_home, read_sentences
from nookvox.asr.home.matcher import CommandMatcher
from support.acoustics import in_room
from support.client import pcm

NOT_COMMANDS = ("words", "read")  # the ends of such folders' names
RECORDED, ROOMS = "recorded", 3  # such folders are also heard in this many rooms
HELD_OUT = ("de", "es")  # no rule or threshold was chosen with a look at these
RIGHT_PERCENT, ROOM_PERCENT, WRONG_PERCENT, LEFT_PERCENT = 92, 85, 1.5, 98
SHARED, ROOM, MADE_UP = "shared", "room", "made-up"

Clips = Sequence[tuple[str, str, Samples]]  # each with its set and its text


def _heard(bench: Bench, side: str, flags: list[object], language: str, clips: Clips) -> list[str]:
    texts = []
    with serve(bench, "asr", side, flags=flags) as server, bench.peer_answers("names") as known:
        for _, _, samples in clips:
            key = digest(pcm(samples), repr([language, *flags]).encode())
            texts.append(known[key] if key in known else transcribe(server.port, samples, language).text)
            if side == "peer":
                known[key] = texts[-1]
    return texts


@cache
def judge_for(language: str, home: Path, *sentences: Path) -> CommandMatcher:
    return CommandMatcher(language, read_sentences(list(sentences)).get(language, []), read_home(home))


def home_flags(home: Path, sentences: list[Path]) -> list[object]:
    return ["--home", home, *(each for folder in sentences for each in ("--sentences-dir", folder))]


def prompt_flags(home: Path) -> list[object]:
    """The nearest that the peer has to a home: its names as the prompt."""
    given = read_home(home)
    names = [*(name for place in given.areas + given.floors for name in place), *(e.name for e in given.entities)]
    return ["--initial-prompt", f"{', '.join(names)}."]


def verdict(judge: CommandMatcher, said: str, heard: str) -> Result:
    command = judge.command(heard)
    outcome = "right" if command == judge.command(said) else "wrong" if command else "missed"
    return {"text": heard, "verdict": outcome, "opens": outcome == "wrong" and _newly_opens(judge, said, heard)}


def _newly_opens(judge: CommandMatcher, before: str, after: str) -> bool:
    meaning = sentence.meaning if (sentence := judge.read(after).sentence) else None
    opens = meaning and judge.grammar.opens(judge.grammar.normalizer.plain(after), meaning)
    return bool(opens) and judge.command(after) not in (None, judge.command(before))


def _compare(bench: Bench, home: Path, sentences: list[Path], language: str, clips: Clips) -> list[Result]:
    judge = judge_for(language, home, *sentences)
    clips = [clip for clip in clips if judge.command(clip[1])]
    ours = _heard(bench, "ours", home_flags(home, sentences), language, clips)
    peer = _heard(bench, "peer", prompt_flags(home), language, clips)
    return [
        {"set": name, "language": language, "reference": text}
        | {"ours": verdict(judge, text, mine), "peer": verdict(judge, text, theirs)}
        for (name, text, _), mine, theirs in zip(clips, ours, peer, strict=True)
    ]


def _left_alone(bench: Bench, clips: Clips) -> list[Result]:
    judge = judge_for("en", house.HOME, house.SENTENCES)
    repaired, free = (
        _heard(bench, "ours", each, "en", clips) for each in (home_flags(house.HOME, [house.SENTENCES]), [])
    )
    return [
        {"set": name, "reference": text, "ours": mine, "free": unaided, "opens": _newly_opens(judge, unaided, mine)}
        for (name, text, _), mine, unaided in zip(clips, repaired, free, strict=True)
    ]


def run(bench: Bench) -> Result:
    commands: list[Result] = []
    folders = {name: bench.some(clips) for name, clips in bench.corpus.speech.items()}
    spoken = [(name, clip) for name, some in folders.items() for clip in some]
    for language, home in sorted(bench.corpus.homes.items()):
        progress(f"commands in {language}")
        some = [(name, clip) for name, clip in spoken if clip.language == language and not name.endswith(NOT_COMMANDS)]
        clips = [(SHARED, clip.text, clip.samples()) for _, clip in some]
        far = [clip for name, clip in some if name.endswith(RECORDED)] * ROOMS
        clips += [(ROOM, clip.text, in_room(clip.samples(), seed)) for seed, clip in enumerate(far)]
        commands += _compare(bench, home, [], language, clips)
    progress("commands and other sentences in the made-up home")
    pull(bench.data_dir, *house.VOICES)
    own, others = (
        [(MADE_UP, *clip) for clip in house.spoken(kind, bench.data_dir, bench.corpus.noises(), bench.limit)]
        for kind in ("commands", "others")
    )
    others += [(name, clip.text, clip.samples()) for name, clip in spoken if name.endswith(NOT_COMMANDS)]
    # Some of these are commands to hassil, such as "stop" and "play Open Arms". They are judged as commands.
    judge = judge_for("en", house.HOME, house.SENTENCES)
    own += [(MADE_UP, text, samples) for _, text, samples in others if judge.command(text)]
    others = [clip for clip in others if not judge.command(clip[1])]
    commands += _compare(bench, house.HOME, [house.SENTENCES], "en", own)
    return {"commands": commands, "others": _left_alone(bench, others)}


def _percent(items: list[Result], outcome: str) -> list[float]:
    return [100 * sum(item[side]["verdict"] == outcome for item in items) / len(items) for side in SIDES]


def _right(name: str, items: list[Result], target: float | None) -> Iterator[Row]:
    if items:
        ours, peer = _percent(items, "right")
        wrong = " and ".join(str(sum(item[side]["verdict"] == "wrong" for item in items)) for side in SIDES)
        goal = (f"at least {target}%", ours >= target) if target else ("", None)
        yield Row(f"With the home, commands right: {name}, of {len(items)}", ours, peer, "%", f"{wrong} wrong", *goal)


def rows(result: Result) -> Iterator[Row]:
    commands, others = result["commands"], result["others"]
    shared, room, made_up = ([item for item in commands if item["set"] == name] for name in (SHARED, ROOM, MADE_UP))
    for language in sorted({item["language"] for item in shared}, key=lambda each: (each in HELD_OUT, each)):
        name = language + " (held out)" * (language in HELD_OUT)
        for row in _right(name, [item for item in shared if item["language"] == language], RIGHT_PERCENT):
            yield (replace(row, headline="Commands understood in French, with the home") if language == "fr" else row)
    if shared:
        ours, peer = _percent(shared, "wrong")
        work = f"Of all {len(shared)}, those that became another command"
        yield Row(work, ours, peer, "%", target=f"under {WRONG_PERCENT}%", met=ours < WRONG_PERCENT)
    yield from _right("recorded, across a room", room, ROOM_PERCENT)
    yield from _right("the made-up home, in noise", made_up, None)
    opened = (sum(item[side]["opens"] for item in commands) for side in SIDES)
    yield never(f"Commands that became an unlock or an opening, of {len(commands)}", *opened)
    changed = [item for item in others if normalise(item["ours"], "en") != normalise(item["free"], "en")]
    left = 100 * (1 - len(changed) / len(others))
    work = f"Sentences that are no command, left as heard, of {len(others)}"
    yield Row(work, left, None, "%", target=f"at least {LEFT_PERCENT}%", met=left >= LEFT_PERCENT)
    yield never("Those that became an unlock or an opening", sum(item["opens"] for item in changed))
