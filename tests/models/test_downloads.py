"""`nookvox models` against a hub that misbehaves."""

import json
import subprocess

import numpy as np
import pytest

from nookvox.cli.main import main
from nookvox.models.store import StoredModel
from rig.process import environment
from rig.tools import Unavailable
from rig.waiting import wait_until
from support.command import NOOKVOX, nookvox
from support.hub import Hub
from support.whisper import files_of

NAME = "someone/whisper-ct2"
FILES = {"config.json": b"{}", "vocabulary.txt": b"a\nb\n", "model.bin": np.random.default_rng(0).bytes(2_000_000)}
HALF_BYTES = len(FILES["model.bin"]) // 2


@pytest.fixture
def hub(tmp_path):
    with Hub() as hub:
        hub.repositories[NAME] = FILES | {"README.md": b"not needed"}
        hub.env |= {"NOOKVOX_DATA_DIR": str(tmp_path), "HF_HOME": str(tmp_path / "hub-home")}
        yield hub


@pytest.fixture
def slot(tmp_path):
    return StoredModel(tmp_path, "whisper", NAME)


@pytest.fixture
def offline(tmp_path, capsys):
    """The actions that need no hub."""

    def run(*arguments):
        return main(["models", *arguments, "--data-dir", str(tmp_path)]), "".join(capsys.readouterr())

    return run


def install(slot, files=FILES):
    def fetch(folder, _scratch):
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return "a test"

    return slot.ensure(fetch)


def assert_whole(slot):
    assert files_of(slot.folder, "manifest.json") == FILES
    assert slot.problem(thorough=True) is None
    assert not list((slot.data_dir / "models" / ".incoming").iterdir())


def test_nothing_spoilt_is_kept_and_the_next_try_succeeds(hub, slot):
    for hub.fault in ("cut", "html", "flipped", "portal"):
        result = nookvox("models", "pull", NAME, env=hub.env)
        assert result.returncode == 1, hub.fault
        assert result.stderr.splitlines()[-1].startswith(f"error: {NAME}: ")
        assert "sign-in page" in result.stderr.splitlines()[-1], hub.fault
        assert not slot.folder.exists()
    hub.fault = None
    assert nookvox("models", "pull", NAME, env=hub.env).returncode == 0
    assert_whole(slot)


def test_a_killed_repair_leaves_the_earlier_copy_and_two_processes_then_fetch_once(hub, slot, spawn):
    (install(slot) / "vocabulary.txt").unlink()
    earlier, hub.fault = files_of(slot.folder), "stall"
    pull = [NOOKVOX, "models", "pull", NAME]

    killed = spawn(pull, env=hub.env)
    wait_until(lambda: slot.work.size_bytes() == HALF_BYTES + len(b"{}a\nb\n"), "half of the weights")
    killed.kill()
    assert files_of(slot.folder) == earlier

    hub.stalled.clear()
    first = spawn(pull, env=hub.env)
    assert hub.stalled.wait(60)
    second = spawn(pull, env=hub.env)
    second.wait_for_log("waiting for another download")
    hub.resume.set()
    assert (first.wait(), second.wait()) == (0, 0)
    assert "vocabulary.txt is missing. Fetching it again." in first.log
    assert hub.offsets == [0, HALF_BYTES]  # the killed one, and one more that carries on from there
    assert_whole(slot)


def test_a_full_disk_is_named_and_costs_no_other_model(hub, tmp_path):
    hub.repositories["someone/small"] = FILES | {"model.bin": b"small"}
    script = """
        mount -t tmpfs -o size=1m none "$NOOKVOX_DATA_DIR" || exit 77
        "$0" models pull someone/small "$1"; echo "status $?"
        mount -o remount,size=9m "$NOOKVOX_DATA_DIR"
        "$0" models pull someone/small "$1"
    """
    command = ["unshare", "--mount", "sh", "-c", script, NOOKVOX, NAME]
    result = subprocess.run(command, env=environment(hub.env), capture_output=True, text=True, timeout=120)
    if result.returncode == 77 or result.stderr.startswith("unshare"):
        raise Unavailable(f"a small disk needs a mount namespace: {result.stderr}")
    assert f"error: {NAME}: cannot write to {tmp_path}: No space left on device. Make room" in result.stderr
    assert "Traceback" not in result.stderr
    assert "status 1" in result.stdout
    assert result.returncode == 0
    assert sum(method == "GET" and "small" in path and "model.bin" in path for method, path in hub.requests) == 1


def test_an_unknown_repository(hub):
    assert "HTTP 404). Check the name" in nookvox("models", "pull", "nobody/nothing", env=hub.env).stderr


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("model.bin", FILES["model.bin"][:1000], "model.bin has 1000 bytes"),
        ("model.bin", FILES["model.bin"][::-1], "model.bin does not match its checksum"),
        ("config.json", b"", "config.json has 0 bytes"),
        ("manifest.json", b"{", "manifest.json is damaged"),
    ],
    ids=["cut", "changed", "empty", "manifest"],
)
def test_verify_names_damage_and_the_next_use_repairs_it(slot, offline, name, content, problem):
    install(slot)
    assert offline("verify") == (0, f"{NAME}: ok\n")
    (slot.folder / name).write_bytes(content)
    status, output = offline("verify")
    assert status == 1
    assert problem in output
    assert f"`nookvox models pull {NAME}`" in output
    install(slot)
    assert_whole(slot)


def test_a_damaged_conversion_is_not_sent_to_be_downloaded(tmp_path, offline):
    (install(StoredModel(tmp_path, "whisper", "converted-0123456789ab")) / "model.bin").unlink()
    assert "`nookvox models remove converted-0123456789ab`" in offline("verify")[1]


def test_a_model_from_a_newer_nookvox_is_left_alone(slot, offline):
    (install(slot) / "manifest.json").write_text(json.dumps({"version": 2}))
    status, output = offline("pull", NAME)
    assert status == 1
    assert "newer nookvox" in output
    assert files_of(slot.folder, "manifest.json") == FILES


def test_list_and_remove(slot, offline):
    install(slot)
    rows = [line.split(None, 2) for line in offline("list", "--all")[1].splitlines()]
    assert ["whisper", NAME, "installed, 2 MB"] in rows
    assert ["whisper", "large-v3-turbo", "available, 1622 MB"] in rows
    assert ["wake", "okay_nabu", "built in"] in rows
    assert sum(kind == "voice" for kind, *_ in rows) > 150

    assert offline("remove", NAME, "../..")[0] == 1
    assert slot.folder.exists()
    assert offline("remove", NAME.upper()) == (0, f"Removed {NAME}.\n")
    assert NAME not in offline("list")[1]


def test_a_name_that_the_terminal_cannot_show(tmp_path):
    (tmp_path / "voices").mkdir()
    (tmp_path / "voices" / "Zoé.onnx").touch()
    assert "Zo\\xe9" in nookvox("models", "list", "--data-dir", tmp_path, env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("bsae", "base"), ("large-v4-turbo", "large-v3-turbo"), ("en_US-ljspech-medium", "en_US-ljspeech-medium")],
)
def test_a_misspelt_name_gets_the_nearest(offline, typed, meant):
    status, output = offline("pull", typed)
    assert status == 1
    assert f"Did you mean {meant}?" in output
