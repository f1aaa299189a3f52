from datetime import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.settings.types import is_within
from nookvox.satellite.playback.mixer import Add, Channel, Close, End, Mixer, Open, SetLevel

RATE, BLOCK = 1000, 20


def start(mixer, track, channel, samples):
    mixer.apply(Open(track, channel))
    mixer.apply(Add(track, np.asarray(samples, np.float32).reshape(len(samples), -1)))


def output(mixer, blocks):
    return np.concatenate([mixer.mix(BLOCK).frames for _ in range(blocks)])


def test_speech_goes_to_both_sides_of_stereo_music_each_at_its_own_level_and_never_past_full_scale():
    mixer = Mixer(RATE, 2)
    mixer.apply(SetLevel(Channel.MUSIC, 0.5))
    start(mixer, 1, Channel.MUSIC, [[0.2, -0.4]] * 40)
    start(mixer, 2, Channel.VOICE, [0.1] * 20 + [1] * 20)
    assert np.allclose(output(mixer, 2)[[0, -1]], [[0.2, -0.1], [1, 0.8]])


def test_a_fade_is_even_ends_exactly_at_its_level_and_applies_to_audio_that_was_already_waiting():
    mixer = Mixer(RATE, 1)
    start(mixer, 1, Channel.MUSIC, [1] * 1000)
    mixer.apply(SetLevel(Channel.MUSIC, 0.2, fade_s=0.1))
    played = output(mixer, 10)[:, 0]
    assert np.allclose(played[:100], np.linspace(1, 0.2, 101)[1:])
    assert set(played[100:]) == {np.float32(0.2)}


def test_it_tells_when_the_next_block_would_be_a_gap():
    mixer = Mixer(RATE, 1)
    start(mixer, 1, Channel.VOICE, [1] * 30)
    assert not mixer.lacks(BLOCK)
    mixer.mix(BLOCK)
    assert mixer.lacks(BLOCK)
    mixer.apply(End(1))
    assert not mixer.lacks(BLOCK)


def test_a_sound_that_is_cut_off_fades_within_one_block():
    mixer = Mixer(RATE, 1)
    start(mixer, 1, Channel.VOICE, [1] * 1000)
    mixer.apply(Close(1))
    assert np.allclose(output(mixer, 2)[:, 0], [*np.linspace(1, 0, BLOCK), *[0] * BLOCK])
    assert not mixer.sounding


@given(st.lists(st.integers(1, 70) | st.sampled_from(["mix", "mix", "pause", "resume"]), max_size=40))
def test_however_audio_arrives_and_is_paused_all_of_it_is_taken_once_and_in_whole_blocks(steps):
    mixer, sent, taken = Mixer(RATE, 1), 0, 0
    mixer.apply(Open(1, Channel.MUSIC))
    for step in steps:
        if step == "mix":
            taken = mixer.mix(BLOCK).played.get(1, taken)
            assert taken <= sent and taken % BLOCK == 0
        elif isinstance(step, int):
            mixer.apply(Add(1, np.arange(sent, sent := sent + step, dtype=np.float32)[:, None] / 4096))
        else:
            mixer.apply(SetLevel(Channel.MUSIC, 1, paused=step == "pause"))
    mixer.apply(End(1))
    mixer.apply(SetLevel(Channel.MUSIC, 1))
    mixer.drop_fades()
    rest = output(mixer, sent // BLOCK + 1)[:, 0] * 4096
    assert list(rest[: sent - taken]) == list(range(taken, sent))
    assert not rest[sent - taken :].any() and not mixer.sounding


@pytest.mark.parametrize("text", ["22:00-07:00", "22-7", " 22.00 \u2013 7.00 ", "22:00 to 07:00"])
def test_quiet_hours_as_people_write_them_run_past_midnight(text):
    hours = SatelliteSettings(quiet_hours=text).quiet_hours
    assert [hour for hour in range(24) if is_within(hours, time(hour))] == [*range(7), 22, 23]


def test_quiet_hours_within_one_day_and_up_to_its_end():
    for text, hours in (("13:00-15:00", [13, 14]), ("21:30-24:00", [22, 23])):
        span = SatelliteSettings(quiet_hours=text).quiet_hours
        assert [hour for hour in range(24) if is_within(span, time(hour))] == hours


@pytest.mark.parametrize("text", ["10pm-7am", "22:00", "7-7", "25:00-07:00", "22:60-07:00", "0-24"])
def test_other_quiet_hours_are_refused_with_an_example(text):
    with pytest.raises(ValidationError, match="such as 22:00-07:00"):
        SatelliteSettings(quiet_hours=text)
