"""What a client sends cannot pass for a line of the log, or steer the terminal."""

import logging
import re
import sys

import pytest

from nookvox.hosting.log_format import LogFormatter

FORGED = "x\n00:00:00 INFO forged\r\x1b[2J"
ESCAPED = r"x\n00:00:00 INFO forged\r\x1b[2J"
REQUESTS = {
    "asr": ("transcribe", {"language": FORGED}),
    "tts": ("synthesize", {"text": "Hello.", "voice": {"name": FORGED}}),
    "wake": ("detect", {"names": [FORGED]}),
}


def formatted(message, *arguments, exc_info=None):
    record = logging.LogRecord("any.library", logging.ERROR, __file__, 1, message, arguments, exc_info)
    return LogFormatter("%(levelname)s %(message)s").format(record)


@pytest.mark.parametrize("role", REQUESTS)
def test_a_clients_language_voice_or_word_stays_on_its_line(role, request):
    service, (kind, data) = request.getfixturevalue(role), REQUESTS[role]
    with service.client() as client:
        client.send(kind, **data)
        assert client.read().type == "error"
    assert re.match(rf"[\d:]+ WARNING {role}: ", service.wait_for_log(ESCAPED, 10))
    assert not re.search(r"(?m)^00:00:00 INFO forged|\x1b", service.log)


def test_other_scripts_are_left_alone_and_unicodes_own_breaks_are_not():
    text = "Küche\u00a0🎄 می\u200cخواهم\t\u3000台所"  # noqa: RUF001
    assert formatted("%s", text) == f"ERROR {text}"
    assert formatted("a\u2028b\x85c\x9bd\u202ee") == r"ERROR a\u2028b\x85c\x9bd\u202ee"


def test_a_traceback_keeps_its_lines_and_none_of_them_begins_at_the_margin():
    try:
        raise ValueError(FORGED)
    except ValueError:
        first, *rest = formatted("failed: %s", FORGED, exc_info=sys.exc_info()).splitlines()
    assert first == f"ERROR failed: {ESCAPED}"
    assert rest[0] == "    Traceback (most recent call last):"
    assert "        raise ValueError(FORGED)" in rest
    assert rest[-2:] == ["    ValueError: x", r"    00:00:00 INFO forged\r\x1b[2J"]
