"""An engine is added by a descriptor and a class, and nothing else knows which engines there are."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hardware import machines as m
from nookvox.asr.engines import registry as asr_registry
from nookvox.core.settings.schema import Settings
from nookvox.hardware.planning.plan import Build
from nookvox.hardware.planning.planner import make_report
from nookvox.hosting.engines import chosen_engines
from nookvox.tts.engines import registry as tts_registry
from nookvox.wake.engines import registry as wake_registry
from rig.tools import ROOT
from support.in_process import InProcess
from support.made_up_engines import HUM_FRAME_SAMPLES, HUM_RATE_HZ, Clap, Hummer, Ruler
from support.speech import speak


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))  # for the workers
    added = [(asr_registry.ENGINES, Ruler), (tts_registry.ENGINES, Hummer), (wake_registry.ENGINES, Clap)]
    for engines, descriptor in added:
        engines.insert(0, descriptor)
    yield
    for engines, descriptor in added:
        engines.remove(descriptor)


def test_a_made_up_recogniser_answers_from_its_worker(registered, models):
    audio = speak("Turn on the kitchen light.")
    with InProcess("asr", asr={"model": "ruler"}) as service, service.client() as client:
        (model,) = client.describe().asr[0].models
        client.send("transcribe", language="nb-NO")
        client.send_audio(audio)
        transcript = client.read().data
        samples, plan, process = transcript["text"].split(", ")
        assert process == f"pid {service.worker_pid}"
    assert (model.description, model.attribution.name, model.languages) == ("Ruler short", "A test", ["en", "no", "nb"])
    assert (plan, transcript["language"]) == ("short on cpu (float32) with 3 threads", "no")
    assert len(audio) / 2 < int(samples.split()[0]) <= len(audio)


def test_a_made_up_voice_speaks(registered, tmp_path):
    (tmp_path / "hum").touch()
    with InProcess("tts", data_dir=tmp_path, tts={"voice": "hum"}) as service, service.client() as client:
        (voice,) = client.describe().tts[0].voices
        samples, rate = client.synthesize("Cab.")
    assert (voice.name, voice.attribution.name, rate) == ("hum", "A test", HUM_RATE_HZ)
    np.testing.assert_allclose(samples, np.repeat([0.03, 0.01, 0.02], HUM_FRAME_SAMPLES), atol=1e-4)


def test_a_made_up_wake_word_is_detected(registered, tmp_path):
    audio = np.zeros(16000, np.float32)
    audio[8000] = 0.9
    with InProcess("wake", data_dir=tmp_path, wake={"wake_word_name": ["clap"]}) as service, service.client() as client:
        client.send("detect", names=["clap"])
        client.send_audio(audio)
        detection = client.read().data
    assert (detection["name"], detection["timestamp"]) == ("clap", 560)


def report(machine, build, **settings):
    settings = Settings(data_dir="/data", **settings)
    return make_report(machine, settings, chosen_engines(settings), [build])


CUDA = Build("cuda", ROOT / "cuda")
WITH_ONNXRUNTIME = replace(CUDA, tts_modules=CUDA.folder / "tts")


@pytest.mark.parametrize(
    ("free_mb", "build", "plans", "codes"),
    [
        (12000, WITH_ONNXRUNTIME, ["long on cuda:0 (float32)"], []),
        (8500, WITH_ONNXRUNTIME, ["short on cuda:0 (float32)"], ["memory-short"]),  # the voice needs room too
        (400, WITH_ONNXRUNTIME, [], ["memory-short"]),
        (12000, CUDA, [], ["provider-missing"]),
    ],
)
def test_a_made_up_engine_is_planned_by_its_own_needs(registered, free_mb, build, plans, codes):
    asr = report(m.desktop(replace(m.RTX_3060.gpus[0], free_mb=free_mb)), build, asr={"model": "ruler"}).asr
    assert [str(plan) for plan in asr.plans] == [*plans, "short on cpu (float32)"]
    assert [plan.provider for plan in asr.plans] == ["CUDAExecutionProvider"] * len(plans) + ["CPUExecutionProvider"]
    assert [reason.code for reason in asr.ruled_out] == codes


def test_an_engine_for_the_cpu_leaves_the_gpu_to_the_others(registered):
    found = report(m.RTX_3060, WITH_ONNXRUNTIME, tts={"voice": "hum"})
    assert ([plan.device for plan in found.tts.plans], found.tts.ruled_out) == (["cpu"], ())
    assert str(found.asr.plans[0]) == "large-v3-turbo on cuda:0 (float16)"


def test_the_planner_and_the_services_name_no_engine():
    """The planner's advice has to quote the public flag --piper. The wake word trainer is no service."""
    source = ROOT / "services/nookvox"
    folders = [source / name for name in ("hardware", "asr", "tts", "wake", "core/workers")]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    files = [file for file in files if not {"engines", "training"} & set(file.relative_to(source).parts)]
    files += [source / "hosting/services.py", source / "hosting/engines.py"]
    engine_name = re.compile(r"whisper|(?<!--)piper|openwakeword", re.IGNORECASE)
    assert source / "hardware/planning/planner.py" in files
    assert [str(file.relative_to(source)) for file in files if engine_name.search(file.read_text())] == []


def test_descriptors_import_no_library_of_an_extra():
    """A satellite has neither the asr nor the tts extra, and still lists and plans their engines."""
    program = (
        "import sys, numpy, soxr, filelock, nookvox.core.settings.schema\n"
        "before = {name.split('.')[0] for name in sys.modules}\n"
        "import nookvox.hosting.engines\n"
        "print(*{name.split('.')[0] for name in sys.modules} - before - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []
