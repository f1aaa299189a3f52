"""The default echo canceller through long sounds, in simulated rooms."""

import numpy as np
import pytest
import soxr

from nookvox.core.settings.schema import SatelliteSettings
from nookvox.satellite.capture.pipeline import CapturePipeline
from support.acoustics import RATE, pink_noise, reverberated
from support.music import song

STEP = 1280
MUSIC = song(12, seed=1)
HISS = 1e-4 * pink_noise(len(MUSIC), seed=0)


def echo_of(played, *, delay_s=0.1, drift_ppm=0, room=0):
    sound = soxr.resample(reverberated(np.tanh(1.5 * played) / 3, room, direct_db=8), RATE, RATE + drift_ppm * 0.016)
    return np.pad(sound, (round(delay_s * RATE), 0))[: len(played)]


def cancelled(microphone, played=MUSIC, *, pipeline=None, late_steps=0, feed=None):
    pipeline, frames = pipeline or CapturePipeline(SatelliteSettings()), []
    feed = feed or (lambda reference, samples, at: reference.playing(samples, by_the_clock=True))
    for at in range(0, len(microphone), STEP):
        feed(pipeline.reference, played[at - late_steps * STEP :][: STEP * (at >= late_steps * STEP)], at)
        frames += pipeline.process(microphone[at : at + STEP].astype(np.float32))
    return np.concatenate([frame.room for frame in frames])


def removed_db(echo, left, from_s, until_s):
    span = np.s_[round(from_s * RATE) : round(until_s * RATE)]
    return 10 * np.log10(np.mean(echo[span] ** 2) / np.mean(left[span] ** 2))


@pytest.mark.parametrize(("delay_s", "drift_ppm"), [(0.1, 0), (0.6, 100), (0.9, -200)])
def test_music_is_taken_out_through_delay_drift_and_distortion(delay_s, drift_ppm):
    echo = echo_of(MUSIC, delay_s=delay_s, drift_ppm=drift_ppm)
    assert removed_db(echo, cancelled(echo + HISS), 7, 11) > 28


def test_a_reference_that_comes_after_its_echo_is_waited_for():
    echo = echo_of(MUSIC, delay_s=0.01)
    assert removed_db(echo, cancelled(echo + HISS, late_steps=2), 5, 11) > 28


@pytest.mark.parametrize("echo_gain", [0, 1])
def test_a_talker_comes_through_whole_high_notes_included(echo_gain):
    talker = 0.01 * np.random.default_rng(0).normal(size=len(MUSIC)) * (np.arange(len(MUSIC)) > 6 * RATE)
    cleaned = cancelled(echo_gain * echo_of(MUSIC, drift_ppm=50) + talker + HISS)
    assert removed_db(talker, cleaned - talker[: len(cleaned)], 6, 11) > 12


@pytest.mark.parametrize(("change", "within_s"), [({"gain": 3}, 1), ({"gain": 0.2}, 1), ({"room": 1}, 5)])
def test_it_follows_the_amplifiers_volume_and_a_speaker_that_is_moved(change, within_s):
    later = change.get("gain", 1) * echo_of(MUSIC, room=change.get("room", 0))
    echo = np.concatenate([echo_of(MUSIC)[: 5 * RATE], later[5 * RATE :]])
    assert removed_db(echo, cancelled(echo + HISS), 5 + within_s, 6.5 + within_s) > 20


@pytest.mark.parametrize("slip_samples", [-341, 640])
def test_an_echo_that_shifts_while_a_louder_talker_speaks_is_found_again(slip_samples):
    echo, times = echo_of(MUSIC), np.arange(len(MUSIC)) / RATE
    echo = np.where(times < 6, echo, np.roll(echo, slip_samples))
    vowel = sum(np.sin(2 * np.pi * hertz * times) for hertz in range(130, 1000, 130))
    talker = 1.4 * echo.std() * vowel / vowel.std() * (times > 6)
    cleaned = cancelled(echo + talker + HISS)
    assert removed_db(echo, cleaned - talker[: len(cleaned)], 6.3, 6.7) > 15


def test_the_room_is_remembered_for_the_next_sound_though_its_delay_is_new():
    pipeline, second = CapturePipeline(SatelliteSettings()), song(2, seed=2)
    cancelled(echo_of(MUSIC) + HISS, pipeline=pipeline)
    pipeline.reference.finished_playing(all_heard=True)
    for _ in range(20):
        frames = list(pipeline.process(np.zeros(STEP, np.float32)))
    assert frames[0].own is None

    echo = echo_of(second, delay_s=0.173)
    assert removed_db(echo, cancelled(echo, second, pipeline=pipeline), 0.4, 0.8) > 20


def test_the_monitor_takes_over_from_the_mixer_when_another_program_joins_in():
    other = song(12, seed=2) * (np.arange(len(MUSIC)) > 5 * RATE)
    both = (MUSIC + other) / 2

    def feed(reference, samples, at):
        reference.playing(samples / 2, by_the_clock=True)
        if at >= 5 * RATE:
            reference.monitoring(both[at - 2 * STEP : at - STEP], hears_mixer=True)

    echo = echo_of(both, delay_s=0.06)
    assert removed_db(echo, cancelled(echo + HISS, feed=feed), 6, 11) > 20


def test_a_silent_monitor_leaves_the_microphone_alone_and_ours_goes_first_on_another_speaker():
    pipeline = CapturePipeline(SatelliteSettings())
    pipeline.reference.monitoring(np.zeros(STEP, np.float32), hears_mixer=False)
    assert next(pipeline.process(MUSIC[:STEP])).own is None

    def feed(reference, samples, at):
        reference.playing(samples, by_the_clock=True)
        reference.monitoring(np.zeros(STEP, np.float32), hears_mixer=False)

    echo = echo_of(MUSIC)
    assert removed_db(echo, cancelled(echo + HISS, pipeline=pipeline, feed=feed), 5, 11) > 28


def test_no_order_of_sounds_stops_and_silences_loses_a_sample_or_holds_the_microphone_back_for_long():
    for seed in range(6):
        chance, pipeline, sent = np.random.default_rng(seed), CapturePipeline(SatelliteSettings()), 0
        echo, reference = echo_of(MUSIC).astype(np.float32), pipeline.reference
        while sent < 8 * RATE:
            if (kind := chance.integers(6)) == 0:
                reference.finished_playing(all_heard=chance.random() < 0.5)
            elif kind == 1:
                reference.finished_monitoring()
            for _ in range(chance.integers(25)):
                span = np.s_[sent : (sent := min(sent + chance.integers(2 * STEP), len(MUSIC)))]
                if kind in (2, 3):
                    reference.playing(MUSIC[span], by_the_clock=kind == 2)
                elif kind == 4:
                    reference.monitoring(MUSIC[span], hears_mixer=seed % 2 == 0)
                assert all(np.abs(frame.room).max(initial=0) < 2 for frame in pipeline.process(echo[span]))
                assert 0 <= sent - pipeline.history.end < RATE // 2
