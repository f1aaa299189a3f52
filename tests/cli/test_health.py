"""`nookvox health`, and the life of a service's process."""

import os
import shutil
import signal

import pytest

from nookvox.cli.main import main
from nookvox.models.wake_words import bundled_folder
from rig.waiting import wait_until
from support.command import Service, nookvox
from support.health import health_of
from support.processes import frozen, has_ended, worker_of
from support.speech import speak


@pytest.fixture
def health(capsys):
    return lambda service: (main(["health", service.uri]), "".join(capsys.readouterr()))


def test_green_during_a_long_request(asr, health):
    with asr.client() as client:
        client.send_audio(speak(*["Thank you for waiting so patiently for all of this."] * 7))
        wait_until(lambda: health_of(asr)["queue"], "the engine to be at work")
        assert health(asr) == (0, "ok: base on cpu (int8)\n")
        assert client.read().type == "transcript"


def test_red_while_the_engine_is_frozen(asr, health):
    with frozen(worker_of(asr, "asr")):
        wait_until(lambda: "frozen" in health(asr)[1], "the signal to take effect")
    wait_until(lambda: health(asr)[0] == 0, "it to be well again")


def test_red_while_no_engine_works_and_green_again_by_itself(models, tmp_path, health):
    word, sound = tmp_path / "mine.tflite", bundled_folder() / "okay_nabu.tflite"
    shutil.copyfile(sound, word)
    with Service("wake", "--custom-model-dir", tmp_path, "--wake-word-name", "mine") as service:
        word.write_bytes(b"")
        os.kill(worker_of(service, "wake"), signal.SIGKILL)
        wait_until(lambda: f"cannot load {word}" in health(service)[1], "the failure to be reported")
        assert health(service)[0] == 1
        with service.client() as client:
            client.send_audio(speak(0.2))
            assert client.read().data["code"] == "engine-failed"

        shutil.copyfile(sound, word)
        wait_until(lambda: health(service)[0] == 0, "the engine to come back")

        worker = worker_of(service, "wake")
        with frozen(worker):
            service.kill()
            wait_until(lambda: has_ended(worker), "even a hung worker to end with its service")
    status, output = health(service)
    assert status == 1
    assert "connection refused" in output


def test_a_port_that_is_taken_is_named(wake):
    result = nookvox("wake", "--uri", wake.uri, "--no-zeroconf")
    assert result.returncode == 1
    assert f"cannot listen on {wake.uri}: address already in use. Stop the program" in result.stderr
