"""Editing the settings file."""

import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.core.settings.editor import update_settings_file
from rig.tools import ROOT

EXAMPLE = (ROOT / "config/nookvox.toml").read_text()
LAYOUTS = {
    "empty": "",
    "no section": "debug = true",
    "no line end": "[satellite]",
    "another section last": '[satellite] # mine\n  name="Old"\n[wake]\nthreshold = 0.4',
    "inline table": 'satellite = { name = "Old", chime = false }\ndebug = true',
    "dotted keys": 'satellite.area = "Hall"\ndebug = true\nsatellite.chime = false\n[wake]\nthreshold = 0.4',
    "an example in another section": '[wake]\n#name = "Not mine"\n[satellite]\n',
    "an example that is no TOML": "[satellite]\n#name = ask Anna\n",
    "a heading inside a text": '[asr]\ninitial_prompt = """\n[satellite]\n#name = "x"\n"""\n',
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    file = tmp_path_factory.mktemp("editor") / "nookvox.toml"

    def edit(text, **values):
        file.write_bytes(text.encode())
        update_settings_file(file, "satellite", values)
        return file.read_bytes().decode()

    return edit


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=list(LAYOUTS))
@settings(max_examples=25)
@given(name=st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=10))
def test_nothing_else_changes(edited, text, name):
    wanted = tomllib.loads(text)
    wanted.setdefault("satellite", {}).update(name=name, mic_device="USB")
    result = edited(text, name=name, mic_device="USB")
    assert tomllib.loads(result) == wanted
    assert all(comment in result for comment in re.findall("#.*", text))


def test_a_value_takes_the_place_of_its_commented_example(edited):
    assert edited(EXAMPLE, name="Küche") == EXAMPLE.replace('#name = "Kitchen"', 'name = "Küche"')


def test_a_file_from_windows_keeps_its_mark_its_line_ends_and_its_comments(edited):
    text = '\ufeff# Réglages\r\n[satellite] # mine\r\nname = "Old" # by the door\r\n'
    assert edited(text, name="New", mic_device="USB") == text.replace("Old", "New") + 'mic_device = "USB"\r\n'
