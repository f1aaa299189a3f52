"""The measured speed of the speech-to-text models on this CPU, and the model that `auto` comes to mean by it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nookvox.core.stored import Stored
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.hardware.machine import Machine
from nookvox.hardware.planning.plan import Plan

# Decoding starts early in the pause that ends a command, which hides about 0.55 s of it.
IN_TIME_S = 0.8


class Measured(Stored):
    """The format of speed.json."""

    conditions: str
    command_s: dict[str, float] = {}  # by model


def best_model(engine: EngineDescriptor, command_s: Mapping[str, float], machine: Machine) -> str:
    """The most accurate model that fits and answers in time. An untimed one is estimated from the nearest timed."""
    costs = engine.relative_costs()

    def expected_s(model: str) -> float:
        nearest = min(command_s, key=lambda other: abs(costs[other] - costs[model]))
        return command_s[nearest] * costs[model] / costs[nearest]

    # Two thirds of the memory are left for the other engines and the system.
    compute_type = engine.cpu_compute_types(machine).preferred[0]
    fitting = [model for model in costs if 3 * (engine.cpu_memory_mb(model, compute_type) or 0) <= machine.memory_mb]
    return next((model for model in reversed(fitting) if expected_s(model) <= IN_TIME_S), next(iter(costs)))


class SpeedRecord:
    """The times measured for a plan. They hold until the CPU, its share, the memory or the compute type changes."""

    def __init__(self, data_dir: Path, machine: Machine, engine: EngineDescriptor, plan: Plan) -> None:
        self._path = data_dir / "speed.json"
        self._engine = engine
        self._machine = machine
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
        """Whether the model that seems best has itself been timed."""
        return self.plan.model in self._measured.command_s

    @property
    def plan(self) -> Plan:
        """The plan with the best model by the times so far, or the planner's guess if there are none."""
        costs = self._engine.relative_costs()
        known = {model: seconds for model, seconds in self._measured.command_s.items() if model in costs}
        if not known:
            return self._plan
        model = best_model(self._engine, known, self._machine)
        reason = f"{model} took {known[model]:.2f} s for a command here" if model in known else "it should be in time"
        return replace(self._plan, model=model, reason=reason)
