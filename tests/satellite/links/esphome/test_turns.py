"""Turns over the ESPHome API, in orders of events that a real Home Assistant gives only now and then."""

from contextlib import closing

import numpy as np
import pytest
from aioesphomeapi import VoiceAssistantTimerEventType as Timer

from support.radio import Radio, encoded, tone
from support.scripted_room import Dialler
from support.speech import RATE, speak


@pytest.fixture
def radio():
    with closing(Radio()) as radio:
        yield radio


def start_turn(device, hass):
    device.ctl("trigger")
    assert hass.next_request() == ("start", None)
    hass.events("RUN_START", "STT_START")


def test_a_stopped_command_is_aborted_and_the_next_run_waits_for_its_end(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    start_turn(device, hass)
    device.ctl("stop")
    assert hass.next_request() == ("abort", None)

    device.ctl("trigger")
    hass.events("STT_END", text="the stopped command")
    assert hass.requests.empty()
    hass.events("RUN_END")
    assert hass.next_request() == ("start", None)
    assert device.remote.state["phase"] == "listening" and device.remote.all("transcript") == []


def test_with_both_links_connected_esphome_alone_gets_the_turn_and_wyoming_takes_over_when_it_leaves(device):
    wyoming = Dialler(device.begin())
    hass = device.connect(as_assistant=True)
    start_turn(device, hass)
    hass.close()
    assert "disconnected during the turn" in device.remote.expect("error")["text"]
    wyoming.catch_up()
    assert "run-pipeline" not in wyoming.kinds()
    device.ctl("trigger")
    wyoming.expect("run-pipeline")


def test_a_home_assistant_that_does_not_answer_is_hung_up_on_with_a_cause(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    device.ctl("trigger")
    device.microphone.say(speak(0.5, "Turn on the lamp."))
    assert "did not answer" in device.remote.expect("error")["text"]
    assert hass.is_gone.wait(5)


def test_the_end_of_a_reply_does_not_pass_for_that_of_an_announcement_behind_it(device, radio):
    device.begin("--no-chime", "--snd-command", f"sh -c 'cat >> {device.played}; sleep 1'")
    hass = device.connect(as_assistant=True)
    url = radio.add("/speech", encoded(tone(1)))
    start_turn(device, hass)
    hass.events("STT_END", text="hello")
    hass.events("TTS_START", "TTS_END", url=url)
    hass.events("RUN_END")
    device.remote.expect_phase("speaking")

    hass.call("send_voice_assistant_announcement_await_response", url, 10, preannounce_media_id=f"{radio.url}/none")

    assert device.played_s == pytest.approx(2, abs=0.01)


def test_an_announcement_that_cannot_be_fetched_says_why_and_frees_home_assistant(device, radio):
    device.begin()
    device.connect().call("send_voice_assistant_announcement_await_response", f"{radio.url}/none", 10)
    assert "cannot fetch the announcement: 127.0.0.1 answered with status 404" in device.remote.expect("error")["text"]


def test_with_no_speech_to_text_of_its_own_it_keeps_the_timer_that_home_assistant_takes_for_the_ringing_one(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    hass.call("send_voice_assistant_timer_event", Timer.VOICE_ASSISTANT_TIMER_STARTED, "a", "pizza", 600, 600, True)
    hass.call("send_voice_assistant_timer_event", Timer.VOICE_ASSISTANT_TIMER_FINISHED, "b", None, 5, 0, False)
    device.remote.expect_phase("ringing")
    start_turn(device, hass)

    hass.events("STT_END", text="Stop the timer.")
    hass.call("send_voice_assistant_timer_event", Timer.VOICE_ASSISTANT_TIMER_CANCELLED, "a", "pizza", 600, 0, False)
    hass.events("INTENT_END", speech="Timer cancelled")
    hass.events("RUN_END")

    device.remote.expect_phase("idle")
    assert [timer["name"] for timer in device.remote.state["timer_details"]] == ["pizza"]
    assert device.remote.all("synthesize") == []


def ring(device, hass):
    hass.call("send_voice_assistant_timer_event", Timer.VOICE_ASSISTANT_TIMER_FINISHED, "b", None, 5, 0, False)
    device.remote.expect_phase("ringing")


@pytest.mark.parametrize("is_first", [True, False])
def test_a_command_over_a_ring_is_sent_late_so_the_wake_word_is_claimed_at_once(device, asr, is_first):
    device.begin("--asr-uri", asr.uri)
    hass = device.connect(as_assistant=True)
    ring(device, hass)
    device.microphone.say(speak(0.5, "Okay Nabu.", 0.5))
    assert hass.next_request() == ("start", "Okay Nabu")
    if is_first:
        hass.events("RUN_START", "STT_START")
    else:
        hass.events("RUN_START", "ERROR", code="duplicate_wake_up_detected")
    assert hass.next_request() == ("abort", None) and not hass.audio
    hass.events("RUN_END")

    device.microphone.say(speak("Turn on the lamp.", 1.5))

    if is_first:
        assert [hass.next_request(), hass.next_request()] == [("start", "Okay Nabu"), ("end", None)]
    else:
        assert hass.requests.empty() and device.remote.state["phase"] == "idle"


def answer(hass, url, text):
    hass.events("STT_END", text="hello")
    hass.events("INTENT_END", speech=text)
    hass.events("TTS_START", "TTS_END", url=url)
    hass.events("RUN_END")


def test_a_follow_up_is_sent_again_if_another_room_has_just_used_its_wake_word(device, radio):
    device.begin()
    hass = device.connect(as_assistant=True)
    start_turn(device, hass)
    answer(hass, radio.add("/speech", encoded(tone(0.1))), "Which one?")
    while hass.next_request()[0] != "start":
        pass
    hass.events("RUN_START", "ERROR", code="duplicate_wake_up_detected")
    assert hass.next_request() == ("abort", None)
    hass.events("RUN_END")
    assert hass.next_request()[0] == "start"


def test_a_question_that_waits_behind_a_reply_is_asked_before_anything_is_listened_to(device, radio):
    device.begin("--no-chime", "--snd-command", f"sh -c 'cat >> {device.played}; sleep 1'")
    hass, url = device.connect(as_assistant=True), radio.add("/speech", encoded(tone(0.5)))
    start_turn(device, hass)
    answer(hass, url, "Which one?")
    device.remote.expect_phase("speaking")
    device.remote.forget()

    hass.call("send_voice_assistant_announcement_await_response", url, 10, start_conversation=True)

    device.remote.expect("detection")
    assert device.played_s == pytest.approx(1, abs=0.01) and device.remote.all("error") == []


def test_a_longer_wait_keeps_a_pause_from_the_service_and_loses_no_speech(device):
    device.begin()
    hass = device.connect(as_assistant=True)
    hass.command("number", "End of speech wait", 1.8)
    device.remote.wait_for_state(end_silence_seconds=1.8)
    start_turn(device, hass)
    said = speak(0.5, "Turn on the lamp", 1.3, "in the kitchen.")
    device.microphone.say(said)
    assert hass.next_request() == ("end", None)

    sent = np.frombuffer(hass.audio, "<i2") / 32768
    assert sent @ sent == pytest.approx(said @ said, rel=0.01)
    assert np.diff(np.flatnonzero(np.abs(sent) > 0.01)).max() / RATE < 0.7
