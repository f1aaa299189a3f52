"""The helpers that every retry loop shares."""

import logging

import pytest

from nookvox.core.backoff import Backoff
from nookvox.core.warn_once import MAX_WARNINGS, WarnOnce


@pytest.fixture
def warning(caplog):
    caplog.set_level(logging.INFO, __name__)
    return WarnOnce(logging.getLogger(__name__))


def test_the_wait_doubles_up_to_its_limit_and_starts_over_after_a_success():
    backoff = Backoff(1, 5)
    assert [backoff.next_s() for _ in range(5)] == [1, 2, 4, 5, 5]
    backoff.reset()
    assert backoff.next_s() == 1


def test_each_cause_is_a_warning_once_until_the_problem_is_over(warning, caplog):
    for cause in ("unplugged", "frozen", "unplugged"):
        warning.warn(cause)
    warning.resolve("back")
    warning.resolve("still back")
    warning.warn("unplugged")
    assert caplog.messages == ["unplugged", "frozen", "back", "unplugged"]


def test_causes_that_all_differ_cannot_fill_the_log(warning, caplog):
    for number in range(1000):
        warning.warn(f"refused host {number}")
    assert len(caplog.messages) == MAX_WARNINGS
    assert warning.cause == "refused host 999"
