"""More ways for a turn's path to break, on a satellite that has no token for Home Assistant."""

import re

import pytest
from playwright.sync_api import expect

from support.command import NOOKVOX
from support.installed_home import CAUSE, InstalledHome
from support.speech import speak
from support.voices import save_voice

pytestmark = pytest.mark.sound_card


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with InstalledHome(tmp_path_factory.mktemp("home")) as home:
        restart_satellite(home)
        home.wait_until_well(30)
        yield home
        assert "Traceback" not in home.satellite.log


def restart_satellite(home):
    home.start_satellite(with_token=False)
    home.remote.wait_for_state(30, link="esphome")
    expect(home.page.locator("body")).not_to_have_class("offline")
    home.page.errors.clear()  # the browser logs each try to reconnect


@pytest.mark.parametrize("fault", ["frozen", "unplugged"])
def test_a_server_that_gives_no_answer_is_named(home, fault):
    expect(home.page.locator("[data-role=asr]")).to_contain_text(f"At {home.server.address}:10300")
    do, undo = (
        (home.services.freeze, home.services.thaw)
        if fault == "frozen"
        else (home.server.disconnect, home.server.reconnect)
    )
    do()
    try:
        home.wait_until_named("speech to text", "asr service nookvox-asr")
    finally:
        undo()
    home.wait_until_well()


def test_a_service_that_died_before_the_satellite_started_is_named_and_can_be_forgotten(home):
    home.services.kill()
    restart_satellite(home)
    home.wait_until_named("speech to text", "asr service nookvox-asr.* is down")
    expect(home.page.locator("[data-role=asr]")).to_contain_text("Failing")

    home.page.get_by_role("button", name="Look for other services").click()
    home.wait_until_well(15)
    home.start_services()


def test_the_doctor_finds_an_assistant_with_no_speech_to_text_and_its_test_turn_stops_there(home):
    with home.assistant_with(stt_engine=None, stt_language=None):
        status, report = home.doctor("--turn")
        assert status == 1
        assert re.search("FAIL speech to text .*does not support speech-to-text.*Settings, Voice assistants", report)
        assert re.findall(r"(\w+) test turn ([\w ]+):", report)[-1] == ("FAIL", "speech to text")
        home.wait_until_named("speech to text", "does not support speech-to-text")
    home.wait_until_well()


def test_a_failed_turn_is_red_only_until_its_cause_is_mended_even_with_no_turns_kept(home):
    home.page.get_by_label("Keep turns").uncheck()
    with home.assistant_with(tts_engine=None, tts_language=None):
        home.microphone.say(speak("Okay Nabu.", 0.5, "What time is it?"))
        home.wait_until_named("text to speech", "does not support text-to-speech")
    home.wait_until_well()
    assert home.hass.state(CAUSE) == ""


def test_an_assistants_missing_voice_is_named_once_a_reply_fails_and_until_it_is_there(home):
    (voices := home.server_dir / "voices").mkdir()
    with home.assistant_with(tts_voice="grandma"):
        home.microphone.say(speak("Okay Nabu.", 0.5, "What time is it?"))
        home.wait_until_named("text to speech", 'no voice is called "grandma"')
        status, report = home.doctor("--turn")
        assert status == 1
        assert re.findall(r"(\w+) test turn ([\w ]+):", report)[-1] == ("FAIL", "text to speech")
        assert "note latest turn it failed: cannot fetch the reply" in report
        save_voice(voices / "grandma.onnx")
        home.wait_until_well()


def test_a_voice_that_another_client_cannot_have_is_no_problem_of_the_satellites(home):
    say = [NOOKVOX, "say", "Hello.", "--voice", "grandpa", "--uri", f"tcp://{home.server.address}:10200"]
    assert "grandpa" in home.kitchen.run([*say, "--output", home.folder / "hello.wav"], check=False).stderr
    assert home.doctor("--turn")[0] == 0


def test_a_changed_address_is_named_with_the_fix(home):
    before = home.kitchen.address
    home.hass.host.disconnect()  # or it would follow the new address
    home.kitchen.set_address(home.network.new_address())
    try:
        home.wait_until_named(
            "link", f"address has changed from {before} to {home.kitchen.address}", by_the_sensor=False
        )
        assert re.search("FAIL link .*address has changed.*have the router reserve it", home.doctor()[1])
    finally:
        home.kitchen.set_address(before)
        home.hass.host.reconnect()
    home.wait_until_well(60)
