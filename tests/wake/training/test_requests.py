"""What `nookvox train` accepts, and what it refuses before any work. tests/slow trains real words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.core.errors import RequestError
from nookvox.models.training import TrainingRequest, note_for
from nookvox.models.word_note import name_for, note_in
from nookvox.wake.training.script import Script, holds
from support.command import nookvox
from support.speech import RATE, save
from support.trained import MODEL, add_trained_word


@pytest.mark.parametrize(
    ("typed", "name", "phrase"),
    [
        ("hey computer", "hey_computer", "Hey Computer"),
        ("  HEY,\u00a0Computer!\n", "hey_computer", "Hey Computer"),
        ("hey_computer", "hey_computer", "Hey Computer"),
        ("what\u2019s up", "whats_up", "What's Up"),
        ("arre\u0302te", "arrête", "Arrête"),
        ("../../etc/<b>x", "etc_b_x", "Etc B X"),
        ("नमस्ते घर", "नमस्ते_घर", "नमस्ते घर"),
    ],
)
def test_a_phrase_as_people_type_it_gives_one_name(typed, name, phrase):
    request = TrainingRequest(note_for(typed, "en_US", None))
    assert (request.name, request.note.phrase, request.note.language) == (name, phrase, "en")


@given(st.text(max_size=80))
def test_any_text_is_refused_or_gives_a_plain_file_name(text):
    try:
        name = TrainingRequest(note_for(text, "en", None)).name
    except RequestError:
        return
    assert name == name_for(name) and not set(name) & set("./\\ \0")
    assert 0 < len(f"{name}.tflite".encode()) <= 255


@given(st.binary(max_size=64), st.integers(0, 400))
def test_a_damaged_model_has_a_note_or_none(junk, at):
    model = MODEL.read_bytes()
    assert note_in(junk) is None
    note = note_in(model[:at] + junk + model[at + len(junk) :])
    assert note is None or note.phrase


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "no letters"),
        (["?! 42"], "no letters"),
        (["blah " * 5000], "too long"),
        (["hey you", "--language", "../x"], "not a language"),
        (["Alexa"], "add --replace"),
        (["my word"], "add --replace"),
        (["butler", "--replace"], "would hide"),
        (["hey you", "--recordings", "missing.wav"], "No such file"),
        (["hey you", "--recordings", "empty"], "no recording in this folder"),
        (["hey you", "--mistakes", "silent.wav"], "silent"),
        (["hey you", "--mistakes", "long.wav"], "over 30 s"),
    ],
)
def test_a_request_that_cannot_work_is_refused_at_once_and_nothing_is_written(tmp_path, arguments, cause):
    add_trained_word(data := tmp_path / "data", "my_word")
    (data / "wake-words/butler.onnx").touch()
    (tmp_path / "empty").mkdir()
    save(tmp_path / "silent.wav", np.zeros(RATE))
    save(tmp_path / "long.wav", np.full(31 * RATE, 0.1))
    before = set(data.rglob("*"))

    result = nookvox("train", *arguments, "--data-dir", data, cwd=tmp_path)

    assert result.returncode == 1 and cause in result.stderr
    assert set(data.rglob("*")) == before


@pytest.fixture(scope="module")
def script():
    return Script("en")


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [("hey computer", []), ("computer", ["common"]), ("Zed", ["short"]), ("go", ["short", "common"])],
)
def test_a_short_or_common_phrase_gets_a_warning(script, phrase, expected):
    warnings = script.warnings(phrase, script.phonemizer.phonemes(phrase))
    assert [kind for kind in ("short", "common") if any(f"is {kind}" in each for each in warnings)] == expected


def test_near_misses_never_hold_the_phrase(script):
    phonemes = script.phonemizer.phonemes("hey computer")
    assert holds(script.phonemizer.phonemes("I said hey, computer, to it"), phonemes)
    near = script.near_misses("hey computer", 50, np.random.default_rng(0))
    assert len(set(near)) > 40 and not any(holds(each, phonemes) for each in near)


def test_a_trained_word_can_be_removed(tmp_path):
    add_trained_word(tmp_path, "my_word")
    assert nookvox("models", "remove", "my_word", "--data-dir", tmp_path).returncode == 0
    assert list((tmp_path / "wake-words").iterdir()) == []
    assert nookvox("models", "remove", "stop", "--data-dir", tmp_path).returncode == 1
