"""A plain "stop" during a reply or a ringing timer."""

import shutil
import threading

import pytest
from wyoming.event import Event, read_event, write_event

from nookvox.models.wake_words import bundled_folder
from rig.sound_card import SoundCard
from support.command import Service, nookvox
from support.relay import serving
from support.satellite import PATIENCE_S
from support.scripted_room import Dialler, follow
from support.speech import speak

REPLY = "Once there was a lighthouse keeper who lived on a small island far from the coast, and nobody came to see him."


@pytest.mark.sound_card
def test_with_speech_to_text_on_this_host_stop_ends_a_reply_and_a_timer(data_dir, asr):
    flags = ["--asr-uri", asr.uri, "--duck-volume", "1", "--debug"]
    with SoundCard(echo_gain=0.5) as card, Service("satellite", *flags, data_dir=data_dir, env=card.env) as satellite:
        remote, hass = follow(satellite), Dialler(satellite)
        hass.announce(speak(REPLY, REPLY, REPLY))
        card.say(speak(2, "Hello.", 2))
        assert remote.state["phase"] == "speaking"
        card.say(speak("Stop!"))
        assert remote.expect("turn-ended", timeout=5)["outcome"] == "stopped"
        hass.expect("played")

        hass.send("timer-finished", id="egg")
        remote.expect_phase("ringing")
        card.say(speak(2, "Stop!"))
        remote.expect_phase("idle", timeout=5)


@pytest.mark.sound_card
@pytest.mark.parametrize("wake_word", ["on the device", "elsewhere"])
def test_with_no_service_on_this_host_stop_ends_a_reply_but_a_reply_does_not_stop_itself(data_dir, wake, wake_word):
    flags = ["--duck-volume", "1", "--no-second-opinion", *["--wake-uri", wake.uri] * (wake_word == "elsewhere")]
    with SoundCard(echo_gain=0.5) as card, Service("satellite", *flags, data_dir=data_dir, env=card.env) as satellite:
        remote, hass = follow(satellite), Dialler(satellite)
        hass.announce(speak("Stop!", 0.6, "Top.", 0.6, "Shop.", 0.8))
        assert remote.expect("turn-ended")["outcome"] == "done"

        hass.announce(speak(REPLY, REPLY))
        card.say(speak(2.5, "Stop!"))
        assert remote.expect("turn-ended", timeout=3)["outcome"] == "stopped"


def test_a_stop_word_that_is_not_installed_is_refused_at_the_start(data_dir):
    result = nookvox(
        "satellite", "--stop-word", "halt", "--no-zeroconf", "--uri", "127.0.0.1:0", "--data-dir", data_dir
    )
    assert result.returncode == 1 and 'stop_word: no wake word is called "halt"' in result.stderr


def test_the_first_stop_counts_though_it_is_said_again_before_a_slow_service_has_answered(room):
    clips, said_again = [], threading.Event()

    def handle(received, answers):
        while read_event(received).type != "audio-stop":
            pass
        clips.append(answers)
        if answers is clips[0]:
            said_again.wait(PATIENCE_S)
            write_event(Event("transcript", {"text": "Basta."}), answers)
        read_event(received)

    with serving(handle) as uri:
        hass = Dialler(room.start("--asr-uri", uri))
        hass.send("timer-finished", id="egg")
        room.remote.expect_phase("ringing")
        room.microphone.say(speak(1.5, "Basta!", 2, "Basta!", 1))
        said_again.set()

        room.remote.expect_phase("idle", timeout=3)


def test_a_second_stop_that_was_meant_for_a_reply_does_not_silence_the_timer_that_rings_next(room):
    said_again = threading.Event()

    def handle(received, answers):
        while read_event(received).type != "audio-stop":
            pass
        said_again.wait(PATIENCE_S)
        write_event(Event("transcript", {"text": "Basta."}), answers)

    with serving(handle) as uri:
        hass = Dialler(room.start("--asr-uri", uri))
        hass.send("audio-start", rate=16000, width=2, channels=1)
        hass.send("audio-chunk", bytes(32000), rate=16000, width=2, channels=1)
        hass.send("timer-finished", id="egg")
        room.microphone.say(speak(1.5, "Basta!", 2, "Basta!", 1))
        said_again.set()

        room.remote.expect_phase("ringing")
        room.microphone.say(speak(0.7))
        assert room.remote.state["phase"] == "ringing"


def test_the_users_own_model_called_stop_replaces_ours_and_is_used_while_playing_only(room):
    (room.data_dir / "wake-words").mkdir()
    shutil.copy(bundled_folder() / "hey_jarvis.tflite", room.data_dir / "wake-words/stop.tflite")
    hass = Dialler(room.start())
    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("transcript", text="hello")
    room.microphone.say(speak("Hey Jarvis.", 0.4))
    assert room.ctl("state")["phase"] == "thinking"
    room.ctl("stop")

    hass.send("timer-finished", id="egg")
    room.remote.expect_phase("ringing")
    room.microphone.say(speak(0.5, "Hey Jarvis.", 0.4))
    room.remote.expect_phase("idle", timeout=5)
    assert room.remote.all("detection", "name") == [None]
