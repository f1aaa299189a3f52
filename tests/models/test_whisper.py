"""Whisper models as users give them: fine-tunes, folders and repositories."""

import pytest

from nookvox.core.errors import ModelError
from nookvox.models.whisper import canonical_name, ensure_whisper
from nookvox.models.whisper_converter import convert
from support.command import nookvox
from support.hub import Hub
from support.whisper import TINY, files_of, save_miniature

pytestmark = pytest.mark.usefixtures("models")


def converted(source):
    target = source.with_name("converted")
    target.mkdir()
    convert(source, target)
    return files_of(target, "tokenizer.json")


@pytest.fixture(scope="module")
def plain(models, tmp_path_factory):
    return converted(save_miniature(tmp_path_factory.mktemp("plain") / "source"))


@pytest.mark.parametrize("form", [{"shards": 3}, {"dtype": "bfloat16"}, {"tokenizer": "vocab.json"}], ids=str)
def test_every_form_of_a_fine_tune_converts_to_the_same_model(plain, tmp_path, form):
    assert converted(save_miniature(tmp_path / "source", **form)) == plain
    assert plain["vocabulary.json"] == (TINY / "vocabulary.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model-00002-of-00002.safetensors", None, "the weights lack"),
        ("model-00002-of-00002.safetensors", b"version https://git-lfs", "00002.safetensors is damaged or cut short"),
        ("tokenizer.json", None, "Add tokenizer.json"),
        ("tokenizer.json", b"<html>", "tokenizer.json is not valid JSON"),
        ("config.json", b'{"model_type": "bert"}', "does not describe a Whisper model"),
        ("config.json", b'{"model_type": "whisper"}', "config.json lacks .*layers"),
    ],
)
def test_a_broken_fine_tune_is_named(tmp_path, name, content, cause):
    source = save_miniature(tmp_path / "source", shards=2)
    (source / name).unlink()
    if content:
        (source / name).write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        converted(source)


def test_a_repository_of_safetensors_is_converted_once(plain, tmp_path):
    with Hub() as hub:
        files = files_of(save_miniature(tmp_path / "source", shards=2))
        hub.repositories["someone/fine-tune"] = files | {"pytorch_model.bin": b"not needed"}
        assert nookvox("models", "pull", "someone/fine-tune", "--data-dir", tmp_path, env=hub.env).returncode == 0
        assert not hub.downloads("pytorch_model.bin")
    assert (ensure_whisper("someone/fine-tune", tmp_path) / "model.bin").read_bytes() == plain["model.bin"]


def test_a_folder_without_usable_weights_is_told_what_to_do(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(ModelError, match="Save the model as safetensors"):
        ensure_whisper(str(tmp_path), tmp_path / "data")


def test_the_names_that_other_programs_use():
    names = {"Base": "base", "tiny-int8": "tiny", "turbo": "large-v3-turbo", "a/b": "a/b", "../b": None, "a/b/c": None}
    assert {name: canonical_name(name) for name in names} == names
