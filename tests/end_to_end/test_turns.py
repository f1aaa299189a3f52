"""Turns that are stopped, slow or disturbed, against a real Home Assistant."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rig.network import Network
from rig.waiting import wait_until
from support.command import nookvox
from support.home import Home
from support.speech import speak, words


@pytest.fixture(scope="module")
def shared_home(models, tmp_path_factory):
    with Network() as network, closing(Home(network, None, tmp_path_factory.mktemp("home"))) as home:
        yield home


@pytest.fixture
def home(shared_home):
    shared_home.reset()
    return shared_home


def wait_until_no_run_is_live(home):
    wait_until(lambda: all(run.event("run-end") is not None for run in home.hass.pipeline_runs()), "the runs", 10)


def ctl(home, *arguments):
    return nookvox("ctl", *arguments, "--data-dir", home.data_dir)


@pytest.mark.parametrize("command", ["stop", "mute"])
def test_a_command_that_is_stopped_while_it_is_said_is_not_carried_out(home, command):
    turn = home.command("Turn on the lamp")
    home.remote.ctl(command)

    wait_until_no_run_is_live(home)
    assert home.hass.state("light.lamp") == "off"
    assert home.remote.expect("turn-ended") == {"type": "turn-ended", "turn": turn, "outcome": "stopped"}
    assert home.remote.all("error") == []
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


@pytest.mark.parametrize("command", ["stop", "mute"])
def test_after_a_stop_while_a_run_is_starting_the_next_turn_starts_at_once(home, command):
    home.command("Never mind.")  # its run ends with no event
    home.remote.expect("transcript")
    wait_until_no_run_is_live(home)
    home.hass.process.freeze()
    home.remote.ctl("trigger")
    time.sleep(0.1)
    home.remote.ctl(command)
    home.hass.process.thaw()
    home.remote.ctl("unmute")
    home.remote.forget()

    home.remote.ctl("trigger")
    home.say(speak(0.4, "Turn on the lamp."))

    home.hass.wait_for_state("light.lamp", "on", timeout=5)


def test_a_question_that_arrives_all_at_once_with_its_transcript_is_followed_by_listening(home):
    home.hass.add_reply("good evening", "What can I do for you?")
    # As on a busy host, the satellite gets no time until Home Assistant has sent everything.
    home.services.freeze()
    home.command("Good evening.")
    home.remote.expect_phase("transcribing")
    home.satellite.freeze()
    home.services.thaw()
    try:
        wait_until_no_run_is_live(home)
        time.sleep(0.7)
    finally:
        home.satellite.thaw()

    home.remote.expect("played")
    assert home.remote.expect("state")["phase"] == "listening"


def test_a_turn_lasts_as_long_as_a_slow_pipeline_and_then_listens(home):
    home.hass.add_reply("what is the answer", "Do you want the long one?", after_s=14)
    home.command("What is the answer?")
    home.remote.expect_phase("thinking")

    assert home.remote.expect("state", timeout=14 + 5)["phase"] == "speaking"
    assert home.remote.expect("state")["phase"] == "listening"
    home.say(speak(0.4, "Turn on the lamp."))
    home.hass.wait_for_state("light.lamp", "on", timeout=5)


def test_an_empty_reply_ends_the_turn_soon_and_quietly(home):
    home.command("Never mind.")
    home.remote.expect_phase("thinking")

    home.remote.expect_phase("idle", timeout=5)
    assert home.remote.all("error") == []
    wait_until_no_run_is_live(home)
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


def test_the_wake_word_during_a_slow_pipeline_starts_the_next_turn_and_the_old_reply_is_never_played(home):
    home.hass.add_reply("take your time", "Forty two.", after_s=5)
    home.command("Take your time.")
    home.remote.expect_phase("thinking")

    assert home.ask("Turn on the ceiling light.") == "Turned on the light"

    wait_until_no_run_is_live(home)
    assert len(home.remote.all("audio-start")) == 1


def test_an_announcement_waits_for_a_command_that_is_being_said(home):
    with ThreadPoolExecutor() as pool:
        saying = pool.submit(home.command, "Please turn on the ceiling light.")
        wait_until(lambda: home.remote.all("voice-started"), "the command to begin", 10)
        announcing = pool.submit(home.announce, "Dinner is ready.")
        turn = saying.result()
        announcing.result()

    home.hass.wait_for_state("light.ceiling_light", "on", timeout=5)
    assert words(home.remote.expect("transcript")["text"]) == "please turn on the ceiling light"
    assert home.remote.expect("played")["turn"] == turn
    assert home.remote.expect("played")["turn"] != turn


def ring_with_another_timer_running(home):
    home.ask("Set a timer for 10 minutes.")
    home.ask("Set a timer for 1 second.")
    home.remote.expect_phase("ringing")


@pytest.fixture
def without_timers(home):
    yield
    home.remote.ctl("stop")
    home.hass.rest("POST", "/api/conversation/process", {"text": "cancel all timers", "language": "en"})


def test_stop_the_timer_ends_the_ringing_and_spares_the_other_timer(home, without_timers):
    ring_with_another_timer_running(home)

    home.command("Stop the timer.")

    home.remote.expect_phase("idle")
    wait_until_no_run_is_live(home)
    assert home.remote.all("timer-cancelled") == []
    assert "left" in home.ask("How much time is left on the timer?")


def test_another_command_over_the_ringing_is_carried_out_once(home, without_timers):
    home.ask("Set a timer for 1 second.")
    home.remote.expect_phase("ringing")

    assert home.ask("Turn on the lamp.") == "Turned on the light"

    assert home.hass.state("light.lamp") == "on"
    assert [run.reply for run in home.hass.pipeline_runs()[-3:] if run.reply] == ["Turned on the light"]


def test_timers_that_home_assistant_has_forgotten_can_be_asked_about_and_cancelled(home):
    home.ask("Set a timer for 10 minutes.")
    asked_at = time.monotonic()
    home.ask("Set a timer for 20 minutes called pizza.")
    set_by = time.monotonic()
    home.hass.restart()
    home.reconnect()

    at_most_s = 1200 - (time.monotonic() - set_by)
    reply = home.ask("How much time is left on the pizza timer?")
    at_least_s = 1200 - (time.monotonic() - asked_at)
    minutes, seconds = re.fullmatch(r"(\d+) minutes(?: and (\d+) seconds?)? left\.", reply).groups("0")
    assert at_least_s - 1 <= 60 * int(minutes) + int(seconds) <= at_most_s + 1
    assert home.ask("Cancel the 10 minute timer.") == "Timer cancelled"
    (pizza,) = json.loads(ctl(home, "timers").stdout)
    assert (pizza["name"].lower(), pizza["length_seconds"]) == ("pizza", 1200)
    assert "no timer has the id or name 'soup'" in ctl(home, "cancel-timer", "soup").stderr
    assert ctl(home, "cancel-timer", "Pizza").returncode == 0
    assert home.remote.state["timers"] == []
    home.restart_satellite()


def test_the_doctors_test_turn_is_answered_by_home_assistant_and_nothing_is_played(home):
    stages = {stage["part"]: stage for stage in home.remote.ctl("trial")["stages"]}
    assert [stage["verdict"] for stage in stages.values()][1:] == ["ok"] * 6, stages
    assert any(map(str.isdigit, stages["assistant"]["text"]))
    assert home.remote.all("audio-start") == []
    home.hass.wait_for_state(home.entity, "idle", timeout=5)
