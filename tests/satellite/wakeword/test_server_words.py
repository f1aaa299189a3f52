"""A satellite copies the words that its server has trained."""

import hashlib
import json

import pytest
from wyoming.event import Event, read_event, write_event

from nookvox.core.settings.schema import Settings
from nookvox.satellite.wakeword.server_words import ServerWords
from rig.waiting import wait_until
from support.command import Service, data_dir_with_models, nookvox
from support.relay import serving
from support.scripted_room import Dialler
from support.speech import speak
from support.trained import MODEL, add_trained_word


def test_a_word_from_the_server_can_be_chosen_and_is_heard_without_the_server(room, tmp_path):
    add_trained_word(folder := data_dir_with_models(tmp_path / "server"), "my_word")
    with Service("wake", data_dir=folder) as server:
        room.start("--trained-words-uri", server.uri).wait_for_log("Got the wake word my_word")

    def ctl(*words):
        return nookvox("ctl", "wake-words", *words, "--data-dir", room.data_dir, "--uri", "127.0.0.1:0")

    assert 'no wake word is called "nobody"' in ctl("nobody").stderr
    assert json.loads(ctl().stdout) == ["okay_nabu"]
    assert json.loads(ctl("my_word").stdout) == ["my_word"]
    room.microphone.say(speak(1, "Stop!", 0.5))
    room.remote.expect("detection", name="my_word")

    assert nookvox("models", "remove", "my_word", "--data-dir", room.data_dir).returncode == 0
    room.remote.expect_phase("idle")
    room.ctl("trigger")  # a model that is loaded serves on until the next turn
    room.remote.wait_for_state(wake_words=["okay_nabu"], problem=None)


def test_a_new_satellite_starts_with_a_stop_word_that_only_the_server_has(room, tmp_path):
    add_trained_word(folder := data_dir_with_models(tmp_path / "server"), "halt")
    with Service("wake", data_dir=folder) as server:
        hass = Dialler(room.start("--trained-words-uri", server.uri, "--stop-word", "halt"))
    hass.send("timer-finished", id="egg")
    room.remote.expect_phase("ringing")
    room.microphone.say(speak(1, "Stop!", 0.5))
    room.remote.expect_phase("idle")


def test_a_satellite_that_wakes_elsewhere_starts_without_the_servers_folders(room, wake, tmp_path):
    hass = Dialler(room.start("--wake-uri", wake.uri, "--custom-model-dir", tmp_path / "only-on-the-server"))
    hass.send("timer-finished", id="egg")
    room.remote.expect_phase("ringing")
    room.microphone.say(speak(1, "Stop!", 0.5))
    room.remote.expect_phase("idle")


def test_a_server_that_was_only_found_cannot_replace_a_built_in_word(tmp_path):
    def wanted(**satellite):
        words = ServerWords(Settings.model_validate({"data_dir": tmp_path, "satellite": satellite}), None)
        return [name for name in ("ok_nabu", "stop", "mine", "new") if words._is_wanted(name, "")]

    add_trained_word(tmp_path, "mine")
    assert wanted() == ["new"]
    assert wanted(trained_words_uri="tcp://127.0.0.1:1") == ["ok_nabu", "stop", "new"]


@pytest.mark.parametrize("model", [b"junk", MODEL.read_bytes()[:-1] + b"x"], ids=["no model", "wrong checksum"])
def test_a_name_that_is_a_path_and_a_damaged_model_are_not_stored(room, model):
    asked, checksum = [], hashlib.sha256(model if model == b"junk" else MODEL.read_bytes()).hexdigest()

    def handle(received, answers):
        while event := read_event(received):
            if event.type == "describe":
                write_event(Event("info", {"trained_words": {"../escape": checksum, "word": checksum}}), answers)
            else:
                asked.append(event.data["name"])
                write_event(Event("nookvox-word", {}, model), answers)

    with serving(handle) as uri:
        satellite = room.start("--trained-words-uri", uri)
        wait_until(lambda: "sent a damaged model" in satellite.log, "the warning")
    assert asked == ["word"]
    assert not (room.data_dir / "wake-words").exists()
