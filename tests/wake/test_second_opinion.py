"""The wake service with a second opinion. A low threshold makes the real models doubt phrases that are only similar."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from wyoming.event import Event, read_event, write_event

from nookvox.asr.engines.whisper import engine as whisper
from nookvox.asr.engines.whisper.config import WhisperConfig
from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.hosting.wake import _second_opinion
from nookvox.wake.phrase_match import holds_phrase
from rig.tools import MODELS
from support.command import Service, free_port
from support.relay import serving
from support.speech import RATE, send_live, speak, words

LOW = ("--wake-word-name", "alexa", "--threshold", "0.002", "--debug")
SIMILAR = "Alexander."


def heard(service, *parts):
    with service.client() as client:
        client.send_audio(speak(1, *parts, 1))
        client.send("ping")
        return [event.data["name"] for event in client.read_until("pong") if event.type == "detection"]


@contextmanager
def checked_by(uri, *flags, ready="gives a second opinion"):
    with Service("wake", *LOW, "--second-opinion-uri", uri, *flags) as service:
        heard(service)  # it looks for the other service once audio flows
        service.wait_for_log(ready)
        yield service


def stand_in(text, clips, **fields):
    """Another program's speech-to-text service. With no text, it never answers."""

    def handle(received, answers):
        audio = b""
        while event := read_event(received):
            audio += event.payload or b""
            if event.type == "describe":
                write_event(Event("info", {"asr": [{"name": "other"}]}), answers)
            elif event.type == "audio-stop":
                clips.append(audio)
                if text:
                    write_event(Event("transcript", {"text": text, **fields}), answers)

    return serving(handle)


def test_a_doubtful_detection_counts_only_if_the_transcript_has_the_word_and_two_seconds_at_most_are_sent(models):
    for text, expected in (("Alexa!", ["alexa"]), ("A legacy.", [])):
        with stand_in(text, clips := []) as uri, checked_by(uri) as wake:
            assert heard(wake, 2, SIMILAR) == expected
            assert clips and {len(clip) for clip in clips} == {2 * 2 * RATE}


@pytest.mark.parametrize(
    ("text", "fits", "expected"), [("Alesso.", True, ["alexa"]), ("Alesso.", False, []), ("Lamp.", True, [])]
)
def test_a_loose_spelling_counts_only_if_the_sound_fits_the_phrase(models, text, fits, expected):
    with stand_in(text, [], fits_phrase=fits) as uri, checked_by(uri) as wake:
        assert heard(wake, SIMILAR) == expected


def test_a_sure_detection_needs_no_second_opinion(models):
    with stand_in("A legacy.", clips := []) as uri, checked_by(uri, "--threshold", "0.5") as wake:
        assert heard(wake, "Alexa.") == ["alexa"]
        assert clips == []


def test_with_a_service_that_is_slow_every_detection_counts_and_it_is_soon_left_alone(models):
    with stand_in(None, clips := []) as uri, checked_by(uri) as wake:
        assert [heard(wake, SIMILAR) for _ in range(5)] == [["alexa"]] * 5
        assert len(clips) == 3
        assert "too slow" in wake.log


def test_with_a_service_that_is_down_every_detection_counts_and_the_log_says_why(models):
    with checked_by(f"tcp://127.0.0.1:{free_port()}", ready="connection refused") as wake:
        assert heard(wake, SIMILAR) == ["alexa"]


def test_our_speech_to_text_service_spots_the_word_and_does_not_log_what_it_hears(models):
    def spotted(audio, phrase):
        with asr.client() as client:
            client.send("transcribe", language="en", recording=True, wake_phrase=phrase)
            client.send_audio(audio)
            return holds_phrase(client.read().data["text"], phrase)

    with Service("asr", "--model", "base", "--device", "cpu", "--debug") as asr:
        for phrase in ("Alexa", "Okay Nabu", "Hey Jarvis", "Hey Mycroft", "Hey Rhasspy"):
            assert spotted(speak(1, f"{phrase}.", 0.1), phrase)
            assert not spotted(speak(1, "The election.", 0.1), phrase)
            assert not spotted(speak(0.5, "Turn on the lamp.")[::-1], phrase)
        assert "election" not in asr.log


def test_a_model_that_mishears_its_self_test_gives_no_opinion(models, monkeypatch):
    engine = whisper.WhisperEngine(WhisperConfig(MODELS / "models/whisper/tiny", word_check=False))
    monkeypatch.setattr("nookvox.asr.engines.self_test.WORDS", ("bonjour",))
    engine.self_test()
    with pytest.raises(ModelError, match="mishears"):
        engine.spot(speak("Alexa."), "en", "Alexa")


def test_what_a_client_sends_while_a_detection_is_held_becomes_the_start_of_its_command(models):
    lead_ins = []

    def handle(received, answers):
        while event := read_event(received):
            if event.type == "describe":
                write_event(Event("info", {"asr": [{"name": "slow"}]}), answers)
            elif event.type == "nookvox-lead-in":
                lead_ins.append(event)

    with serving(handle) as uri, checked_by(uri) as wake, wake.client() as client, ThreadPoolExecutor(1) as pool:
        audio = speak(0.5, SIMILAR, "Turn on the kitchen light.")
        sending = pool.submit(send_live, client, audio)
        with client.socket.makefile("rb") as answers:
            start = read_event(answers).data["timestamp"] * RATE // 1000
        sending.result()
    missed = np.frombuffer(lead_ins[0].payload, "<i2") / 32768
    assert len(missed) > 0.1 * RATE
    assert missed == pytest.approx(audio[start : start + len(missed)], abs=1e-3)
    assert lead_ins[0].data["client"] == "the client 127.0.0.1"


def test_the_speech_to_text_service_puts_a_lead_in_before_that_clients_next_command_only(asr):
    def transcript(client_name, wait_s=0):
        with asr.client() as client:
            client.send("nookvox-lead-in", (speak("Please") * 32767).astype("<i2").tobytes(), client=client_name)
            time.sleep(wait_s)
            return words(client.transcribe(speak("open the window.")))

    assert transcript("the client 127.0.0.1") == "please open the window"
    assert transcript("the client 192.0.2.1") == transcript("the client 127.0.0.1", 1.2) == "open the window"


@pytest.mark.parametrize(
    ("settings", "roles", "is_on"),
    [
        ({}, ["wake"], True),
        ({"wake": {"second_opinion": False}}, ["wake"], False),
        ({"satellite": {"asr_uri": "tcp://127.0.0.1:10301"}}, ["wake", "satellite"], True),
        ({"satellite": {"asr_uri": "tcp://192.0.2.1:10300"}}, ["wake", "satellite"], False),
        ({"asr": {"uri": "tcp://192.0.2.1:10300"}}, ["wake"], False),
        ({"wake": {"second_opinion_uri": "tcp://192.0.2.1:10300"}}, ["wake"], True),
    ],
)
def test_sound_goes_to_another_host_only_if_the_user_names_it_for_that(settings, roles, is_on):
    assert bool(_second_opinion(Settings.model_validate(settings), roles, None)) is is_on
