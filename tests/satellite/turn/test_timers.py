"""Timers across restarts and clocks, and the commands about them that the satellite answers itself."""

import json

import pytest
from home_assistant_intents import get_languages

from rig.waiting import wait_until
from support.scripted_room import Dialler

# The wall clock is a day slow until a file appears, like a Raspberry Pi's until it is online.
SLOW_CLOCK = """
import os, time
true_time = time.time
time.time = lambda: true_time() - 86400 * (not os.path.exists({online!r}))
"""


def stored(room):
    path = room.data_dir / "satellite/0/memory.json"
    return json.loads(path.read_text()) if path.exists() else {"timers": {}}


def start_timer(room, hass, key, seconds, **more):
    hass.send("timer-started", id=key, total_seconds=seconds, **more)
    return wait_until(lambda: stored(room)["timers"].get(key), "the timer to be stored", 5)


def test_timers_ring_through_a_restart_until_stopped_and_only_once(room):
    hass = Dialler(room.start())
    hass.send("timer-started", id="paused", total_seconds=1)
    hass.send("timer-updated", id="paused", total_seconds=1, is_active=False)
    hass.send("timer-started", id="cancelled", total_seconds=1)
    hass.send("timer-cancelled", id="cancelled")
    start_timer(room, hass, "egg", 2)
    room.satellite.kill()

    room.start()
    room.remote.wait_for_state(phase="ringing")
    wait_until(lambda: room.played_s > 2, "a second ring")
    assert room.ctl("stop")["phase"] == "idle"

    hass = Dialler(room.satellite)
    hass.send("timer-finished", id="egg")
    hass.catch_up()
    assert room.remote.state["phase"] == "idle"
    assert [timer["id"] for timer in room.remote.state["timer_details"]] == ["paused"]


@pytest.mark.parametrize("then", ["restart", "reboot"])
def test_a_timer_rings_on_time_though_the_clock_was_corrected_after_it_was_set(room, tmp_path, then):
    online = tmp_path / "online"
    hass = Dialler(room.start(patch=SLOW_CLOCK.format(online=str(online))))
    wrong_end = start_timer(room, hass, "egg", 600)["ends_at"]
    if then == "reboot":
        online.touch()
        wait_until(lambda: stored(room)["timers"]["egg"]["ends_at"] > wrong_end + 86000, "the end to be stored", 5)
    room.satellite.kill()
    if then == "reboot":
        state = stored(room)
        state["timers"]["egg"] |= {"boot_id": "an earlier boot", "steady_ends_at": 1}
        (room.data_dir / "satellite/0/memory.json").write_text(json.dumps(state))

    room.start()

    assert [570 < left_s <= 600 for left_s in room.remote.state["timers"]] == [True]


@pytest.mark.parametrize(
    ("language", "command"),
    [
        ("de", "Stoppe den Timer."),
        ("fr-FR", "Annule le minuteur."),
        ("nl", "Annuleer de timer."),
        ("en", "Stop the egg timer."),
    ],
)
def test_in_any_language_stop_the_timer_means_the_one_that_rings(room, language, command):
    hass = Dialler(room.start())
    start_timer(room, hass, "pizza", 600)
    hass.send("timer-finished", id="egg")
    room.remote.expect_phase("ringing")

    room.ctl("trigger")
    assert hass.expect("run-pipeline").data["end_stage"] == "asr"
    hass.send("transcribe", language=language)
    hass.send("transcript", text=command)

    assert room.remote.expect("turn-ended")["outcome"] == "done"
    assert hass.kinds().count("run-pipeline") == 1
    assert len(room.remote.state["timers"]) == 1


@pytest.fixture
async def timers(tmp_path):
    from nookvox.satellite.state_store import StateStore
    from nookvox.satellite.turn.events import TimerChange, TimerChanged
    from nookvox.satellite.turn.timers import Timers

    store = StateStore(tmp_path / "memory.json")
    timers = Timers(store, lambda _: None)
    timers.follow(TimerChanged(TimerChange.STARTED, "a", 600))
    timers.follow(TimerChanged(TimerChange.STARTED, "b", 1200, name="Pizza"))
    yield timers
    await store.flush()


async def answer(timers, command, language="en", over_ring=False):
    from nookvox.satellite.turn.timer_commands import answer_timer_command

    result = await answer_timer_command(timers, command, language, over_ring=over_ring)
    return result and result.text, "".join(timer.id for timer in timers.all())


@pytest.mark.parametrize(
    ("command", "language", "text", "left"),
    [
        ("Timer status.", "en", "2 running timers. 10 minutes left on 10 minute timer.", "ab"),
        ("Cancel the timer.", "en", "Sorry, I am unable to target multiple timers", "ab"),
        ("Cancel the pizza timer.", "en", "Timer cancelled", "a"),
        ("Cancel all timers.", "en", "Canceled 2 timers.", ""),
        ("Stoppe den 10 Minuten Timer.", "de", "Timer gestoppt", "b"),
        ("Cancel the soup timer.", "en", None, "ab"),
        ("Turn on the lamp.", "en", None, "ab"),
        ("Cancel the timer.", "tlh", None, "ab"),
    ],
)
async def test_it_answers_for_the_timers_that_the_assistant_has_forgotten(timers, command, language, text, left):
    timers.assistant_left()
    assert await answer(timers, command, language) == (text, left)


async def test_it_leaves_to_the_assistant_the_timers_that_that_knows(timers):
    assert await answer(timers, "Timer status.") == (None, "ab")
    assert await answer(timers, "Cancel the pizza timer.", over_ring=True) == (None, "ab")


async def test_every_language_can_word_its_answers(timers):
    from nookvox.satellite.turn.timer_sentences import Intent, TimerRequest, sentences_for

    worded = 0
    for language in get_languages():
        sentences = sentences_for(language)
        assert sentences.recognize("") is None
        for intent in Intent:
            for some in (timers.all(), timers.all()[1:]):
                reply = sentences.reply(TimerRequest(intent, None, None, "default"), some)
                assert "{" not in reply
                worded += bool(reply)
    assert worded >= 2 * 3 * 45
