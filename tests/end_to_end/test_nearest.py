"""Two satellites hear one wake word."""

from contextlib import ExitStack

import pytest

from support.acoustics import at_microphone
from support.several_satellites import say_to_each, start_satellites
from support.speech import speak, words


@pytest.mark.sound_card
def test_the_nearer_answers_though_the_other_is_louder_and_the_other_answers_once_it_is_frozen(
    models, network, tmp_path
):
    speech = speak("Alexa.", 0.5, "What time is it?", 1)
    sounds = [at_microphone(speech, 1, seed=1, gain_db=-6), at_microphone(speech, 3, seed=3, gain_db=6)]
    with ExitStack() as stack:
        kitchen, hall = satellites = start_satellites(
            stack, network, tmp_path, ["kitchen", "hall"], "--wake-word-name", "alexa"
        )
        with hall.card.record() as speaker:
            say_to_each(satellites, sounds)
            assert words(kitchen.remote.expect("transcript")["text"]) == "what time is it"
            kitchen.remote.expect("played")
        assert f"left it to the satellite at {kitchen.host.address}" in hall.process.log
        assert not hall.has_answered
        assert not speaker.samples.any()

        kitchen.process.freeze()
        say_to_each(satellites, sounds)
        hall.remote.expect("played")
        kitchen.process.thaw()

        assert kitchen.process.stop() == 0
        hall.wait_for_peers([])
