"""Partial transcripts, the client's sensitivity, and `auto`."""

import json
import select
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hardware.machines import TWO_CORES, described
from nookvox.asr import auto_model
from nookvox.asr.engines.whisper.descriptor import Whisper
from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.hardware.planning.plan import Plan
from nookvox.hardware.speed_record import SpeedRecord, best_model
from rig.process import environment
from rig.waiting import wait_until
from support.breaks import frozen
from support.client import Client
from support.command import NOOKVOX, children, free_port
from support.health import health_of
from support.speech import send_live, speak, words


def test_a_partial_transcript_comes_in_a_pause_and_a_relaxed_client_is_not_cut_off_by_it(asr):
    with asr.client() as client:
        client.send("transcribe", language="en", vad_sensitivity="relaxed")
        send_live(client, speak("Turn on the ceiling light.", 0.85))
        events = [client.read(partials=True) for _ in range(2)]
        assert [event.type for event in events] == ["transcript-start", "transcript-chunk"]
        assert words(events[1].data["text"]) == "turn on the ceiling light"

        client.send_chunks(speak("And the fan."))
        client.send("audio-stop")
        events = [client.read(partials=True) for _ in range(3)]
    assert [event.type for event in events] == ["transcript-chunk", "transcript", "transcript-stop"]
    assert words(events[1].data["text"]) == "turn on the ceiling light and the fan"


def test_an_aggressive_client_is_answered_before_the_usual_pause_is_over(asr):
    with asr.client() as client:
        client.send("transcribe", language="en", vad_sensitivity="aggressive")
        send_live(client, speak("Turn on the ceiling light.", 0.5))
        assert words(client.read().data["text"]) == "turn on the ceiling light"


def test_an_urgent_recording_goes_before_those_that_wait(asr):
    clips = [speak(text) for text in ("Good morning.", "Good evening.", "Stop it.")]
    with asr.client() as first, asr.client() as second, asr.client() as urgent:
        with frozen(*children(asr.pid, "nookvox.asr")):
            for client, clip in zip((first, second, urgent), clips, strict=True):
                client.send("transcribe", language="en", recording=True, urgent=client is urgent)
                client.send_audio(clip)
                health_of(asr.port)  # the service has had a moment to queue it
        assert select.select([second.socket, urgent.socket], [], [], 30)[0] == [urgent.socket]
        assert [words(client.read().data["text"]) for client in (urgent, second)] == ["stop it", "good evening"]


def test_with_no_end_silence_home_assistant_is_told_to_end_the_command_and_gets_to(models, spawn):
    port = free_port()
    flags = ["--end-silence-seconds", "0", "--model", "tiny", "--device", "cpu", "--no-zeroconf", "--data-dir", models]
    spawn([NOOKVOX, "run", "asr", "--uri", f"127.0.0.1:{port}", *flags]).wait_for_log("asr: ready on")
    with Client(port) as client:
        assert client.describe().asr[0].requires_external_vad is True
        client.send("transcribe", language="en", vad_sensitivity="aggressive")
        send_live(client, speak("Turn on the light.", 0.8))
        client.send_chunks(speak("Open the door."))
        client.send("audio-stop")
        assert words(client.read().data["text"]) == "turn on the light open the door"


@pytest.mark.parametrize(
    ("measured", "memory_mb", "model"),
    [
        ({"base": 0.08}, 8000, "small"),
        ({"base": 0.15}, 8000, "base"),
        ({"base": 0.08}, 1024, "base"),
        ({"base": 0.2, "small": 0.9}, 8000, "base"),
        ({"base": 1.1}, 8000, "tiny"),
        ({"tiny": 0.35}, 8000, "base"),
        ({"tiny": 3}, 416, "tiny"),
    ],
)
def test_auto_takes_the_most_accurate_model_that_is_in_time_and_fits(measured, memory_mb, model):
    assert best_model(Whisper(Settings()), measured, replace(TWO_CORES, memory_mb=memory_mb)) == model


@pytest.mark.parametrize(
    ("wanted", "times_s", "best"),
    [
        (0, {8: 0.4, 4: 0.2, 2: 0.3}, 4),
        (0, {8: 0.2, 4: 0.3}, 8),
        (0, {8: 0.5, 4: 0.4, 2: 0.3, 1: 0.2}, 1),
        (8, {8: 0.2}, 8),
    ],
)
def test_threads_are_halved_while_that_helps_and_then_remembered(tmp_path, wanted, times_s, best):
    def record(threads=8, wanted=wanted):
        engine = Whisper(Settings(asr={"cpu_threads": wanted}))
        return SpeedRecord(
            tmp_path, replace(TWO_CORES, cores=16), engine, Plan("cpu", "cpu", "int8", threads, "base", "")
        )

    timing, tried = record(), []
    while not timing.is_settled:
        tried.append((plan := timing.plan).threads)
        timing.add(plan, times_s[plan.threads])
    timing.save()
    assert tried == list(times_s)
    for later in (record(), record(best)):  # the probe's, and the service's from the probe's plan
        assert (later.is_settled, later.plan.model, later.plan.threads) == (True, "base", best)
    assert record(wanted=8).plan.threads == 8


async def test_if_a_better_model_cannot_be_had_the_faster_number_of_threads_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(auto_model, "START_DELAY_S", 0)
    monkeypatch.setattr(auto_model, "BETWEEN_TRIALS_S", 0)
    record = SpeedRecord(tmp_path, TWO_CORES, Whisper(Settings()), Plan("cpu", "cpu", "int8", 2, "base", ""))
    plans = [record.plan]

    async def switch_to(plan):
        if plan.model != "base":
            raise ModelError("there is no internet")
        plans.append(plan)

    async def time_command(_):
        return 0.1 / plans[-1].threads

    engine = SimpleNamespace(label=str(record.plan), switch_to=switch_to, call_when_free=time_command)
    await auto_model.tune_model(engine, record, lambda plan: plan)
    assert [plan.threads for plan in plans] == [2, 1, 2]


HURRIED = """
import sys
from nookvox.asr import auto_model
from nookvox.cli.main import main
from nookvox.hardware import speed_record
auto_model.START_DELAY_S = auto_model.BETWEEN_TRIALS_S = 0
speed_record.IN_TIME_S = speed_record.AT_ONCE_S = 0.001
sys.exit(main())
"""


def test_auto_measures_moves_to_another_model_while_serving_and_remembers(data_dir, spawn, tmp_path):
    env = described(TWO_CORES, tmp_path)
    flags = ["--data-dir", data_dir, "--no-zeroconf"]
    hurried = [NOOKVOX.with_name("python"), "-c", HURRIED]
    service = spawn([*hurried, "asr", "--uri", "127.0.0.1:0", *flags], env=env)
    port = int(service.wait_for_log("ready on").partition("127.0.0.1:")[2].split()[0])

    wait_until((data_dir / "speed.json").exists, "the speed to be stored", 120)

    stored = json.loads((data_dir / "speed.json").read_text())
    assert (list(stored["command_s"]), list(stored["by_threads_s"])) == (["base", "tiny"], ["2", "1"])
    health = health_of(port)
    assert (health["detail"], health["restarts"]) == ("tiny on cpu (int8)", 0)
    (plan,) = json.loads(subprocess.check_output([*hurried, "probe", "--json", *flags], env=environment(env)))["asr"][
        "plans"
    ]
    assert plan["model"] == "tiny"
    assert "s for a command here" in plan["reason"]
