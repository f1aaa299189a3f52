"""A microWakeWord manifest as people save and edit it."""

import json

import pytest

from nookvox.core.errors import ModelError
from nookvox.models.micro_manifest import read_micro_manifest
from nookvox.models.wake_words import installed_words

CLEAN = """\
{
  "type": "micro",
  "wake_word": "Hé Léon",
  "model": "leon.tflite",
  "version": 2,
  "micro": {
    "probability_cutoff": 0.85,
    "sliding_window_size": 5
  }
}
"""


def words_with(folder, content):
    (folder / "leon.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "leon.tflite").touch()
    return {name: word for name, word in installed_words(folder, [folder]).items() if not word.bundled}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.85", '"0.85"'),
        CLEAN.replace("Hé Léon", " Hé\xa0Léon "),
        CLEAN.replace("leon.tflite", r"C:\\models\\leon.tflite"),
        CLEAN.replace("leon.tflite", "https://example.invalid/leon.tflite?raw=true"),
    ],
    ids=range(8),
)
def test_the_same_word(tmp_path, content):
    (word,) = words_with(tmp_path, content).values()
    assert (word.name, word.phrase, word.own_threshold) == ("leon", "Hé Léon", 0.85)
    assert read_micro_manifest(word.path).file_name == "leon.tflite"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(": 5", ": 5,"), "line 8 has a comma after the last entry.* Remove it"),
        (CLEAN.replace("  }", "  },"), "line 9 has a comma after the last entry"),
        (CLEAN.replace("2,", "2"), "line 6, column 3.* a comma between entries"),
        (CLEAN.replace("0.85", "0,85"), "line 7.* a point in numbers"),
        (CLEAN.replace('"Hé Léon"', "\u201cHé Léon\u201d"), "line 3.* straight double quotes"),
        (CLEAN.replace("  ", "\xa0"), "line 2.* invisible character"),
        (CLEAN[:-3], "it breaks off at line 9"),
        (CLEAN.encode("cp1252"), "it is not UTF-8 text"),
        (CLEAN.replace("0.85", "85"), "micro.probability_cutoff: 85 will not do: it should be less than or equal to 1"),
        (CLEAN.replace('"wake_word"', '"Wake_Word"'), "wake_word is missing"),
        (CLEAN.replace(": 2", ": 1").replace("window_size", "window_average_size"), "it is of .* version 1"),
        (f"[{CLEAN}]", "it is not a microWakeWord manifest"),
        (f"<!DOCTYPE html><pre>{CLEAN}</pre>", "it is a web page"),
    ],
    ids=lambda value: value if len(value) < 100 else "file",
)
def test_a_faulty_one_stays_listed_and_says_what_to_correct(tmp_path, content, message):
    (word,) = words_with(tmp_path, content).values()
    with pytest.raises(ModelError, match=rf'^wake word "leon": {tmp_path}/leon\.json: {message}'):
        read_micro_manifest(word.path)


def test_the_json_file_of_an_openwakeword_model_is_no_faulty_manifest(tmp_path):
    about = {"type": "openWakeWord", "wake_word": "Leon", "openWakeWord": {"probability_cutoff": 0.7}}
    assert words_with(tmp_path, json.dumps(about))["leon"].path == tmp_path / "leon.tflite"
