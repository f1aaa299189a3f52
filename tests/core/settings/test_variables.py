"""Variables that look like ours and are not."""

import re

import pytest

from nookvox.core.errors import SettingsError
from nookvox.core.settings.loader import load_settings
from nookvox.core.settings.variables import unknown_variables
from rig.tools import ROOT
from support.command import nookvox


def test_a_misspelt_token_gets_a_warning_that_does_not_show_it():
    result = nookvox("builds", "list", env={"NOOKVOX_WEB_TOKEN": "correct-horse-battery"})
    assert result.returncode == 0
    assert result.stderr == "NOOKVOX_WEB_TOKEN is no setting, and is ignored. The nearest is NOOKVOX_WEB__TOKEN.\n"


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("NOOKVOX_MODEL", "NOOKVOX_ASR__MODEL"),
        ("NOOKVOX_DATADIR", "NOOKVOX_DATA_DIR"),
        ("NOOKVOX_DATA__DIR", "NOOKVOX_DATA_DIR"),
        ("NOOKVOX_SATELITE__NAME", "NOOKVOX_SATELLITE__NAME"),
        ("NOOKVOX_SATELLITE_HASS_TOKEN", "NOOKVOX_SATELLITE__HASS_TOKEN"),
        ("NOOKVOX_MASHINE", "NOOKVOX_MACHINE"),
        ("nookvox_tts_voice", "NOOKVOX_TTS__VOICE"),
    ],
)
def test_the_nearest_name_is_given(name, nearest):
    assert unknown_variables({name: "x"}) == [f"{name} is no setting, and is ignored. The nearest is {nearest}."]


def test_a_misspelling_within_a_section_stops_with_the_nearest_variable(monkeypatch):
    monkeypatch.setenv("NOOKVOX_ASR__MODLE", "tiny")
    with pytest.raises(SettingsError, match=r"NOOKVOX_ASR__MODLE: no such setting\. The nearest is NOOKVOX_ASR__MODEL"):
        load_settings()


def test_the_variables_that_nookvox_and_its_files_set_get_no_warning():
    files = [file for folder in ("addon", "config", "docker", "script") for file in (ROOT / folder).rglob("*")]
    files += [ROOT / "satellite/nookvox/satellite/control/hooks.py", ROOT / "services/nookvox/hardware/machine.py"]
    texts = [file.read_text(errors="replace") for file in files if file.is_file()]
    names = {name for text in texts for name in re.findall(r"NOOKVOX_[A-Z]\w*", text)}
    assert {"NOOKVOX_MACHINE", "NOOKVOX_TURN_ID", "NOOKVOX_DATA_DIR", "NOOKVOX_ASR__MODEL"} <= names
    assert unknown_variables(dict.fromkeys([*names, "nookvox_debug"], "x") | {"NOOKVOX_CLEARED": ""}) == []


def test_kubernetes_variables_get_none_but_a_users_own_port_does():
    endings = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_WYOMING", "PORT", "PORT_10300_TCP", "PORT_10300_TCP_ADDR"]
    injected = [f"{service}_{ending}" for service in ("NOOKVOX", "NOOKVOX_ASR") for ending in endings]
    assert unknown_variables(dict.fromkeys(injected, "x")) == []
    assert len(unknown_variables({"NOOKVOX_PORT": "10300"})) == 1
