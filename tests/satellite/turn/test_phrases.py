import pytest

from nookvox.satellite.turn.phrases import asks_a_question, dismisses_ring, is_stop


@pytest.mark.parametrize("reply", ["Which room?", 'Did you mean "lamp"?', "“Really?” 🙂", "What?!", "哪个房间\uff1f"])
def test_questions(reply):
    assert asks_a_question(reply)


@pytest.mark.parametrize("reply", ["", "Done.", "Cold? I turned the heating up.", "Why? Because"])
def test_statements(reply):
    assert not asks_a_question(reply)


def test_only_a_plain_stop_counts():
    assert all(map(is_stop, ["Stop.", "Stop it!", "Okay, stop the timer.", "Stopp"]))
    assert not any(map(is_stop, ["", "Please.", "The bus stop is near.", "Don't stop."]))


def test_a_ring_is_dismissed_only_by_a_sentence_that_asks_for_nothing_else():
    assert all(map(dismisses_ring, ["Stop.", "Turn off the alarm.", "Cancel my timer, please."]))
    assert not any(map(dismisses_ring, ["Turn off the lamp.", "Cancel all timers.", "Stop the music.", "Thanks."]))
