"""The two links to Home Assistant beside each other: the time to a reply's first sound, with all else the same."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from compare.bench import Bench, progress
from compare.home import ask, open_room
from compare.report import Result, Row
from rig.home_assistant import HomeAssistant
from rig.network import Network

LINKS = ("esphome", "wyoming")
TURNS = 32
COMMAND = "What is on the list for today?"


def run(bench: Bench) -> Result:
    turns: list[Result] = []
    with Network() as network, ExitStack() as stack:
        progress("starting Home Assistant, the services and two satellites")
        hass = HomeAssistant(network.add_host("homeassistant"), bench.scratch / "links-home-assistant")
        rooms = {link: open_room(bench, stack, network, hass, link, link) for link in LINKS}
        for index in range(1 + bench.count(TURNS)):
            hass.set_reply(COMMAND.rstrip("?"), reply := f"Just {index + 2} things.")
            hass.websocket("conversation/process", text=COMMAND)  # the first match after a change takes 50 ms longer
            turns.append({})
            for link in LINKS[:: 1 if index % 2 else -1]:
                time.sleep(0.3)
                turns[-1][link] = ask(hass, rooms[link], reply, COMMAND)
    return {"warm_up": turns[0], "turns": turns[1:]}


def rows(result: Result) -> Iterator[Row]:
    timed = [turn for turn in result["turns"] if all(turn[link]["seconds"] is not None for link in LINKS)]
    for work, key in (
        (f"End of speech to first reply sound over ESPHome, beside our Wyoming link ({len(timed)} turns)", "seconds"),
        ("Of that, from Home Assistant's transcript", "after_transcript_seconds"),
    ):
        esphome, wyoming = (1000 * median(turn[link][key] for turn in timed) for link in LINKS)
        yield Row(work, esphome, wyoming, "ms", f"{esphome - wyoming:+.0f} ms", "no later", esphome <= wyoming)
