"""The ESPHome link with a real Home Assistant, and a sound card whose microphone hears its speaker."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest

from nookvox.models.wake_words import bundled_folder
from rig.hass_client import HassError
from rig.network import Network
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.home import TURNED_ON, Home, recognise
from support.radio import Radio, encoded, levels, tone
from support.speech import RATE, speak, words

pytestmark = pytest.mark.sound_card

PLAYER = "media_player.kitchen_media_player"
WORD, SECOND_WORD = "select.kitchen_wake_word", "select.kitchen_wake_word_2"
ASSISTANT, SECOND_ASSISTANT = "select.kitchen_assistant", "select.kitchen_assistant_2"


@pytest.fixture(scope="module")
def shared_home(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (custom := folder / "hass/custom_wake_words").mkdir(parents=True)
    shutil.copy(bundled_folder() / "hey_mycroft.tflite", custom / "butler.tflite")
    (custom / "butler.json").write_text(json.dumps({"type": "openWakeWord", "wake_word": "Our Butler"}))
    with Network() as network, SoundCard(echo_gain=0.5) as card:
        home = Home(network, card, folder, link="esphome")
        home.slow = home.hass.create_pipeline(name="Slow", conversation_engine="conversation.slow_agent")
        home.hass.websocket("assist_pipeline/pipeline/set_preferred", pipeline_id=home.pipeline)
        with closing(home.server.call(Radio, home.server.address)) as home.radio:
            yield home


@pytest.fixture
def home(shared_home):
    home = shared_home
    home.remote.ctl("music", action="stop")
    home.remote.ctl("end-silence", seconds=0.7)
    for select, option in ((ASSISTANT, "preferred"), (SECOND_WORD, "no_wake_word")):
        if home.hass.state(select) != option:
            choose(home, select, option)
    home.reset()
    return home


@pytest.fixture
def meanwhile():
    """Makes a call that lasts until the satellite has done its part."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit


def choose(home, select, option):
    home.hass.call_service("select.select_option", entity_id=select, option=option)


def ask_question(home):
    answers = [{"id": "yes", "sentences": ["yes", "of course"]}, {"id": "no", "sentences": ["no [thanks]"]}]
    question = {"entity_id": home.entity, "question": "Shall I lock the door?", "answers": answers}
    return home.hass.rest("POST", "/api/services/assist_satellite/ask_question?return_response", question)


def test_a_spoken_command_switches_the_lamp_over_an_encrypted_link(home, asr):
    reply = home.ask_and_record("Turn on the lamp.")

    assert home.hass.state("light.lamp") == "on"
    assert recognise(asr, reply) in TURNED_ON
    home.hass.wait_for_state(home.entity, "idle", timeout=5)
    key = json.loads((home.data_dir / "satellite/10700/esphome.json").read_text())["key"]
    wait_until(lambda: key in (home.folder / "hass/.storage/core.config_entries").read_text(), "its key", 10)
    assert key not in home.satellite.log
    assert home.hass.discoveries() == []


def test_stop_in_the_middle_of_a_command_carries_nothing_out(home):
    home.say(speak("Okay Nabu.", 0.3, "Turn on the lamp"))
    home.hass.call_service("button.press", entity_id="button.kitchen_stop")
    assert home.remote.expect("turn-ended")["outcome"] == "stopped"
    home.say(speak(1.5))
    assert (home.hass.state("light.lamp"), home.hass.state(home.entity)) == ("off", "idle")


def test_an_announcement_is_played_after_its_chime_and_the_action_lasts_as_long(home, asr):
    with home.card.record() as speaker:
        home.announce("Dinner is ready.")
        assert len(home.remote.all("audio-stop")) == 1
        assert recognise(asr, speaker.wait_for_utterance(quiet=0.3)).endswith("dinner is ready")


def test_a_command_that_an_announcement_cuts_into_is_still_carried_out_once(home, meanwhile):
    home.say(speak("Okay Nabu.", 0.3))
    home.hass.wait_for_state(home.entity, "listening", timeout=5)
    announcing = meanwhile(home.announce, "Dinner is ready.")
    home.say(speak("Turn on the lamp."))

    assert home.remote.expect("synthesize")["text"] == "Turned on the light"
    announcing.result()
    assert len(home.remote.all("audio-start")) == 2 and home.remote.all("error") == []


def test_a_question_gets_its_answer(home, meanwhile):
    asking = meanwhile(ask_question, home)
    home.remote.expect("detection", name=None)
    home.say(speak(0.5, "Of course."))
    assert asking.result()["service_response"]["id"] == "yes"


def test_a_question_to_a_muted_satellite_is_played_and_ends_unanswered(home):
    home.hass.call_service("switch.turn_on", entity_id="switch.kitchen_mute")
    home.remote.wait_for_state(muted=True)
    with pytest.raises(HassError):
        ask_question(home)
    home.remote.expect("played")
    assert len(home.remote.all("played")) == 1 and home.remote.all("detection") == []
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


def test_a_conversation_is_started_and_goes_on_when_the_agent_asks_to(home):
    choose(home, ASSISTANT, "Slow")
    home.hass.call_service(
        "assist_satellite.start_conversation", entity_id=home.entity, start_message="Welcome.", preannounce=False
    )
    for said in ("Good morning.", "Good night."):
        home.remote.expect("detection", name=None)
        home.say(speak(0.5, said))
        assert words(home.remote.expect("synthesize")["text"]) == f"you said {words(said)}"
    home.remote.expect_phase("idle")


def test_a_streamed_reply_is_heard_before_the_agent_has_finished(home):
    choose(home, ASSISTANT, "Slow")
    home.command("Tell me a story.")
    home.remote.expect("audio-start")
    assert home.remote.expect("synthesize")["text"].endswith("That is the end.")
    assert home.remote.expect("turn-ended")["outcome"] == "done"
    home.hass.wait_for_state(home.entity, "idle", timeout=5)


@pytest.mark.parametrize(("option", "said"), [("Hey Jarvis", "Hey Jarvis."), ("Our Butler", "Hey Mycroft.")])
def test_two_wake_words_reach_two_assistants_and_a_follow_up_stays_with_its_own(home, option, said):
    choose(home, SECOND_ASSISTANT, "Slow")
    choose(home, SECOND_WORD, option)
    wait_until(lambda: len(home.remote.state["wake_words"]) == 2, "the second word", 10)

    home.say(speak(0.3, said, 0.5, "Good morning."))
    assert home.remote.expect("synthesize")["text"].startswith("You said good morning")
    home.remote.expect("detection", name=None)
    home.say(speak(0.5, "Good night."))
    assert home.remote.expect("synthesize")["text"].startswith("You said good night")
    home.remote.expect_phase("idle")

    assert home.ask("Turn on the lamp.") == "Turned on the light"
    assert (home.hass.state(WORD), home.hass.state(SECOND_WORD)) == ("Okay Nabu", option)


def test_timers_are_shown_and_ring_and_stop_the_timer_leaves_the_other_one_running(home):
    home.ask("Set a timer for 20 minutes.")
    home.say(speak(1))
    home.ask("Set a timer for five seconds.")
    ends = datetime.fromisoformat(home.hass.state("sensor.kitchen_next_timer_end"))
    assert abs(ends.timestamp() - datetime.now().timestamp()) < 6
    home.hass.wait_for_state("binary_sensor.kitchen_timer_ringing", "on", timeout=10)

    home.command("Stop the timer.")

    home.remote.expect_phase("idle")
    assert [timer["length_seconds"] for timer in home.remote.state["timer_details"]] == [1200]
    home.say(speak(1))
    home.ask("Cancel the timer.")
    assert home.remote.state["timers"] == []
    assert home.transcripts()[-1] == "cancel the timer"  # so Home Assistant still had it


def test_a_plain_stop_ends_the_music_and_other_words_do_not(home):
    media = {"media_content_id": f"{home.radio.url}/live", "media_content_type": "music"}
    home.hass.call_service("media_player.play_media", entity_id=PLAYER, **media)
    home.remote.wait_for_state(music="playing")

    home.say(speak(2, "Hello.", 2))
    assert home.remote.state["music"] == "playing"
    home.say(speak("Stop!"))

    home.remote.wait_for_state(3, music="idle")


def test_a_longer_end_of_speech_wait_lets_a_command_go_on_after_a_pause(home):
    home.hass.call_service("number.set_value", entity_id="number.kitchen_end_of_speech_wait", value=1.8)
    home.remote.wait_for_state(end_silence_seconds=1.8)
    home.ask("Turn on", 1.2, "the ceiling light.")
    assert home.hass.state("light.ceiling_light") == "on"


def test_music_plays_and_its_volume_is_set_by_voice_over_it(home):
    area = {
        "entity_id": PLAYER,
        "area_id": home.hass.websocket("config/area_registry/create", name="Pantry")["area_id"],
    }
    device = home.hass.websocket("config/entity_registry/get", entity_id=PLAYER)["device_id"]
    home.hass.websocket("config/device_registry/update", device_id=device, area_id=area["area_id"])
    home.hass.call_service("media_player.volume_set", entity_id=PLAYER, volume_level=0.6)
    with home.card.record() as speaker:

        def wait_for_level(level):
            wait_until(
                lambda: abs(levels(speaker.samples[-RATE // 5 :]) - level).max() < 0.02, f"the level {level}", 10
            )

        media = {"media_content_id": f"{home.radio.url}/live", "media_content_type": "music"}
        home.hass.call_service("media_player.play_media", entity_id=PLAYER, **media)
        speaker.wait_for_sound()
        wait_for_level(0.6**2)
        home.hass.wait_for_state(PLAYER, "playing", timeout=5)

        home.say(speak(1))
        assert home.ask("Set the volume to 30 percent.") == "Volume set"
        home.remote.expect_phase("idle")
        wait_for_level(0.3**2)

        bell = {"media_content_id": home.radio.add("/bell", encoded(tone(0.5, 1000), "mp3", "libmp3lame"))}
        home.hass.call_service("media_player.play_media", entity_id=PLAYER, announce=True, **media | bell)
        home.remote.expect_phase("speaking")
        home.remote.expect_phase("idle")
        wait_for_level(0.3**2)
        assert (levels(speaker.samples, pitch_hz=1000) > 0.8).sum() > 40
        for action, state, level in (("pause", "paused", 0), ("play", "playing", 0.3**2), ("stop", "idle", 0)):
            home.hass.call_service(f"media_player.media_{action}", entity_id=PLAYER)
            home.hass.wait_for_state(PLAYER, state, timeout=5)
            wait_for_level(level)


def test_the_other_entities_reach_the_satellite_and_follow_it(home):
    for entity, service, data, key, value, (command, back), shown in [
        ("switch.kitchen_mute", "turn_on", {}, "muted", True, ("unmute", {}), "off"),
        ("switch.kitchen_wake_sound", "turn_off", {}, "wake_sound", False, ("wake-sound", {"on": True}), "on"),
        (
            "number.kitchen_voice_volume",
            "set_value",
            {"value": 40},
            "volume",
            40,
            ("volume", {"percent": 100}),
            "100.0",
        ),
        (
            *("number.kitchen_wake_word_sensitivity", "set_value", {"value": 80}, "sensitivity", 80),
            *(("threshold", {"word": "okay_nabu"}), "50.0"),
        ),
    ]:
        home.hass.call_service(f"{entity.partition('.')[0]}.{service}", entity_id=entity, **data)
        home.remote.wait_for_state(**{key: value})
        home.remote.ctl(command, **back)
        home.hass.wait_for_state(entity, shown, timeout=5)

    media = {"media_content_id": f"{home.radio.url}/missing", "media_content_type": "music"}
    home.hass.call_service("media_player.play_media", entity_id=PLAYER, **media)
    home.hass.wait_for_state("binary_sensor.kitchen_problem", "on", timeout=10)
    home.hass.wait_for_state("sensor.kitchen_problem_cause", home.remote.state["playback_problem"], timeout=5)
