"""Which plan and which model the service comes up with, and what it says when it cannot."""

import pytest

from hardware import machines
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.asr.engines.whisper.descriptor import Whisper
from nookvox.asr.engines.whisper.engine import WhisperEngine
from nookvox.asr.service import AsrService
from nookvox.core.errors import EngineError, ModelError
from nookvox.core.settings.schema import Settings
from nookvox.hardware.planning.plan import Plan
from nookvox.models.whisper import ensure_whisper
from support.command import Service, nookvox
from support.health import health_of
from support.hub import Hub
from support.speech import speak, words
from support.whisper import TINY, files_of, save_miniature


def assert_works(service):
    with service.client() as client:
        assert words(client.transcribe(speak("Turn on the kitchen light."))) == "turn on the kitchen light"


def refusal(*flags, env=None):
    result = nookvox("asr", "--uri", "127.0.0.1:0", "--no-zeroconf", *flags, env=env)
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


def tiny_without(folder, *names):
    folder.mkdir()
    for file in TINY.iterdir():
        if file.name not in names:
            (folder / file.name).symlink_to(file)
    return folder


@pytest.fixture(scope="module")
def scrambled(models, tmp_path_factory):
    """A fine-tune whose weights are random, and the data folder in which it is converted."""
    folder = tmp_path_factory.mktemp("scrambled")
    return str(save_miniature(folder / "mon modèle")), folder


async def test_nonsense_fails_the_self_test_and_the_next_plan_serves(scrambled):
    model, data_dir = scrambled
    plans = [Plan("cpu", "cpu", "int8", 1, each, "") for each in (model, str(TINY))]
    settings = Settings(data_dir=data_dir)
    service = AsrService(settings, Whisper(settings), plans)
    await service.start()
    try:
        assert service.info().asr[0].models[0].name == "tiny"
        (note,) = service.health().notes
    finally:
        await service.stop()
    assert "but the model heard" in note
    assert "--no-word-check" in note


def test_no_word_check_lets_a_fine_tune_without_english_start(scrambled):
    model, data_dir = scrambled
    flags = ["--model", model, "--no-word-check", "--device", "cpu"]
    with Service("asr", *flags, data_dir=data_dir) as service, service.client() as client:
        assert client.describe().asr[0].models[0].name == "mon modèle"


@pytest.mark.parametrize("compute_type", ["float32", "int8"])
def test_no_word_check_does_not_excuse_a_model_that_computes_no_numbers(models, tmp_path, compute_type):
    folder = ensure_whisper(str(save_miniature(tmp_path / "model", scale=float("nan"))), tmp_path)
    with pytest.raises(EngineError, match="not numbers") as raised:
        WhisperEngine(WhisperConfig(folder, compute_type=compute_type, word_check=False)).self_test()
    assert "--no-word-check" not in str(raised.value)


def test_with_no_driver_the_cpu_serves_a_converted_repository_that_lacks_its_tokenizer(models, tmp_path):
    with Hub() as hub:
        hub.repositories["someone/tiny-ct2"] = files_of(TINY, "tokenizer.json", "manifest.json")
        env = hub.env | machines.described(machines.NO_DRIVER, tmp_path)
        with Service("asr", "--model", "someone/tiny-ct2", "--cpu-threads", 2, data_dir=tmp_path, env=env) as service:
            health = health_of(service)
            assert health["plan"]["device"] == "cpu"
            assert "driver is missing" in health["notes"][0]
            assert_works(service)


def test_a_gpu_that_fails_gives_way_to_the_cpu_with_a_folder_as_the_model(models, tmp_path):
    machines.pretend_cuda_build(tmp_path)
    model, env = tiny_without(tmp_path / "petit modèle"), machines.described(machines.GTX_1060, tmp_path)
    flags = ["--model", model, "--compute-type", "float32", "--cpu-threads", 2]
    with Service("asr", *flags, data_dir=tmp_path, env=env) as service:
        health = health_of(service)
        assert health["plan"]["device"] == "cpu"
        assert "on cuda:0 (float32) failed" in health["notes"][0]
        assert "CUDA" in health["notes"][0]
        assert_works(service)


def test_a_pinned_gpu_that_is_absent_or_fails_never_falls_back(data_dir, tmp_path):
    machines.pretend_cuda_build(data_dir)
    flags = ["--model", "tiny", "--compute-type", "float16", "--data-dir", data_dir, "--device"]
    assert "cuda:7" in refusal(*flags, "cuda:7", env=machines.described(machines.FOUR_V100, tmp_path))
    message = refusal(*flags, "cuda:1", env=machines.described(machines.FOUR_V100, tmp_path))
    assert "tiny on cuda:1 (float16): " in message
    assert "cpu" not in message


def test_an_own_model_that_is_cut_short_is_named_and_left_alone(models, tmp_path):
    folder, cut = tiny_without(tmp_path / "mine", "model.bin"), (TINY / "model.bin").read_bytes()[:1_000_000]
    (folder / "model.bin").write_bytes(cut)
    assert f"cannot load {folder / 'model.bin'}" in refusal("--model", folder, "--device", "cpu")
    assert (folder / "model.bin").read_bytes() == cut


@pytest.mark.parametrize(
    ("name", "content", "compute_type"),
    [
        ("model.bin", b"", "int8"),
        ("model.bin", b"", "float32"),
        ("model.bin", b"version https://git-lfs.github.com/spec/v1\n", "int8"),
        ("tokenizer.json", b"", "int8"),
        ("config.json", b"<html>", "int8"),
        ("vocabulary.json", b"<html>", "float32"),
        ("vocabulary.json", None, "float32"),
    ],
)
def test_other_damage_to_an_own_model_is_named(models, tmp_path, name, content, compute_type):
    folder = tiny_without(tmp_path / "mine", name)
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"cannot (load|read) {folder}.*Restore"):
        WhisperEngine(WhisperConfig(folder, compute_type=compute_type))
