"""Measure nookvox beside wyoming-faster-whisper, wyoming-piper, pyopen-wakeword and openwakeword."""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from compare import (
    asr,
    busy,
    home,
    idle,
    large_home,
    links,
    live,
    long_audio,
    music,
    names,
    nearest,
    one_core,
    parakeet,
    scale,
    stop,
    television,
    tts,
    wake,
    words,
)
from compare.bench import Bench, progress, pull
from compare.chart import draw
from compare.corpus import make_corpus, read_corpus
from compare.report import Row, table, tables_for_users
from rig.tools import MODELS, TOOLS, Unavailable
from support.command import VOICE

PARTS = {
    "home": home,
    "links": links,
    "asr": asr,
    "live": live,
    "parakeet": parakeet,
    "tts": tts,
    "busy": busy,
    "one-core": one_core,
    "wake": wake,
    "words": words,
    "stop": stop,
    "long-audio": long_audio,
    "names": names,
    "television": television,
    "music": music,
    "nearest": nearest,
    "large-home": large_home,
    "scale": scale,
    "idle": idle,
}


def _parts(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if unknown := [name for name in names if name not in PARTS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(PARTS)}")
    return names


def _options() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="script/benchmark", description=__doc__)
    add = parser.add_argument
    layout = "NAME.wav with NAME.txt, wake/WORD/, wake/none/, phrases/WORDS/, noise/, talk/*.flac, homes/LANG.yaml."
    add("corpus", nargs="*", type=Path, metavar="CORPUS_FOLDER", help=f"{layout} [made by Piper]")
    parts = f"Of {', '.join(PARTS)}; none only reports the stored results. [all]"
    add("--only", type=_parts, default=list(PARTS), metavar="PART,...", help=parts)
    add("--threads", type=int, default=cores, metavar="N", help=f"For each side. [{cores}]")
    add("--data-dir", type=Path, default=MODELS, metavar="DIR", help="Where the models are kept. [.tools/models]")
    add("--output", type=Path, default=TOOLS / "benchmark", metavar="DIR", help="For the results. [.tools/benchmark]")
    add("--limit", type=int, metavar="N", help="At most N items of each folder or kind, for a quick look.")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}")
    if options.limit is not None and options.limit < 1:
        parser.error("--limit must be 1 or more")
    for folder in options.corpus:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    return options


def _measure(options: argparse.Namespace, scratch: Path) -> None:
    # The user's own settings would change what is measured.
    os.environ["XDG_CONFIG_HOME"] = str(scratch)
    for name in [name for name in os.environ if name.startswith(("NOOKVOX_", "WYOMING_", "WYO_"))]:
        del os.environ[name]
    pull(MODELS, VOICE)  # the rig speaks with this copy
    pull(options.data_dir, "base", VOICE)
    corpus = read_corpus(options.corpus or [make_corpus(scratch / "corpus")])
    bench = Bench(corpus, options.threads, options.data_dir.resolve(), options.output, scratch, options.limit)
    for name in options.only:
        began = time.monotonic()
        progress(f"== {name}")
        try:
            result = {"conditions": bench.conditions()} | PARTS[name].run(bench)
        except Unavailable as reason:
            progress(f"{name} was not measured: {reason}")
            continue
        (options.output / f"{name}.json").write_text(json.dumps(result, indent=1, ensure_ascii=False) + "\n")
        progress(f"{name} took {time.monotonic() - began:.0f} s")


def _report(output: Path) -> None:
    rows: list[Row] = []
    conditions: dict[str, list[str]] = {}
    for name, part in PARTS.items():
        if (file := output / f"{name}.json").exists():
            result = json.loads(file.read_text())
            rows += part.rows(result)
            if part is home:
                draw(home.timelines(result), output / "chart.svg")
            conditions.setdefault(result["conditions"], []).append(name)
    if not rows:
        raise SystemExit(f"{output} holds no results.")
    notes = [f"{', '.join(names)}: {each}." for each, names in conditions.items()]
    print("\n\n".join([table(rows, with_targets=True), *notes]))
    (output / "results.md").write_text("\n\n".join([*tables_for_users(rows), *notes]) + "\n")
    progress(f"The results are in {output}")


def main() -> int:
    options = _options()
    options.output.mkdir(parents=True, exist_ok=True)
    if options.only:
        with tempfile.TemporaryDirectory(prefix="nookvox-benchmark-") as scratch:
            _measure(options, Path(scratch))
    _report(options.output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
