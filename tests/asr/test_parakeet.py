"""Parakeet's download, conversion and decoding, on a miniature. The real weights are in the slow tests."""

import json
import shutil

import pytest

from nookvox.asr.engines.parakeet.catalogue import CATALOGUE, ONNX_FILES
from nookvox.asr.engines.parakeet.config import ParakeetConfig
from nookvox.asr.engines.parakeet.engine import ParakeetEngine
from nookvox.asr.engines.registry import asr_engine
from nookvox.core.errors import EngineError, ModelError, SettingsError
from nookvox.core.settings.schema import Settings
from support.command import Service, nookvox
from support.hub import Hub
from support.parakeet import published_files
from support.speech import speak


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    """The folder of the converted model."""
    data_dir, source = tmp_path_factory.mktemp("parakeet"), CATALOGUE["parakeet"]
    with Hub() as hub:
        hub.repositories[source.repository] = published_files() | {"parakeet.nemo": b"large"}
        result = nookvox("models", "pull", "parakeet", "--data-dir", data_dir, env=hub.env)
    assert result.returncode == 0, result.stderr
    assert all(source.revision in path and not path.endswith(".nemo") for _, path in hub.requests)
    return data_dir / "models/parakeet/parakeet"


def test_the_service_decodes_in_the_script_of_the_language(pulled):
    flags = ["--stt-library", "sherpa", "--no-word-check"]
    with Service("asr", *flags, data_dir=pulled.parents[2]) as service, service.client() as client:
        (model,) = client.describe().asr[0].models
        assert (model.name, model.attribution.name) == ("parakeet", "NVIDIA")
        assert {"en", "fr", "uk"} < set(model.languages)
        assert "ja" not in model.languages
        for language, word in (("ru", "да"), ("nl", "ja")):
            assert set(client.transcribe(speak("Turn on the light."), language=language).split()) == {word}


def test_the_english_model_comes_as_it_is_published_and_knows_only_english(pulled, tmp_path):
    files = {name: (pulled / name).read_bytes().replace(b"<|fr|>", b"<|xx|>") for name in ONNX_FILES}
    with Hub() as hub:
        hub.repositories[CATALOGUE["parakeet.en"].repository] = files
        result = nookvox("models", "pull", "nemo-parakeet-tdt-0.6b-v2", "--data-dir", tmp_path, env=hub.env)
    assert result.returncode == 0, result.stderr
    engine = ParakeetEngine(ParakeetConfig(tmp_path / "models/parakeet/parakeet.en"))
    assert engine.languages() == ["en"]
    assert engine.transcribe([speak("Yes.").astype("float32")], None)[0].language == "en"


def test_the_probe_plans_a_folder_of_the_users_own(pulled, tmp_path):
    result = nookvox("probe", "--json", "--data-dir", tmp_path, env={"NOOKVOX_ASR__MODEL": str(pulled)})
    (plan,) = json.loads(result.stdout)["asr"]["plans"]
    assert (plan["model"], plan["device"], plan["compute_type"]) == (str(pulled), "cpu", "int8")
    assert asr_engine(Settings(asr={"model": str(pulled)})).config(type("Plan", (), plan)).folder == pulled


def test_nonsense_fails_the_self_test(pulled):
    with pytest.raises(EngineError, match='but the model heard "ja ja'):
        ParakeetEngine(ParakeetConfig(pulled)).self_test()


@pytest.mark.parametrize("name", ONNX_FILES)
def test_damage_is_named(pulled, tmp_path, name):
    folder = shutil.copytree(pulled, tmp_path / "mine")
    (folder / name).write_bytes(b"<html>")
    with pytest.raises(ModelError, match=f"cannot load {folder}.*Restore"):
        ParakeetEngine(ParakeetConfig(folder))


def test_a_setting_that_only_whisper_has_is_refused():
    with pytest.raises(SettingsError, match="takes no prompt"):
        asr_engine(Settings(asr={"model": "parakeet", "initial_prompt": "Zowie"})).config(None)
