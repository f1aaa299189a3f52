"""Parakeet with its real weights, which are 2.5 GB."""

from rig.waiting import wait_until
from support.command import Service, nookvox
from support.speech import speak, words

HOME = "entities:\n  - {name: Tado, domain: climate}\n"


def test_it_transcribes_and_a_whisper_beside_it_finds_the_homes_names(models, tmp_path):
    assert nookvox("models", "pull", "parakeet", "--data-dir", models, timeout=3000).returncode == 0
    (home := tmp_path / "home.yaml").write_text(HOME)
    with Service("asr", "--model", "parakeet", "--home", home) as service:
        wait_until(lambda: "searching for the home's commands" in service.log, "the guide", 120)
        with service.client() as client:
            question = "What is the capital of France?"
            assert words(client.transcribe(speak(0.3, question, 0.2))) == words(question)
        with service.client() as client:
            client.send("transcribe", language="en")
            client.send_audio(speak(0.3, "Turn off the Tado.", 0.2))
            transcript = client.read().data
    assert words(transcript["unrepaired"]) != words(transcript["text"]) == "turn off the tado"
