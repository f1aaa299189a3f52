"""Speak turns to a real satellite while killing or freezing its sound server, wake worker, services and link.

It passes if every undisturbed turn is answered, if after each fault a wake word works within 15 s and a turn is then
answered, and if memory, descriptors and child processes end at their level after warm-up. It needs what script/test
sets up, and network namespaces. Run it with the project's Python: .venv/bin/python benchmarks/soak_satellite.py
"""

import argparse
import math
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from soak_satellite_faults import FAULTS, Fault
from soak_satellite_home import DIRECT, HOME_ASSISTANT, TURN_S, Home, TurnFailed, Usage, open_home

from rig.tools import MODELS, Unavailable
from support.command import VOICE, nookvox

LINKS = (HOME_ASSISTANT, DIRECT)
TURNS_PER_LINK = 25
LAST_TURNS = 4  # on each link, before the last measurement
RECOVERY_S = 15
GIVE_UP_S = 120
FAULT_LENGTHS_S = (0.5, 2, 5, 14)  # from a hiccup to past the limits on a silent microphone, worker and Home Assistant
MID_TURN_PHASES = ("listening", "thinking", "speaking")
MEMORY_TOLERANCE = 0.1
SPARE_DESCRIPTORS = 4


@dataclass(frozen=True)
class Recovery:
    fault: str
    wake_s: float
    failed_turns: int


@dataclass
class Soak:
    home: Home
    chance: random.Random
    faults: list[Fault]
    began: float = field(default_factory=time.monotonic)
    label: str = "warm-up"
    answered: Counter[str] = field(default_factory=Counter)
    recoveries: list[Recovery] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    deck: list[Fault] = field(default_factory=list)

    def tell(self, news: str) -> None:
        print(f"{time.strftime('%H:%M:%S')}  {self.label}: {news}", flush=True)

    def fail(self, why: str) -> None:
        self.failures.append(f"{self.label}: {why}")
        self.tell(f"FAILED: {why}")

    def wake(self) -> int:
        """Say the wake word until it works, and return where in the log the turn begins."""
        give_up_at = time.monotonic() + GIVE_UP_S
        while (turn := self.home.say_wake_word()) is None:
            if time.monotonic() > give_up_at:
                raise TimeoutError(f"the satellite has been deaf for {GIVE_UP_S} s")
        return turn

    def wake_at_once(self) -> int:
        if (turn := self.home.say_wake_word()) is None:
            self.fail("the wake word was missed with no fault present")
            return self.wake()
        return turn

    def plain_turn(self) -> None:
        try:
            self.answered[self.home.finish_turn(self.wake_at_once())] += 1
        except TurnFailed as error:
            self.fail(f"no answer with no fault present: {error}")

    def draw_fault(self) -> Fault | None:
        """From a shuffled deck, so that even a short run meets many kinds."""
        if not any(self.home.link in fault.links for fault in self.deck):
            self.deck += self.chance.sample(self.faults, len(self.faults))
        fault = next((fault for fault in self.deck if self.home.link in fault.links), None)
        if fault:
            self.deck.remove(fault)
        return fault

    def faulty_turn(self, fault: Fault) -> None:
        seconds = self.chance.choice(FAULT_LENGTHS_S)
        phase = self.chance.choice(MID_TURN_PHASES) if self.chance.random() < 0.5 else "idle"
        delay_s = self.chance.uniform(0, 0.3)
        with ThreadPoolExecutor(1) as person:
            if phase != "idle":
                turn = self.wake_at_once()
                person.submit(self.home.say_command)  # which fails or waits if the sound server does
                if not self.home.logged(f"now {phase}", turn, TURN_S):
                    self.fail(f"the turn never got to {phase} with no fault present")
            time.sleep(delay_s)
            began = time.monotonic()
            fault.inflict(self.home, seconds)
            cleared = time.monotonic()
        self.recover(fault, f"{fault.name} for {cleared - began:.1f} s while {phase}", cleared)

    def recover(self, fault: Fault, what: str, cleared: float) -> None:
        """A turn that begins within the time for recovery may fail and be repeated. A later one may not."""
        wake_s, failed_turns = None, 0
        while True:
            turn = self.wake()
            elapsed_s = time.monotonic() - cleared
            wake_s = wake_s or elapsed_s
            try:
                link = self.home.finish_turn(turn)
            except TurnFailed as error:
                failed_turns += 1
                if elapsed_s > RECOVERY_S:
                    self.fail(f"{what}; no answer to a turn begun {elapsed_s:.1f} s later: {error}")
                    break
                self.tell(f"{what}; repeating a turn begun {elapsed_s:.1f} s later: {error}")
            else:
                self.answered[link] += 1
                self.tell(f"{what}; woke after {wake_s:.1f} s, answered over the {link} link")
                break
        self.recoveries.append(Recovery(fault.name, wake_s, failed_turns))
        if wake_s > RECOVERY_S:
            self.fail(f"{what}; deaf for {wake_s:.1f} s afterwards")

    def settled_usage(self, turns_per_link: int) -> Usage:
        """After turns on both links, so that no process is measured fresh from a restart."""
        for link in reversed(LINKS):
            self.home.use_link(link)
            for _ in range(turns_per_link):
                self.plain_turn()
        return self.home.usage()

    def run(self, turns: int, fault_rate: float) -> None:
        turns_per_link = min(TURNS_PER_LINK, math.ceil(turns / len(LINKS)))
        for number in range(turns):
            link = LINKS[number // turns_per_link % len(LINKS)]
            self.label = f"turn {number + 1} ({link})"
            self.home.use_link(link)
            if self.chance.random() < fault_rate and (fault := self.draw_fault()):
                self.faulty_turn(fault)
            else:
                self.plain_turn()
            if (number + 1) % turns_per_link == 0:
                self.tell(f"{len(self.failures)} failures so far; {self.home.usage().memory_mb:.0f} MB")

    def compare(self, before: Usage, after: Usage) -> None:
        print("\n| The satellite | After warm-up | At the end | Limit |\n|---|---|---|---|")
        spare_mb = MEMORY_TOLERANCE * before.memory_mb  # the main process alone swings by several MB between turns
        for name, start, end, limit in (
            ("Private memory of all processes, MB", before.memory_mb, after.memory_mb, before.memory_mb + spare_mb),
            ("Of the main one, MB", before.main_memory_mb, after.main_memory_mb, before.main_memory_mb + spare_mb),
            ("Open descriptors", before.descriptors, after.descriptors, before.descriptors + SPARE_DESCRIPTORS),
            ("Child processes", before.children, after.children, before.children),
        ):
            print(f"| {name} | {start:.0f} | {end:.0f} | {limit:.0f} |")
            if end > limit:
                self.failures.append(f"{name}: grew from {start:.0f} to {end:.0f}")

    def summarize(self) -> None:
        by_link = ", ".join(f"{self.answered[link]} over the {link} link" for link in LINKS)
        print(f"\nTurns answered, warm-up included: {by_link}; in {(time.monotonic() - self.began) / 60:.1f} min.")
        print("Seconds from a fault's clearing to a wake word that has been said and has worked:\n")
        print("| Fault | Count | Median | 90% | Worst | Turns repeated |\n|---|---|---|---|---|---|")
        groups = {fault.name: [each for each in self.recoveries if each.fault == fault.name] for fault in FAULTS}
        for name, group in (groups | {"all": self.recoveries}).items():
            if times_s := sorted(each.wake_s for each in group):
                figures = statistics.median(times_s), times_s[math.ceil(0.9 * len(times_s)) - 1], times_s[-1]
                columns = " | ".join(f"{figure:.1f}" for figure in figures)
                print(f"| {name} | {len(group)} | {columns} | {sum(each.failed_turns for each in group)} |")
        print("", *self.failures, sep="\n")


def run(options: argparse.Namespace, folder: Path) -> bool:
    faults = [fault for fault in FAULTS if options.only in fault.name]
    with open_home(folder, options.integration) as home:
        soak = Soak(home, random.Random(options.seed), faults)
        try:
            before = soak.settled_usage(options.warm_up)
            soak.tell(f"{before.memory_mb:.0f} MB")
            soak.run(options.turns, options.fault_rate)
            soak.label = "last turns"
            soak.compare(before, soak.settled_usage(min(options.warm_up, LAST_TURNS)))
        except (OSError, RuntimeError) as error:
            soak.fail(f"cannot go on: {error}")
        finally:
            soak.summarize()
        if "Traceback" in home.satellite.log:
            soak.fail("the satellite's log has a traceback")
    return not soak.failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=300, help="[300]")
    parser.add_argument("--fault-rate", type=float, default=1 / 6, help="Share of turns with a fault. [1/6]")
    parser.add_argument("--only", default="", metavar="TEXT", help="Use only the faults with this in their name.")
    parser.add_argument("--warm-up", type=int, default=12, metavar="TURNS", help="On each link, before measuring. [12]")
    parser.add_argument("--integration", choices=("esphome", "wyoming"), default="esphome", help="[esphome]")
    parser.add_argument("--seed", type=int, default=0, help="[0]")
    options = parser.parse_args()
    if not any(options.only in fault.name for fault in FAULTS):
        parser.error(f"the faults are: {', '.join(fault.name for fault in FAULTS)}")
    if (pulled := nookvox("models", "pull", "tiny", VOICE, "--data-dir", MODELS, timeout=600)).returncode:
        raise SystemExit(pulled.stderr)
    folder, passed = Path(tempfile.mkdtemp(prefix="nookvox-soak-")), False
    try:
        passed = run(options, folder)
    except Unavailable as error:
        print(error)
    finally:
        print("Passed." if passed else f"FAILED. The logs are in {folder / 'logs'}.")
    if passed:
        shutil.rmtree(folder)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
