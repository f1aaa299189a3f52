"""The satellite as an ESPHome device, to aioesphomeapi's own client: its key, its entities and bad connections."""

import hashlib
import json
import socket
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from aioesphomeapi import (
    ZERO_NOISE_PSK,
    InvalidEncryptionKeyAPIError,
    RequiresEncryptionAPIError,
    VoiceAssistantExternalWakeWord,
    VoiceAssistantTimerEventType,
)

from nookvox.models.wake_words import bundled_folder, home_assistant_folder, package_folder
from support.command import Service, free_port, nookvox
from support.esphome_client import KEY
from support.radio import Radio
from support.satellite import PATIENCE_S
from support.scripted_room import Dialler
from support.speech import speak
from support.trained import add_trained_word

HELLO = b"\0\0\1"
SLOW_DISK = "import os, time; os.fsync = lambda _: time.sleep(0.4)"


def ctl(device, *arguments):
    result = nookvox("ctl", *arguments, "--data-dir", device.data_dir, "--uri", "127.0.0.1:0")
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_once_it_has_a_key_it_takes_no_other_and_keeps_that_secret_until_told_to_forget_it(device):
    device.begin()
    plain, first = device.connect(), device.connect(ZERO_NOISE_PSK)
    assert not first.call("noise_encryption_set_key", b"too short")
    assert first.call("noise_encryption_set_key", KEY.encode())
    assert plain.is_gone.wait(PATIENCE_S)
    log = device.satellite.log

    device.begin()
    with pytest.raises(RequiresEncryptionAPIError):
        device.connect()
    with pytest.raises(InvalidEncryptionKeyAPIError):
        device.connect(ZERO_NOISE_PSK)
    keyed = device.connect(KEY)
    assert keyed.info.mac_address == plain.info.mac_address
    holders = [file for file in (device.data_dir / "satellite/0").glob("*.json") if KEY in file.read_text()]
    assert [file.stat().st_mode & 0o777 for file in holders] == [0o600]
    assert KEY not in log + device.satellite.log + ctl(device, "state")

    ctl(device, "forget-key")
    assert keyed.is_gone.wait(PATIENCE_S) and not holders[0].exists()
    assert device.connect(ZERO_NOISE_PSK).call("noise_encryption_set_key", KEY.encode())
    assert device.connect(KEY).call("noise_encryption_set_key", b"")  # as when the entry is deleted
    assert not device.remote.state["has_key"]


def test_the_connection_that_added_it_lasts_until_a_slow_wizard_has_played_its_chime(device):
    device.begin()
    plain = device.connect(subscribes=False)
    with Radio() as radio:
        assert device.connect(ZERO_NOISE_PSK).call("noise_encryption_set_key", KEY.encode())
        plain.call("subscribe_states", lambda _: None)
        assert not plain.is_gone.wait(4)
        plain.call("send_voice_assistant_announcement_await_response", f"{radio.url}/none", 10)
        assert plain.is_gone.wait(3)
    gone_at = time.monotonic()
    device.connect(KEY)
    assert time.monotonic() - gone_at > 1, "the wizard has no time to see that the device went away"
    ctl(device, "forget-key")


BAD_FRAMES = {
    "not the protocol": b"GET / HTTP/1.1\r\n\r\n",
    "oversized": HELLO + b"\0\xff\xff\x7f\7",
    "a command before Hello": b"\0\0\x14",
    "Hello twice": HELLO + HELLO,
    "a damaged message": b"\0\2\1\x0a\x7f",
    "Noise after plain text": HELLO + b"\1\0\0",
    "a wrong key": b"\1\0\0\1\0\x31\0" + bytes(range(48)),
    "truncated": HELLO + b"\0\x20\x07abc",
}


def test_each_bad_connection_is_ended_alone_and_silent_ones_lock_nobody_out(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    for name, data in BAD_FRAMES.items():
        with socket.create_connection(("127.0.0.1", device.port), PATIENCE_S) as peer, suppress(ConnectionResetError):
            peer.sendall(data)
            if name == "truncated":
                peer.shutdown(socket.SHUT_WR)
            while peer.recv(1024):
                pass
    silent = [socket.create_connection(("127.0.0.1", device.port)) for _ in range(100)]
    assert device.connect().info.friendly_name
    for each in silent:
        each.close()

    device.ctl("trigger")
    assert hass.next_request() == ("start", None)
    assert not hass.is_gone.is_set() and "Traceback" not in device.satellite.log


def test_entities_and_ctl_agree_whichever_changes_them_and_after_a_restart(device):
    device.begin()
    hass = device.connect()
    for kind, name, command, key, (by_entity, by_ctl), typed in [
        ("number", "Voice volume", "volume", "volume", (40, 65), "65"),
        ("number", "Wake word sensitivity", "sensitivity", "sensitivity", (70, 35), "35"),
        ("number", "End of speech wait", "end-silence", "end_silence_seconds", (1.2, 1.5), "1.5"),
        ("switch", "Wake sound", "wake-sound", "wake_sound", (False, True), "on"),
        ("switch", "Mute", "unmute", "muted", (True, False), None),
    ]:
        hass.command(kind, name, by_entity)
        device.remote.wait_for_state(**{key: by_entity})
        hass.wait_for(name, state=pytest.approx(by_entity))
        ctl(device, command, *filter(None, [typed]))
        hass.wait_for(name, state=by_ctl)
    ctl(device, "music-volume", "20")
    ctl(device, "music", "mute")
    hass.wait_for("Media player", volume=pytest.approx(0.2), muted=True)
    for wrong in (float("nan"), float("inf"), 101, -1):
        hass.command("number", "Voice volume", wrong)
        assert "Voice volume" in device.remote.expect("error")["text"]
    before = dict(hass.states)

    device.begin()
    assert device.connect().states == before
    assert (ctl(device, "end-silence"), ctl(device, "volume")) == ("1.5", "65")
    device.begin("--end-silence-seconds", "0.9")  # a changed setting is newer than the choice
    assert ctl(device, "end-silence") == "0.9"


def test_a_choice_that_it_has_confirmed_survives_a_power_cut_even_on_a_slow_disk(device):
    device.begin(patch=SLOW_DISK)
    hass = device.connect()
    hass.call("set_voice_assistant_configuration", ["alexa"])
    assert hass.call("get_voice_assistant_configuration", PATIENCE_S).active_wake_words == ["alexa"]

    device.begin(patch=SLOW_DISK)  # the one before is killed
    assert device.remote.state["wake_words"] == ["alexa"]
    hass = device.connect()
    hass.command("switch", "Mute", True)
    hass.wait_for("Mute", state=True)

    device.begin(patch=SLOW_DISK)
    assert device.remote.state["muted"]


def test_the_next_timer_the_ringing_and_a_problem_are_shown_and_the_button_stops_the_ringing(device):
    device.begin()
    hass = device.connect()
    assert hass.states["Next timer end"].missing_state
    started = VoiceAssistantTimerEventType.VOICE_ASSISTANT_TIMER_STARTED
    for name, seconds in (("pizza", 600), ("egg", 2)):
        hass.call("send_voice_assistant_timer_event", started, name, name, seconds, seconds, True)
    hass.wait_for("Next timer name", state="egg")
    hass.wait_for("Timer ringing", state=True)
    hass.wait_for("Next timer name", state="pizza")
    left = datetime.fromisoformat(hass.states["Next timer end"].state) - datetime.now(UTC)
    assert left.total_seconds() == pytest.approx(device.remote.state["timers"][0], abs=2)
    hass.command("button", "Stop")
    hass.wait_for("Timer ringing", state=False)

    device.microphone.stalled = True
    hass.wait_for("Problem cause", state=device.remote.wait_for_problem())
    hass.wait_for("Problem", state=True)
    device.microphone.stalled = False
    hass.wait_for("Problem", state=False)


def custom_word(server, name, phrase, kind, model, manifest=None, **changes):
    server.add(f"/words/{name}.tflite", model)
    url = server.add(f"/words/{name}.json", json.dumps(manifest or {}).encode())
    fields = {"id": name, "wake_word": phrase, "trained_languages": [], "model_type": kind, "url": url}
    fields |= {"model_size": len(model), "model_hash": hashlib.sha256(model).hexdigest()}
    return VoiceAssistantExternalWakeWord.from_dict(fields | changes)


def test_a_model_that_was_being_tried_at_a_power_cut_is_not_offered(device):
    folder = home_assistant_folder(Path(device.data_dir))
    folder.mkdir(parents=True)
    for name in ("mine", "junk on trial"):
        (folder / f"{name}.tflite").write_bytes((bundled_folder() / "alexa.tflite").read_bytes())
    device.begin()
    hass = device.connect(as_assistant=True)
    offered = {word.id for word in hass.call("get_voice_assistant_configuration", PATIENCE_S, []).available_wake_words}
    assert offered & {"mine", "junk on trial"} == {"mine"}


def test_custom_words_of_both_kinds_are_fetched_and_one_that_cannot_be_used_changes_nothing(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    alexa, micro = (bundled_folder() / "alexa.tflite").read_bytes(), package_folder("pymicro_wakeword", "") / "models"
    manifest = json.loads((micro / "hey_mycroft.json").read_text())
    with closing(Radio()) as server:
        words = [
            custom_word(server, "mine", "Computer", "openWakeWord", alexa),
            custom_word(server, "tiny", "Hey Tiny", "micro", (micro / "hey_mycroft.tflite").read_bytes(), manifest),
            custom_word(server, "swapped", "Swapped", "openWakeWord", alexa, model_hash="0" * 64),
            custom_word(server, "junk", "Junk", "openWakeWord", b"not a model"),
            custom_word(server, "../escape", "Escape", "openWakeWord", alexa),
            custom_word(server, "other", "Other", "porcupine", alexa),
        ]

        def choose(*names):
            hass.call("set_voice_assistant_configuration", list(names))
            return hass.call("get_voice_assistant_configuration", PATIENCE_S, words)

        offered = hass.call("get_voice_assistant_configuration", PATIENCE_S, words).available_wake_words
        assert {each.id for each in offered} & {each.id for each in words} == {"mine", "tiny", "swapped", "junk"}
        for name, cause in (("swapped", "checksum"), ("junk", "cannot load"), ("nobody", "no wake word is called")):
            assert choose(name).active_wake_words == ["okay_nabu"]
            assert cause in device.remote.expect("error")["text"]
        assert list(Path(device.data_dir).rglob("junk.*")) == []
        assert choose("mine", "tiny").active_wake_words == ["mine", "tiny"]
        in_use = next(Path(device.data_dir).rglob("mine.tflite"))
        written_at = in_use.stat().st_mtime_ns
        good, words[0] = words[0], custom_word(server, "mine", "Computer", "openWakeWord", b"replaced by junk")
        hass.call("get_voice_assistant_configuration", PATIENCE_S, words)
        assert "cannot load" in device.remote.expect("error")["text"]
        assert in_use.stat().st_mtime_ns == written_at
        assert {file.name for file in in_use.parent.iterdir()} == {"mine.tflite", "tiny.tflite", "tiny.json"}
        words[0] = good

        for said, phrase in (("Alexa.", "Computer"), ("Hey Mycroft.", "Hey Tiny")):
            device.microphone.say(speak(0.5, said, 0.3))
            assert hass.next_request() == ("start", phrase)
            hass.events("RUN_END")
            device.remote.expect_phase("idle")
        assert choose().active_wake_words == []
        device.microphone.say(speak(0.3, "Okay Nabu.", 0.3, "Alexa.", 0.5))
        assert hass.requests.empty() and device.remote.state["problem"] is None
        choose("mine")

    device.begin()
    assert device.remote.state["wake_words"] == ["mine"]
    next(Path(device.data_dir).rglob("mine.tflite")).unlink()
    device.begin()
    assert device.remote.state["wake_words"] == ["okay_nabu"]


def test_no_wake_word_lasts_only_as_long_as_a_device_page_can_undo_it(device):
    for leave in (lambda: ctl(device, "forget-key"), lambda: device.begin("--home-assistant-link", "wyoming")):
        device.begin()
        device.connect().call("set_voice_assistant_configuration", [])
        device.remote.wait_for_state(wake_words=[])
        leave()
        assert device.remote.state["wake_words"] == ["okay_nabu"]


def test_home_assistant_is_made_to_ask_for_the_wake_words_again_once_their_service_is_up(device):
    port = free_port()
    flags = ["--esphome-uri", f"127.0.0.1:{device.port}", "--wake-uri", f"127.0.0.1:{port}"]
    with Service("satellite", *flags, "--mic-command", "sleep 100", data_dir=device.folder):
        hass = device.connect(as_assistant=True)
        assert len(hass.call("get_voice_assistant_configuration", PATIENCE_S).available_wake_words) == 1
        with Service("wake", data_dir=device.folder, port=port):
            assert hass.is_gone.wait(15)
            assert len(device.connect().call("get_voice_assistant_configuration", PATIENCE_S).available_wake_words) > 1


def test_each_link_can_be_turned_off_and_a_port_in_use_is_named(device):
    hass = Dialler(device.begin("--home-assistant-link", "wyoming"))
    with socket.socket() as trial:
        assert trial.connect_ex(("127.0.0.1", device.port)) != 0
    assert device.remote.state["link"] == "wyoming" and not hass.hung_up.is_set()

    with device.begin("--home-assistant-link", "esphome").client() as client:
        client.send("run-satellite")
        assert "home_assistant_link is esphome" in client.read().data["text"]
    assert nookvox("health", device.satellite.uri).returncode == 0

    with Service(
        "satellite", "--esphome-uri", f"127.0.0.1:{device.port}", data_dir=device.folder, ready=False
    ) as second:
        assert second.wait(60) == 1 and "choose another --esphome-uri" in second.log


def test_home_assistant_is_made_to_ask_again_when_there_is_a_new_word(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    assert "Stop" not in [
        each.wake_word for each in hass.call("get_voice_assistant_configuration", PATIENCE_S).available_wake_words
    ]
    add_trained_word(Path(device.data_dir), "my_word")
    assert hass.is_gone.wait(15)
    assert "my_word" in [
        each.id for each in device.connect().call("get_voice_assistant_configuration", PATIENCE_S).available_wake_words
    ]
