"""A real satellite on a sound card, with one side's services, and spoken turns as its microphone gets them."""

import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from compare.bench import SIDES, Bench
from compare.corpus import Clip
from compare.names import home_flags, prompt_flags
from compare.report import Result
from compare.servers import LOOPBACK, satellite_command, serve
from compare.signals import RATE, Samples, trim
from rig.process import Argv, Process
from rig.sound_card import SoundCard
from support.acoustics import speech_level
from support.command import data_dir_with_models, free_port
from support.satellite import Remote
from support.speech import speak

AFTER_S = 3
GAP_S, WORD_GAIN_DB = (0.2, 1.2), (-2, 4)  # from the wake word to the command, and the word's level against it
TRANSCRIPT_S = 5
STAGGER_S = 3  # between the sides, so that the two do not decode at once


@dataclass(frozen=True)
class Scene:
    sound: Samples
    command_ends_s: float


def spoken_turn(word: Samples, command: Clip, before_s: float, chance: random.Random) -> Scene:
    """The wake word and the command, close to the microphone, with silence around them."""
    said = trim(command.samples())
    word = word * speech_level(said) / speech_level(word) * 10 ** (chance.uniform(*WORD_GAIN_DB) / 20)
    speech = np.concatenate([speak(before_s), word, speak(chance.uniform(*GAP_S)), said, speak(AFTER_S)])
    return Scene(speech, len(speech) / RATE - AFTER_S)


def start_services(bench: Bench, stack: ExitStack, side: str) -> Argv:
    """Start a side's services with the English home, and return the flags that lead a satellite to them."""
    home = bench.corpus.homes["en"]
    flags = {"asr": home_flags(home, []) if side == "ours" else prompt_flags(home), "tts": []}
    ports = {role: stack.enter_context(serve(bench, role, side, flags=more)).port for role, more in flags.items()}
    return [part for role, port in ports.items() for part in (f"--{role}-uri", f"tcp://{LOOPBACK}:{port}")]


class Kitchen:
    """One satellite. It answers by itself, as no Home Assistant is connected."""

    def __init__(self, bench: Bench, stack: ExitStack, card: SoundCard, flags: Argv) -> None:
        self.card, self.esphome_port = card, free_port()
        folder = data_dir_with_models(Path(mkdtemp(dir=bench.scratch)) / "kitchen")
        argv = [*satellite_command("Kitchen", folder, f"tcp://{LOOPBACK}:0"), *flags]
        self.process = stack.enter_context(
            Process([*argv, "--esphome-uri", f"{LOOPBACK}:{self.esphome_port}"], env=card.env)
        )
        self.remote = stack.enter_context(Remote(folder / "satellite/0"))
        self.remote.wait_until_it_hears()

    def turn(self, scene: Scene) -> Result:
        """The wait is until the satellite stops listening. It is None if that does not happen during the sound."""
        remote, wait_s, text = self.remote, None, ""
        remote.forget()
        with ThreadPoolExecutor(1) as pool:
            began, playing = time.monotonic(), pool.submit(self.card.say, scene.sound)
            while wait_s is None and not playing.done():
                time.sleep(0.01)
                if remote.all("streaming-stopped"):
                    wait_s = time.monotonic() - began - scene.command_ends_s
            woke = bool(remote.all("detection"))
            with suppress(TimeoutError):
                text = remote.expect("transcript", timeout=TRANSCRIPT_S * woke)["text"]
            self._end_turn()
        return {"woke": woke, "wait_s": wait_s, "text": text}

    def _end_turn(self) -> None:
        if self.remote.state["phase"] != "idle":
            self.remote.ctl("stop")
        self.remote.ctl("cancel-timer", all=True)


def turns_in_each(kitchens: Sequence[Kitchen], scenes: Sequence[Scene]) -> list[dict[str, Result]]:
    """Play the scenes in both sides' kitchens, the second a little behind the first. Each result is by side."""

    def play(kitchen: Kitchen, late_s: float) -> list[Result]:
        time.sleep(late_s)
        return [kitchen.turn(scene) for scene in scenes]

    with ThreadPoolExecutor(len(kitchens)) as pool:
        results = list(pool.map(play, kitchens, (0, STAGGER_S)))
    return [dict(zip(SIDES, each, strict=True)) for each in zip(*results, strict=True)]
