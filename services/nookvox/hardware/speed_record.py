"""The measured speed of the speech-to-text models on this CPU, and the model and threads that follow from it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import NonNegativeFloat, PositiveInt

from nookvox.core.stored import Stored, StoredFile
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.hardware.machine import Machine
from nookvox.hardware.planning.plan import Plan

# Decoding starts early in the pause that ends a command, which hides about 0.55 s of it.
IN_TIME_S = 0.8
AT_ONCE_S = 0.3  # the most accurate model gains too little to be worth a wait after a complete command


class Measured(Stored):
    """The format of speed.json."""

    conditions: str
    command_s: dict[str, NonNegativeFloat] = {}  # by model
    # Of the first model. A file without these holds an earlier engine's times.
    by_threads_s: dict[PositiveInt, NonNegativeFloat] = {}


def best_model(
    engine: EngineDescriptor, command_s: Mapping[str, float], machine: Machine, best_s: float = AT_ONCE_S
) -> str:
    """The most accurate model that fits and answers in time. An untimed one is estimated from the nearest timed.

    `best_s` is the limit for the most accurate of all.
    """
    costs = engine.relative_costs()

    def expected_s(model: str) -> float:
        nearest = min(command_s, key=lambda other: abs(costs[other] - costs[model]))
        return command_s[nearest] * costs[model] / costs[nearest]

    # Two thirds of the memory are left for the other engines and the system.
    compute_type = engine.cpu_compute_types(machine).preferred[0]
    fitting = [model for model in costs if 3 * (engine.cpu_memory_mb(model, compute_type) or 0) <= machine.memory_mb]
    limits_s = dict.fromkeys(costs, IN_TIME_S) | {list(costs)[-1]: best_s}
    return next((model for model in reversed(fitting) if expected_s(model) <= limits_s[model]), next(iter(costs)))


class SpeedRecord:
    """The times measured for a plan. They hold until the CPU, its share, the memory or the compute type changes."""

    def __init__(self, data_dir: Path, machine: Machine, engine: EngineDescriptor, plan: Plan) -> None:
        self._file = StoredFile(Measured, data_dir / "speed.json", "The speed will be measured again.")
        self._engine = engine
        self._machine = machine
        # The plan may already have the threads of an earlier timing.
        self._plan = plan = replace(plan, threads=engine.settings.asr.cpu_threads or engine.cpu_choice(machine).threads)
        conditions = (
            f"{machine.cpu_name or machine.board} {machine.architecture}, {machine.cores:g} cores, "
            f"{round(machine.memory_mb / 1024)} GB, {plan.threads} threads, {plan.compute_type}"
        )
        stored = self._file.read()
        self._measured = stored if stored and stored.conditions == conditions else Measured(conditions=conditions)

    def add(self, plan: Plan, command_s: float) -> None:
        """Note the time of the plan that `plan` last gave."""
        measured, command_s = self._measured, round(command_s, 3)
        if not measured.by_threads_s or self._untried_threads:
            measured.by_threads_s[plan.threads] = command_s
            measured.command_s = {plan.model: min(measured.by_threads_s.values())}
        else:
            measured.command_s[plan.model] = command_s

    @property
    def _best_threads(self) -> int:
        times_s = self._measured.by_threads_s
        return self._engine.settings.asr.cpu_threads or min(
            times_s, key=times_s.__getitem__, default=self._plan.threads
        )

    @property
    def _untried_threads(self) -> int:
        """Half of the fewest so far, for as long as halving has helped; then 0."""
        may_halve = self._best_threads == min(self._measured.by_threads_s, default=0)
        return self._best_threads // 2 if may_halve and not self._engine.settings.asr.cpu_threads else 0

    def save(self) -> None:
        self._file.write(self._measured)

    @property
    def is_settled(self) -> bool:
        """Whether the number of threads is chosen, and the model that seems best has itself been timed."""
        has_threads = bool(self._measured.by_threads_s) and not self._untried_threads
        return has_threads and self.plan.model in self._measured.command_s

    @property
    def plan(self) -> Plan:
        """The plan to time next, or the best once all are timed. With no times it is the planner's guess."""
        costs = self._engine.relative_costs()
        known = {model: seconds for model, seconds in self._measured.command_s.items() if model in costs}
        if not known:
            return self._plan
        if threads := self._untried_threads:
            return replace(self._plan, model=next(iter(known)), threads=threads)
        model = best_model(self._engine, known, self._machine, AT_ONCE_S if self._measured.by_threads_s else IN_TIME_S)
        reason = f"{model} took {known[model]:.2f} s for a command here" if model in known else "it should be in time"
        return replace(self._plan, model=model, threads=self._best_threads, reason=reason)
