"""The planner: it turns a machine, the installed builds and the engines' descriptors into ranked plans.

All engines share one GPU. It is chosen for the first engine that can use one, which leaves room on it for the others.
Each engine then gets its plans on that GPU, one for each compute type that fits, and last a plan on the CPU. Whatever
would have been better and cannot be had is listed with its cause and its fix.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import ComputeTypes, EngineDescriptor
from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning import obstacles
from nookvox.hardware.planning.environment import cpu_environment, gpu_environment
from nookvox.hardware.planning.plan import Build, Plan, Ranking, Report, RuledOut

Engines = Mapping[str, EngineDescriptor]  # by role: asr, tts and wake

# Below this, even the smallest models of all roles crowd each other.
ALL_ROLES_MB = 768


def make_report(
    machine: Machine,
    settings: Settings,
    engines: Engines,
    builds: Sequence[Build] = (),
    inherited: Mapping[str, str] | None = None,
) -> Report:
    """Plan every role. `inherited` holds the variables that workers start with, which a plan extends or keeps."""
    host = _Host(machine, settings, {build.name: build for build in builds}, inherited or {})
    planners = {
        "asr": _EnginePlanner(host, engines["asr"], settings.asr.cpu_threads, settings.asr.compute_type),
        "tts": _EnginePlanner(host, engines["tts"], settings.tts.cpu_threads),
        "wake": _EnginePlanner(host, engines["wake"]),
    }
    rankings = {role: planner.cpu_ranking() for role, planner in planners.items()}
    if on_gpu := [role for role, planner in planners.items() if planner.engine.uses_gpu]:
        first = replace(planners[on_gpu[0]], sharers=tuple(planners[role] for role in on_gpu[1:]))
        gpu, passed_over = first.choose_gpu()
        rankings[on_gpu[0]] = first.ranking(gpu, passed_over)
        rankings |= {role: planners[role].ranking_as_sharer(gpu) for role in on_gpu[1:]}
    warnings = [*_cpu_warnings(machine)]
    for role, planner in planners.items():
        warnings += planner.warnings(role, rankings[role])
    return Report(machine, tuple(builds), tuple(warnings), **rankings)


@dataclass(frozen=True)
class _Host:
    """What is the same for all engines: the machine, its builds, and the user's choice of device."""

    machine: Machine
    settings: Settings
    builds: Mapping[str, Build]
    inherited: Mapping[str, str]

    @property
    def pinned(self) -> bool:
        """Whether the user has named a GPU, or a kind of GPU."""
        return self.settings.device not in ("auto", "cpu")

    def allowed_gpus(self) -> list[Gpu]:
        """The GPUs that `--device` allows, best first."""
        gpus = [gpu for gpu in self.machine.gpus if self.settings.device in ("auto", gpu.kind, gpu.device)]
        # Not by free memory: services that start one after another would each pick a different GPU.
        return sorted(gpus, key=lambda gpu: (gpu.integrated, -(gpu.memory_mb or 0), gpu.kind, gpu.index))

    def hardware_obstacle(self, gpu: Gpu) -> RuledOut | None:
        return obstacles.hardware_obstacle(gpu, self.machine, self.inherited, self.pinned)

    def pinned_but_absent(self) -> list[RuledOut]:
        return [obstacles.absent(self.settings.device, self.machine)] if self.pinned else []


@dataclass(frozen=True)
class _EnginePlanner:
    """Plans one engine on a host."""

    host: _Host
    engine: EngineDescriptor
    wanted_threads: int = 0
    wanted_compute_type: str = "auto"
    sharers: tuple["_EnginePlanner", ...] = ()  # the other engines, if this is the one for which the GPU is chosen

    def choose_gpu(self) -> tuple[Gpu | None, list[RuledOut]]:
        """The GPU for all engines, and why this engine cannot have those that would have been as good or better."""
        host, ranked = self.host, self.host.allowed_gpus()
        if not ranked:
            idle_builds = host.builds if host.settings.device == "auto" else ()
            unused = [obstacles.build_without_gpu(name, host.machine) for name in idle_builds]
            return None, host.pinned_but_absent() + unused
        found = {gpu: self._obstacle(gpu) for gpu in ranked}
        if usable := [gpu for gpu in ranked if not found[gpu]]:
            # The first of those that hold the largest model. Sizes are compared in one compute type.
            compute_type = self._gpu_compute_types(usable[0])[0]
            chosen = max(usable, key=lambda gpu: self.engine.gpu_memory_mb(self._fit(gpu)[0], compute_type))
            better = ranked[: ranked.index(chosen)] + [gpu for gpu in ranked if gpu.fault and gpu.fault != "hidden"]
            return chosen, [
                found[gpu] or self._too_large(gpu, self.engine.gpu_models(gpu)[0]) for gpu in dict.fromkeys(better)
            ]
        # Another engine may still have a use for a GPU that this one does not fit on.
        working = [gpu for gpu in ranked if not host.hardware_obstacle(gpu)]
        roomy = [gpu for gpu in working if any(sharer._fit(gpu)[1] for sharer in self.sharers)]
        return (roomy or working or ranked)[0], [reason for reason in found.values() if reason]

    def ranking_as_sharer(self, gpu: Gpu | None) -> Ranking:
        """The plans of an engine that takes the GPU which was chosen for another."""
        if gpu is None:
            return self.ranking(None, self.host.pinned_but_absent())
        return self.ranking(gpu, [reason] if (reason := self._obstacle(gpu)) else [])

    def ranking(self, gpu: Gpu | None, passed_over: list[RuledOut]) -> Ranking:
        """The plans on the GPU, if nothing is in the way, and then the CPU's, unless the user has named that GPU."""
        rankings = [Ranking((), tuple(passed_over))]
        if gpu and not self._obstacle(gpu):
            rankings.append(self._gpu_ranking(gpu))
        build = self.host.builds.get(self.host.settings.device.partition(":")[0])
        if not (self.host.pinned and self.engine.runtime.obeys_pinned_gpu(build)):
            rankings.append(self.cpu_ranking())
        return Ranking(
            tuple(plan for ranking in rankings for plan in ranking.plans),
            tuple(reason for ranking in rankings for reason in ranking.ruled_out),
        )

    def cpu_ranking(self) -> Ranking:
        """The one plan on the CPU."""
        choice, types = self.engine.cpu_choice(self.host.machine), self.engine.cpu_compute_types(self.host.machine)
        plan = Plan(
            build="cpu",
            device="cpu",
            compute_type=self._to_try(types)[0],
            threads=self.wanted_threads or choice.threads,
            model=choice.model,
            reason=choice.reason,
            provider=self.engine.runtime.provider(None),
            environment=cpu_environment(),
        )
        return Ranking((plan,), tuple(self._unsupported_type("the CPU", types)))

    def warnings(self, role: str, ranking: Ranking) -> Iterator[str]:
        """What will make the engine slow, without costing it a plan."""
        machine = self.host.machine
        if self.wanted_threads > machine.whole_cores:
            yield (
                f"{role}.cpu_threads is {self.wanted_threads}, more than the cores available ({machine.cores:g}), "
                "which slows it down. Set it to 0."
            )
        if ranking.plans and (plan := ranking.plans[0]).device == "cpu":
            need_mb = self.engine.cpu_memory_mb(plan.model, plan.compute_type)
            if need_mb and (2 * need_mb > machine.memory_mb or machine.memory_mb < ALL_ROLES_MB):
                yield (
                    f"{plan.model} needs about {need_mb} MB of the {machine.memory_mb} MB here, which leaves little "
                    f"for the rest. Choose a smaller model if there is one, or run {role} on another host."
                )

    def _gpu_ranking(self, gpu: Gpu) -> Ranking:
        host, runtime, build = self.host, self.engine.runtime, self.host.builds[gpu.kind]
        model, compute_types = self._fit(gpu)
        ruled_out = self._unsupported_type(str(gpu), self.engine.gpu_compute_types(gpu))
        if model != (best := self.engine.gpu_models(gpu)[0]):
            ruled_out.append(self._too_large(gpu, best))
        elif compute_types[0] != (first := self._gpu_compute_types(gpu)[0]):
            ruled_out.append(obstacles.memory_obstacle(gpu, f"{model} in {first}", self._need_mb(gpu, model, first)))
        environment = gpu_environment(
            gpu, host.machine, build, runtime.modules(build), host.settings.data_dir, host.inherited
        )
        room = f"{gpu.name} has {gpu.free_mb} MB free" if gpu.free_mb is not None else f"{gpu.name} is available"
        plans = tuple(
            Plan(
                build=build.name,
                device=gpu.device,
                compute_type=compute_type,
                threads=self.wanted_threads or 1,
                model=model,
                reason=f"in case {compute_types[0]} fails on this GPU" if rank else room,
                provider=runtime.provider(gpu.kind),
                environment=environment,
                pinned=host.pinned,
            )
            for rank, compute_type in enumerate(compute_types)
        )
        return Ranking(plans, tuple(ruled_out))

    def _obstacle(self, gpu: Gpu) -> RuledOut | None:
        """Why the engine cannot use a GPU. The build is checked last, so that nobody downloads one in vain."""
        if reason := self.host.hardware_obstacle(gpu):
            return reason
        model, compute_types = self._fit(gpu)
        return self._build_obstacle(gpu) if compute_types else self._too_large(gpu, model)

    def _build_obstacle(self, gpu: Gpu) -> RuledOut | None:
        reason = self.engine.runtime.build_obstacle(gpu, self.host.builds.get(gpu.kind))
        if reason and not reason.install and self.engine.is_fast_on_cpu:
            return replace(reason, cause=f"{reason.cause}, which {self.engine.name} seldom needs")
        return reason

    def _fit(self, gpu: Gpu) -> tuple[str, list[str]]:
        """The best model that fits, with the compute types in which it does; else the smallest, with none."""
        models, compute_types = self.engine.gpu_models(gpu), self._gpu_compute_types(gpu)
        for model in models:
            if fitting := [kind for kind in compute_types if _fits(gpu, self._need_mb(gpu, model, kind))]:
                return model, fitting
        return models[-1], []

    def _need_mb(self, gpu: Gpu, model: str, compute_type: str) -> int:
        """The GPU memory that a model must find free. Only the smallest, or a named one, may crowd out the sharers."""
        need_mb = self.engine.gpu_memory_mb(model, compute_type)
        if model == self.engine.gpu_models(gpu)[-1]:
            return need_mb
        sharers = [sharer for sharer in self.sharers if not sharer._build_obstacle(gpu)]
        return need_mb + sum(sharer._least_need_mb(gpu, sharer.engine.gpu_models(gpu)[-1]) for sharer in sharers)

    def _least_need_mb(self, gpu: Gpu, model: str) -> int:
        return min(self._need_mb(gpu, model, kind) for kind in self._gpu_compute_types(gpu))

    def _too_large(self, gpu: Gpu, model: str) -> RuledOut:
        return obstacles.memory_obstacle(gpu, model, self._least_need_mb(gpu, model))

    def _gpu_compute_types(self, gpu: Gpu) -> tuple[str, ...]:
        return self._to_try(self.engine.gpu_compute_types(gpu))

    def _to_try(self, types: ComputeTypes) -> tuple[str, ...]:
        """The user's compute type where it is supported, and otherwise the engine's preferred ones."""
        return (self.wanted_compute_type,) if self.wanted_compute_type in types.supported else types.preferred

    def _unsupported_type(self, where: str, types: ComputeTypes) -> list[RuledOut]:
        wanted = self.wanted_compute_type
        if wanted == "auto" or wanted in types.supported:
            return []
        cause = f"{self.engine.runtime.name} does not support it there"
        fix = f"Set compute_type to auto or one of {', '.join(types.supported)}"
        return [RuledOut(f"{wanted} on {where}", "compute-type", cause, fix)]


def _cpu_warnings(machine: Machine) -> Iterator[str]:
    if machine.architecture == "x86_64" and machine.cpu_flags and "avx" not in machine.cpu_flags:
        fix = ' Set the virtual machine\'s CPU type to "host".' if "hypervisor" in machine.cpu_flags else ""
        yield f"this CPU has no AVX, so speech recognition is slow on it.{fix}"


def _fits(gpu: Gpu, need_mb: int) -> bool:
    return gpu.free_mb is None or gpu.free_mb >= need_mb
