"""A plain "stop" during a reply or a ringing timer."""

import shutil

import pytest

from nookvox.models.wake_words import bundled_folder
from rig.sound_card import SoundCard
from support.command import Service
from support.scripted_room import Dialler
from support.speech import speak

REPLY = "Once there was a lighthouse keeper who lived on a small island far from the coast, and nobody came to see him."


@pytest.fixture
def echoing(sound_card_with_echo, data_dir, asr):
    flags = ["--asr-uri", asr.uri, "--duck-volume", "1", "--debug"]
    with Service("satellite", *flags, data_dir=data_dir, env=sound_card_with_echo.env) as satellite:
        satellite.wait_for_log("Listening on")
        yield satellite


@pytest.fixture
def sound_card_with_echo():
    with SoundCard(echo_gain=0.5) as card:
        yield card


def test_with_speech_to_text_on_this_host_stop_ends_a_reply_and_a_timer(echoing, sound_card_with_echo):
    hass = Dialler(echoing)
    hass.reply(speak(REPLY, REPLY, REPLY))
    sound_card_with_echo.say(speak(2, "Hello.", 2))
    assert "Stopped" not in echoing.log
    sound_card_with_echo.say(speak("Stop!"))
    echoing.wait_for_log("Stopped: now idle", timeout=5)
    hass.expect("played")

    hass.send("timer-finished", id="egg")
    sound_card_with_echo.say(speak(2, "Stop!"))
    echoing.wait_for_log("Stopped: now idle", timeout=5, count=2)


def test_a_wake_word_model_called_stop_is_used_while_playing_only(room):
    # No model for "stop" can be shipped, so another word stands in under that name.
    (room.data_dir / "wake-words").mkdir()
    shutil.copy(bundled_folder() / "hey_jarvis.tflite", room.data_dir / "wake-words/stop.tflite")
    hass = Dialler(room.start())
    room.microphone.say(speak("Hey Jarvis.", 0.4))
    assert "Heard stop" not in room.satellite.log

    hass.send("timer-finished", id="egg")
    room.microphone.say(speak(0.5, "Hey Jarvis.", 0.4))
    room.satellite.wait_for_log("Stopped: now idle", timeout=5)
    assert "Woke" not in room.satellite.log
