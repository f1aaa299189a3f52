"""From a machine, the settings and the installed builds to ranked plans. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nookvox.core.settings.schema import Settings
from nookvox.asr.engines.whisper import sizing
from nookvox.hardware.machine import Gpu, Machine
from nookvox.hardware.planning import obstacles
from nookvox.hardware.planning.environment import cpu_environment, gpu_environment
from nookvox.hardware.planning.plan import Build, Plan, Ranking, Report, RuledOut

CPU_PROVIDER = "CPUExecutionProvider"
GPU_PROVIDERS = {"cuda": "CUDAExecutionProvider", "rocm": "MIGraphXExecutionProvider"}


def make_report(
    machine: Machine, settings: Settings, builds: Sequence[Build] = (), inherited: Mapping[str, str] | None = None
) -> Report:
    """`inherited` holds the variables that workers start with: search paths are extended, and overrides are kept."""
    planner = _Planner(machine, settings, {build.name: build for build in builds}, inherited or {})
    gpu, passed_over = planner.choose_gpu()
    asr = planner.asr(gpu, passed_over)
    return Report(machine, tuple(builds), tuple(planner.warnings(asr)), asr, planner.tts(gpu), planner.wake())


@dataclass(frozen=True)
class _Planner:
    machine: Machine
    settings: Settings
    builds: Mapping[str, Build]
    inherited: Mapping[str, str]

    @property
    def pinned(self) -> bool:
        return self.settings.device not in ("auto", "cpu")

    def candidates(self) -> list[Gpu]:
        return [gpu for gpu in self.machine.gpus if self.settings.device in ("auto", gpu.kind, gpu.device)]

    def choose_gpu(self) -> tuple[Gpu | None, list[RuledOut]]:
        """One GPU for all engines, and why Whisper cannot have those that would have been as good or better."""
        passed_over = [obstacles.absent(self.settings.device, self.machine)] if self.pinned else []
        # Not by free memory: services that start one after another would each pick a different GPU.
        ranked = sorted(self.candidates(), key=lambda gpu: (gpu.integrated, -(gpu.memory_mb or 0), gpu.kind, gpu.index))
        if not ranked:
            if self.settings.device == "auto":
                passed_over += [obstacles.build_without_gpu(name, self.machine) for name in self.builds]
            return None, passed_over
        found = {gpu: self.asr_obstacle(gpu) for gpu in ranked}
        if usable := [gpu for gpu in ranked if not found[gpu]]:
            # The first of those that hold the largest model.
            chosen = max(usable, key=lambda gpu: sizing.gpu_need_mb(self.fit(gpu)[0], "float16"))
            better = ranked[: ranked.index(chosen)] + [gpu for gpu in ranked if gpu.fault and gpu.fault != "hidden"]
            reasons = (found[gpu] or self.too_large(gpu, self.models(gpu)[0]) for gpu in dict.fromkeys(better))
            return chosen, list(reasons)
        # Piper may still have a use for a GPU that Whisper does not fit on.
        sound = [gpu for gpu in ranked if not self.hardware_obstacle(gpu)]
        chosen_for_piper = next((gpu for gpu in sound if _fits(gpu, sizing.PIPER_GPU_MB)), (sound or ranked)[0])
        return chosen_for_piper, [reason for reason in found.values() if reason]

    def hardware_obstacle(self, gpu: Gpu) -> RuledOut | None:
        return obstacles.hardware_obstacle(gpu, self.machine, self.inherited, self.pinned)

    def asr_obstacle(self, gpu: Gpu) -> RuledOut | None:
        """The build comes last, so that nobody is sent to download one that would not help."""
        if reason := self.hardware_obstacle(gpu):
            return reason
        model, compute_types = self.fit(gpu)
        if not compute_types:
            return self.too_large(gpu, model)
        return obstacles.build_obstacle(gpu, self.builds.get(gpu.kind))

    def models(self, gpu: Gpu) -> tuple[str, ...]:
        return sizing.gpu_models(gpu) if self.auto_model else (self.settings.asr.model,)

    @property
    def auto_model(self) -> bool:
        return self.settings.asr.model.lower() == "auto"

    def compute_types(self, gpu: Gpu) -> tuple[str, ...]:
        wanted = self.settings.asr.compute_type
        return (wanted,) if wanted in sizing.gpu_compute_types(gpu) else sizing.preferred_compute_types(gpu)

    def need_mb(self, gpu: Gpu, model: str, compute_type: str) -> int:
        """`auto` leaves room for Piper. A named model may take it."""
        shares = self.auto_model and not obstacles.piper_obstacle(gpu, self.builds.get(gpu.kind))
        leaves_room = shares and model != self.models(gpu)[-1]
        return sizing.gpu_need_mb(model, compute_type) + (sizing.PIPER_GPU_MB if leaves_room else 0)

    def fit(self, gpu: Gpu) -> tuple[str, list[str]]:
        """The best model that fits, with the compute types in which it does; else the smallest, with none."""
        for model in self.models(gpu):
            if fitting := [kind for kind in self.compute_types(gpu) if _fits(gpu, self.need_mb(gpu, model, kind))]:
                return model, fitting
        return self.models(gpu)[-1], []

    def too_large(self, gpu: Gpu, model: str) -> RuledOut:
        need_mb = min(self.need_mb(gpu, model, kind) for kind in self.compute_types(gpu))
        return obstacles.memory_obstacle(gpu, model, need_mb)

    def asr(self, gpu: Gpu | None, passed_over: list[RuledOut]) -> Ranking:
        rankings = [Ranking((), tuple(passed_over))]
        if gpu and not self.asr_obstacle(gpu):
            rankings.append(self.asr_on_gpu(gpu))
        if not self.pinned:
            rankings.append(self.asr_on_cpu())
        return Ranking(
            tuple(plan for ranking in rankings for plan in ranking.plans),
            tuple(reason for ranking in rankings for reason in ranking.ruled_out),
        )

    def asr_on_gpu(self, gpu: Gpu) -> Ranking:
        build = self.builds[gpu.kind]
        model, compute_types = self.fit(gpu)
        ruled_out = self.unsupported_type(str(gpu), sizing.gpu_compute_types(gpu))
        if model != (best := self.models(gpu)[0]):
            ruled_out.append(self.too_large(gpu, best))
        elif compute_types[0] != (first := self.compute_types(gpu)[0]):
            ruled_out.append(obstacles.memory_obstacle(gpu, f"{model} in {first}", self.need_mb(gpu, model, first)))
        environment = gpu_environment(
            gpu, self.machine, build, build.asr_modules, self.settings.data_dir, self.inherited
        )
        room = f"{gpu.name} has {gpu.free_mb} MB free" if gpu.free_mb is not None else f"{gpu.name} is available"
        plans = tuple(
            Plan(
                build=build.name,
                device=gpu.device,
                compute_type=compute_type,
                threads=self.settings.asr.cpu_threads or 1,
                model=model,
                reason=f"in case {compute_types[0]} fails on this GPU" if rank else room,
                environment=environment,
                pinned=self.pinned,
            )
            for rank, compute_type in enumerate(compute_types)
        )
        return Ranking(plans, tuple(ruled_out))

    def asr_on_cpu(self) -> Ranking:
        asr = self.settings.asr
        model, reason = sizing.cpu_model(self.machine) if self.auto_model else (asr.model, "the model that was named")
        supported = sizing.cpu_compute_types(self.machine)
        compute_type = asr.compute_type if asr.compute_type in supported else "int8"
        threads = asr.cpu_threads or sizing.asr_threads(self.machine)
        plan = Plan("cpu", "cpu", compute_type, threads, model, reason, environment=cpu_environment())
        return Ranking((plan,), tuple(self.unsupported_type("the CPU", supported)))

    def unsupported_type(self, where: str, supported: tuple[str, ...]) -> list[RuledOut]:
        wanted = self.settings.asr.compute_type
        if wanted == "auto" or wanted in supported:
            return []
        fix = f"Set compute_type to auto or one of {', '.join(supported)}"
        return [RuledOut(f"{wanted} on {where}", "compute-type", "CTranslate2 does not support it there", fix)]

    def tts(self, gpu: Gpu | None) -> Ranking:
        tts = self.settings.tts
        threads = tts.cpu_threads or sizing.tts_threads(self.machine)
        on_cpu = Plan(
            "cpu", "cpu", "float32", threads, tts.voice, "Piper is made for a CPU", CPU_PROVIDER, cpu_environment()
        )
        build = self.builds.get(gpu.kind if gpu else self.settings.device.partition(":")[0])
        # A pinned device binds Piper only if it was given a GPU provider.
        fallback = () if self.pinned and build and build.tts_modules else (on_cpu,)
        if gpu is None:
            return Ranking(fallback, (obstacles.absent(self.settings.device, self.machine),) if self.pinned else ())
        reason = self.hardware_obstacle(gpu)
        if not reason and not _fits(gpu, sizing.PIPER_GPU_MB):
            reason = obstacles.memory_obstacle(gpu, "Piper", sizing.PIPER_GPU_MB)
        if reason := reason or obstacles.piper_obstacle(gpu, build):
            return Ranking(fallback, (reason,))
        build = self.builds[gpu.kind]
        on_gpu = Plan(
            build=build.name,
            device=gpu.device,
            compute_type="float32",
            threads=tts.cpu_threads or 1,
            model=tts.voice,
            reason=f"the {build.name} build supplies {GPU_PROVIDERS[gpu.kind]}",
            provider=GPU_PROVIDERS[gpu.kind],
            environment=gpu_environment(
                gpu, self.machine, build, build.tts_modules, self.settings.data_dir, self.inherited
            ),
            pinned=self.pinned,
        )
        return Ranking((on_gpu, *fallback))

    def wake(self) -> Ranking:
        words = ", ".join(self.settings.wake.wake_word_name)
        reason = "too little work to share out"
        return Ranking((Plan("cpu", "cpu", "float32", 1, words, reason, CPU_PROVIDER, cpu_environment()),))

    def warnings(self, asr: Ranking) -> Iterator[str]:
        machine = self.machine
        if machine.architecture == "x86_64" and machine.cpu_flags and "avx" not in machine.cpu_flags:
            fix = ' Set the virtual machine\'s CPU type to "host".' if "hypervisor" in machine.cpu_flags else ""
            yield f"this CPU has no AVX, so speech recognition is slow on it.{fix}"
        for name, threads in (("asr", self.settings.asr.cpu_threads), ("tts", self.settings.tts.cpu_threads)):
            if threads > machine.whole_cores:
                yield (
                    f"{name}.cpu_threads is {threads}, more than the cores available ({machine.cores:g}), which slows "
                    "it down. Set it to 0."
                )
        if asr.plans and (plan := asr.plans[0]).device == "cpu":
            need_mb = sizing.cpu_need_mb(plan.model, plan.compute_type)
            if 2 * need_mb > machine.memory_mb or machine.memory_mb < sizing.ALL_ROLES_MB:
                yield (
                    f"{plan.model} needs about {need_mb} MB of the {machine.memory_mb} MB here, which leaves little "
                    "for the rest. Choose a smaller model if there is one, or run speech to text on another host."
                )


def _fits(gpu: Gpu, need_mb: int) -> bool:
    return gpu.free_mb is None or gpu.free_mb >= need_mb
