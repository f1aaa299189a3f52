from dataclasses import replace
from pathlib import Path

import pytest

from hardware import machines as m
from nookvox.core.settings.schema import Settings
from nookvox.hardware.planning.plan import Build
from nookvox.hardware.planning.planner import make_report
from nookvox.hosting.engines import chosen_engines

CUDA = Build("cuda", Path("/data/builds/cuda"), library_dirs=(Path("/data/builds/cuda/lib"),))
ROCM = Build("rocm", Path("/data/builds/rocm"), asr_modules=Path("/data/builds/rocm/asr"))
CUDA_PIPER = replace(CUDA, tts_modules=CUDA.folder / "tts")
ROCM_PIPER = replace(ROCM, tts_modules=ROCM.folder / "tts")
TURBO = "large-v3-turbo"
ON_CPU = "small on cpu (int8)"


def report(machine, builds=(CUDA, ROCM), inherited=None, **settings):
    settings = Settings(data_dir="/data", **settings)
    return make_report(machine, settings, chosen_engines(settings), builds, inherited)


def plans(ranking):
    return [str(plan) for plan in ranking.plans]


def devices(ranking):
    return [plan.device for plan in ranking.plans]


def codes(ranking):
    return [reason.code for reason in ranking.ruled_out]


def with_gpu(machine, **changes):
    return replace(machine, gpus=(replace(machine.gpus[0], **changes),))


@pytest.mark.parametrize(
    ("machine", "model", "asr_threads", "tts_threads"),
    [
        (m.PI_ZERO_2, "tiny", 4, 4),
        (m.PI_4, "tiny", 4, 4),
        (m.PI_5, "base", 4, 4),
        (m.N100, "base", 4, 4),
        (m.TWO_CORES, "base", 2, 2),
        (m.SMALL_CONTAINER, "base", 1, 1),
        (replace(m.SMALL_CONTAINER, cores=0.5), "tiny", 1, 1),
        (replace(m.SMALL_CONTAINER, cores=2.5, memory_mb=512), "tiny", 2, 2),
        (m.VM_WITHOUT_AVX, "tiny", 2, 2),
        (m.desktop(), "small", 6, 4),
        (m.desktop(cores=192, memory_mb=1024), "base", 8, 4),
    ],
)
def test_model_and_threads_fit_the_cpu(machine, model, asr_threads, tts_threads):
    found = report(machine, builds=())
    assert plans(found.asr) == [f"{model} on cpu (int8)"]
    assert found.asr.plans[0].reason.startswith(f"{model} suits")
    assert [ranking.plans[0].threads for ranking in found.rankings.values()] == [asr_threads, tts_threads, 1]
    assert found.asr.ruled_out == ()


@pytest.mark.parametrize(
    ("machine", "model", "device", "compute_types"),
    [
        (m.GTX_1060, TURBO, "cuda:0", ["int8_float32", "float32"]),
        (m.RTX_3060, TURBO, "cuda:0", ["float16", "int8_float16"]),
        (m.RTX_5070, TURBO, "cuda:0", ["float16", "float32"]),
        (m.FOUR_V100, TURBO, "cuda:1", ["float16", "int8_float16"]),
        (m.desktop(m.nvidia("Tesla P100", 16384, (6, 0))), TURBO, "cuda:0", ["float32"]),
        (m.RX_6600, TURBO, "rocm:0", ["float16", "float32"]),
        (m.RX_9060_XT, TURBO, "rocm:0", ["float16", "float32"]),
        (m.RYZEN_780M, "small", "rocm:0", ["float16", "float32"]),
        (m.desktop(*m.RYZEN_780M.gpus, *m.GTX_1060.gpus), TURBO, "cuda:0", ["int8_float32", "float32"]),
        (with_gpu(m.RTX_3060, free_mb=2200), TURBO, "cuda:0", ["int8_float16"]),
        (with_gpu(m.RTX_3060, free_mb=1600), "small", "cuda:0", ["float16", "int8_float16"]),
        (with_gpu(m.RTX_3060, free_mb=None, memory_mb=None), TURBO, "cuda:0", ["float16", "int8_float16"]),
    ],
)
def test_a_gpu_comes_first_and_the_cpu_last(machine, model, device, compute_types):
    found = report(machine)
    assert plans(found.asr) == [*(f"{model} on {device} ({kind})" for kind in compute_types), ON_CPU]
    assert not any(plan.pinned for plan in found.asr.plans)
    assert devices(found.tts) == devices(found.wake) == ["cpu"]


@pytest.mark.parametrize(
    ("machine", "code", "words"),
    [
        (m.RTX_3060, "build-missing", ["cuBLAS 12", "`nookvox builds install cuda`"]),
        (m.RX_6600, "build-missing", ["`nookvox builds install rocm`"]),
        (m.OLD_DRIVER, "driver-too-old", ["470.256.02", "525 or later"]),
        (m.H100_ON_535, "driver-too-old", ["535.216.03", "570 or later"]),
        (with_gpu(m.H100_ON_535, driver="520.61.05"), "driver-too-old", ["520.61.05", "570 or later"]),
        (m.FULL_GPU, "memory-short", ["400 of 12288 MB", "Stop other programs"]),
        (m.NO_DRIVER, "no-driver", ["0000:01:00.0", "Install NVIDIA's driver"]),
        (m.CLOSED_NVIDIA_CONTAINER, "no-passthrough", ["container has no access", "--gpus all"]),
        (m.CLOSED_AMD_CONTAINER, "no-passthrough", ["--device /dev/kfd --device /dev/dri"]),
        (with_gpu(m.RX_6600, fault="no-permission", fault_detail="/dev/kfd"), "no-permission", ["/dev/kfd", "render"]),
        (with_gpu(m.CLOSED_AMD_CONTAINER, fault="no-permission"), "no-permission", ["--group-add"]),
        (with_gpu(m.NO_DRIVER, fault="driver-mismatch"), "driver-mismatch", ["Restart the host"]),
        (with_gpu(m.NO_DRIVER, fault="no-answer", fault_detail="GPU is lost"), "no-answer", ["GPU is lost", "dmesg"]),
        (m.desktop(m.nvidia("GTX 970", 4096, (5, 2))), "gpu-too-old", ["is 5.2", "needs 5.3"]),
        (m.RYZEN_5600G, "unsupported-gfx", ["no kernels for gfx90c"]),
        (m.RYZEN_7600, "gpu-too-small", ["2 compute units", "--device rocm:0"]),
        (replace(m.RX_6600, rocm_missing=("libhipblas.so.3",)), "rocm-missing", ["libhipblas.so.3", "ROCm 7.2"]),
        (replace(m.PI_5, gpus=m.RTX_3060.gpus), "architecture", ["no GPU build for aarch64"]),
    ],
)
def test_each_obstacle_is_told_apart_and_the_cpu_serves(machine, code, words):
    found = report(machine, builds=())
    (reason,) = found.asr.ruled_out
    assert reason.code == code
    assert [word for word in words if word not in str(reason)] == []
    assert (reason.install is not None) == (code == "build-missing")
    assert devices(found.asr) == devices(found.tts) == ["cpu"]


def test_driver_535_costs_only_an_h100_and_only_its_speech_to_text():
    found = report(m.H100_ON_535, [CUDA_PIPER])
    assert (devices(found.asr), codes(found.asr), devices(found.tts)) == (
        ["cpu"],
        ["driver-too-old"],
        ["cuda:0", "cpu"],
    )
    for machine in (with_gpu(m.H100_ON_535, driver="570.86.15"), with_gpu(m.RTX_3060, driver="535.216.03")):
        assert devices(report(machine).asr)[0] == "cuda:0"


def test_a_container_with_a_build_and_no_gpu_serves_on_the_cpu_and_says_why():
    found = report(m.SMALL_CONTAINER, builds=(CUDA,))
    assert plans(found.asr) == ["base on cpu (int8)"]
    (reason,) = found.asr.ruled_out
    assert "no NVIDIA GPU was found" in reason.cause
    assert "--gpus all" in reason.fix


def test_a_full_first_gpu_is_named_and_both_engines_take_the_second():
    found = report(m.FOUR_V100, [CUDA_PIPER])
    assert [(reason.what[:6], reason.code) for reason in found.asr.ruled_out] == [("cuda:0", "memory-short")]
    assert devices(found.tts) == ["cuda:1", "cpu"]
    for ranking in (found.asr, found.tts):
        assert ranking.plans[0].environment["CUDA_VISIBLE_DEVICES"] == m.FOUR_V100.gpus[1].selector


def test_a_service_that_starts_later_picks_the_same_gpu():
    gpus = list(m.FOUR_V100.gpus)
    gpus[1] = replace(gpus[1], free_mb=13000)
    assert devices(report(m.desktop(*gpus), [CUDA_PIPER]).tts) == ["cuda:1", "cpu"]


def test_a_gpu_with_room_for_the_best_model_beats_a_crowded_one():
    found = report(m.desktop(replace(m.FOUR_V100.gpus[0], free_mb=1600), m.FOUR_V100.gpus[1]))
    assert plans(found.asr)[0] == f"{TURBO} on cuda:1 (float16)"
    assert TURBO in str(found.asr.ruled_out[0])


def test_auto_leaves_room_for_piper():
    crowded = with_gpu(m.RTX_3060, free_mb=2600)
    assert [report(crowded, [build]).asr.plans[0].model for build in (CUDA, CUDA_PIPER)] == [TURBO, "small"]


def test_a_pinned_gpu_serves_every_stage_with_no_fallback():
    found = report(m.FOUR_V100, [CUDA_PIPER], device="cuda:3")
    assert (devices(found.asr), devices(found.tts), devices(found.wake)) == (["cuda:3"] * 2, ["cuda:3"], ["cpu"])
    assert all(plan.pinned for plan in found.asr.plans + found.tts.plans)
    assert devices(report(m.FOUR_V100, device="cuda").asr) == ["cuda:1"] * 2
    assert devices(report(m.RYZEN_7600, device="rocm").asr) == ["rocm:0"] * 2


@pytest.mark.parametrize(
    ("machine", "device", "code"),
    [
        (m.RTX_3060, "cuda:1", "absent"),
        (m.RX_6600, "cuda", "absent"),
        (m.SMALL_CONTAINER, "cuda", "absent"),
        (m.FOUR_V100, "cuda:0", "memory-short"),
        (m.NO_DRIVER, "cuda:0", "no-driver"),
    ],
)
def test_an_impossible_pinned_gpu_leaves_no_plan(machine, device, code):
    found = report(machine, [CUDA_PIPER], device=device)
    for ranking in (found.asr, found.tts):
        assert (ranking.plans, codes(ranking)) == ((), [code])
        assert str(ranking.ruled_out[0]).startswith(device)


def test_piper_without_a_provider_stays_on_the_cpu_even_when_pinned():
    tts = report(m.RTX_3060, device="cuda:0").tts
    assert [(plan.provider, plan.pinned) for plan in tts.plans] == [("CPUExecutionProvider", False)]
    assert "`nookvox builds install cuda --piper`" in str(tts.ruled_out[0])
    assert tts.ruled_out[0].install is None


def test_device_cpu_hides_the_gpus_and_needs_no_excuse():
    for ranking in report(m.RTX_3060, [CUDA_PIPER], device="cpu").rankings.values():
        (plan,) = ranking.plans
        assert (plan.device, plan.environment["CUDA_VISIBLE_DEVICES"], ranking.ruled_out) == ("cpu", "-1", ())
        assert plan.environment["ORT_DISABLE_TELEMETRY"] == "1"


def test_the_cuda_build_goes_in_front_of_inherited_paths():
    found = report(m.RTX_3060, [CUDA_PIPER], {"LD_LIBRARY_PATH": "/usr/local/cuda/lib64", "PYTHONPATH": "/mine"})
    asr, tts = found.asr.plans[0], found.tts.plans[0]
    assert asr.environment["LD_LIBRARY_PATH"] == "/data/builds/cuda/lib:/usr/local/cuda/lib64"
    assert asr.environment["CUDA_CACHE_PATH"] == "/data/cuda-cache"
    assert "PYTHONPATH" not in asr.environment
    assert (tts.provider, tts.environment["PYTHONPATH"]) == ("CUDAExecutionProvider", "/data/builds/cuda/tts:/mine")


@pytest.mark.parametrize(
    ("machine", "inherited", "override", "allocator"),
    [
        (m.RX_6600, {}, "10.3.0", "cub_caching"),
        (with_gpu(m.RX_6600, gfx="gfx1030"), {}, None, "cub_caching"),
        (m.RYZEN_780M, {}, "11.0.0", "cub_caching"),
        (with_gpu(m.RX_9060_XT, gfx="gfx1100"), {}, None, "cub_caching"),
        (m.RX_9060_XT, {}, None, "cub_caching"),
        (m.RX_9060_XT, {"CT2_CUDA_ALLOCATOR": "cuda_malloc_async"}, None, "cuda_malloc_async"),
        (with_gpu(m.RYZEN_780M, gfx="gfx1152"), {"HSA_OVERRIDE_GFX_VERSION": "11.5.0"}, "11.5.0", "cub_caching"),
    ],
)
def test_an_amd_gpu_gets_the_override_and_allocator_that_it_needs(machine, inherited, override, allocator):
    found = report(machine, [ROCM_PIPER], inherited)
    variables = found.asr.plans[0].environment
    assert (variables.get("HSA_OVERRIDE_GFX_VERSION"), variables.get("CT2_CUDA_ALLOCATOR")) == (override, allocator)
    assert (variables["PYTHONPATH"], variables["LD_LIBRARY_PATH"]) == ("/data/builds/rocm/asr", "/opt/rocm/lib")
    assert (variables["ROCR_VISIBLE_DEVICES"], variables["HIP_VISIBLE_DEVICES"]) == ("0", "0")
    assert found.tts.plans[0].provider == "MIGraphXExecutionProvider"


def test_a_named_model_type_and_thread_count_are_honoured():
    asr = {"model": "/models/my fine-tune", "compute_type": "float32", "cpu_threads": 3}
    found = report(m.RTX_3060, asr=asr, tts={"cpu_threads": 5})
    assert plans(found.asr) == [f"/models/my fine-tune on {device} (float32)" for device in ("cuda:0", "cpu")]
    assert [plan.threads for plan in found.asr.plans + found.tts.plans] == [3, 3, 5]


def test_an_unsupported_compute_type_is_ruled_out_by_name():
    asr = report(m.GTX_1060, asr={"compute_type": "float16"}).asr
    assert [plan.compute_type for plan in asr.plans] == ["int8_float32", "float32", "int8"]
    assert [reason.what for reason in asr.ruled_out] == [f"float16 on {m.GTX_1060.gpus[0]}", "float16 on the CPU"]


def test_a_named_model_that_is_too_large_is_not_swapped():
    asr = report(m.desktop(m.nvidia("GTX 1050", 2048, (6, 1))), asr={"model": "large-v3"}).asr
    assert (plans(asr), codes(asr)) == (["large-v3 on cpu (int8)"], ["memory-short"])


@pytest.mark.parametrize(
    ("machine", "asr", "words"),
    [
        (m.VM_WITHOUT_AVX, {}, "no AVX, so speech recognition is slow on it. Set the virtual machine's CPU type to \""),
        (m.PI_ZERO_2, {}, "tiny needs about 230 MB of the 416 MB"),
        (m.SMALL_CONTAINER, {"model": "openai/whisper-small"}, "needs about 620 MB of the 1024 MB"),
        (m.SMALL_CONTAINER, {"cpu_threads": 8}, "asr.cpu_threads is 8"),
    ],
)
def test_warnings_do_not_cost_the_plan(machine, asr, words):
    found = report(machine, asr=asr)
    (warning,) = found.warnings
    assert words in warning
    assert devices(found.asr) == ["cpu"]


@pytest.mark.parametrize("machine", [m.PI_4, m.PI_5, m.N100, m.SMALL_CONTAINER, m.RTX_3060])
def test_a_sound_machine_gets_no_warning(machine):
    assert report(machine).warnings == ()
