"""The whole loop with a real Home Assistant, and a sound card whose microphone hears its speaker."""

from contextlib import suppress

import numpy as np
import pytest

from rig.network import Network
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import NOOKVOX, data_dir_with_models
from support.home import TURNED_ON, Home, recognise
from support.speech import RATE, speak, words

STORY = (
    "Once there was a lighthouse keeper who lived on a small island far from the coast, and every evening he climbed "
    "the long winding stairs to polish the great lens, and every morning he wrote the weather in a heavy blue book, "
    "and nobody ever came to read it until one stormy night in November when a boat ran aground on the rocks below."
)


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with Network() as network, SoundCard(echo_gain=0.5) as card:
        yield Home(network, card, tmp_path_factory.mktemp("home"))


def test_all_four_are_discovered_while_bound_to_every_address(home):
    assert sorted(found.name for found in home.discoveries) == ["Kitchen", "nookvox-asr", "nookvox-tts", "nookvox-wake"]
    for role, port in (("wake", 10400), ("asr", 10300), ("tts", 10200)):
        assert f"{role}: ready on tcp://0.0.0.0:{port}" in home.services.log
    assert "satellite: ready on tcp://0.0.0.0:10700" in home.satellite.log


def test_a_spoken_command_switches_the_lamp_and_is_answered(home, asr):
    home.hass.call_service("light.turn_off", entity_id="light.lamp")

    reply = home.ask("Turn on the lamp.")

    run = home.hass.pipeline_runs()[-1]
    assert home.hass.state("light.lamp") == "on"
    assert words(run.transcript) == "turn on the lamp"
    assert words(run.reply) == "turned on the light"
    assert recognise(asr, reply) in TURNED_ON
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


def test_an_announcement_is_played(home, asr):
    with home.card.record() as speaker:
        home.announce("Dinner is ready.")
        assert recognise(asr, speaker.wait_for_utterance(quiet=0.3)) == "dinner is ready"


def test_wake_word_and_command_in_one_breath_over_the_chime(home):
    played = home.next("Played: now")
    with home.card.record("room") as room, home.card.record() as speaker:
        home.card.say(speak("Okay Nabu, turn off the ceiling light."))
        assert speaker.wait_for_sound() < room.seconds - 0.3  # the chime fell inside the command
    played()
    assert words(home.hass.pipeline_runs()[-1].transcript) == "turn off the ceiling light"


def test_the_wake_word_cuts_a_long_reply_short_and_the_new_command_runs(home):
    home.hass.add_reply("tell me (a|the) story", STORY)
    home.hass.call_service("light.turn_off", entity_id="light.ceiling_light")
    speaking, played = home.next("ReplyBegan"), home.next("Played: now idle")
    home.card.say(speak("Okay Nabu.", 0.5, "Tell me a story."))
    speaking()
    assert "lighthouse" in home.satellite.log

    with home.card.record() as speaker:
        # How often a word is heard over a reply is for benchmarks/echo.py. This is about what follows.
        wakes = home.count("Woke to")
        for _ in range(4):
            home.card.say(speak(1.5, "Okay Nabu."))
            word_ended = speaker.seconds
            home.card.say(speak(0.9))
            if home.count("Woke to") > wakes:
                break
        home.card.say(speak("Turn on the ceiling light."))
        played()
        # Past the chime, nothing more of the story.
        assert not np.any(speaker.samples[round((word_ended + 0.9) * RATE) : round((word_ended + 1.6) * RATE)])
        assert np.any(speaker.samples[: round(word_ended * RATE)])

    assert words(home.hass.pipeline_runs()[-1].transcript) == "turn on the ceiling light"
    assert home.hass.state("light.ceiling_light") == "on"


def test_after_an_empty_reply_or_during_a_slow_one_the_next_command_is_heard(home):
    home.hass.add_reply("what is the answer", "Forty two.", after_s=6)
    for first, state in (("Never mind.", "off"), ("What is the answer?", "on")):
        thinking = home.next("Heard: now thinking")
        home.card.say(speak("Okay Nabu.", 0.5, first))
        thinking()
        home.ask(f"Turn {state} the ceiling light.")
        assert home.hass.state("light.ceiling_light") == state
    assert "Forty two" not in home.satellite.log


def test_it_does_not_obey_its_own_voice(home):
    home.hass.call_service("light.turn_off", entity_id="light.lamp")
    wakes = home.count("Woke to")
    home.announce("Okay Nabu. Turn on the lamp. Okay Nabu.")
    home.card.say(speak(1))
    assert home.count("Woke to") == wakes
    assert home.hass.state("light.lamp") == "off"


def test_after_a_question_it_listens_again_in_the_same_conversation(home):
    home.hass.add_reply("good evening", "What can I do for you?")
    home.hass.call_service("light.turn_off", entity_id="light.ceiling_light")
    listening = home.next("Played: now listening")
    # Through the sound card, a greeting can be missed or misheard. This is about what follows it.
    for _ in range(3):
        home.card.say(speak("Okay Nabu.", 0.5, "Good evening."))
        with suppress(TimeoutError):
            listening(12)
            break
    listening(1)
    played = home.next("Played: now idle")
    home.card.say(speak(0.4, "Turn on the ceiling light."))
    played()

    assert home.hass.state("light.ceiling_light") == "on"
    first, second = (run.event("run-start")["conversation_id"] for run in home.hass.pipeline_runs()[-2:])
    assert first == second


def test_muted_it_hears_nothing_until_unmuted(home):
    mute = home.hass.entity("switch", "mute")
    wakes, connections = home.count("Woke to"), home.count("Home Assistant connected")
    home.hass.call_service("switch.turn_on", entity_id=mute)
    home.satellite.wait_for_log("INFO Muted")

    home.card.say(speak("Okay Nabu.", 0.5, "Turn off the lamp.", 0.5))
    assert home.count("Woke to") == wakes

    home.hass.call_service("switch.turn_off", entity_id=mute)
    home.satellite.wait_for_log("Home Assistant connected", count=connections + 1)
    home.ask("Turn off the lamp.")
    assert home.hass.state("light.lamp") == "off"


def test_a_timer_rings_while_home_assistant_restarts_and_the_direct_link_stands_in(home):
    home.ask("Set a timer for eight seconds.")
    rang, away, back = map(home.next, ("TimerRang: now ringing", "Assistant disconnected", "Assistant connected"))
    home.hass.stop()
    away()
    with home.card.record() as speaker:
        rang()
        speaker.wait_for_sound()

    home.ask("What time is it?")  # the wake word ends the ringing
    assert "Answer: 'It is " in home.satellite.log
    assert home.count("TimerRang") == 1

    home.hass.start()
    back()
    home.ask("Turn on the ceiling light.")
    assert home.hass.state("light.ceiling_light") == "on"


def test_of_two_satellites_that_hear_the_word_one_answers(home):
    flags = ["--name", "Hall", "--snd-command", "dd of=/dev/null", "--duck-volume", "1", "--debug"]
    flags += ["--data-dir", data_dir_with_models(home.folder / "hall")]
    with home.network.add_host("hall").start([NOOKVOX, "satellite", *flags], env=home.card.env) as hall:
        home.hass.accept_discoveries(1)
        hall.wait_for_log("Home Assistant connected")
        before = len(home.satellite.log)

        def logs():
            return home.satellite.log[before:] + hall.log

        home.card.say(speak("Okay Nabu.", 0.5, "Turn off the ceiling light."))
        wait_until(lambda: "Played: now idle" in logs(), "one of them to answer")
        assert [logs().count(text) for text in ("Woke to", "Answer:", "TurnEnded: now idle", "failed")] == [2, 1, 1, 0]


def test_the_wake_word_can_run_in_home_assistant(home):
    home.restart_satellite("--wake-on", "home-assistant")
    wait_until(lambda: home.hass.pipeline_runs()[-1].event("wake_word-start"), "the wake word stage")

    for state in ("on", "off"):
        home.ask(f"Turn {state} the ceiling light.")
        assert home.hass.state("light.ceiling_light") == state


def test_with_a_token_the_conversation_api_answers_on_the_direct_link(home, asr):
    # On another port, where Home Assistant does not dial it.
    home.start_satellite("--uri", "tcp://127.0.0.1:10701", "--hass-api", home.hass.url, "--hass-token", home.hass.token)
    home.hass.call_service("light.turn_off", entity_id="light.lamp")

    assert recognise(asr, home.ask("Turn on the lamp.")) in TURNED_ON
    assert home.hass.state("light.lamp") == "on"
    assert "Home Assistant connected" not in home.satellite.log
    assert home.hass.token not in home.satellite.log
