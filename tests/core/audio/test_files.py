"""Recordings that are joined, padded or at an absurd rate."""

import io
import subprocess

import numpy as np
import pytest
import soundfile

from nookvox.core.audio.files import decode_audio
from nookvox.core.errors import SoundError
from rig.tools import ROOT, require
from support.command import nookvox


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


def test_the_command_says_what_each_wrong_file_is(tmp_path):
    flac = tone("flac")
    files = {
        "photo.png": ((ROOT / "docs/page.png").read_bytes(), "it is a picture, not a recording"),
        "photo.wav": (b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(500), "it is a picture, not a recording"),
        "letter.pdf": (b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "it is a PDF document, not a recording"),
        "notes.txt": (b"not sound " * 100, "it holds no sound"),
        "notes.wav": (b"not sound " * 100, "it is not a recording in a format that nookvox reads, or it is damaged"),
        "empty.wav": (b"", "it is empty"),
        "cut.flac": (flac[: flac.index(b"\xff\xf8", 100) + 200], "the recording is damaged or cut short"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    result = nookvox("transcribe", *files, cwd=tmp_path)
    assert result.returncode == 1
    causes = [line.partition(". Give a")[0] for line in result.stderr.splitlines()]
    assert causes == [f"error: {name}: {cause}" for name, (_, cause) in files.items()]


def test_a_rate_that_no_recording_has_is_refused_before_it_fills_the_memory():
    with pytest.raises(SoundError, match="1 Hz"):
        seconds_in(silence(100, 1))
    assert seconds_in(silence(1, 6000)) == pytest.approx(1, abs=0.01)
