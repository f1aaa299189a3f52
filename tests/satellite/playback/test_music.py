"""The media player and the mixer, on a real sound server and through the user's own program."""

import json
import os
import signal
import time
from contextlib import ExitStack, closing
from datetime import datetime, timedelta

import numpy as np
import pytest
from aioesphomeapi import MediaPlayerCommand, MediaPlayerState, VoiceAssistantTimerEventType

from rig.waiting import wait_until
from support.command import Service, children, free_port
from support.esphome_client import EsphomeClient
from support.home import recognise
from support.radio import Radio, encoded, levels, tone
from support.scripted_room import follow
from support.speech import RATE, speak

FULL, DUCKED = 1, 0.2
PACAT = ["--snd-command", "pacat --raw --channels=1 --rate=22050 --latency-msec=60"]


class Kitchen:
    def __init__(self, stack, card, data_dir):
        self.card, self._stack, self._data_dir = card, stack, data_dir
        self.radio = stack.enter_context(closing(Radio()))

    def start(self, *flags):
        port = free_port()
        flags = ["--esphome-uri", f"127.0.0.1:{port}", "--no-chime", "--debug", *flags]
        self.satellite = self._stack.enter_context(
            Service("satellite", *flags, data_dir=self._data_dir, env=self.card.env)
        )
        self.remote = follow(self.satellite)
        self.hass = self._stack.enter_context(EsphomeClient(port, as_assistant=True))
        self.hass.music(volume=1)
        self.speaker = self.card.record()
        return self

    def play_radio(self):
        self.hass.music(media_url=f"{self.radio.url}/live")
        self.wait_for_level(FULL)

    def wait_for_level(self, level, timeout=10):
        """Wait until the tone has been at this level for a fifth of a second."""

        def holds():
            latest = levels(self.speaker.samples[-RATE // 5 :])
            return len(latest) == 20 and np.allclose(latest, level, atol=0.02)

        wait_until(holds, f"the music to be at {level}", timeout)

    def announce(self, url):
        self.hass.call("send_voice_assistant_announcement_await_response", url, 10)

    def timer(self, change, name=None, seconds=0):
        kind = getattr(VoiceAssistantTimerEventType, f"VOICE_ASSISTANT_TIMER_{change}")
        self.hass.call("send_voice_assistant_timer_event", kind, str(time.time()), name, seconds, seconds, True)

    def streams(self):
        return json.loads(self.card.pactl("--format=json", "list", "sink-inputs"))


@pytest.fixture
def kitchen(sound_card, data_dir):
    with ExitStack() as stack:
        yield Kitchen(stack, sound_card, data_dir)


@pytest.mark.parametrize("flags", [[], PACAT], ids=["device", "command"])
def test_music_pauses_resumes_mutes_and_stops_and_speech_is_mixed_over_it(kitchen, flags):
    hass = kitchen.start(*flags).hass
    speech = kitchen.radio.add("/speech", encoded(tone(0.6, 1000)))
    kitchen.play_radio()
    hass.wait_for("Media player", state=MediaPlayerState.PLAYING)
    for command, level, state in [
        (MediaPlayerCommand.PAUSE, 0, MediaPlayerState.PAUSED),
        (MediaPlayerCommand.PLAY, FULL, MediaPlayerState.PLAYING),
        (MediaPlayerCommand.MUTE, 0, MediaPlayerState.PLAYING),
        (MediaPlayerCommand.UNMUTE, FULL, MediaPlayerState.PLAYING),
        (MediaPlayerCommand.STOP, 0, MediaPlayerState.IDLE),
    ]:
        hass.music(command=command)
        kitchen.wait_for_level(level)
        hass.wait_for("Media player", state=state, muted=command is MediaPlayerCommand.MUTE)
        began = len(kitchen.speaker.samples)
        kitchen.announce(speech)
        kitchen.wait_for_level(level)

        played = kitchen.speaker.samples[began:]
        is_speech = levels(played, pitch_hz=1000) > 0.9
        assert abs(is_speech.sum() - 60) <= 4
        assert np.median(levels(played)[is_speech]) == pytest.approx(level * DUCKED, abs=0.01)
    assert kitchen.radio.requests["/live"] == 1


def test_all_sound_shares_one_stereo_stream_and_a_file_ends_by_itself(kitchen):
    kitchen.start().hass.music(media_url=kitchen.radio.add("/song", encoded(tone(2), "flac", "flac")))
    kitchen.wait_for_level(FULL)
    (before,) = kitchen.streams()
    kitchen.announce(kitchen.radio.add("/speech", encoded(tone(0.2, 1000))))
    kitchen.hass.wait_for("Media player", state=MediaPlayerState.IDLE)
    kitchen.announce(kitchen.radio.url + "/speech")

    (after,) = kitchen.streams()
    assert (after["index"], after["sample_specification"]) == (before["index"], "s16le 2ch 48000Hz")
    assert kitchen.remote.state["playback_problem"] is None


def test_in_a_long_pause_the_stream_rests_and_it_resumes_even_on_a_new_sound_server(kitchen):
    kitchen.start().play_radio()
    helper = children(kitchen.satellite.pid, "device_process")
    kitchen.hass.music(command=MediaPlayerCommand.PAUSE)
    wait_until(lambda: all(stream["corked"] for stream in kitchen.streams()), "the stream to stop", 15)
    kitchen.card.restart()
    kitchen.speaker = kitchen.card.record()

    kitchen.hass.music(command=MediaPlayerCommand.PLAY)

    kitchen.wait_for_level(FULL)
    assert children(kitchen.satellite.pid, "device_process") == helper


def test_music_comes_back_on_every_way_out(kitchen):
    hass, remote = kitchen.start().hass, kitchen.remote
    reply = kitchen.radio.add("/reply", encoded(tone(0.2, 1000)))
    kitchen.play_radio()

    def answer(url):
        hass.events("STT_END", text="hello")
        hass.events("TTS_START", "TTS_END", url=url)
        hass.events("RUN_END")

    def end_after_abort(cause):
        cause()
        while hass.next_request()[0] != "abort":
            pass
        hass.events("RUN_END")

    ways_out = [
        lambda: answer(reply),
        lambda: answer(kitchen.radio.url + "/missing"),
        lambda: (hass.events("ERROR", code="intent-failed", message="failed"), hass.events("RUN_END")),
        lambda: end_after_abort(lambda: hass.command("button", "Stop")),
        lambda: end_after_abort(lambda: (remote.ctl("mute"), remote.ctl("unmute"))),
        lambda: end_after_abort(lambda: None),  # nobody speaks
        hass.close,
    ]
    kitchen.timer("FINISHED")
    remote.expect_phase("ringing")
    remote.ctl("stop")
    kitchen.wait_for_level(FULL)
    for way_out in ways_out:
        remote.ctl("trigger")
        while hass.next_request()[0] != "start":
            pass
        hass.events("RUN_START")
        kitchen.wait_for_level(DUCKED)
        way_out()
        kitchen.wait_for_level(FULL)

    remote.ctl("stop")  # with nothing else to stop
    kitchen.wait_for_level(0)


def test_music_and_voice_have_their_own_volumes(kitchen):
    hass = kitchen.start("--music-duck-volume", "1").hass
    kitchen.play_radio()
    hass.music(volume=0.3)
    hass.command("number", "Voice volume", 70)
    kitchen.wait_for_level(0.3**2)
    kitchen.announce(kitchen.radio.add("/speech", encoded(tone(0.5, 1000))))
    assert levels(kitchen.speaker.samples, pitch_hz=1000).max() == pytest.approx(0.7**2, abs=0.02)
    hass.music(command=MediaPlayerCommand.VOLUME_UP)
    kitchen.wait_for_level(0.4**2)


def test_a_broken_stream_is_retried_and_then_reported_and_the_voice_goes_on(kitchen):
    hass, radio = kitchen.start().hass, kitchen.radio
    radio.cuts = [1]
    hass.music(media_url=f"{radio.url}/live")
    wait_until(lambda: radio.requests["/live"] == 2, "another try")
    kitchen.wait_for_level(FULL)
    assert kitchen.remote.state["playback_problem"] is None

    radio.is_up = False
    with closing(Radio()) as other:
        speech = other.add("/speech", encoded(tone(0.3, 1000)))
        kitchen.announce(speech)
        assert "status 503, and 5 more tries failed" in kitchen.remote.expect("error", 30)["text"]
        hass.wait_for("Problem", state=True)
        hass.wait_for("Problem cause", state=kitchen.remote.state["playback_problem"])
        assert hass.states["Media player"].state is MediaPlayerState.IDLE

        hass.music(media_url=f"{other.url}/live")
        kitchen.wait_for_level(FULL)
        hass.wait_for("Problem", state=False)
        os.kill(*children(kitchen.satellite.pid, "decoder_process"), signal.SIGKILL)
        assert "the decoder crashed" in kitchen.remote.expect("error")["text"]
        kitchen.announce(speech)
        kitchen.wait_for_level(0)
    assert (levels(kitchen.speaker.samples, pitch_hz=1000) > 0.9).sum() > 50


def test_music_goes_on_after_the_sound_server_has_restarted(kitchen):
    kitchen.start().play_radio()
    kitchen.card.restart()
    kitchen.speaker = kitchen.card.record()
    kitchen.wait_for_level(FULL)


def test_a_timer_says_its_name_and_in_quiet_hours_only_it_is_loud(kitchen, asr, tts):
    now = datetime.now()
    hours = f"{now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
    kitchen.start("--quiet-hours", hours, "--quiet-volume", "30", "--tts-uri", tts.uri)
    kitchen.announce(kitchen.radio.add("/speech", encoded(tone(0.5))))
    assert levels(kitchen.speaker.samples).max() == pytest.approx(0.3**2, abs=0.01)

    kitchen.timer("STARTED", "chocolate cake", 1)
    kitchen.remote.expect_phase("ringing")
    with kitchen.card.record() as speaker:
        kitchen.card.say(speak(5))
        assert np.abs(speaker.samples).max() > 0.25 * 32768
        assert "chocolate cake" in recognise(asr, speaker.samples)
