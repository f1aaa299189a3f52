"""Microphones and speakers, through PyAudio and a real sound server where they can be."""

import json
import sys

import numpy as np
import pytest
import soxr

from rig.waiting import wait_until
from support.client import pcm
from support.command import Service, nookvox
from support.satellite import PATIENCE_S
from support.scripted_room import Dialler, follow
from support.speech import speak

IN_REAL_TIME = """
import os, time
while data := os.read(0, 7681):  # an odd size, which splits samples
    os.write(1, data)
    time.sleep(0.04)
"""


@pytest.fixture
def start(sound_card, data_dir):
    started = []

    def start(*flags):
        started.append(Service("satellite", "--debug", *flags, data_dir=data_dir, env=sound_card.env))
        started[-1].remote = follow(started[-1])
        return started[-1]

    yield start
    for satellite in started:
        satellite.close()


def test_it_recovers_from_a_dead_and_from_a_frozen_sound_server(start, sound_card):
    satellite = start()
    for fail, mend, cause in [
        (sound_card.kill, sound_card.start, "microphone: "),
        (sound_card.freeze, sound_card.thaw, "sends no audio"),
    ]:
        fail()
        assert cause in satellite.remote.wait_for_problem()
        assert nookvox("health", satellite.uri).returncode == 1
        mend()
        satellite.remote.wait_for_state(problem=None)
        with sound_card.record() as speaker:
            sound_card.say(speak(0.2, "Okay Nabu.", 0.3))
            satellite.remote.expect("detection")
            speaker.wait_for_sound()


def test_a_microphone_that_is_unplugged_is_reported_once_and_taken_up_again(start, sound_card):
    satellite = start("--mic-device", "microphone")
    sound_card.pactl("unload-module", "module-remap-source")
    # The server moves the stream to another source, where it is fed zeros, or it ends it.
    satellite.wait_for_log("WARNING microphone")
    sound_card.pactl("load-module", "module-remap-source", "master=room.monitor", "source_name=microphone")
    sound_card.wait_for_listeners(timeout=PATIENCE_S)
    satellite.remote.wait_for_state(problem=None)

    sound_card.say(speak(1.5, "Okay Nabu.", 0.3))

    satellite.remote.expect("detection")
    warnings = [line.partition("WARNING")[2] for line in satellite.log.splitlines() if "WARNING" in line]
    assert len(warnings) == len(set(warnings))


def test_devices_go_by_number_and_an_unknown_name_lists_them(start, sound_card, data_dir):
    listing = nookvox("doctor", "satellite", "--no-zeroconf", "--data-dir", data_dir, env=sound_card.env).stdout
    number = listing.partition(" = microphone")[0].split()[-1]
    assert 'Listening on "microphone"' in start("--mic-device", number).log

    with Service("satellite", "--mic-device", "webcam", data_dir=data_dir, env=sound_card.env) as satellite:
        assert f"{number} = microphone" in satellite.wait_for_log('no microphone matches "webcam"')


def test_other_programs_are_turned_down_and_come_back_even_after_a_crash(start, sound_card, spawn):
    def volume_percent():
        streams = json.loads(sound_card.pactl("--format=json", "list", "sink-inputs"))
        music = [stream for stream in streams if stream["properties"].get("application.name") == "music"]
        return music and next(iter(music[0]["volume"].values()))["value_percent"]

    spawn(["pacat", "--client-name=music", "--volume=52429", "/dev/zero"], env=sound_card.env)
    wait_until(lambda: volume_percent() == "80%", "the music to start")
    satellite = start("--duck-volume", "0.125")
    hass = Dialler(satellite)

    ways_out = [
        lambda: satellite.remote.ctl("stop"),
        lambda: hass.send("error", text="failed", code="intent-failed"),
        lambda: (satellite.kill(), start()),
    ]
    for way_out in ways_out:
        satellite.remote.ctl("trigger")
        hass.expect("run-pipeline")
        wait_until(lambda: volume_percent() == "40%", "the music to be turned down")
        way_out()
        wait_until(lambda: volume_percent() == "80%", "the music to come back", 5)


def test_a_48_khz_stereo_microphone_with_one_live_channel_and_a_48_khz_speaker(room, tmp_path):
    voice = soxr.resample(speak(0.5, "Okay Nabu.", 1), 16000, 48000)
    (tmp_path / "stereo.raw").write_bytes(pcm(np.stack([0 * voice, voice], axis=1).ravel()))
    (tmp_path / "pace.py").write_text(IN_REAL_TIME)
    microphone = f"sh -c 'cat {tmp_path}/stereo.raw /dev/zero | {sys.executable} {tmp_path}/pace.py'"
    formats = [
        "--mic-command-rate",
        "48000",
        "--mic-command-channels",
        "2",
        "--snd-command-rate",
        "48000",
        "--no-chime",
    ]
    for choice in ([], ["--mic-channel-index", "1"]):
        hass = Dialler(room.start("--mic-command", microphone, *formats, *choice))
        hass.expect("detection")

    room.ctl("stop")
    hass.announce(0.5 * np.sin(2 * np.pi * 440 * np.arange(16000) / 16000))
    hass.expect("played")
    played = np.fromfile(room.played, "<i2")
    assert np.abs(np.fft.rfft(played, 48000)).argmax() == 440
    assert abs(len(played) - 48000) < 50


def test_a_stream_that_has_gone_to_zeros_is_reported_once_and_replaced(room, tmp_path):
    # The first stream is dead for good; later ones hear the room.
    zeros = "while :; do head -c 3200 /dev/zero; sleep 0.1; done"
    script = f"if mkdir {tmp_path}/opened; then {zeros}; else exec {room.microphone.command}; fi"
    satellite = room.start("--mic-command", f"sh -c '{script}'")
    satellite.wait_for_log("The microphone works again", timeout=10)
    room.microphone.say(speak(0.3, "Okay Nabu.", 0.3))
    room.remote.expect("detection")
    assert satellite.log.count("WARNING microphone") == 1
    assert "sends only zeros" in satellite.log
