import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import pynvml
import pytest

from nookvox.hardware.detection.amd import ROCM_LIBRARIES, gfx_name
from nookvox.hardware.detection.observe import observe
from nookvox.hardware.machine import Gpu

MB = 2**20
LARGE_HOST = {
    "proc/sys/kernel/arch": "x86_64\n",
    "proc/cpuinfo": "processor\t: 0\nmodel name\t: AMD EPYC 9654\nflags\t\t: sse avx2 avx\n",
    "proc/meminfo": "MemTotal:       268435456 kB\nMemFree:         1000 kB\n",
    "proc/self/status": "Name:\tpython\nCpus_allowed_list:\t0-239\n",
    "sys/devices/system/cpu/online": "0-63\n",
}
CGROUP_2 = {"proc/self/mountinfo": "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"}
DOCKER = {".dockerenv": ""}
NVIDIA_LOADED = {"sys/module/nvidia/version": "580.95.05\n"}
AMD_DEVICES = {"dev/kfd": "", "dev/dri/renderD128": "", "dev/dri/renderD129": ""}


def pci(vendor):
    return {
        f"sys/bus/pci/devices/0000:01:00.{function}/{name}": value
        for function, kind in enumerate(("0x030000\n", "0x040300\n"))  # the GPU and its HDMI sound
        for name, value in (("vendor", vendor + "\n"), ("class", kind))
    }


def kfd(*versions):
    files = {"sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 12\ngfx_target_version 0\n"}
    for index, version in enumerate(versions):
        files[f"sys/class/kfd/kfd/topology/nodes/{index + 1}/properties"] = (
            f"simd_count 56\nsimd_per_cu 2\ngfx_target_version {version}\ndrm_render_minor {128 + index}\nunique_id 0\n"
        )
        for name, size_mb in {"vram_total": 8176, "vram_used": 176, "gtt_total": 4000, "gtt_used": 0}.items():
            files[f"sys/class/drm/renderD{128 + index}/device/mem_info_{name}"] = f"{size_mb * MB}\n"
    return files


@pytest.fixture
def look(tmp_path, monkeypatch):
    """Observe a made-up tree, with no NVML and none of the variables that the real machine may have."""
    for prefix in ("CUDA", "HIP", "ROCR"):
        monkeypatch.delenv(f"{prefix}_VISIBLE_DEVICES", raising=False)
    for name in ("ROCM_PATH", "LD_LIBRARY_PATH", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    break_nvml(monkeypatch, pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    def look(files):
        for name, content in (LARGE_HOST | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        return observe(tmp_path)

    return look


def break_nvml(monkeypatch, code):
    def init():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", init)


def fake_nvml(monkeypatch, lost=None):
    """Three GPUs, whose handles are their numbers, and one slice of the last."""

    def handle(index):
        if index == lost:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return index

    for name, function in {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        "SystemGetDriverVersion": lambda: "580.95.05",
        "DeviceGetCount": lambda: 3,
        "DeviceGetHandleByIndex": handle,
        "DeviceGetHandleByUUID": lambda uuid: 9,
        "DeviceGetDeviceHandleFromMigDeviceHandle": lambda handle: 2,
        "DeviceGetName": lambda handle: "ABC"[handle],
        "DeviceGetUUID": lambda handle: f"GPU-{'abc'[handle] * 8}",
        "DeviceGetCudaComputeCapability": lambda handle: (8, 6),
        "DeviceGetMemoryInfo": lambda handle: SimpleNamespace(total=8192 * MB, free=(1000 + handle) * MB),
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", function)


def test_a_plain_host(look):
    machine = look({})
    assert (machine.architecture, machine.cores, machine.memory_mb) == ("x86_64", 64, 262144)
    assert (machine.cpu_name, machine.cpu_flags) == ("AMD EPYC 9654", ("avx", "avx2", "sse"))
    assert (machine.container, machine.gpus, machine.board) == (False, (), "")


def test_a_container_with_cgroup_2(look):
    limits = {"sys/fs/cgroup/cpu.max": "100000 100000\n", "sys/fs/cgroup/memory.max": f"{1024 * MB}\n"}
    machine = look(DOCKER | CGROUP_2 | limits | {"proc/self/cgroup": "0::/\n"})
    assert (machine.cores, machine.memory_mb, machine.container) == (1, 1024, True)


def test_an_ancestor_group_binds(look):
    groups = {
        "proc/self/cgroup": "0::/pods/voice\n",
        "sys/fs/cgroup/pods/voice/cpu.max": "max 100000\n",
        "sys/fs/cgroup/pods/voice/memory.max": f"{4096 * MB}\n",
        "sys/fs/cgroup/pods/cpu.max": "150000 100000\n",
        "sys/fs/cgroup/pods/memory.max": "max\n",
        "sys/fs/cgroup/pods/memory.high": f"{2048 * MB}\n",
    }
    machine = look(CGROUP_2 | groups)
    assert (machine.cores, machine.whole_cores, machine.memory_mb) == (1.5, 1, 2048)


@pytest.mark.parametrize(
    ("quota_us", "limit_bytes", "expected"), [(200000, 512 * MB, (2, 512)), (-1, 9223372036854771712, (64, 262144))]
)
def test_a_container_with_cgroup_1(look, quota_us, limit_bytes, expected):
    machine = look(
        {
            "proc/self/cgroup": "5:cpuset:/other\n4:cpu,cpuacct:/docker/ab12\n3:memory:/docker/ab12\n",
            "proc/self/mountinfo": (
                "1 0 0:1 /docker/ab12 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
                "2 0 0:2 /docker/ab12 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
            ),
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": f"{quota_us}\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{limit_bytes}\n",
        }
    )
    assert (machine.cores, machine.memory_mb) == expected


def test_affinity_binds(look):
    assert look({"proc/self/status": "Cpus_allowed_list:\t2,8-9\n"}).cores == 3


def test_a_raspberry_pi_with_and_without_its_device_tree(look):
    cpuinfo = {"proc/cpuinfo": "processor\t: 0\nFeatures\t: fp asimddp\n\nModel\t\t: Raspberry Pi 5 Model B Rev 1.0\n"}
    machine = look(cpuinfo)
    assert (machine.board, machine.cpu_flags) == ("Raspberry Pi 5 Model B Rev 1.0", ("asimddp", "fp"))
    assert look(cpuinfo | {"proc/device-tree/model": "Raspberry Pi 500\0"}).board == "Raspberry Pi 500"


@pytest.mark.parametrize("content", ["", "max max", "-", ": - :\n0:\n1-\n", "\0\xff ² -1 1e9"])
def test_nonsense_in_every_file_still_gives_a_machine(look, content):
    names = LARGE_HOST | CGROUP_2 | kfd(100302) | pci("0x10de") | {"proc/self/cgroup": ""}
    machine = look(dict.fromkeys(names, content))
    assert (machine.cores, machine.gpus) == (len(os.sched_getaffinity(0)), ())
    assert machine.memory_mb > 100


def test_this_machine_confined_to_one_core():
    program = (
        "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})\n"
        "from nookvox.hardware.detection.observe import observe\n"
        "machine = observe(); print(machine.architecture, machine.whole_cores, machine.memory_mb, *machine.cpu_flags)"
    )
    architecture, cores, memory_mb, *flags = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (architecture, cores) == (os.uname().machine, "1")
    assert 100 < int(memory_mb) <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB
    assert {"sse4_2", "asimd"} & set(flags)


def test_nvidia_gpus(look, monkeypatch):
    fake_nvml(monkeypatch, lost=0)
    lost, second, _ = look({}).gpus
    assert (lost.fault, lost.fault_detail) == ("no-answer", "GPU is lost")
    assert second == Gpu("cuda", 1, "B", "GPU-bbbbbbbb", 8192, 1001, (8, 6), "580.95.05")


def test_a_garbled_name_does_not_lose_the_gpu(look, monkeypatch):
    fake_nvml(monkeypatch)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetName", lambda handle: b"\xf8".decode())
    assert [(gpu.name, gpu.fault) for gpu in look({}).gpus] == [("NVIDIA GPU", None)] * 3


@pytest.mark.parametrize(
    ("visible", "names"),
    [("2,0", "CA"), ("GPU-bb", "B"), ("1,7,0", "B"), ("", ""), ("-1", ""), ("GPU-", ""), ("MIG-1234", "C")],
)
def test_cuda_visible_devices_renumbers_and_hides(look, monkeypatch, visible, names):
    fake_nvml(monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gpus = look({}).gpus
    assert [(gpu.index, gpu.name) for gpu in gpus if not gpu.fault] == list(enumerate(names))
    assert {(gpu.fault, gpu.fault_detail) for gpu in gpus[len(names) :]} == {("hidden", "CUDA_VISIBLE_DEVICES")}


@pytest.mark.parametrize(
    ("code", "files", "fault"),
    [
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, {}, "no-driver"),
        (pynvml.NVML_ERROR_DRIVER_NOT_LOADED, {}, "no-driver"),
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, DOCKER, "no-driver"),
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, DOCKER | NVIDIA_LOADED, "no-passthrough"),
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, NVIDIA_LOADED, "driver-mismatch"),
        (pynvml.NVML_ERROR_NO_PERMISSION, NVIDIA_LOADED, "no-permission"),
        (pynvml.NVML_ERROR_UNKNOWN, NVIDIA_LOADED, "no-answer"),
    ],
)
def test_an_nvidia_card_that_nvml_cannot_reach(look, monkeypatch, code, files, fault):
    break_nvml(monkeypatch, code)
    assert [(gpu.name, gpu.fault) for gpu in look(pci("0x10de") | files).gpus] == [
        ("NVIDIA GPU at 0000:01:00.0", fault)
    ]


def test_gfx_names():
    assert [gfx_name(version) for version in (110501, 90012, 120000)] == ["gfx1151", "gfx90c", "gfx1200"]


def test_amd_gpus_and_rocm(look):
    rocm = {f"opt/rocm-7.2.0/lib/{name}": "" for name in ROCM_LIBRARIES[:2]}
    machine = look(kfd(100302, 110003) | AMD_DEVICES | rocm)
    card, integrated = machine.gpus
    assert card == Gpu("rocm", 0, "AMD gfx1032", "0", 8176, 8000, gfx="gfx1032", compute_units=28)
    assert (integrated.device, integrated.free_mb) == ("rocm:1", 12000)
    assert (machine.rocm_library_dir, machine.rocm_missing) == ("/opt/rocm-7.2.0/lib", ("libhiprand.so.1",))


def test_a_container_numbers_only_the_amd_gpus_that_it_was_given(look):
    gpus = look(DOCKER | kfd(100302, 120000) | {"dev/kfd": "", "dev/dri/renderD129": ""}).gpus
    assert [(gpu.gfx, gpu.selector, gpu.fault) for gpu in gpus] == [
        ("gfx1200", "0", None),
        ("gfx1032", "1", "no-passthrough"),
    ]


def test_hip_visible_devices_keeps_the_runtimes_own_number(look, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    gpus = look(kfd(100302, 120000) | AMD_DEVICES).gpus
    assert [(gpu.device, gpu.selector, gpu.fault) for gpu in gpus] == [("rocm:0", "1", None), ("rocm:1", "0", "hidden")]


def test_a_user_outside_the_render_group(look, monkeypatch):
    real_open = os.open

    def refusing_open(path, *arguments, **options):  # file modes do not stop root
        if str(path).endswith("dev/kfd"):
            raise OSError(errno.EACCES, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing_open)
    (gpu,) = look(kfd(100302) | AMD_DEVICES).gpus
    assert (gpu.fault, gpu.fault_detail) == ("no-permission", "/dev/kfd")


@pytest.mark.parametrize(("files", "fault"), [({}, "no-driver"), (DOCKER | kfd(), "no-passthrough")])
def test_an_amd_card_with_no_kfd_node(look, files, fault):
    assert [gpu.fault for gpu in look(pci("0x1002") | files).gpus] == [fault]
