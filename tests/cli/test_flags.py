"""Which settings a flag reaches."""

import pytest

from nookvox.cli.flags import settings_from
from nookvox.cli.parser import build_parser


@pytest.mark.parametrize(("given", "expected"), [("0", (0, 0.7)), ("0.0", (0, 0.7)), ("1.5", (1.5, 1.5))])
def test_no_end_silence_is_for_speech_to_text_and_leaves_the_satellite_its_own(given, expected):
    settings = settings_from(build_parser().parse_args(["run", "--end-silence-seconds", given]))
    assert (settings.asr.end_silence_seconds, settings.satellite.end_silence_seconds) == expected
