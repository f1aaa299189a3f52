import json

import pytest

from hardware import machines as m
from nookvox.cli.probe import show_probe
from nookvox.core.errors import SettingsError
from nookvox.core.settings.loader import load_settings
from nookvox.core.settings.schema import Settings
from nookvox.hardware.machine import MACHINE_VARIABLE
from nookvox.hardware.probe import probe
from nookvox.hosting.engines import chosen_engines


def probe_with(settings, **options):
    return probe(settings, chosen_engines(settings), **options)


@pytest.fixture
def describe(tmp_path, monkeypatch):
    return lambda machine: monkeypatch.setenv(MACHINE_VARIABLE, m.described(machine, tmp_path)[MACHINE_VARIABLE])


def test_the_table_gives_hardware_plans_and_reasons(describe, tmp_path, capsys):
    describe(m.FOUR_V100)
    m.pretend_cuda_build(tmp_path)
    assert show_probe(Settings(data_dir=tmp_path), as_json=False) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "CPU AMD Ryzen 5, x86_64, 12 cores, AVX, AVX2" in lines
    assert "asr 1 cuda:1 large-v3-turbo float16 1 Tesla V100-SXM2-16GB has 16100 MB free" in lines
    assert "asr 3 cpu small int8 6 small suits 12 x86_64 cores with AVX2" in lines
    assert any(line.startswith("Ruled out for asr: cuda:0 (Tesla V100-SXM2-16GB): memory is short") for line in lines)


def test_an_impossible_device_fails_the_command(describe, tmp_path, capsys):
    describe(m.RTX_3060)
    assert show_probe(Settings(data_dir=tmp_path, device="cuda:1"), as_json=False) == 1
    assert "cuda:1: there is no such GPU, only cuda:0 (NVIDIA GeForce RTX 3060)" in capsys.readouterr().out


@pytest.mark.parametrize("machine", [None, m.FOUR_V100, m.CLOSED_AMD_CONTAINER])
def test_saved_json_stands_in_for_the_machine(describe, tmp_path, monkeypatch, capsys, machine):
    if machine:
        describe(machine)
    settings = Settings(data_dir=tmp_path, device="cpu")
    original = probe_with(settings)
    show_probe(settings, as_json=True)
    (tmp_path / "saved.json").write_text(saved := capsys.readouterr().out)
    assert json.loads(saved)["asr"]["plans"][0]["model"] == original.asr.plans[0].model

    monkeypatch.setenv(MACHINE_VARIABLE, str(tmp_path / "saved.json"))
    again = probe_with(settings)
    assert (again.machine.cpu_flags, again.asr) == (original.machine.cpu_flags, original.asr)
    assert machine in (None, again.machine)
    assert MACHINE_VARIABLE in again.warnings[0]


def test_the_json_keeps_the_keys_of_a_build(tmp_path, capsys):
    m.pretend_cuda_build(tmp_path)
    show_probe(Settings(data_dir=tmp_path, device="cpu"), as_json=True)
    (build,) = json.loads(capsys.readouterr().out)["builds"]
    assert " ".join(build) == "name folder packages library_dirs asr_modules tts_modules size_mb problem piper_problem"


def test_the_variable_is_not_mistaken_for_a_setting(describe, tmp_path):
    describe(m.PI_4)
    (tmp_path / "empty.toml").touch()
    assert probe_with(load_settings(tmp_path / "empty.toml"), install=False).machine == m.PI_4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("CPU  x86_64", "does not describe a machine"),
        ("[]", "does not describe a machine"),
        ('{"machine": {"architecture": "x86_64", "cores": "many"}}', "bad machine.cores"),
        ('{"version": 2}', "newer nookvox"),
    ],
)
def test_a_bad_description_is_named(tmp_path, monkeypatch, content, cause):
    if content:
        (tmp_path / "mine.json").write_text(content)
    monkeypatch.setenv(MACHINE_VARIABLE, str(tmp_path / "mine.json"))
    with pytest.raises(SettingsError, match=rf"mine\.json .*{cause}"):
        probe_with(Settings(data_dir=tmp_path))
