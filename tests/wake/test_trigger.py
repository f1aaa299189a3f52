"""Which scores are reported at once, which are put to a second opinion, and which transcripts confirm them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.wake.phrase_match import EXACT, holds_phrase
from nookvox.wake.trigger import CheckedTrigger, Confidence, Trigger

SURE, DOUBTFUL, FAINT = Confidence
SCORES = st.lists(st.sampled_from([0, 0.05, 0.15, 0.4, 0.6, 0.9, 1]), max_size=60)


def candidates(scores, *, can_check=True, confirms=True, hears_faint=True):
    """Each candidate's step and confidence, and the step at which it came."""
    trigger, found = CheckedTrigger(Trigger(0.5, 1, 5), hears_faint), []
    for step, score in enumerate([*scores, 0]):
        if candidate := trigger.take(step, score, can_check):
            found.append((candidate.step, candidate.confidence, step))
            if candidate.confidence is not SURE:
                trigger.settle(is_reported=confirms)
    return found


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 1, 1], [(1, SURE, 1)]),
        ([0.2, 0.6, 1, 1], [(1, SURE, 2)]),
        ([0.2, 0.6, 0.9, 0.9, 0.2], [(1, DOUBTFUL, 2)]),
        ([0.15, 0.4, 0.3, 0.15, 0.12], [(1, FAINT, 3)]),
        ([0.05, 0.09], []),
    ],
)
def test_one_word_gives_one_candidate(scores, expected):
    assert candidates(scores) == expected


def test_a_refusal_hides_neither_the_same_word_once_it_is_sure_nor_the_next():
    assert candidates([0.6, 0.6, 0.9, 1, 1], confirms=False) == [(0, DOUBTFUL, 1), (3, SURE, 3)]
    assert candidates([0.6, 0.6, 0, 0.6, 0.6], confirms=False) == [(0, DOUBTFUL, 1), (3, DOUBTFUL, 4)]


@given(SCORES)
def test_with_no_second_opinion_or_one_that_agrees_the_detections_are_those_of_the_plain_trigger(scores):
    plain = Trigger(0.5, 1, 5)
    expected = [step for step, score in enumerate(scores) if plain.fires(score)]
    assert candidates(scores, can_check=False) == [(step, SURE, step) for step in expected]
    checked = candidates(scores, hears_faint=False)
    assert all(came - step <= 1 for step, _, came in checked)
    assert [step for step, _, _ in checked] == expected


@given(SCORES)
def test_a_sure_score_is_reported_whatever_the_second_opinion_says(scores):
    sure = [came for _, confidence, came in candidates([*scores, 1], confirms=False) if confidence is SURE]
    assert sure


@pytest.mark.parametrize(
    ("transcript", "phrase"),
    [
        ("OK, Naboo.", "Okay Nabu"),
        ("so anyway. Snow boy!", "Snowboy"),
        ("Hey, my croft, what", "Hey Mycroft"),
        ("Arrete.", "Arrête"),
        ("那个小爱同学", "小爱同学"),
    ],
)
def test_another_spelling_is_the_phrase(transcript, phrase):
    assert holds_phrase(transcript, phrase)


@pytest.mark.parametrize("transcript", ["", "...", "the election", "a lecture on it", "x" * 100_000])
def test_other_words_are_not(transcript):
    assert not holds_phrase(transcript, "Alexa")


@pytest.mark.parametrize(
    ("transcript", "phrase"), [("Top.", "Stop"), ("Shop.", "Stop"), ("The computer.", "Hey Computer")]
)
def test_a_faint_score_needs_the_very_phrase(transcript, phrase):
    assert not holds_phrase(transcript, phrase, EXACT)
    assert holds_phrase(f"{transcript} {phrase.upper()}!", phrase, EXACT)
