"""Partial transcripts, the client's sensitivity, and `auto`."""

import pytest

from hardware.machines import TWO_CORES, described
from nookvox.hardware.speed_record import best_model
from support.command import NOOKVOX, nookvox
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


@pytest.mark.parametrize(
    ("measured", "memory_mb", "model"),
    [
        ({"base": 0.15}, 8000, "small"),
        ({"base": 0.15}, 1024, "base"),
        ({"base": 0.2, "small": 0.9}, 8000, "base"),
        ({"base": 1.1}, 8000, "tiny"),
        ({"tiny": 0.35}, 8000, "base"),
        ({"tiny": 3}, 416, "tiny"),
    ],
)
def test_auto_takes_the_most_accurate_model_that_is_in_time_and_fits(measured, memory_mb, model):
    assert best_model(measured, memory_mb) == model


HURRIED = """
import sys
from nookvox.asr import auto_model
from nookvox.cli.main import main
from nookvox.hardware import speed_record
auto_model.START_DELAY_S = auto_model.BETWEEN_TRIALS_S = 0
speed_record.IN_TIME_S = 0.001
sys.exit(main())
"""


def test_auto_measures_moves_to_another_model_while_serving_and_remembers(data_dir, spawn, tmp_path):
    env = described(TWO_CORES, tmp_path)
    flags = ["--data-dir", data_dir, "--no-zeroconf"]
    hurried = [NOOKVOX.with_name("python"), "-c", HURRIED]
    service = spawn([*hurried, "asr", "--uri", "127.0.0.1:0", *flags], env=env)
    uri = service.wait_for_log("(base on cpu").split()[-5]

    service.wait_for_log("auto means tiny from now on")

    assert nookvox("health", uri).stdout == "ok: tiny on cpu (int8)\n"
    assert "Restarting" not in service.log
    probe = spawn([*hurried, "probe", *flags], env=env)
    assert "tiny" in probe.wait_for_log("s for a command here")
