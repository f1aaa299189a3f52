import numpy as np
import pytest
from wyoming.event import Event

from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.pipeline import Hearing
from nookvox.satellite.links.wyoming.replies import ReplySorter
from support.speech import RATE, speak


def through(hearing, audio, chunk=500):
    parts = [heard.room for at in range(0, len(audio), chunk) for heard in hearing.process(audio[at : at + chunk])]
    return np.concatenate(parts)


def decibels(audio):
    return 10 * np.log10(np.mean(audio**2))


def tone(seconds, pitch_hz=440):
    return (0.1 * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


@pytest.mark.parametrize("delay_s", [0.03, 0.45])
def test_a_reverberant_echo_is_taken_out(models, delay_s):
    reply = speak("Tomorrow will be cloudy, with light rain in the afternoon and a fresh wind from the west.")
    time_s = np.arange(RATE // 3) / RATE
    response = np.random.default_rng(1).normal(0, 0.015, len(time_s)) * 10 ** (-3 * time_s / 0.35)
    response[0] = 1
    echo = np.convolve(reply, np.pad(response, (round(delay_s * RATE), 0)))[: len(reply)].astype(np.float32)
    hearing = Hearing(SatelliteSettings())
    hearing.playing(reply)

    cleaned = through(hearing, echo)

    assert decibels(cleaned[2 * RATE :]) < decibels(echo[2 * RATE :]) - 20


def test_with_no_echo_not_a_sample_is_lost_or_doubled_as_a_reply_starts_and_ends():
    room, hearing = tone(3), Hearing(SatelliteSettings())
    before = through(hearing, room[:7000])
    hearing.playing(np.zeros(RATE, np.float32))
    during = through(hearing, room[7000:23000])
    hearing.finished_playing()
    heard = np.concatenate([before, during, through(hearing, room[23000:])])

    assert len(heard) == len(room)
    assert decibels(heard - room) < decibels(room) - 30
    assert not hearing.is_cancelling


def test_webrtc_cancels_an_echo_too(models):
    reply = speak("Tomorrow will be cloudy, with light rain in the afternoon and a fresh wind from the west.")
    hearing = Hearing(SatelliteSettings(echo_cancellation="webrtc"))
    hearing.playing(reply)
    echo = np.pad(reply, (1600, 0))[: len(reply)] / 2
    assert decibels(through(hearing, echo)[2 * RATE :]) < decibels(echo) - 20


def test_noise_suppression_lowers_hiss_and_auto_gain_raises_quiet_speech(models):
    hiss = np.random.default_rng(0).normal(0, 0.01, 4 * RATE).astype(np.float32)
    assert decibels(through(Hearing(SatelliteSettings(mic_noise_suppression=2)), hiss)[-RATE:]) < decibels(hiss) - 8
    quiet = speak(*["Turn on the ceiling light."] * 3) / 30
    assert decibels(through(Hearing(SatelliteSettings(mic_auto_gain=20)), quiet)) > decibels(quiet) + 8


async def test_an_interrupted_reply_that_is_still_arriving_stays_out_of_the_next():
    def chunk(byte, at_ms):
        return Event("audio-chunk", {"rate": 16000, "width": 2, "channels": 1, "timestamp": at_ms}, byte * 1600)

    sorter = ReplySorter(lambda: None)
    old = sorter.begin()
    for at_ms in range(0, 500, 50):
        sorter.add(chunk(b"o", at_ms))
    old.done()
    new = sorter.begin()
    for event in (chunk(b"n", 0), chunk(b"o", 500), chunk(b"n", 50), chunk(b"o", 550)):
        sorter.add(event)
    assert not sorter.stop(Event("audio-stop", {"timestamp": 600}))
    sorter.add(chunk(b"n", 100))
    assert sorter.stop(Event("audio-stop", {"timestamp": 150}))

    assert b"".join([pcm async for _, pcm in new.chunks()]) == b"n" * 4800
