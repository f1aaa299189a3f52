"""End of speech to first reply sound, through a real Home Assistant and a sound card."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from statistics import median

import numpy as np
import soxr

from compare.bench import Bench, progress
from compare.chart import Timeline
from compare.replies import replies
from compare.report import Result, Row, faster, medians_ms, never
from compare.servers import satellite_command, serve
from compare.signals import RATE
from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.process import Process
from rig.recording import AUDIBLE, Recording
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import data_dir_with_models
from support.speech import speak, words
from support.voices import unsliced

SATELLITE_PORT, ESPHOME_PORT = 10700, 6053
COMPLETE = (
    "Turn on the lamp.",
    "Turn off the ceiling light.",
    "What time is it?",
    "Tell me a story.",
    "Turn on the ceiling light.",
    "Is the front door locked?",
    "What is on the list for today?",
    "Start the morning routine.",
    "Who is at home right now?",
    "Let the dog out.",
    "When does the next bus leave?",
    "Make me a cup of coffee.",
    "Where did I leave my keys?",
)
# In Home Assistant's grammar these name a kind of device, so a room may follow.
CAN_GO_ON = ("Open the garage door.", "Turn off the lamp.", "Close the kitchen window.", "Turn off the lights.")
MAX_REPLY_WORDS = 12
VOICE_RATE = 22050
LOUD_SHARE, GAP_S = 0.1, 0.015  # the mixer waits for whole blocks of 20 ms
PAUSED = ("Turn on the lights", 0.5, "in the kitchen.")
# The first two have Home Assistant's token. "ours" has no home, and so cannot tell that a command is complete.
LINKS = {"informed-wyoming": "wyoming", "informed-esphome": "esphome", "ours": "wyoming", "peer": "wyoming"}
# For the peers, the satellite waits so long that Home Assistant's own silence detection always ends the command.
SATELLITE_FLAGS = {"peer": ["--end-silence-seconds", "5"]}
EVENTS = ("stt-vad-end", "stt-end", "intent-end")
AHEAD_IF_COMPLETE, AHEAD = 6, 3.5


@dataclass(frozen=True)
class Room:
    """One side: its own sound card and satellite, and a pipeline of its services."""

    card: SoundCard
    satellite: Process
    pipeline_id: str


def open_room(
    bench: Bench, stack: ExitStack, network: Network, hass: HomeAssistant, side: str, link: str = "wyoming"
) -> Room:
    """An informed side is ours with Home Assistant's token."""
    host, card, engines = network.add_host(side), stack.enter_context(SoundCard()), {}
    flags = {"asr": ["--hass-api", hass.url, "--hass-token", hass.token] * side.startswith("informed"), "tts": []}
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


def _span_s(samples: np.ndarray, rate: int) -> float:
    """From a reply's first loud sample to its last. A gap in playback makes that longer."""
    levels = np.abs(samples.astype(np.float32))
    return float(np.ptp(np.flatnonzero(levels > LOUD_SHARE * levels.max())) / rate)


def ask(hass: HomeAssistant, room: Room, reply: str, *parts: str | float) -> Result:
    hass.websocket("assist_pipeline/pipeline/set_preferred", pipeline_id=room.pipeline_id)
    hass.call_service("tts.clear_cache")
    speech, played = speak("Okay Nabu.", 0.5, *parts), room.satellite.log.count("Played: now")
    with room.card.record("room") as microphone, room.card.record() as speaker:
        room.card.say(speech)
        room.satellite.wait_for_log("Played: now", count=played + 1)
        speaker_began, microphone_began = start_of(speaker), start_of(microphone)
    spoken_at = float(microphone_began + _audible(microphone)[-1])
    seconds = float(speaker_began + _audible(speaker)[0]) - spoken_at
    run, spoken_at = hass.pipeline_runs()[-1], spoken_at + time.time() - time.monotonic()
    events = (each for each in run.events if each["type"] in EVENTS)
    times = {each["type"]: datetime.fromisoformat(each["timestamp"]).timestamp() - spoken_at for each in events}
    times["after_transcript_seconds"] = seconds - times.get("stt-end", 0)
    command = " ".join(part for part in parts if isinstance(part, str))
    # The apology for a misheard command is another text, and may come from a cache.
    understood = words(run.transcript or "") == words(command) and run.reply == reply
    heard = {"transcript": run.transcript, "reply": run.reply, "span_s": _span_s(speaker.samples, speaker.rate)}
    return heard | {"seconds": seconds if understood else None, **times}


def run(bench: Bench) -> Result:
    commands = [*COMPLETE[: 1 + bench.count(len(COMPLETE) - 1)], *bench.some(CAN_GO_ON)]
    short_replies = (each for each in replies() if len(each.split()) <= MAX_REPLY_WORDS)
    turns: list[Result] = [{"command": each, "reply": next(short_replies)} for each in commands]
    with Network() as network, ExitStack() as stack:
        progress("starting Home Assistant, the services and the satellites")
        hass = HomeAssistant(network.add_host("homeassistant"), bench.scratch / "home-assistant")
        for turn in turns:
            hass.add_reply(words(turn["command"]), turn["reply"])
        rooms = {side: open_room(bench, stack, network, hass, side, link) for side, link in LINKS.items()}
        for index, turn in enumerate(turns):
            progress(turn["command"])
            for side in list(rooms)[:: -1 if index % 2 else 1]:
                time.sleep(1)
                turn[side] = ask(hass, rooms[side], turn["reply"], turn["command"])
        paused = [ask(hass, rooms[side], "", *PAUSED)["transcript"] for side in LINKS if side.startswith("informed")]
    for turn in turns:
        turn["span_s"] = _span_s(soxr.resample(unsliced(turn["reply"]), VOICE_RATE, RATE), RATE)
    return {"warm_up": turns[0], "turns": turns[1:], "paused": paused}


def _pairs(result: Result, side: str, commands: Collection[str]) -> list[Result]:
    """The turns with these commands that both this side and the peer understood."""
    turns = (turn for turn in result["turns"] if turn["command"] in commands)
    pairs = [{"ours": turn[side], "peer": turn["peer"]} for turn in turns]
    return [pair for pair in pairs if all(each["seconds"] is not None for each in pair.values())]


def rows(result: Result) -> Iterator[Row]:
    kinds = (("a complete command", COMPLETE, AHEAD_IF_COMPLETE), ("a command that could go on", CAN_GO_ON, AHEAD))
    for link, name in (("esphome", "ESPHome"), ("wyoming", "Wyoming")):
        for kind, commands, target in kinds:
            if pairs := _pairs(result, f"informed-{link}", commands):
                headline = f"From the end of {kind} to the reply's first sound" if link == "esphome" else None
                work = f"End of speech to first reply sound: {kind}, over {name}"
                yield faster(work, *medians_ms(pairs), target, headline)
    if pairs := _pairs(result, "ours", COMPLETE + CAN_GO_ON):
        yield faster("End of speech to first reply sound: any command, with no home", *medians_ms(pairs))
    cut = sum(words(each or "") != words(f"{PAUSED[0]} {PAUSED[2]}") for each in result["paused"])
    yield never(f'"{PAUSED[0]}" cut at a {PAUSED[1]} s pause, of {len(result["paused"])}', cut)
    played = [(turn, side) for turn in result["turns"] for side in LINKS if side != "peer" and turn[side]["seconds"]]
    gaps = sum(turn[side]["span_s"] > turn["span_s"] + GAP_S for turn, side in played)
    yield never(f"Replies with a gap at the speaker, of {len(played)}", gaps)
    missed = (sum(turn[side]["seconds"] is None for turn in result["turns"]) for side in ("informed-esphome", "peer"))
    yield Row(f"Commands misheard and so not timed, of {len(result['turns'])}", *missed)


def timelines(result: Result) -> dict[str, Timeline]:
    """The median time at which each stage of `chart.STAGES` ends, with the home and over ESPHome."""

    def medians(side: str, commands: Collection[str], *keys: str | None) -> list[float]:
        turns = [pair[side] for pair in _pairs(result, "informed-esphome", commands)]
        return [median(turn[key] for turn in turns) if key and turns else 0 for key in keys]

    ours = (None, None, "stt-end", "intent-end", "seconds")
    peer = ("stt-vad-end", "stt-end", "stt-end", "intent-end", "seconds")
    return {
        "nookvox,\na complete command": medians("ours", COMPLETE, *ours),
        "nookvox,\none that could go on": medians("ours", CAN_GO_ON, *ours),
        "wyoming-faster-whisper\nand wyoming-piper": medians("peer", COMPLETE, *peer),
    }
