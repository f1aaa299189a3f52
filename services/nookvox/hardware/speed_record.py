"""Whisper's measured speed on this CPU, and the model that `auto` comes to mean by it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nookvox.core.stored import Stored
from nookvox.hardware.machine import Machine
from nookvox.hardware.planning.plan import Plan
from nookvox.asr.engines.whisper.sizing import CPU_MEMORY_MB

# Decoding starts early in the pause that ends a command, which hides about 0.55 s of it.
IN_TIME_S = 0.8
# From least to most accurate, with the time that each takes for a command compared with tiny.
RELATIVE_COST = {"tiny": 1.0, "base": 1.9, "small": 6.0}


class Measured(Stored):
    conditions: str
    command_s: dict[str, float] = {}  # by model


def best_model(command_s: Mapping[str, float], memory_mb: int) -> str:
    """The most accurate that fits and answers in time. One not yet measured is estimated from the nearest that is."""

    def expected_s(model: str) -> float:
        nearest = min(command_s, key=lambda other: abs(RELATIVE_COST[other] - RELATIVE_COST[model]))
        return command_s[nearest] * RELATIVE_COST[model] / RELATIVE_COST[nearest]

    fitting = [model for model in RELATIVE_COST if 3 * CPU_MEMORY_MB[model] <= memory_mb]
    return next((model for model in reversed(fitting) if expected_s(model) <= IN_TIME_S), "tiny")


class SpeedRecord:
    """What was measured holds until the CPU, its share, the memory or the number format changes."""

    def __init__(self, data_dir: Path, machine: Machine, plan: Plan) -> None:
        self._path = data_dir / "speed.json"
        self._memory_mb = machine.memory_mb
        self._plan = plan
        conditions = (
            f"{machine.cpu_name or machine.board} {machine.architecture}, {machine.cores:g} cores, "
            f"{round(machine.memory_mb / 1024)} GB, {plan.threads} threads, {plan.compute_type}"
        )
        stored = Measured.load(self._path)
        self._measured = stored if stored and stored.conditions == conditions else Measured(conditions=conditions)

    def add(self, model: str, command_s: float) -> None:
        self._measured.command_s[model] = round(command_s, 3)

    def save(self) -> None:
        self._measured.save(self._path)

    @property
    def is_settled(self) -> bool:
        return self.plan.model in self._measured.command_s

    @property
    def plan(self) -> Plan:
        """The first guess, until something has been measured."""
        known = {model: seconds for model, seconds in self._measured.command_s.items() if model in RELATIVE_COST}
        if not known:
            return self._plan
        model = best_model(known, self._memory_mb)
        reason = f"{model} took {known[model]:.2f} s for a command here" if model in known else "it should be in time"
        return replace(self._plan, model=model, reason=reason)
