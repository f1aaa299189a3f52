"""The settings file as people save and type it."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nookvox.core.errors import SettingsError
from nookvox.core.settings.loader import load_settings
from nookvox.core.settings.schema import SECTIONS, Settings
from support.command import nookvox

CLEAN = """\
# Réglages
device = "cuda:1"
allow_from = ["192.168.1.0/24", "private"]

[wake]
wake_word_name = ["okay_nabu", "alexa"]
word_threshold = { alexa = 0.7 }
custom_model_dir = ["mots clés"]

[asr]
language = "de-ch"
compute_type = "int8"
beam_size = 2

[satellite]
name = "Küche"
chime = false
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("settings") / "nookvox.toml"


def load(file, content):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(file)


def test_the_clean_file(file):
    read = load(file, CLEAN)
    assert (read.device, read.allow_from) == ("cuda:1", ["192.168.1.0/24", "private"])
    assert (read.wake.word_threshold, read.wake.custom_model_dir) == ({"alexa": 0.7}, [file.parent / "mots clés"])
    assert (read.asr.language, read.asr.beam_size) == ("de-ch", 2)
    assert (read.satellite.name, read.satellite.chime) == ("Küche", False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# R", "\ufeff# R"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \t\n\n"),
        ("cuda:1", " CUDA:1 "),
        ("de-ch", "de_CH"),
        ("int8", "INT8"),
        ("= 2", '= "2"'),
        ("false", '"No"'),
        ('["okay_nabu", "alexa"]', '"okay_nabu, alexa"'),
        ('["mots clés"]', '"mots clés"'),
        ("{ alexa = 0.7 }", '"alexa = 0.7"'),
        ('1.0/24", "private', "1.7/24, Private"),
    ],
)
def test_the_same_result(file, old, new):
    assert old in CLEAN
    assert load(file, CLEAN.replace(old, new)) == load(file, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace('"Küche"', "\u201cKüche\u201d"), "line 16.*straight quotes"),
        (CLEAN.replace("false", "False"), "line 17.*lower case"),
        (CLEAN.replace("device =", "device\xa0="), "line 2.*non-breaking spaces"),
        (CLEAN.replace("0.7", "0,7"), "line 7"),
        (CLEAN.replace("0.7", "70"), "wake.word_threshold: 70 will not do"),
        (CLEAN.replace("beam_size", "Beam-Size"), r"asr.Beam-Size: no such .* beam_size under \[asr\]"),
        (CLEAN.replace("[asr]", "[ASR]"), r"the section \[asr\]"),
        (CLEAN + 'device = "cpu"', "device, above the first section"),
        (CLEAN.replace("= 2", "= 2.5"), "asr.beam_size: 2.5 will not do"),
        ('asr = "base"', "this is a section"),
        ("version = 2", "reads version 1"),
    ],
    ids=lambda value: value if len(value) < 60 else "file",
)
def test_a_message_names_the_cause(file, content, message):
    with pytest.raises(SettingsError, match=f"{file}: .*{message}"):
        load(file, content)


def test_a_misspelt_key_stops_the_command_with_the_nearest_one(file):
    file.write_text('[asr]\nmodle = "tiny"')
    result = nookvox("probe", "--config", file)
    assert result.returncode == 1
    assert result.stderr == f"error: {file}: asr.modle: no such setting. The nearest is model under [asr].\n"


def test_flags_beat_variables_which_beat_the_file(file, monkeypatch):
    file.write_text(CLEAN)
    monkeypatch.setenv("NOOKVOX_ASR__LANGUAGE", "fr")
    monkeypatch.setenv("NOOKVOX_ASR__BEAM_SIZE", "3")
    asr = load_settings(file, {"asr": {"beam_size": "4"}}).asr
    assert (asr.compute_type, asr.language, asr.beam_size) == ("int8", "fr", 4)


KEYS = [*Settings.model_fields, *(f"{name}.{key}" for name, schema in SECTIONS.items() for key in schema.model_fields)]
scalars = st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text() | st.text("~/.,=:'\"\\[ a1\0")


@settings(max_examples=150)
@given(st.sampled_from(KEYS), scalars | st.lists(scalars, max_size=2))
@example("asr.model", "x" * 300)
@example("data_dir", "a\0b")
@example("wake.word_threshold", ["a=1", 2])
def test_any_value_is_taken_or_named(file, key, value):
    try:
        read = load(file, f"{key} = {json.dumps(value, ensure_ascii=False)}")
    except SettingsError as error:
        assert key in str(error) or "not valid TOML" in str(error)
    else:
        assert Settings.model_validate(read.model_dump()) == read
        assert "\0" not in str(read.data_dir)
