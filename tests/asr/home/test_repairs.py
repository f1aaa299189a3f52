"""The real service with a home."""

import json
import socket

import pytest

from support.command import Service
from support.speech import send_live, speak, words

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
    ],
    ids=["complete", "can go on", "unfinished"],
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


def test_a_model_that_cannot_score_still_transcribes_and_says_why(models, tmp_path):
    for file in (models / "models/whisper/tiny").iterdir():
        (tmp_path / file.name).symlink_to(file)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["alignment_heads"]
    (tmp_path / "config.json").unlink()
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "home.yaml").write_text(HOME)
    with Service("asr", "--model", tmp_path, "--home", tmp_path / "home.yaml") as service:
        assert words(heard(service, "Lock the front wall.")).startswith("lock the front")
        service.wait_for_log("has no alignment_heads")
