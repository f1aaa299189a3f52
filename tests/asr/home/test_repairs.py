"""The real service with a home."""

import socket

import pytest

from nookvox.asr.engines import registry
from rig.tools import ROOT
from rig.waiting import wait_until
from support.command import Service
from support.in_process import InProcess
from support.made_up_engines import Parrot
from support.speech import send_live, speak, speak_in, words

HOME = """\
areas: [Kitchen]
entities:
  - {name: Tado, domain: climate}
  - {name: Wall Sconce, domain: light}
  - {name: Front Door, domain: lock}
"""


@pytest.fixture(scope="module")
def home_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("home") / "home.yaml"
    path.write_text(HOME)
    return path


@pytest.fixture(scope="module")
def informed(models, home_file):
    with socket.socket() as nobody:  # a Home Assistant that is away
        nobody.bind(("127.0.0.1", 0))
        away = ["--hass-api", f"http://127.0.0.1:{nobody.getsockname()[1]}", "--hass-token", "a-secret", "--debug"]
        with Service("asr", "--model", "base", "--device", "cpu", "--home", home_file, *away) as service:
            yield service


def heard(service, text):
    with service.client() as client:
        return client.transcribe(speak(0.3, text, 0.2))


def test_a_misheard_name_is_repaired_and_the_first_text_comes_with_it(informed, asr):
    command = "Turn off the Tado."
    unaided = heard(asr, command)
    assert words(unaided) != words(command)
    with informed.client() as client:
        client.send("transcribe", language="en")
        client.send_audio(speak(0.3, command, 0.2))
        transcript = client.read().data
    assert (words(transcript["text"]), transcript["unrepaired"]) == (words(command), unaided)


@pytest.mark.parametrize(
    "text",
    [
        "What is the capital of France?",
        "Play Turn Off the Lights.",
        "Unlock the back door.",
        "Do not unlock the front door.",
        "Turn on the wall socket.",
        "Set a timer for 150 minutes.",
    ],
)
def test_what_is_no_command_here_is_left_as_heard(informed, asr, text):
    assert heard(informed, text) == heard(asr, text)


def test_home_assistant_being_away_is_said_once_and_without_the_token(informed):
    (warning,) = [line for line in informed.log.splitlines() if "WARNING" in line]
    assert "connection refused" in warning
    assert "a-secret" not in informed.log


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (("What time is it?", 0.45), "what time is it"),
        (("Turn on the lights", 0.5, "in the kitchen.", 0.45), "turn on the lights in the kitchen"),
        (("Set a timer for", 1.3, "ten minutes.", 0.9), "set a timer for 10 minutes"),
        (("Tell me about", 1.5, "dinosaurs.", 0.9), "tell me about dinosaurs"),
    ],
    ids=["complete", "can go on", "unfinished", "unfinished, and no command"],
)
def test_the_words_decide_when_the_turn_ends(informed, parts, text):
    with informed.client() as client:
        client.send("transcribe", language="en")
        send_live(client, speak(*parts))
        assert words(client.read().data["text"]).replace(" ten ", " 10 ") == text


def test_a_changed_file_is_read_again_and_a_broken_one_is_not(informed, home_file):
    home_file.write_text(HOME + "  - {name: Roomba, domain: vacuum}\n")
    informed.wait_for_log("this home has 4 entities")
    home_file.write_text(HOME + "entities: oops\n")
    informed.wait_for_log("Going on with the files as they were")
    assert words(heard(informed, "Start the Roomba.")) == "start the roomba"


def test_german_to_an_english_assistant_is_left_alone(informed, asr):
    audio = speak_in("de", "Wie spät ist es?")
    with informed.client() as client, asr.client() as unaided:
        assert client.transcribe(audio) == unaided.transcribe(audio)


def test_a_recording_is_not_repaired(informed, asr):
    with informed.client() as client:
        client.send("transcribe", language="en", recording=True)
        client.send_audio(speak(0.3, "Turn off the Tado.", 0.2))
        assert client.read().data["text"] == heard(asr, "Turn off the Tado.")


def test_another_engine_gets_a_guide_from_a_folder_with_no_network(models, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))  # for the worker
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(registry, "ENGINES", [Parrot, *registry.ENGINES])
    (tmp_path / "home.yaml").write_text(HOME)
    settings = {"home": tmp_path / "home.yaml", "guide_model": str(models / "models/whisper/tiny")}
    with InProcess("asr", data_dir=tmp_path, asr={"model": "Turn off the wall scones.", **settings}) as service:
        wait_until(lambda: heard(service, "Turn off the wall sconce.") == "Turn off the Wall Sconce.", "the guide", 60)


def test_with_a_guide_that_cannot_start_spellings_are_still_repaired(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setattr(registry, "ENGINES", [Parrot, *registry.ENGINES])
    (tmp_path / "home.yaml").write_text(HOME)
    settings = {"home": tmp_path / "home.yaml", "guide_model": str(tmp_path / "none")}
    with InProcess("asr", data_dir=tmp_path, asr={"model": "Lock the frontdoor.", **settings}) as service:
        wait_until(lambda: "Check --guide-model" in caplog.text, "the warning", 30)
        assert heard(service, "Lock the front door.") == "Lock the Front Door."
