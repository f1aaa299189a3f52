"""The satellite against a Home Assistant that misbehaves on cue."""

import time

import numpy as np

from rig.waiting import wait_until
from support.scripted_room import Dialler
from support.speech import speak, words


def test_only_the_command_leaves_the_device_and_describe_disturbs_nothing(room, asr):
    hass = Dialler(room.start("--name", "Kitchen", "--area", "Downstairs"))
    room.microphone.say(speak("This is private.", 0.5))
    assert hass.kinds() == []

    room.microphone.say(speak("Okay Nabu.", 0.4))
    with room.satellite.client() as poll:
        info = poll.describe()
    room.microphone.say(speak("Turn on the ceiling light."))
    hass.expect("audio-stop")

    assert (info.satellite.name, info.satellite.area) == ("Kitchen", "Downstairs")
    assert info.wake[0].models[0].phrase == "Okay Nabu"
    assert hass.kinds()[:2] == ["detection", "run-pipeline"]
    with asr.client() as client:
        assert words(client.transcribe(hass.command_audio())) == "turn on the ceiling light"


def test_the_wake_word_and_then_silence_sends_nothing_and_plays_only_the_chime(room):
    hass = Dialler(room.start())
    room.microphone.say(speak("Okay Nabu.", 0.3))
    room.remote.expect("detection")
    room.microphone.say(speak(5.5))  # the satellite counts audio, not the clock

    room.remote.expect_phase("idle", timeout=2)
    hass.expect("cancel")
    assert "audio-chunk" not in hass.kinds()
    assert room.played_s < 0.2


def test_a_new_connection_takes_over_from_a_frozen_one_at_once(room):
    old = Dialler(room.start())
    new = Dialler(room.satellite)
    assert old.hung_up.wait(5)
    room.ctl("trigger")
    new.expect("run-pipeline")


def test_errors_are_heard_but_losing_to_another_satellite_is_not(room):
    hass = Dialler(room.start("--no-chime"))
    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("error", text="Duplicate wake-up", code="duplicate_wake_up_detected")
    assert room.remote.expect("turn-ended")["outcome"] == "done"
    assert room.played_s == 0

    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("error", text="speech-to-text failed", code="stt-stream-failed")
    assert "stt-stream-failed" in room.remote.expect("error")["text"]
    wait_until(lambda: room.played_s > 0.4, "the error sound")

    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.hang_up()
    assert "disconnected during the turn" in room.remote.expect("error")["text"]
    wait_until(lambda: room.played_s > 0.8, "the error sound")


def test_interrupting_a_reply_that_is_still_arriving_does_not_end_the_next_run(room):
    hass = Dialler(room.start())
    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("transcript", text="tell me a story")
    hass.send("synthesize", text="Once upon a time.")
    hass.send("audio-start", rate=16000, width=2, channels=1)
    room.remote.expect_phase("speaking")
    hass.catch_up()
    before = len(hass.received)

    room.ctl("trigger")
    room.microphone.say(speak(0.4, "Turn on the lamp."))
    hass.expect("audio-chunk")

    assert room.remote.all("audio-stop", "turn") == room.remote.all("audio-start", "turn")

    assert [kind for kind in hass.kinds()[before:] if kind != "audio-chunk"] == [
        "played",
        "run-pipeline",
        "audio-start",
    ]


def test_the_reply_to_a_turn_that_was_stopped_is_not_played_but_the_next_announcement_is(room):
    hass = Dialler(room.start("--no-chime"))
    room.ctl("trigger")
    hass.expect("run-pipeline")
    hass.send("transcript", text="tell me a story")
    hass.send("synthesize", text="Once upon a time.")
    room.remote.expect("synthesize")
    room.ctl("stop")
    room.remote.expect("turn-ended")

    hass.reply(speak(1))
    hass.expect("played")
    hass.announce(speak(0.25))
    hass.expect("played")
    assert round(room.played_s, 2) == 0.25


def test_with_the_wake_word_in_home_assistant_a_failure_after_the_transcript_is_heard(room):
    hass = Dialler(room.start("--wake-on", "home-assistant", "--no-chime"))
    hass.expect("audio-chunk")
    hass.send("detection", name="okay_nabu")
    room.remote.expect_phase("listening")
    hass.send("transcript", text="turn on the lamp")
    room.microphone.say(speak(0.3))
    hass.send("error", text="Unexpected error", code="intent-failed")
    assert room.remote.expect("turn-ended")["outcome"] == "failed"
    wait_until(lambda: room.played_s > 0.4, "the error sound")


def test_pipelines_that_fail_at_once_are_retried_ever_more_slowly(room):
    hass = Dialler(room.start("--wake-on", "home-assistant"))
    asked_at = []
    for _ in range(3):
        assert hass.expect("run-pipeline").data["start_stage"] == "wake"
        asked_at.append(time.monotonic())
        hass.send("error", text="no wake word engine", code="wake-engine-missing")
    assert min(np.diff(asked_at)) > 0.9
    assert asked_at[-1] - asked_at[0] > 2.9
    assert room.satellite.log.count("WARNING Cannot hear the wake word: Home Assistant: no wake") == 1


def test_muted_it_sends_no_audio_even_after_a_restart(room):
    hass = Dialler(room.start())
    hass.send("pause-satellite")
    room.remote.wait_for_state(muted=True)
    room.ctl("volume", percent=100)  # answers once everything is on the disk
    room.satellite.kill()

    room.start().wait_for_log("Still muted")
    room.microphone.say(speak("Okay Nabu.", 0.4))
    assert room.remote.all("detection") == []
    assert "error" in room.ctl("trigger")

    # A mute made on the device outlasts Home Assistant's return, even where everything is streamed to it.
    room.ctl("mute")
    hass = Dialler(room.start("--wake-on", "home-assistant"))
    room.microphone.say(speak("Okay Nabu.", 0.4))
    assert hass.kinds() == []
    room.ctl("unmute")
    hass.expect("audio-chunk")


def test_removing_the_integration_does_not_leave_it_muted(room):
    hass = Dialler(room.start())
    hass.send("pause-satellite")
    hass.hang_up()
    room.remote.expect("state", muted=True)
    room.remote.expect("state", muted=False)


def test_without_a_voice_of_its_own_it_leaves_a_question_about_timers_to_home_assistant(room):
    Dialler(room.start()).send("timer-started", id="egg", total_seconds=600)
    room.remote.expect("timer-started")
    hass = Dialler(room.satellite)
    room.ctl("trigger")
    assert hass.expect("run-pipeline").data["end_stage"] == "asr"

    hass.send("transcript", text="Timer status.")

    assert hass.expect("run-pipeline").data["end_stage"] == "tts"


def test_half_a_command_is_cancelled_at_once_when_home_assistants_switch_mutes(room):
    hass = Dialler(room.start())
    room.ctl("trigger")
    room.microphone.say(speak(0.4, "Turn on the"))
    hass.expect("audio-chunk")

    hass.send("pause-satellite")

    hass.expect("cancel")
    assert room.remote.expect("turn-ended")["outcome"] == "stopped"
    assert "audio-stop" not in hass.kinds()
