"""Today's product opens copies of the files that a release wrote, and finds their values whole."""

import json
import shutil
import time
import urllib.request

import pytest

from promises import facts
from promises.installation import RELEASES, TODAY, described_machine
from promises.running import PORTS, Running
from promises.stored_files import BUILD_MANIFEST, MEMORY, VOICE_MANIFEST
from rig.network import Network
from rig.waiting import wait_until
from support.command import VOICE, data_dir_with_models
from support.speech import VOICE_FILE, speak, words


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release / "data", tmp_path / "data")


@pytest.fixture(scope="module")
def running(release, models, tmp_path_factory):
    """Home Assistant is away, so the home's names can only come from home.json."""
    data_dir = tmp_path_factory.mktemp("stored") / "data"
    shutil.copytree(release / "data", data_dir, ignore=shutil.ignore_patterns("models", "builds"))
    env = {"NOOKVOX_ASR__HASS_API": stored(release, "home.json")["address"], "NOOKVOX_ASR__HASS_TOKEN": "any"}
    with Network() as network:
        host, roles = network.add_host("kitchen"), ["asr", "satellite", "web"]
        with Running(TODAY, host, data_dir_with_models(data_dir), roles, "--model", "base", env=env) as running:
            yield running


def stored(release, name):
    return json.loads((release / "data" / name).read_text())


@pytest.mark.parametrize("name", ["example", "installed"])
def test_a_settings_file_gives_the_same_values(release, name):
    file = release / f"settings/{name}.toml"
    assert TODAY.introspect("settings-file", file) == facts.read(file.with_suffix(".txt"))


def test_the_zeroconf_names_stay(release, running):
    identity = stored(release, "identity.json")["id"]
    wanted = {f"nookvox-{role}-{identity}-{PORTS[role]}" for role in ("asr", "satellite")}
    found = wait_until(lambda: len(services := running.discover()) == 2 and services, "both to be advertised")
    assert {service["name"] for service in found} == wanted


def test_the_satellite_has_its_mute_volume_and_timer_and_loses_nothing_when_it_next_saves(release, running):
    memory, state = stored(release, MEMORY), json.loads(running.ctl("state"))
    assert (state["muted"], state["volume"]) == (True, memory["volume_percent"])
    assert pytest.approx(memory["timers"]["running-timer"]["ends_at"] - time.time(), abs=30) in state["timers"]

    file = running.data_dir / MEMORY
    running.ctl("volume", "36")
    saved = wait_until(lambda: (now := json.loads(file.read_text()))["volume_percent"] == 36 and now, "the file")

    assert saved["timers"].keys() == {"running-timer", "paused-timer"}
    assert saved["timers"]["paused-timer"]["ends_at"] is None
    for key in ("services", "thresholds", "rung_timers", "muted_here"):
        assert saved[key] == memory[key]
        assert memory[key]


def test_the_page_still_keeps_no_turns(running):
    with running.host.call(urllib.request.urlopen, f"http://127.0.0.1:{PORTS['web']}/page/live", timeout=30) as stream:
        messages = (json.loads(line.removeprefix(b"data: ")) for line in stream if line.strip())
        assert next(message for message in messages if message["type"] == "turns")["on"] is False


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("Turn on the reading light.", "turn on the readinglight"),
        ("Turn on the lights in the game room.", "turn on the lights in the gameroom"),
    ],
    ids=["entity", "area"],
)
def test_the_homes_names_are_known(running, said, heard):
    with running.client("asr") as client:
        assert words(client.transcribe(speak(said))) == heard


def test_whisper_is_chosen_by_its_measured_speed(release, copy, tmp_path):
    flags = ["--device", "cpu", "--data-dir", copy]
    plan = json.loads(TODAY.run("probe", "--json", *flags, env=described_machine(tmp_path)).stdout)["asr"]["plans"][0]
    assert f"{stored(release, 'speed.json')['command_s'][plan['model']]:.2f}" in plan["reason"]


def test_a_download_matches_its_manifest(release, copy, models):
    folder = (copy / VOICE_MANIFEST).parent
    for name in stored(release, VOICE_MANIFEST)["files"]:
        (folder / name).symlink_to(VOICE_FILE.with_name(name))
    assert VOICE in TODAY.run("models", "verify", "--data-dir", copy).stdout

    config = folder / f"{VOICE}.onnx.json"
    damaged = config.read_bytes()[::-1]
    config.unlink()
    config.write_bytes(damaged)
    assert TODAY.run("models", "verify", "--data-dir", copy, check=False).returncode == 1


def test_a_gpu_build_is_used(release, copy, tmp_path):
    """Sparse files stand in for the libraries, of which the manifest holds only the sizes."""
    manifest, folder = stored(release, BUILD_MANIFEST), (copy / BUILD_MANIFEST).parent
    for name, size_bytes in manifest["binaries"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.truncate(size_bytes)
    report = json.loads(TODAY.run("probe", "--json", "--data-dir", copy, env=described_machine(tmp_path)).stdout)
    (build,) = report["builds"]
    assert (build["name"], build["packages"], build["problem"]) == ("cuda", manifest["packages"], "")
    assert report["asr"]["plans"][0]["device"] == "cuda:0"
