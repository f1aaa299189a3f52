import numpy as np
import pytest

from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.pipeline import CapturePipeline
from support.speech import RATE, speak

FORECAST = "Tomorrow will be cloudy, with light rain in the afternoon and a fresh wind from the west."


def through(pipeline, audio, chunk=500):
    parts = [frame.room for at in range(0, len(audio), chunk) for frame in pipeline.process(audio[at : at + chunk])]
    return np.concatenate(parts)


def decibels(audio):
    return 10 * np.log10(np.mean(audio**2))


def tone(seconds, pitch_hz=440):
    return (0.1 * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


@pytest.mark.parametrize("delay_s", [0.03, 0.45, 0.8])
def test_a_reverberant_echo_is_taken_out(models, delay_s):
    reply = speak(FORECAST)
    echo = echo_of(reply, delay_s)[: len(reply)]
    pipeline = CapturePipeline(SatelliteSettings())
    pipeline.reference.playing(reply)

    cleaned = through(pipeline, echo)

    assert decibels(cleaned[2 * RATE :]) < decibels(echo[2 * RATE :]) - 20


def test_with_no_echo_not_a_sample_is_lost_or_doubled_as_a_reply_starts_and_ends():
    room, pipeline = tone(3), CapturePipeline(SatelliteSettings())
    before = through(pipeline, room[:7000])
    pipeline.reference.playing(np.zeros(RATE, np.float32))
    during = through(pipeline, room[7000:23000])
    pipeline.reference.finished_playing()
    heard = np.concatenate([before, during, through(pipeline, room[23000:])])

    assert len(heard) == len(room)
    assert decibels(heard - room) < decibels(room) - 30
    assert next(pipeline.process(room[:500])).own is None


def test_webrtc_cancels_an_echo_too(models):
    reply = speak(FORECAST)
    pipeline = CapturePipeline(SatelliteSettings(echo_cancellation="webrtc"))
    pipeline.reference.playing(reply)
    echo = np.pad(reply, (1600, 0))[: len(reply)] / 2
    assert decibels(through(pipeline, echo)[2 * RATE :]) < decibels(echo) - 20


def test_noise_suppression_lowers_hiss_and_auto_gain_raises_quiet_speech(models):
    hiss = np.random.default_rng(0).normal(0, 0.01, 4 * RATE).astype(np.float32)
    assert (
        decibels(through(CapturePipeline(SatelliteSettings(mic_noise_suppression=2)), hiss)[-RATE:])
        < decibels(hiss) - 8
    )
    quiet = speak(*["Turn on the ceiling light."] * 3) / 30
    assert decibels(through(CapturePipeline(SatelliteSettings(mic_auto_gain=20)), quiet)) > decibels(quiet) + 8


def echo_of(played, delay_s):
    time_s = np.arange(RATE // 3) / RATE
    response = np.random.default_rng(1).normal(0, 0.015, len(time_s)) * 10 ** (-3 * time_s / 0.35)
    response[0] = 1
    return np.convolve(played, np.pad(response, (round(delay_s * RATE), 0))).astype(np.float32)


@pytest.mark.parametrize("jump_samples", [3, 7, 16, 40, 380, 1200, 4000, -300])
def test_the_echo_is_gone_again_soon_after_a_busy_host_has_made_its_delay_jump(models, jump_samples):
    reply, pipeline, at = speak(FORECAST), CapturePipeline(SatelliteSettings()), 2 * RATE
    echo = echo_of(reply, 0.15)
    echo = np.concatenate([echo[:at], np.zeros(max(0, jump_samples), np.float32), echo[at + max(0, -jump_samples) :]])
    pipeline.reference.playing(reply)

    cleaned = through(pipeline, echo)

    soon = np.s_[at + RATE // 2 : at + RATE]
    assert decibels(cleaned[soon]) < decibels(echo[soon]) - 20


def test_music_is_still_cancelled_after_the_microphone_has_lost_more_than_the_echo_is_late():
    music = np.convolve(np.random.default_rng(0).normal(0, 0.01, 16 * RATE), np.hanning(16), "same").astype(np.float32)
    echo, pipeline, cleaned = echo_of(music, 0.1), CapturePipeline(SatelliteSettings()), []
    for step, at in enumerate(range(0, len(music), 1280)):
        pipeline.reference.playing(music[at : at + 1280], by_the_clock=True)
        if not 40 <= step < 44:
            cleaned += [frame.room for frame in pipeline.process(echo[at : at + 1280])]
    assert decibels(np.concatenate(cleaned)[-2 * RATE :]) < decibels(echo) - 20


@pytest.mark.parametrize("unplayed_s", [0, 0.2])
def test_the_end_of_a_reply_that_is_cut_off_is_cancelled_and_what_was_never_played_is_not_added(models, unplayed_s):
    reply, pipeline, cut_at = speak(FORECAST), CapturePipeline(SatelliteSettings()), 42 * 1280
    echo = echo_of(reply[: cut_at - round(unplayed_s * RATE)], 0.4)
    pipeline.reference.playing(reply)
    through(pipeline, echo[:cut_at])

    pipeline.reference.finished_playing()

    assert decibels(through(pipeline, echo[cut_at:])) < decibels(echo[cut_at:]) - 15


def test_the_high_notes_are_back_as_soon_as_the_echo_has_gone(models):
    reply, pipeline = speak(FORECAST)[: 48 * 1280], CapturePipeline(SatelliteSettings())
    pipeline.reference.playing(reply)
    through(pipeline, echo_of(reply, 0.03)[: len(reply)])
    pipeline.reference.finished_playing()

    assert decibels(through(pipeline, tone(0.7, 6000))[-RATE // 4 :]) > decibels(tone(0.7)) - 1


def treble_decibels(audio):
    """The level above 4 kHz, in each 32 ms."""
    spectra = np.fft.rfft(audio[: len(audio) // 512 * 512].reshape(-1, 512) * np.hanning(512))
    return 10 * np.log10((np.abs(spectra[:, 136:]) ** 2).sum(axis=1) + 1e-12)


def after_the_end(last_words, said):
    """The microphone's audio once a reply has been cut off at these words, before and after cancelling."""
    reply, pipeline = np.concatenate([speak(FORECAST), speak(last_words)[:-3000]]), CapturePipeline(SatelliteSettings())
    reply = reply[len(reply) % 1280 :]
    room = echo_of(reply, 0.45) / 2
    room[len(reply) : len(reply) + len(said)] += said
    pipeline.reference.playing(reply)
    before = through(pipeline, room[: len(reply)])
    pipeline.reference.finished_playing()
    cleaned = np.concatenate([before, through(pipeline, room[len(reply) :])])
    return room[len(reply) :][: RATE // 2], cleaned[len(reply) :][: RATE // 2]


def test_an_s_that_is_said_over_the_last_of_the_echo_is_not_chopped_into_st(models):
    hiss = np.diff(np.random.default_rng(0).normal(0, 0.01, RATE // 2 + 4), 4).astype(np.float32)
    _, cleaned = after_the_end("All morning long.", hiss)
    assert (treble_decibels(cleaned) > treble_decibels(hiss) - 3).all()


def test_the_s_of_the_reply_itself_is_taken_out_of_the_last_of_the_echo(models):
    echo, cleaned = after_the_end("Six sisters.", np.zeros(0, np.float32))
    assert treble_decibels(cleaned).max() < treble_decibels(echo).max() - 15
