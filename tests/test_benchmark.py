"""The benchmark's own arithmetic."""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))

from compare.corpus import read_corpus
from compare.replies import replies
from compare.report import faster, medians_ms, table
from compare.scoring import character_error_rate, dropped_words, is_cut, loops, word_error_rate, word_errors
from compare.signals import generated_noise, mix, playback

from support.acoustics import in_room


@pytest.mark.parametrize(
    ("reference", "heard", "language"),
    [
        ("set it to 25 percent", " Set it to twenty-five%.", "en"),
        ("what's the time", "What\u2019s the time?", "en"),
        ("Timer für eine Stunde und dreißig Minuten", "Timer für 1 Stunde und 30 Minuten!", "de"),
        ("1 hora al 100 por ciento", "¿Una hora al cien %?", "es"),
    ],
)
def test_spelling_is_no_error(reference, heard, language):
    assert word_errors(reference, heard, language) == 0


def test_the_error_rate_is_over_all_words():
    clips = [("stop", "", "en"), ("turn on the lamp", "turn off the lamp now", "en")]
    assert word_error_rate(clips) == 60


@pytest.mark.parametrize(
    ("reference", "heard", "expected"),
    [
        ("turn it on", "Turn it on. Turn it on. Turn it on.", True),
        ("", "hahahahahahaha", True),
        ("no no no", "No, no, no.", False),
        ("go", "go go gone", False),
    ],
)
def test_loops(reference, heard, expected):
    assert loops(reference, heard, "en") is expected


def test_a_cut_is_told_from_a_misheard_word():
    assert is_cut("turn on the lamp", "what time is it", "Turn on the lamb.", "en")
    assert not is_cut("turn on the lamp", "what time is it", "Turn on the lamb. What dime is it?", "en")


def test_characters_are_counted_without_spaces_and_a_misheard_word_is_not_dropped():
    assert character_error_rate([("bed light 2", "Bad-light two.", "en")]) == pytest.approx(100 / 11)
    assert dropped_words("turn on the big lamp", "Turn off the lamp.", "en") == 1


def test_in_the_room_the_direct_sound_is_3_db_above_the_reverberation():
    direct, *reverberation = in_room(np.ones(1), seed=0)
    assert 10 * np.log10(direct**2 / np.sum(np.square(reverberation))) == pytest.approx(3)


def test_noise_is_mixed_at_the_ratio_asked_for():
    speech = 0.1 * np.sin(np.arange(40000) / 5)
    noise = mix(speech, generated_noise(1, 0.5), 10) - speech
    assert np.mean(speech**2) / np.mean(noise**2) == pytest.approx(10)


def test_playback_counts_leading_silence_and_late_chunks():
    silence, sound = np.zeros(100), np.ones(100)
    assert playback([(0.1, silence), (0.15, sound), (0.25, sound)], 1000) == pytest.approx((0.2, 0))
    assert playback([(0.1, silence), (0.5, sound), (0.7, sound)], 1000) == pytest.approx((0.5, 0.1))


def test_replies_are_distinct_and_of_every_length():
    assert len(set(replies())) == len(list(replies()))
    assert [len(reply.split()) for reply in islice(replies(), 17)] == list(range(4, 21))


def test_only_clips_timed_on_both_sides_count():
    items = [{"ours": {"seconds": 1}, "peer": {"seconds": 3}}, {"ours": {"seconds": 0.1}, "peer": {}}]
    rows = [faster("Work", *medians_ms(items), 4)]
    assert table(rows).endswith("| Work | 1,000 ms | 3,000 ms | 3.0x less |")
    assert table(rows, with_targets=True).endswith("| 3.0x less | 4x less | **no** |")


def test_a_corpus_is_sorted_by_its_folders(tmp_path):
    for name in ("a/de-read/0.wav", "a/de-read/0.txt", "mine/0.wav", "mine/0.txt", "wake/alexa/0.wav", "noise/0.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    corpus = read_corpus([tmp_path])
    assert {folder: clips[0].language for folder, clips in corpus.speech.items()} == {"de-read": "de", "mine": "en"}
    assert (list(corpus.wake), len(corpus.noise)) == (["alexa"], 1)
