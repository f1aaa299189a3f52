"""Which goes first, a setting or a choice on the page, and how the setting is named."""

import json

import pytest

from nookvox.cli.main import main
from nookvox.core.settings.loader import load_settings
from nookvox.core.settings.schema import DEFAULT_VOICE
from nookvox.hosting.addon_settings import addon_settings
from nookvox.hosting.engines import overriding_setting, with_choices
from nookvox.models.choices import ChoiceFile

CHOSEN = "small", "de_DE-thorsten-medium"


def choose(data_dir, model, voice):
    content = {"version": 1, "roles": {"asr": {"name": model}, "tts": {"name": voice}}}
    (data_dir / "choices.json").write_text(json.dumps(content))


@pytest.fixture(autouse=True)
def chosen(tmp_path, monkeypatch):
    monkeypatch.setenv("NOOKVOX_DATA_DIR", str(tmp_path))
    choose(tmp_path, *CHOSEN)


def running(settings):
    settings = with_choices(settings)
    return settings.asr.model, settings.tts.voice


def test_the_highest_setting_that_names_a_model_goes_first_and_is_named(tmp_path, monkeypatch):
    file = tmp_path / "nookvox.toml"
    file.write_text('[asr]\nmodel = "tiny"\n')
    assert overriding_setting(load_settings(file), "asr") == f"the setting model under [asr] in {file}"
    monkeypatch.setenv("NOOKVOX_ASR__MODEL", "base")
    assert overriding_setting(load_settings(file), "asr") == "the variable NOOKVOX_ASR__MODEL"
    assert running(load_settings(file)) == ("base", CHOSEN[1])
    flagged = load_settings(file, {"asr": {"model": "Auto"}, "tts": {"voice": DEFAULT_VOICE}})
    assert [overriding_setting(flagged, role) for role in ("asr", "tts")] == [None, "the flag --voice"]
    assert running(flagged) == (CHOSEN[0], DEFAULT_VOICE)


def test_an_add_ons_options_go_first_unless_they_are_its_defaults(tmp_path):
    def settings(**options):
        return addon_settings("services", options, tmp_path, tmp_path, "http://127.0.0.1:1", "token")

    assert running(settings(model="auto", voice=DEFAULT_VOICE)) == CHOSEN
    changed = settings(model="tiny", voice="en_GB-cori-high")
    assert running(changed) == ("tiny", "en_GB-cori-high")
    assert overriding_setting(changed, "tts") == "the add-on option voice"


@pytest.mark.parametrize("name", ["/tmp", "someone/model", "gone"])
def test_a_stored_name_never_becomes_a_path_or_a_repository(tmp_path, name):
    choose(tmp_path, name, name)
    assert running(load_settings()) == ("auto", DEFAULT_VOICE)


@pytest.mark.parametrize("content", ["", '{"version": 2, "roles": {"asr": {"name": "small"}}}'])
def test_a_damaged_or_newer_file_chooses_nothing(tmp_path, content):
    (tmp_path / "choices.json").write_text(content)
    assert running(load_settings()) == ("auto", DEFAULT_VOICE)


def test_the_probe_plans_the_choice_until_its_model_is_removed(tmp_path, capsys):
    assert main(["probe", "--json", "--device", "cpu"]) == 0
    assert json.loads(capsys.readouterr().out)["asr"]["plans"][0]["model"] == "small"
    (tmp_path / "models/whisper/small").mkdir(parents=True)
    assert main(["models", "remove", "small"]) == 0
    assert [ChoiceFile(tmp_path, role).read().name for role in ("asr", "tts")] == [None, CHOSEN[1]]
