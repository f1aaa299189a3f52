import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from hardware import machines as m
from nookvox.cli.builds import install_build, list_builds, remove_build
from nookvox.core.settings.schema import Settings
from nookvox.hardware.builds import recipes, wheels
from nookvox.hardware.builds.installed import MANIFEST, installed_build, installed_builds, previous_folder
from nookvox.hardware.builds.wheels import BuildError
from nookvox.hardware.machine import MACHINE_VARIABLE
from nookvox.hardware.planning.planner import make_report
from nookvox.hardware.probe import probe
from nookvox.hosting.engines import chosen_engines

PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
ARCHITECTURE = os.uname().machine


def wheel(folder, name, version, files, python=PYTHON):
    tag, info = f"{python}-{python}-linux_{ARCHITECTURE}", f"{name}-{version}.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for member, content in (files | metadata).items():
            archive.writestr(member, content)
    return path


def ctranslate2_wheel(folder, version="4.9.1", links="libamdhip64.so.7", python=PYTHON):
    files = {"ctranslate2/__init__.py": f"__version__ = '{version}'", "ctranslate2.libs/libctranslate2.so.4": links}
    return wheel(folder, "ctranslate2", version, files, python)


def release(folder, pythons=("cp39", PYTHON)):
    with zipfile.ZipFile(path := folder / "rocm-python-wheels-Linux.zip", "w") as archive:
        for python in pythons:
            member = ctranslate2_wheel(folder, python=python)
            archive.write(member, f"temp-linux/{member.name}")
    return path


def written(path, content):
    path.write_bytes(content)
    return path


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def rankings(machine, settings):
    return make_report(machine, settings, chosen_engines(settings), installed_builds(settings.data_dir), os.environ)


def probe_with(settings, **options):
    return probe(settings, chosen_engines(settings), **options)


def run_in(plan, program):
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | plan.environment, text=True)


def contents(settings):
    return sorted(path.name for path in (settings.data_dir / "builds").iterdir() if path.suffix != ".lock")


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "BUILD_ARCHITECTURE", ARCHITECTURE)  # the made-up wheels suit any machine
    return Settings(data_dir=tmp_path / "données de voix")


@pytest.fixture
def local_wheels(tmp_path, monkeypatch):
    """Small stand-ins for the pinned wheels, in a folder that is all that pip can see."""
    cublas = wheel(tmp_path, "nvidia_cublas_cu12", "12.0", {"nvidia/cublas/lib/libcublas.so.12": "cuBLAS"})
    files = {"onnxruntime/__init__.py": "MINE = True", "onnxruntime/capi/libonnxruntime_providers_migraphx.so": "x"}
    migraphx = wheel(tmp_path, "onnxruntime_migraphx", "1.0", files)
    monkeypatch.setattr(recipes, "CUBLAS", {"nvidia-cublas-cu12==12.0": (sha256(cublas),)})
    monkeypatch.setattr(recipes, "ONNXRUNTIME_MIGRAPHX", {"onnxruntime-migraphx==1.0": (sha256(migraphx),)})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return cublas


@pytest.fixture
def served_release(tmp_path, monkeypatch):
    archive = release(tmp_path)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(recipes, "ROCM_RELEASE_URL", f"http://127.0.0.1:{server.server_port}/{archive.name}")
        monkeypatch.setattr(recipes, "ROCM_RELEASE_SHA256", sha256(archive))
        yield archive
        server.shutdown()


def test_the_real_cuda_build_installs_and_a_fresh_interpreter_loads_its_cublas(tmp_path):
    settings = Settings(data_dir=tmp_path)
    if ARCHITECTURE != "x86_64":
        with pytest.raises(BuildError, match="no GPU build"):
            install_build(settings, "cuda", None, piper=False)
        return
    install_build(settings, "cuda", None, piper=False)
    try:
        program = "import ctypes; ctypes.CDLL('libcublas.so.12'); print(open('/proc/self/maps').read())"
        maps = run_in(rankings(m.RTX_3060, settings).asr.plans[0], program)
    finally:
        remove_build(settings, "cuda")
    folder = tmp_path.resolve() / "builds/cuda/libraries/nvidia/cublas/lib"
    loaded = {line.split(maxsplit=5)[5] for line in maps.splitlines() if "/libcublas" in line}
    assert loaded == {str(folder / "libcublas.so.12"), str(folder / "libcublasLt.so.12")}
    assert contents(settings) == []


def test_rocm_from_a_release_file_reaches_only_its_own_workers(settings, tmp_path, local_wheels, capsys):
    install_build(settings, "ROCm", release(tmp_path), piper=True)
    found = rankings(m.RX_6600, settings)
    origins = (
        "from importlib.util import find_spec\n"
        "print(*('/builds/rocm/' in find_spec(name).origin for name in ('ctranslate2', 'onnxruntime')))"
    )
    plans = (found.asr.plans[0], found.tts.plans[0], found.asr.plans[-1])
    assert [run_in(plan, origins) for plan in plans] == ["True False\n", "False True\n", "False False\n"]
    capsys.readouterr()
    list_builds(settings)
    listing = capsys.readouterr().out
    assert "rocm  installed for Whisper and Piper" in listing
    assert "ctranslate2 4.9.1" in listing
    assert "cuda  not installed" in listing


def test_a_reinstall_replaces_the_build_and_leaves_the_other_alone(settings, tmp_path):
    m.pretend_cuda_build(settings.data_dir)
    for version in ("4.9.1", "4.9.2"):
        install_build(settings, "rocm", ctranslate2_wheel(tmp_path, version), piper=False)
    plan = rankings(m.RX_6600, settings).asr.plans[0]
    assert run_in(plan, "import ctranslate2; print(ctranslate2.__version__)") == "4.9.2\n"
    assert contents(settings) == ["cuda", "rocm"]
    remove_build(settings, "rocm")
    assert [(build.name, build.problem) for build in installed_builds(settings.data_dir)] == [("cuda", "")]


def test_a_wrong_file_is_named_and_the_earlier_build_survives(settings, tmp_path):
    install_build(settings, "rocm", ctranslate2_wheel(tmp_path), piper=False)
    good = installed_builds(settings.data_dir)
    for source, cause in [
        (tmp_path / "absent.zip", "absent.zip is not a file"),
        (written(tmp_path / "page.zip", b"<html>"), "not a zip file"),
        (written(tmp_path / "half.zip", release(tmp_path).read_bytes()[:900]), "cut short"),
        (release(tmp_path, ["cp39"]), "no Linux wheel of ctranslate2 for Python .* only ctranslate2-4.9.1-cp39"),
        (ctranslate2_wheel(tmp_path, python="cp39"), "not a supported wheel"),
        (ctranslate2_wheel(tmp_path, links="libcublas.so.12"), "not built for ROCm"),
        (wheel(tmp_path, "torch", "2.0", {}), "not a wheel of ctranslate2"),
    ]:
        with pytest.raises(BuildError, match=cause):
            install_build(settings, "rocm", source, piper=False)
        assert (installed_builds(settings.data_dir), contents(settings)) == (good, ["rocm"])


def test_the_release_is_downloaded_and_checked(settings, served_release):
    whole = served_release.read_bytes()
    served_release.unlink()
    with pytest.raises(BuildError, match=r"cannot download .*`--from`"):
        install_build(settings, "rocm", None, piper=False)
    served_release.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(BuildError, match="checksum is wrong"):
        install_build(settings, "rocm", None, piper=False)
    assert contents(settings) == []
    served_release.write_bytes(whole)
    install_build(settings, "rocm", None, piper=False)
    assert installed_build(settings.data_dir, "rocm").packages == ("ctranslate2 4.9.1",)


def test_a_kill_between_the_two_renames_loses_nothing(settings, tmp_path, local_wheels):
    m.pretend_cuda_build(settings.data_dir).rename(previous_folder(settings.data_dir, "cuda"))
    (settings.data_dir / "builds/.cuda-new-killed/build").mkdir(parents=True)
    assert rankings(m.RTX_3060, settings).asr.plans[0].device == "cuda:0"
    wheel(tmp_path, "nvidia_cublas_cu12", "12.0", {"nvidia/cublas/lib/libcublas.so.12": "altered"})
    with pytest.raises(BuildError, match="checksum is wrong"):
        install_build(settings, "cuda", None, piper=False)
    assert (contents(settings), installed_build(settings.data_dir, "cuda").problem) == (["cuda"], "")


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("libraries/nvidia/cublas/lib/libcublas.so.12", b"cut", "has a damaged libcublas.so.12"),
        (MANIFEST, b"", "has no readable build.json"),
        (MANIFEST, b'{"version": 2}', "was installed by a newer nookvox"),
    ],
)
def test_a_damaged_build_is_ruled_out(settings, name, content, problem):
    (m.pretend_cuda_build(settings.data_dir) / name).write_bytes(content)
    asr = rankings(m.RTX_3060, settings).asr
    assert [plan.device for plan in asr.plans] == ["cpu"]
    assert str(asr.ruled_out[0]).endswith(f"the cuda build {problem}. Run `nookvox builds install cuda`.")


def test_another_python_spoils_modules_but_not_libraries(settings, tmp_path):
    m.pretend_cuda_build(settings.data_dir)
    install_build(settings, "rocm", ctranslate2_wheel(tmp_path), piper=False)
    for manifest in settings.data_dir.glob(f"builds/*/{MANIFEST}"):
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"python_abi": "cpython-39"}))
    problems = [build.problem for build in installed_builds(settings.data_dir)]
    assert problems == ["", "was installed for another Python (cpython-39)"]


def test_mistakes_are_named(settings, tmp_path, monkeypatch):
    with pytest.raises(BuildError, match='no build "cpu"'):
        install_build(settings, "cpu", None, piper=False)
    with pytest.raises(BuildError, match="not installed"):
        remove_build(settings, "cuda")
    with pytest.raises(BuildError, match="`--from` is for the rocm build"):
        install_build(settings, "cuda", release(tmp_path), piper=False)
    with pytest.raises(BuildError, match='a path with ":"'):
        install_build(Settings(data_dir=tmp_path / "a:b"), "cuda", None, piper=False)
    with pytest.raises(BuildError, match="Not a directory"):
        install_build(Settings(data_dir=release(tmp_path)), "cuda", None, piper=False)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=300 * 2**20))
    with pytest.raises(BuildError, match=r"takes 1500 MB .* 300 MB are free"):
        install_build(settings, "cuda", None, piper=False)


def automatic(settings, machine, tmp_path, monkeypatch):
    monkeypatch.setenv(MACHINE_VARIABLE, m.described(machine, tmp_path)[MACHINE_VARIABLE])
    return settings.model_copy(update={"auto_install_builds": True})


def test_services_that_start_together_install_the_build_once(settings, tmp_path, monkeypatch, local_wheels):
    eager = automatic(settings, m.RTX_3060, tmp_path, monkeypatch)
    assert probe_with(settings).builds == probe_with(eager, install=False).builds == ()
    runs, real_run = [], wheels.run_child
    monkeypatch.setattr(wheels, "run_child", lambda command, **options: runs.append(1) or real_run(command, **options))
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(probe_with, [eager] * 3))
    assert ([report.asr.plans[0].device for report in reports], len(runs)) == (["cuda:0"] * 3, 1)


@pytest.mark.parametrize("machine", [m.N100, m.OLD_DRIVER, m.FULL_GPU, m.CLOSED_NVIDIA_CONTAINER, m.RYZEN_5600G])
def test_a_build_that_would_not_help_is_not_installed(settings, tmp_path, monkeypatch, machine):
    probe_with(automatic(settings, machine, tmp_path, monkeypatch))
    assert not settings.data_dir.exists()


def test_a_failed_automatic_install_leaves_the_cpu_serving(settings, tmp_path, monkeypatch, local_wheels):
    local_wheels.unlink()
    report = probe_with(automatic(settings, m.RTX_3060, tmp_path, monkeypatch))
    assert [plan.device for plan in report.asr.plans] == ["cpu"]
    assert "the cuda build was not installed: pip failed (Could not find" in report.warnings[1]
