"""The satellite's built-in commands."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.satellite.links.direct.builtin import MAX_TIMER_S, NUMBERS, respond

NOW = datetime(2026, 3, 22, 19, 5)


@pytest.mark.parametrize(
    ("command", "timers", "speech"),
    [
        ("What time is it?", [], "It is 7 oh 5 PM."),
        ("What's the date?", [], "It is Sunday, March 22nd."),
        ("Repeat after me, set a timer!", [], "set a timer!"),
        ("Timer status.", [], "No timer is running."),
        ("How much time is left?", [3661.2], "A timer has 1 hour and 1 minute and 1 second left."),
        ("How long is left on the 5 minute timer?", [30], "A timer has 30 seconds left."),
        ("Cancel the timer.", [5], "Timer cancelled."),
        ("Cancel the timer.", [5, 9], "2 timers are running. Say cancel all timers to stop them."),
        ("Cancel all timers.", [5, 9], "All timers cancelled."),
        ("Add 5 minutes to the timer.", [5], "Without Home Assistant, I can only start and cancel timers."),
        ("Never mind.", [], ""),
    ],
)
def test_answers(command, timers, speech):
    outcome = respond(command, NOW, timers)
    assert (outcome.speech, outcome.start_timer_s) == (speech, None)
    assert outcome.cancel_timers == ("cancelled" in speech)


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [
        ("5 minutes", 300),
        ("twenty-five seconds", 25),
        ("a minute", 60),
        ("1.5 hours", 5400),
        ("2 hours and 30 minutes", 9000),
        ("half an hour", 1800),
        ("two and a half minutes", 150),
        ("an hour and a half", 5400),
        ("a quarter of an hour", 900),
        ("three quarters of an hour", 2700),
        ("a hundred and ten seconds", 110),
        ("25 hours", None),
        ("a while", None),
    ],
)
def test_timer_lengths(duration, seconds):
    assert respond(f"Set a timer for {duration}.", NOW, []).start_timer_s == seconds


WORDS = [*NUMBERS, "set", "timer", "a", "and", "half", "hundred", "hours", "minute", "9" * 400, "0.5"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=12))
def test_no_command_starts_an_impossible_timer(words):
    seconds = respond(" ".join(["timer", *words]), NOW, []).start_timer_s
    assert seconds is None or 0 < seconds <= MAX_TIMER_S
