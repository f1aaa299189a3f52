"""Turns without Home Assistant."""

import io
import time

from wyoming.event import Event, read_event, write_event

from rig.waiting import wait_until
from support.relay import serving
from support.speech import speak, words


def test_a_built_in_timer_rings_for_its_set_time(room, asr, tts):
    room.start("--asr-uri", asr.uri, "--tts-uri", tts.uri, "--timer-ring-seconds", "1")
    room.microphone.say(speak("Okay Nabu.", 0.4, "Set a timer for one second."))
    assert room.remote.expect("synthesize")["text"] == "Timer set for 1 second."
    room.remote.expect_phase("ringing")
    room.remote.expect_phase("idle")


def test_a_handle_service_answers_and_can_ask_back(room, asr, tts):
    commands = []

    def handle(received, answers):
        if (event := read_event(received)).type == "describe":
            return write_event(Event("info", {"handle": [{"name": "mine"}]}), answers)
        commands.append(event.data)
        answer = {"text": "Name a room.", "continue_conversation": len(commands) == 1, "context": {"id": 7}}
        return write_event(Event("handled", answer), answers)

    with serving(handle) as uri:
        room.start("--asr-uri", asr.uri, "--tts-uri", tts.uri, "--handle-uri", uri)
        room.microphone.say(speak("Okay Nabu.", 0.4, "Start the music."))
        room.remote.expect("detection", name=None)
        room.microphone.say(speak(0.3, "In the kitchen."))
        room.remote.expect_phase("idle")

    assert [words(command["text"]) for command in commands] == ["start the music", "in the kitchen"]
    assert commands[1]["context"] == {"id": 7}


def test_the_turn_goes_on_when_a_busy_service_stalls_inside_its_description(room, tts):
    def handle(received, answers):
        write_event(Event("info", {"asr": []}), info := io.BytesIO())
        read_event(received)
        answers.write(info.getvalue()[:-5])
        assert read_event(received).type == "transcribe"  # the satellite has given up waiting
        answers.write(info.getvalue()[-5:])
        write_event(Event("transcript", {"text": "Repeat after me: hello."}), answers)
        time.sleep(1)

    with serving(handle) as uri:
        room.start("--asr-uri", uri, "--tts-uri", tts.uri)
        room.ctl("trigger")
        assert room.remote.expect("synthesize")["text"] == "hello."


def test_the_user_hears_that_a_service_or_home_assistant_is_down(room, asr, tts):
    nobody = "127.0.0.1:1"
    room.start("--asr-uri", nobody, "--no-chime")
    room.ctl("trigger")
    assert "asr service at tcp://127.0.0.1:1: connection refused" in room.remote.expect("error")["text"]
    wait_until(lambda: room.played_s > 0.4, "the error sound")

    room.start("--asr-uri", asr.uri, "--hass-api", f"http://{nobody}", "--hass-token", "secret", "--no-chime")
    room.ctl("trigger")
    room.microphone.say(speak(0.3, "Turn on the lamp."))
    assert "cannot be reached: connection refused" in room.remote.expect("error")["text"]
    wait_until(lambda: room.played_s > 0.8, "the error sound")
    assert "secret" not in room.satellite.log
