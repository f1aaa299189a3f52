"""The images and the add-ons, built and run. The rocm target is left out: its base is too large for a hosted runner."""

import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

from rig.tools import MODELS, ROOT
from slow.images import build, stop, user_of
from slow.waking import assert_plays_music, assert_wakes
from support.client import Client
from support.speech import speak, words
from support.supervisor import Supervisor

NOT_ROOT = ["1000"] * 4


def image(target):
    return build(ROOT, "--file", ROOT / "docker/Dockerfile", "--target", target)


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.chown(tmp_path / "data", 1000, 1000)
    return tmp_path / "data"


@pytest.fixture
def volume_with_models(volume, models):
    shutil.copytree(MODELS / "models", volume / "models")
    subprocess.run(["chown", "-R", "1000:1000", volume], check=True)
    return volume


@pytest.fixture(scope="module")
def store():
    subprocess.run([ROOT / "script/build-addons"], check=True)
    return ROOT / "dist/store"


def pulse_socket(sound_card):
    return Path(sound_card.env["PULSE_SERVER"].removeprefix("unix:"))


def assert_hears_and_speaks(host):
    with host.call(Client, 10300) as client:
        assert words(client.transcribe(speak("Close the garage door."))) == "close the garage door"
        assert len(client.synthesize("Done.")[0]) > 5000


def test_the_cpu_image_runs_the_demo_from_an_empty_volume(volume):
    with image("cpu") as container:
        command = container.start_command("demo", "--no-zeroconf", volumes={"/data": volume})
        result = subprocess.run(command, capture_output=True, text=True)
    assert "Heard:      What time is it?" in result.stdout, result.stdout + result.stderr
    assert "Answer:     It is " in result.stdout
    assert (volume / "models/whisper").is_dir()


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_an_image_serves_is_discovered_once_and_stops_cleanly(target, network, home_assistant, volume_with_models):
    host = network.add_host("server")
    with image(target) as container:
        assert host.run(container.health_command(), check=False).returncode == 1
        options = {"volumes": {"/data": volume_with_models}, "env": {"NOOKVOX_ASR__MODEL": "base"}}
        running = host.start(container.start_command(**options))

        assert "base on cpu" in running.wait_for_log("asr: ready on", 300)
        assert ("the cuda build is installed, but no NVIDIA GPU was found" in running.log) == (target == "cuda")
        assert user_of(running) == NOT_ROOT
        assert host.run(container.health_command()).stdout.startswith("ok: wake: ")
        assert_hears_and_speaks(host)
        assert len(home_assistant.accept_discoveries(1)) == 1
        assert all(home_assistant.entity(domain) for domain in ("wake_word", "stt", "tts"))
        assert stop(running) == 0


def test_the_satellite_image_wakes_through_the_hosts_sound_server(network, sound_card, volume):
    host = network.add_host("kitchen")
    env = {"PULSE_SERVER": "unix:/run/pulse.sock"}
    env |= {f"NOOKVOX_SATELLITE__{device}_DEVICE": "pulse" for device in ("MIC", "SND")}
    volumes = {"/data": volume, "/run/pulse.sock": pulse_socket(sound_card)}
    with image("satellite") as container, sound_card.record() as speaker:
        running = host.start(container.start_command(volumes=volumes, env=env))
        assert_wakes(volume / "satellite/10700", sound_card)
        speaker.wait_for_sound()
        host.call(assert_plays_music, 6053, sound_card)
        assert user_of(running) == NOT_ROOT
        host.run(container.health_command())
        assert stop(running) == 0


def start_addon(host, container, supervisor, volumes, **options):
    """The Supervisor's folders and options are root's."""
    supervisor.write_options(volumes["/data"], **options)
    subprocess.run(["chown", "-R", "0:0", volumes["/data"]], check=True)
    running = host.start(container.start_command(volumes=volumes, env=supervisor.env, flags=["--hostname", host.name]))
    discovery = supervisor.wait_for_discovery(running, 300)
    assert user_of(running) == NOT_ROOT
    host.run(container.health_command())
    assert host.call(urllib.request.urlopen, "http://127.0.0.1:10800/healthz").status == 200
    return running, discovery


def test_the_services_addon(store, network, volume_with_models):
    host = network.add_host("local-nookvox")
    supervisor = Supervisor(host, store / "nookvox")
    with build(store / "nookvox") as container:
        running, discovery = start_addon(host, container, supervisor, {"/data": volume_with_models}, model="base")
        assert discovery == {"uri": "tcp://local-nookvox:10300", "open": True}
        assert_hears_and_speaks(host)
        assert stop(running) == 0


def test_the_satellite_addon(store, network, sound_card, volume, tmp_path):
    host = network.add_host("local-nookvox-satellite")
    supervisor = Supervisor(host, store / "nookvox-satellite")
    (tmp_path / "client.conf").write_text("default-server = unix:///run/audio/pulse.sock\nautospawn = no\n")
    (tmp_path / "asound.conf").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
    volumes = {
        "/data": volume,
        "/run/audio/pulse.sock": pulse_socket(sound_card),
        "/etc/pulse/client.conf": tmp_path / "client.conf",
        "/etc/asound.conf": tmp_path / "asound.conf",
    }
    with build(store / "nookvox-satellite") as container, sound_card.record() as speaker:
        running, discovery = start_addon(host, container, supervisor, volumes)
        assert discovery == {"uri": "tcp://local-nookvox-satellite:10700", "open": True}
        assert_wakes(volume / "satellite/10700", sound_card)
        speaker.wait_for_sound()
        host.call(assert_plays_music, 6053, sound_card)
        assert stop(running) == 0
