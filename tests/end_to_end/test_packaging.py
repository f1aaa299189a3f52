"""nookvox as users install it: away from the checkout, with no lock file."""

import subprocess
import sys

import pytest

from rig.process import environment
from rig.tools import ROOT, require, uv_path


def run(*argv, cwd=None, stdin=None):
    result = subprocess.run(argv, cwd=cwd, input=stdin, env=environment(None), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source distribution, which so has to be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    run(uv_path(), "build", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def repository(tmp_path):
    """The working tree as a commit, so that the test does not pass on yesterday's code."""
    require("git")
    folder = tmp_path / "repository"
    run("git", "init", "--quiet", folder)
    git = [
        "git",
        f"--git-dir={folder}/.git",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@invalid",
    ]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=test", cwd=ROOT)
    return folder


def install(requirement, folder):
    run(uv_path(), "venv", "--python", sys.executable, folder / "venv")
    run(uv_path(), "pip", "install", "--python", folder / "venv", requirement, cwd=folder)
    return folder / "venv/bin/nookvox"


@pytest.mark.parametrize("source", ["wheel", "repository"])
def test_everything_installs_and_runs_the_demo(source, request, data_dir, tmp_path):
    url = ("git+" if source == "repository" else "") + request.getfixturevalue(source).as_uri()
    command = install(f"nookvox[all] @ {url}", tmp_path)

    output = run(command, "demo", "--output", "reply.wav", "--data-dir", data_dir, cwd=tmp_path)

    assert "Heard:      What time is it?" in output
    assert "Answer:     It is " in output
    assert (tmp_path / "reply.wav").stat().st_size > 22050


def test_the_satellite_resolves_for_a_raspberry_pi_without_the_heavy_engines(wheel, tmp_path):
    target = ["--python-platform", "aarch64-manylinux_2_36", "--python-version", "3.11"]
    wheels = ["--only-binary", ":all:", "--no-binary", "pyaudio"]
    requirement = f"nookvox[satellite] @ {wheel.as_uri()}"

    pins = run(uv_path(), "pip", "compile", "-", *target, *wheels, "--no-annotate", cwd=tmp_path, stdin=requirement)

    names = {line.partition("==")[0] for line in pins.splitlines()}
    assert {"onnxruntime", "pyopen-wakeword", "pyaudio"} <= names
    assert not names & {"ctranslate2", "faster-whisper", "piper-tts", "scipy"}


def test_a_role_whose_extra_is_missing_names_the_module_and_the_command(wheel, data_dir, tmp_path):
    command = install(f"nookvox @ {wheel.as_uri()}", tmp_path)
    for role in ("wake", "asr", "tts", "satellite", "web"):
        argv = [command, role, "--uri", "tcp://127.0.0.1:0", "--no-zeroconf", "--data-dir", data_dir]
        result = subprocess.run(argv, capture_output=True, text=True, timeout=30)
        assert result.returncode == 1
        assert result.stderr.startswith("error: "), result.stderr
        assert "cannot import" in result.stderr
        assert f'pip install ".[{role}]"' in result.stderr
