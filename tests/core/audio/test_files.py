"""Recordings that are joined, padded or at an absurd rate."""

import io
import subprocess

import numpy as np
import pytest
import soundfile

from nookvox.core.audio.files import decode_audio
from nookvox.core.errors import SoundError
from rig.tools import require


def tone(container, rate=24_000, channels=1):
    require("ffmpeg")
    options = f"-v error -f lavfi -i sine=d=1 -ar {rate} -ac {channels} -f {container} -"
    return subprocess.run(["ffmpeg", *options.split()], check=True, capture_output=True).stdout


def silence(seconds, rate):
    file = io.BytesIO()
    soundfile.write(file, np.zeros(seconds * rate, np.int16), rate, format="FLAC")
    return file.getvalue()


def seconds_in(content):
    return sum(map(len, decode_audio(io.BytesIO(content), "it"))) / 16_000


def test_files_that_were_joined_or_padded_are_read_whole():
    mp3 = tone("mp3")
    assert seconds_in(mp3 + bytes(3000)) == pytest.approx(1, abs=0.1)
    for content in (mp3 + mp3, mp3 + tone("mp3", 44_100, 2), tone("adts") + tone("adts", 44_100, 2)):
        assert seconds_in(content) == pytest.approx(2, abs=0.2)


def test_a_rate_that_no_recording_has_is_refused_before_it_fills_the_memory():
    with pytest.raises(SoundError, match="1 Hz"):
        seconds_in(silence(100, 1))
    assert seconds_in(silence(1, 6000)) == pytest.approx(1, abs=0.01)
