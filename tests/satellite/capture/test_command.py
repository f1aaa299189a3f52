"""Which audio counts as the command."""

import sys

import pytest

from rig.sound_card import SoundCard
from support.acoustics import RATE, with_television
from support.client import pcm
from support.command import Service
from support.scripted_room import Dialler, follow
from support.speech import PROGRAMME, speak, words

FORECAST = "Tomorrow will be cloudy with light rain in the afternoon and a fresh wind from the west."
# Sends a file once the satellite's connection is there, so that each sample has the same position in every run.
PLAY_ON_CUE = """
import os, sys, time
audio = open(sys.argv[1], "rb").read()
while True:
    chunk, audio = (audio[:2560], audio[2560:]) if os.path.exists(sys.argv[2]) else (b"", audio)
    os.write(1, chunk.ljust(2560, b"\\0"))
    time.sleep(0.08)
"""


def heard(hass, asr):
    hass.expect("audio-stop")
    with asr.client() as client:
        return words(client.transcribe(hass.command_audio()))


def says_who_ends_speech(hass):
    """So that the satellite ends the command after its usual short silence."""
    hass.expect("run-pipeline")
    hass.send("voice-started")


def play(room, folder, take, *flags):
    """Start a satellite whose microphone gets the take, and return its Home Assistant."""
    (folder / "take.raw").write_bytes(pcm(take))
    (folder / "play.py").write_text(PLAY_ON_CUE)
    microphone = f"{sys.executable} {folder}/play.py {folder}/take.raw {folder}/cue"
    hass = Dialler(room.start("--mic-command", microphone, *flags))
    (folder / "cue").touch()
    return hass


@pytest.mark.parametrize("command", [". What time is it?", ", what time is it?", ". Turn off the lights."])
def test_the_first_word_is_kept_when_the_command_follows_in_the_same_take(room, asr, tmp_path, command):
    # With this much silence before it, the last is detected 0.6 s late.
    hass = play(room, tmp_path, speak(1.01, f"Okay Nabu{command}"))

    says_who_ends_speech(hass)
    assert heard(hass, asr) == words(command)


def test_over_a_television_it_ends_the_command_without_waiting_for_the_service(room, tmp_path):
    command = "Turn on the ceiling light."
    take = with_television(speak(5, "Alexa.", 0.5, command, 4), speak(PROGRAMME), 15, seed=0)
    hass = play(room, tmp_path, take, "--wake-word-name", "alexa")

    hass.expect("audio-stop")
    assert 0.7 < (len(hass.command_audio()) / 2 - len(speak(command))) / RATE < 1.7


@pytest.fixture
def slow_speaker(data_dir):
    """A satellite whose speaker is heard late, as over Bluetooth."""
    with (
        SoundCard(echo_gain=0.5, echo_ms=450) as card,
        Service("satellite", "--duck-volume", "1", "--debug", data_dir=data_dir, env=card.env) as satellite,
    ):
        yield card, follow(satellite), Dialler(satellite)


@pytest.mark.sound_card
def test_a_follow_up_has_nothing_of_the_question_before_it(slow_speaker, asr):
    card, remote, hass = slow_speaker
    remote.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("transcript", text="lights")
    hass.send("synthesize", text="Which one?")
    hass.reply(speak("I found three of them. Do you mean the one upstairs or the one in the garden")[:-4000])
    says_who_ends_speech(hass)

    card.say(speak(0.6, "In the kitchen."))

    assert heard(hass, asr) == "in the kitchen"


@pytest.mark.sound_card
def test_a_command_that_begins_over_a_reply_has_nothing_of_it(slow_speaker, asr):
    card, remote, hass = slow_speaker
    hass.announce(speak(FORECAST, FORECAST, FORECAST))
    remote.expect_phase("speaking")

    card.say(speak(3, "Okay Nabu.", 0.2, "Turn on the ceiling light."))

    says_who_ends_speech(hass)
    assert heard(hass, asr) == "turn on the ceiling light"
