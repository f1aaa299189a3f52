"""What a home of 2,000 entities costs: at the start, in memory, for a sentence that matches, and for a repair."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median

import yaml

from compare import house
from compare.bench import Bench, in_turn, progress, pull
from compare.exchange import transcribe
from compare.report import Result, Row
from compare.servers import serve
from compare.usage import peak_mb

ENTITIES = 2000
CLIPS = 40
READY_S, MORE_MB, MATCH_MS = 10, 250, 20
SPOTS = "Attic Balcony Basement Bathroom Bedroom Cellar Cloakroom Deck Den Driveway Gym Landing Laundry Library Loft "
SPOTS += "Lounge Office Pantry Playroom Porch Shower Stairs Sunroom Terrace Workshop"
SIDES = "Back Corner East Front Left Lower Main North Right South Upper West"
THINGS = {
    "light": "Light,Lamp,Spotlight,Strip",
    "switch": "Plug,Heater,Charger",
    "sensor": "Temperature,Humidity,Power",
    "cover": "Blind,Shutter",
    "media_player": "Speaker",
    "lock": "Lock",
    "scene": "Evening",
}


def _write_home(path: Path) -> Path:
    home = yaml.safe_load(house.HOME.read_text("utf-8"))
    things = [(domain, thing) for domain, some in THINGS.items() for thing in some.split(",")]
    every = list(product(SPOTS.split(), SIDES.split(), things))
    for spot, side, (domain, thing) in random.Random(0).sample(every, ENTITIES - len(home["entities"])):
        home["entities"].append({"name": f"{spot} {side} {thing}", "domain": domain, "area": spot})
    path.write_text(json.dumps(home))
    return path


def run(bench: Bench) -> Result:
    pull(bench.data_dir, *house.VOICES)
    clips = list(house.spoken("commands", bench.data_dir, bench.corpus.noises(), bench.count(CLIPS)))[::2]
    home = ["--home", _write_home(bench.scratch / "large-home.yaml"), "--sentences-dir", house.SENTENCES]
    result: Result = {"clips": [{"reference": text} for text, _ in clips]}
    with ExitStack() as stack:
        servers = {}
        # The peer here is nookvox without a home.
        for side, flags in (("ours", home), ("peer", [])):
            began = time.monotonic()
            servers[side] = stack.enter_context(serve(bench, "asr", "ours", flags=flags))
            result[side] = {"ready_s": time.monotonic() - began}
        for index, (item, (text, samples)) in enumerate(zip(result["clips"], clips, strict=True)):
            progress(text)
            for side in in_turn(index):
                heard = transcribe(servers[side].port, samples, "en")
                item[side] = {"text": heard.text, "seconds": heard.seconds}
        for side, server in servers.items():
            result[side]["peak_mb"] = peak_mb(server.process.pid)
    return result


def rows(result: Result) -> Iterator[Row]:
    ready_s, more_mb = result["ours"]["ready_s"], result["ours"]["peak_mb"] - result["peer"]["peak_mb"]
    yield Row(
        f"With {ENTITIES:,} entities: to the first answer", ready_s, None, "s", "", f"{READY_S} s", ready_s < READY_S
    )
    yield Row("Memory added", more_mb, None, "MB", "", f"under {MORE_MB} MB", more_mb < MORE_MB)
    pairs = [(clip["ours"], clip["peer"]) for clip in result["clips"]]
    if kept := [1000 * (ours["seconds"] - plain["seconds"]) for ours, plain in pairs if ours["text"] == plain["text"]]:
        added = median(kept)
        yield Row(
            f"Added to a sentence left as heard ({len(kept)})",
            added,
            None,
            "ms",
            "",
            f"{MATCH_MS} ms",
            added <= MATCH_MS,
        )
    if repaired := [ours["seconds"] / plain["seconds"] for ours, plain in pairs if ours["text"] != plain["text"]]:
        work, times = f"A corrected command takes this many times as long ({len(repaired)})", median(repaired)
        yield Row(work, times, None, target="at most 2", met=times <= 2)
