"""Hearing through what the speaker plays, on both sound servers, with distortion, reverberation and drift."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from nookvox.satellite.devices.sound_server import OWN_STREAM
from rig.loudspeaker import Loudspeaker
from rig.pipewire import PipeWireCard
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.acoustics import TALKER_LEVEL, speech_level, with_television
from support.command import Service, children, free_port
from support.esphome_client import EsphomeClient
from support.music import song
from support.radio import Radio
from support.scripted_room import follow
from support.speech import PROGRAMME, RATE, save, speak, words

pytestmark = pytest.mark.sound_card

LOUDER_DB = 10


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def start_satellite(stack, card, data_dir, *flags):
    satellite = stack.enter_context(Service("satellite", "--debug", *flags, data_dir=data_dir, env=card.env))
    return satellite, follow(satellite)


def recorders(satellite):
    return children(satellite.pid, "parec")


@pytest.mark.parametrize(
    ("server", "is_own", "delay_s"), [(SoundCard, True, 0.4), (SoundCard, False, 0), (PipeWireCard, False, 0.4)]
)
def test_a_person_is_understood_over_a_louder_programme_which_cannot_wake_it_itself(
    stack, data_dir, tmp_path, asr, tts, server, is_own, delay_s
):
    programme = np.concatenate([song(2, seed=0), speak("Alexa.", 0.3, PROGRAMME, PROGRAMME)])
    card, loudspeaker, port = stack.enter_context(server()), Loudspeaker(gain=1, delay_s=delay_s), free_port()
    gain = TALKER_LEVEL * 10 ** (LOUDER_DB / 20) / speech_level(loudspeaker.sound(programme))
    stack.enter_context(replace(loudspeaker, gain=gain).start(card))
    flags = ["--asr-uri", asr.uri, "--tts-uri", tts.uri, "--esphome-uri", f"127.0.0.1:{port}"]
    _, remote = start_satellite(stack, card, data_dir, *flags, "--wake-word-name", "alexa")
    file = save(tmp_path / "programme.wav", programme)
    if is_own:
        url = stack.enter_context(closing(Radio())).add("/programme.wav", file.read_bytes())
        stack.enter_context(EsphomeClient(port)).music(volume=1, media_url=url)
    else:
        stack.enter_context(card.play_as_another_program(file))
    time.sleep(5)
    assert remote.all("detection") == []

    # The talker is a new stream, for which PipeWire shifts the echo by one buffer. A real one causes no such jump.
    card.say(with_television(speak(0.5, "Alexa.", 0.5, "What time is it?"), None, None, seed=0))

    assert words(remote.expect("transcript")["text"]) == "what time is it"


@pytest.mark.parametrize("server", [SoundCard, PipeWireCard])
def test_the_monitor_is_open_only_while_another_program_plays_on_our_speaker(stack, data_dir, tmp_path, server):
    card, file = stack.enter_context(server(["other", "speaker"])), save(tmp_path / "song.wav", np.zeros(60 * RATE))
    satellite, _ = start_satellite(stack, card, data_dir, "--snd-device", "speaker")
    # Until its own stream is there, it can only take the default speaker for its own.
    wait_until(lambda: OWN_STREAM in card.pactl("list", "sink-inputs"), "the satellite's stream", 5)
    stack.enter_context(card.play_as_another_program(file, "other"))
    with card.play_as_another_program(file, "speaker"):
        satellite.wait_for_log('other programs play on "speaker"', 5)
    wait_until(lambda: not recorders(satellite), "the monitor to close", 5)
    assert 'other programs play on "other"' not in satellite.log

    card.restart()
    with card.play_as_another_program(file, "speaker"):
        satellite.wait_for_log('other programs play on "speaker"', 20, count=2)


def test_a_speaker_can_be_named_and_a_wrong_name_is_reported(stack, data_dir, tmp_path):
    card, file = stack.enter_context(SoundCard(["speaker", "hifi"])), save(tmp_path / "song.wav", np.zeros(60 * RATE))
    stack.enter_context(card.play_as_another_program(file, "hifi"))
    with Service("satellite", "--echo-monitor", "hi-fi", data_dir=data_dir, env=card.env) as satellite:
        assert "room, speaker, hifi" in satellite.wait_for_log('there is no speaker "hi-fi"', 5)
    satellite, _ = start_satellite(stack, card, data_dir, "--echo-monitor", "hifi")
    satellite.wait_for_log('other programs play on "hifi"', 5)
