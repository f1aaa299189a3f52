"""Parakeet with its real weights, which are 2.5 GB."""

import pytest

from rig.waiting import wait_until
from support.command import Service, nookvox
from support.speech import speak, words

HOME = "entities:\n  - {name: Tado, domain: climate}\n"


@pytest.fixture(scope="module", autouse=True)
def downloaded(models):
    assert nookvox("models", "pull", "parakeet", "--data-dir", models, timeout=3000).returncode == 0


def second_opinion(service, said, phrase):
    with service.client() as client:
        client.send("transcribe", language="en", recording=True, wake_phrase=phrase)
        client.send_audio(speak(1, said, 0.1))
        return client.read().data


def test_by_itself_it_gives_no_second_opinion_and_says_why():
    with Service("asr", "--model", "parakeet") as service:
        assert "would refuse real wake words" in second_opinion(service, "Hey Mycroft.", "Hey Mycroft")["text"]


def test_it_transcribes_and_a_whisper_beside_it_finds_the_homes_names(tmp_path):
    (home := tmp_path / "home.yaml").write_text(HOME)
    with Service("asr", "--model", "parakeet", "--home", home) as service:
        wait_until(lambda: "searching for the home's commands" in service.log, "the guide", 120)
        assert second_opinion(service, "Okay Nabu.", "Okay Nabu")["fits_phrase"]  # only Whisper can tell that
        with service.client() as client:
            question = "What is the capital of France?"
            assert words(client.transcribe(speak(0.3, question, 0.2))) == words(question)
        with service.client() as client:
            client.send("transcribe", language="en")
            client.send_audio(speak(0.3, "Turn off the Tado.", 0.2))
            transcript = client.read().data
    assert words(transcript["unrepaired"]) != words(transcript["text"]) == "turn off the tado"
