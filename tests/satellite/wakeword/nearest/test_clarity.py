"""Which microphone heard a word most clearly."""

import numpy as np
import pytest

from nookvox.satellite.wakeword.nearest.clarity import NEEDED_SAMPLES, clarity_db
from support.acoustics import at_microphone
from support.speech import speak


def clarity(word, distance_m, seed, **more):
    return clarity_db(at_microphone(speak(word), distance_m, seed, **more)[-NEEDED_SAMPLES:])


@pytest.mark.parametrize("word", ["Okay Nabu.", "Alexa.", "Hey Jarvis."])
def test_a_nearer_microphone_is_clearer_even_with_less_gain_and_more_noise(models, word):
    for seed in range(0, 20, 4):
        assert clarity(word, 1, seed, gain_db=-12, noise_db=-27) > clarity(word, 3, seed + 2, noise_db=-33)


def test_gain_makes_no_difference(models):
    assert clarity("Alexa.", 2, 0, gain_db=-30) == pytest.approx(clarity("Alexa.", 2, 0, gain_db=12), abs=0.01)


@pytest.mark.parametrize("samples", [0, 1, 1023, 1024, 1025, NEEDED_SAMPLES])
def test_silence_and_a_click_of_any_length_give_a_number(samples):
    assert clarity_db(np.zeros(samples, np.float32)) == 0
    for at in (0, samples // 2, samples - 1):
        assert abs(clarity_db((np.arange(samples) == at).astype(np.float32))) < 200
