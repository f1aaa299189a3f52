"""The whole loop with a real Home Assistant, and a sound card whose microphone hears its speaker."""

import numpy as np
import pytest

from rig.network import Network
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import NOOKVOX, data_dir_with_models
from support.home import TURNED_ON, Home, recognise
from support.satellite import Remote
from support.speech import RATE, speak

pytestmark = pytest.mark.sound_card

STORY = (
    "Once there was a lighthouse keeper who lived on a small island far from the coast, and every evening he climbed "
    "the long winding stairs to polish the great lens, and every morning he wrote the weather in a heavy blue book, "
    "and nobody ever came to read it until one stormy night in November when a boat ran aground on the rocks below."
)


@pytest.fixture(scope="module")
def shared_home(models, tmp_path_factory):
    with Network() as network, SoundCard(echo_gain=0.5) as card:
        yield Home(network, card, tmp_path_factory.mktemp("home"))


@pytest.fixture
def home(shared_home):
    shared_home.reset()
    return shared_home


def test_all_four_are_discovered_while_bound_to_every_address(shared_home):
    names = sorted(found.name for found in shared_home.discoveries)
    assert names == ["Kitchen", "nookvox-asr", "nookvox-tts", "nookvox-wake"]
    listening = shared_home.server.run(["ss", "--listening", "--tcp", "--numeric"]).stdout
    assert all(f"0.0.0.0:{port}" in listening for port in (10400, 10300, 10200))


def test_a_spoken_command_switches_the_lamp_and_is_answered(home, asr):
    reply = home.ask_and_record("Turn on the lamp.")

    assert home.hass.state("light.lamp") == "on"
    assert home.transcripts()[-1] == "turn on the lamp"
    assert home.remote.all("synthesize", "text") == ["Turned on the light"]
    assert recognise(asr, reply) in TURNED_ON
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


def test_an_announcement_is_played(home, asr):
    with home.card.record() as speaker:
        home.announce("Dinner is ready.")
        assert recognise(asr, speaker.wait_for_utterance(quiet=0.3)) == "dinner is ready"


def test_wake_word_and_command_in_one_breath_over_the_chime(home):
    with home.card.record("room") as room, home.card.record() as speaker:
        home.say(speak("Okay Nabu, turn off the ceiling light."))
        assert speaker.wait_for_sound() < room.seconds - 0.3  # the chime fell inside the command
    home.remote.expect("played")
    assert home.transcripts()[-1] == "turn off the ceiling light"


def test_the_wake_word_cuts_a_long_reply_short_and_the_new_command_runs(home):
    home.hass.add_reply("tell me (a|the) story", STORY)
    story = home.command("Tell me a story.")
    assert home.remote.expect("synthesize")["text"] == STORY
    home.remote.expect_phase("speaking")

    with home.card.record() as speaker:
        speaker.wait_for_sound()
        home.say(speak(1.5, "Okay Nabu.", 0.3, "Turn on the ceiling light."))
        command_ended = speaker.seconds
        assert home.remote.expect("turn-ended", turn=story)["outcome"] == "stopped"
        home.remote.expect("transcript")
        # The chime may still be sounding, but the story, which has many seconds to go, must leave a silence.
        sounding = np.flatnonzero([1, *speaker.samples[round((command_ended - 0.3) * RATE) :], 1])
        assert np.diff(sounding).max() > 0.3 * RATE
        home.remote.expect("played")

    assert home.transcripts()[-1] == "turn on the ceiling light"
    assert home.hass.state("light.ceiling_light") == "on"


def test_it_does_not_obey_its_own_voice(home):
    home.announce("Okay Nabu. Turn on the lamp. Okay Nabu.")
    home.remote.expect("played")
    home.say(speak(1))
    assert home.remote.all("detection") == []
    assert home.hass.state("light.lamp") == "off"


def test_after_a_question_it_listens_again_in_the_same_conversation(home):
    home.hass.add_reply("good evening", "What can I do for you?")
    home.ask("Good evening.")
    home.remote.expect("detection", name=None)

    home.say(speak(0.3, "Turn on the ceiling light."))
    home.remote.expect("played")

    assert home.transcripts()[-2:] == ["good evening", "turn on the ceiling light"]
    assert home.hass.state("light.ceiling_light") == "on"
    first, second = [run.event("run-start")["conversation_id"] for run in home.hass.pipeline_runs() if run.reply][-2:]
    assert first == second


def test_muted_it_hears_nothing_until_unmuted(home):
    mute = home.hass.entity("switch", "kitchen_mute")
    home.hass.call_service("switch.turn_on", entity_id=mute)
    try:
        home.remote.wait_for_state(muted=True)
        home.say(speak("Okay Nabu.", 0.5, "Turn on the lamp.", 0.5))
        assert home.remote.all("detection") == []
    finally:
        home.hass.call_service("switch.turn_off", entity_id=mute)

    home.remote.wait_for_state(muted=False, home_assistant=True)
    home.ask("Turn on the lamp.")
    assert home.hass.state("light.lamp") == "on"


def test_a_timer_rings_while_home_assistant_restarts_and_the_direct_link_stands_in(home):
    home.ask("Set a timer for five seconds.")
    home.hass.stop()
    try:
        home.remote.wait_for_state(home_assistant=False)
        with home.card.record() as speaker:
            home.remote.wait_for_state(phase="ringing")
            speaker.wait_for_sound()

        assert home.ask("Tell me the time.").startswith("It is ")  # the wake word ends the ringing
        assert len(home.remote.all("timer-finished")) == 1
    finally:
        home.hass.start()

    home.remote.wait_for_state(home_assistant=True)
    home.ask("Turn on the ceiling light.")
    assert home.hass.state("light.ceiling_light") == "on"


def test_of_two_satellites_that_cannot_reach_each_other_home_assistant_lets_one_answer(home):
    host, data_dir = home.network.add_host("hall"), data_dir_with_models(home.folder / "hall")
    flags = ["--name", "Hall", "--snd-command", "dd of=/dev/null", "--duck-volume", "1", "--data-dir", data_dir]
    flags += ["--allow-from", home.hass.host.address]  # and so not from the kitchen
    with host.start([NOOKVOX, "satellite", *flags, "--debug"], env=home.card.env):
        hall = Remote(data_dir / "satellite/10700")
        home.hass.accept_discoveries(1)
        hall.wait_for_state(home_assistant=True, problem=None)

        home.say(speak("Okay Nabu.", 0.5, "Turn off the ceiling light."))

        assert [each.expect("turn-ended")["outcome"] for each in (home.remote, hall)] == ["done", "done"]
        assert sorted(len(each.all("played")) for each in (home.remote, hall)) == [0, 1]


def test_the_wake_word_can_run_in_home_assistant(home):
    home.restart_satellite("--wake-on", "home-assistant")
    home.hass.add_reply("good morning", "What can I do for you?")

    def wait_for_the_wake_word_stage():
        def is_waiting():
            latest = home.hass.pipeline_runs()[-1:]
            return any(run.event("wake_word-start") and run.event("wake_word-end") is None for run in latest)

        wait_until(is_waiting, "the wake word stage", 10)

    wait_for_the_wake_word_stage()
    home.ask("Turn on the ceiling light.")
    assert home.hass.state("light.ceiling_light") == "on"

    mute = home.hass.entity("switch", "kitchen_mute")
    for service, muted in (("switch.turn_on", True), ("switch.turn_off", False)):
        home.hass.call_service(service, entity_id=mute)
        home.remote.wait_for_state(muted=muted)
    home.remote.wait_for_state(home_assistant=True)
    wait_for_the_wake_word_stage()
    home.say(speak(1))  # Home Assistant ignores a word that it has just heard
    home.ask("Good morning.")
    home.remote.expect("detection", name=None)
    home.say(speak(0.3, "Turn off the ceiling light."))
    home.hass.wait_for_state("light.ceiling_light", "off", timeout=5)


def test_with_a_token_the_conversation_api_answers_on_the_direct_link(home, asr):
    # On another port, where Home Assistant does not dial it.
    home.start_satellite("--hass-api", home.hass.url, "--hass-token", home.hass.token, port=10701)

    assert recognise(asr, home.ask_and_record("Turn on the lamp.")) in TURNED_ON
    assert home.hass.state("light.lamp") == "on"
    assert not home.remote.state["home_assistant"]
    assert home.hass.token not in home.satellite.log
