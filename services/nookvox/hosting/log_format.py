"""The format of the log. Messages hold what clients and devices sent, which must not pass for a line of ours."""

import logging
import re

from nookvox.core.rewording import reworded

# Control characters but the tab, Unicode's line breaks, and the marks that change the direction of text.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
INDENT = "    "


def escaped(text: str) -> str:
    """The text on one line, with what would steer a terminal written as in Python, such as \\x1b."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


class LogFormatter(logging.Formatter):
    """Writes each record on one line. Its traceback follows indented, so that only records begin at the margin."""

    def format(self, record: logging.LogRecord) -> str:
        line, *traceback = super().format(record).split("\n")
        if record.name == "zeroconf" and record.exc_info and isinstance(record.exc_info[1], OSError):
            return line  # the network has gone, or the address has changed; the line says all that there is
        return "\n".join([line, *(INDENT + escaped(each) for each in traceback)])

    def formatMessage(self, record: logging.LogRecord) -> str:
        return escaped(reworded(super().formatMessage(record)))
