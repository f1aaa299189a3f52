"""Finding speech, with the real detector."""

import numpy as np
import pytest

from nookvox.asr.clip_buffer import ClipBuffer
from nookvox.asr.utterance import DETECTOR_PEAK
from nookvox.core.audio.speech import FRAME_SAMPLES, SpeechTracker
from nookvox.core.audio.vad import VoiceDetector
from support.acoustics import reverberated
from support.speech import RATE, speak


def across_a_noisy_room(word, seed):
    speech = reverberated(speak(1, word, 0.3), seed)
    noise = np.convolve(np.random.default_rng(seed).normal(size=len(speech)), np.ones(8), "same")
    return (0.5 * speech / np.abs(speech).max() + 0.02 * noise / noise.std()).astype(np.float32)


@pytest.mark.parametrize("word", ["Off.", "Up.", "Skip.", "Pause."])
def test_one_short_word_is_found_after_a_second_of_noise(models, word):
    for seed in range(4):
        speech = SpeechTracker()
        speech.add(VoiceDetector(DETECTOR_PEAK).hear(across_a_noisy_room(word, seed)))
        assert speech.first == pytest.approx(RATE / FRAME_SAMPLES, abs=8), seed


@pytest.mark.parametrize(("hint_at", "start"), [(70, 54), (None, 84), (20, 84)])
def test_a_clip_begins_with_the_words_that_the_detector_all_but_missed(hint_at, start):
    verdicts = [False] * 100 + [True] * 30
    recording = ClipBuffer()
    audio = np.arange(len(verdicts) * FRAME_SAMPLES, dtype=np.float32)
    recording.add(audio, verdicts, [frame == hint_at for frame in range(len(verdicts))])
    assert recording.clip()[0] == start * FRAME_SAMPLES
