"""End of speech to first reply sound, through a real Home Assistant and a sound card."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from compare.bench import SIDES, Bench, in_turn, progress
from compare.corpus import COMMANDS
from compare.replies import replies
from compare.report import Result, Row, faster, medians_ms, never
from compare.servers import satellite_command, serve
from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.process import Process
from rig.recording import AUDIBLE, Recording
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import data_dir_with_models
from support.speech import speak, words

SATELLITE_PORT, ESPHOME_PORT = 10700, 6053
# In Home Assistant's grammar these name a kind of device, so a room may follow.
CAN_GO_ON = ("Open the garage door.", "Turn off the lamp.", "Close the kitchen window.")
PAUSED = ("Turn on the lights", 0.5, "in the kitchen.")
# For the peers, the satellite waits so long that Home Assistant's own silence detection always ends the command.
SATELLITE_FLAGS = {"ours": [], "informed": [], "peer": ["--end-silence-seconds", "5"]}


@dataclass(frozen=True)
class Room:
    """One side: its own sound card and satellite, and a pipeline of its services."""

    card: SoundCard
    satellite: Process
    pipeline_id: str


def open_room(
    bench: Bench, stack: ExitStack, network: Network, hass: HomeAssistant, side: str, link: str = "wyoming"
) -> Room:
    """The informed side is ours with Home Assistant's token."""
    host, card, engines = network.add_host(side), stack.enter_context(SoundCard()), {}
    flags = {"asr": ["--hass-api", hass.url, "--hass-token", hass.token] * (side == "informed"), "tts": []}
    for role, domain in (("asr", "stt"), ("tts", "tts")):
        before = set(hass.entities(domain))
        service = serve(bench, role, "peer" if side == "peer" else "ours", host=host, flags=flags[role])
        hass.add_service(host.address, stack.enter_context(service).port)
        added = wait_until(lambda domain=domain, before=before: set(hass.entities(domain)) - before, "the new entity")
        engines[f"{domain}_engine"] = added.pop()
    argv = satellite_command(side, data_dir_with_models(bench.scratch / side), f"tcp://0.0.0.0:{SATELLITE_PORT}")
    satellite = stack.enter_context(
        host.start([*argv, "--no-chime", "--debug", *SATELLITE_FLAGS.get(side, [])], env=card.env)
    )
    satellite.wait_for_log("Listening on")
    host.wait_for_port(SATELLITE_PORT)
    hass.add_service(host.address, ESPHOME_PORT if link == "esphome" else SATELLITE_PORT, link)
    satellite.wait_for_log("Home Assistant connected", count=2 if link == "esphome" else 1)  # again, with the key
    return Room(card, satellite, hass.create_pipeline(name=side, **engines))


def start_of(recording: Recording) -> float:
    """On the monotonic clock. It grows in blocks, so the earliest of many estimates is the right one."""
    estimates = []
    for _ in range(100):
        seconds = recording.seconds
        estimates.append(time.monotonic() - seconds)
        time.sleep(0.002)
    return min(estimates)


def _audible(recording: Recording) -> np.ndarray:
    return np.flatnonzero(np.abs(recording.samples.astype(np.int32)) > AUDIBLE) / recording.rate


def ask(hass: HomeAssistant, room: Room, reply: str, *parts: str | float) -> Result:
    hass.websocket("assist_pipeline/pipeline/set_preferred", pipeline_id=room.pipeline_id)
    hass.call_service("tts.clear_cache")
    speech, played = speak("Okay Nabu.", 0.5, *parts), room.satellite.log.count("Played: now")
    with room.card.record("room") as microphone, room.card.record() as speaker:
        room.card.say(speech)
        room.satellite.wait_for_log("Played: now", count=played + 1)
        speaker_began, microphone_began = start_of(speaker), start_of(microphone)
    sound_at = float(speaker_began + _audible(speaker)[0])
    seconds = sound_at - float(microphone_began + _audible(microphone)[-1])
    run = hass.pipeline_runs()[-1]
    stamps = [datetime.fromisoformat(each["timestamp"]) for each in run.events if each["type"] == "stt-end"]
    after_transcript = sound_at + time.time() - time.monotonic() - stamps[0].timestamp() if stamps else None
    command = " ".join(part for part in parts if isinstance(part, str))
    understood = words(run.transcript or "") == words(command) and run.reply == reply
    # The apology for a misheard command is another text, and may come from a cache.
    times = {"seconds": seconds if understood else None, "after_transcript_seconds": after_transcript}
    return {"transcript": run.transcript, "reply": run.reply, **times}


def run(bench: Bench) -> Result:
    commands = COMMANDS[: 1 + bench.count(len(COMMANDS) - 1)]
    turns: list[Result] = [{"command": each, "reply": reply} for each, reply in zip(commands, replies(), strict=False)]
    with Network() as network, ExitStack() as stack:
        progress("starting Home Assistant, the services and two satellites")
        hass = HomeAssistant(network.add_host("homeassistant"), bench.scratch / "home-assistant")
        for turn in turns:
            hass.add_reply(words(turn["command"]), turn["reply"])
        rooms = {side: open_room(bench, stack, network, hass, side) for side in SATELLITE_FLAGS}
        for index, turn in enumerate(turns):
            progress(turn["command"])
            for side in [*in_turn(index), "informed"]:
                time.sleep(1)
                turn[side] = ask(hass, rooms[side], turn["reply"], turn["command"])
        paused = ask(hass, rooms["informed"], "", *PAUSED)["transcript"]
    return {"warm_up": turns[0], "turns": turns[1:], "paused": paused}


def rows(result: Result) -> Iterator[Row]:
    turns = result["turns"]
    if any(all(turn[side]["seconds"] is not None for side in SIDES) for turn in turns):
        chart = (
            "Home Assistant: end of speech to first reply sound",
            "wyoming-faster-whisper\nand wyoming-piper",
        )
        yield faster("End of speech to first reply sound, through Home Assistant", *medians_ms(turns), 3, chart)
    timed = [turn for turn in turns if None not in (turn["informed"]["seconds"], turn["peer"]["seconds"])]
    informed = {turn["command"]: {"ours": turn["informed"], "peer": turn["peer"]} for turn in timed}
    if complete := [pair for command, pair in informed.items() if command not in CAN_GO_ON]:
        chart = "The same for a complete command, with the home's names", "wyoming-faster-whisper\nand wyoming-piper"
        yield faster("The same, with the home's names", *medians_ms(informed.values()))
        yield faster(f"Of those, the {len(complete)} that cannot be continued", *medians_ms(complete), 5, chart)
    whole = words(f"{PAUSED[0]} {PAUSED[2]}")
    yield never(f'"{PAUSED[0]}" cut at a {PAUSED[1]} s pause, of 1', int(words(result["paused"] or "") != whole))
    missed = (sum(turn[side]["seconds"] is None for turn in turns) for side in SIDES)
    yield Row(f"Commands misheard and so not timed, of {len(turns)}", *missed)
