"""Which detections count, with a real wake service."""

from contextlib import ExitStack

import pytest

from rig.sound_card import SoundCard
from support.command import Service
from support.relay import late_relay
from support.scripted_room import Dialler, follow
from support.speech import speak

REPLY = "Once there was a lighthouse keeper who lived on a small island far from the coast, and nobody came to see him."


@pytest.fixture
def start(data_dir, wake):
    """Starts a satellite that hears its own speaker. Detections in the room, or in its own voice, arrive late."""
    with ExitStack() as stack:

        def start(*, room_late_s=0, own_voice_late_s=0, echo_cancellation="linear"):
            def delay_s(detect, answer):
                late_s = own_voice_late_s if "threshold" in detect.data else room_late_s
                return late_s * (answer.type == "detection")

            card = stack.enter_context(SoundCard(echo_gain=0.5))
            flags = ["--wake-uri", stack.enter_context(late_relay(wake, delay_s)), "--duck-volume", "1", "--debug"]
            flags += ["--echo-cancellation", echo_cancellation]
            satellite = stack.enter_context(Service("satellite", *flags, data_dir=data_dir, env=card.env))
            return card, follow(satellite), Dialler(satellite)

        yield start


@pytest.mark.sound_card
def test_the_wake_word_interrupts_a_reply_though_its_detection_comes_late(start):
    card, remote, hass = start(room_late_s=1.3)
    hass.announce(speak(REPLY, REPLY, REPLY))
    remote.expect_phase("speaking")

    card.say(speak(2, "Okay Nabu."))

    remote.expect("detection", timeout=4, name="okay_nabu")


@pytest.mark.sound_card
@pytest.mark.parametrize("lateness", [{"room_late_s": 1.6}, {"own_voice_late_s": 0.7}])
def test_its_own_voice_does_not_wake_it_whichever_detector_is_late(start, lateness):
    card, remote, hass = start(echo_cancellation="off", **lateness)

    hass.announce(speak("Okay Nabu."))
    remote.expect("played")
    card.say(speak(2.5))

    assert remote.all("detection") == []


@pytest.mark.parametrize(("refractory_s", "detections"), [(0, 2), (10, 1)])
def test_a_word_is_ignored_for_refractory_seconds_after_it_was_heard(room, refractory_s, detections):
    Dialler(room.start("--refractory-seconds", str(refractory_s)))
    room.microphone.say(speak("Okay Nabu.", 0.3))
    room.remote.expect("detection")
    room.ctl("stop")

    room.microphone.say(speak(0.3, "Okay Nabu.", 1.5))

    assert len(room.remote.all("detection")) == detections
