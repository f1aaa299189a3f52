"""The wake service, as Home Assistant and other clients use it."""

import shutil

import numpy as np
import pytest
import soxr

from nookvox.models.wake_words import bundled_folder, package_folder
from nookvox.wake.trigger import Trigger
from support.command import Service, nookvox
from support.health import health_of
from support.speech import speak

PACKAGE = package_folder("openwakeword", "openwakeword") / "resources" / "models"
NABU, JARVIS = bundled_folder() / "okay_nabu.tflite", PACKAGE / "hey_jarvis_v0.1.onnx"
BROKEN = {
    "empty.tflite": b"",
    "half.tflite": NABU.read_bytes()[:100_000],
    "nearly.tflite": NABU.read_bytes()[:-200],
    "features.tflite": (bundled_folder() / "embedding_model.tflite").read_bytes(),
    "page.onnx": b"<!DOCTYPE html>",
    "cut.onnx": JARVIS.read_bytes()[:100_000],
    "phrases.onnx": (PACKAGE / "timer_v0.1.onnx").read_bytes(),
}


def detections(service, audio, names=None, **audio_format):
    with service.client() as client:
        if names is not None:
            client.send("detect", names=names)
        client.send_audio(audio, **audio_format)
        client.send("ping")
        return [event.data.get("name") or event.type for event in client.read_until("pong") if event.type != "pong"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words") / "mes mots clés"
    folder.mkdir()
    for source, name in ((NABU, "salut_é.tflite"), (NABU, "strict.tflite"), (JARVIS, "butler.onnx")):
        shutil.copyfile(source, folder / name)
    for name, content in BROKEN.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def custom(models, folder):
    flags = ["--wake-word-name", "salut_é,strict,butler", "--word-threshold", "Strict=1"]
    with Service("wake", "--custom-model-dir", folder, *flags) as service:
        yield service


@pytest.mark.parametrize("names", [None, [], [None]])
def test_with_no_word_named_the_default_is_heard(wake, names):
    assert detections(wake, speak("Hey Jarvis.", 0.5, "Okay Nabu.", 0.5), names) == ["okay_nabu"]


@pytest.mark.parametrize(
    ("name", "said"), [("hey_jarvis_v0.1", "Hey Jarvis."), ("Hey Jarvis", "Hey Jarvis."), ("ok_nabu", "Okay Nabu.")]
)
def test_a_detection_bears_the_name_that_was_asked_for(wake, name, said):
    assert detections(wake, speak(said, 0.5), [name]) == [name]


@pytest.mark.parametrize("name", ["computer", "../okay_nabu/x", str(JARVIS)])
def test_an_unknown_name_gets_the_choices(wake, name):
    with wake.client() as client:
        client.send("detect", names=[name])
        assert "Choose from: alexa, hey_jarvis" in client.read().data["text"]


def test_several_words_at_once(wake):
    audio = speak("Alexa.", 0.7, "Okay Nabu.", 0.7, "Hey Jarvis.", 0.7)
    assert detections(wake, audio, ["hey_jarvis", "alexa", "okay_nabu"]) == ["alexa", "okay_nabu", "hey_jarvis"]


def test_other_speech_is_not_detected(wake):
    assert detections(wake, speak("Turn on the kitchen light.", 0.5)) == ["not-detected"]


def test_48_khz_stereo_cut_inside_samples(wake):
    audio = np.repeat(soxr.resample(speak("Okay Nabu.", 0.5), 16000, 48000), 2)
    assert detections(wake, audio, rate=48000, channels=2, chunk_bytes=1001) == ["okay_nabu"]


def test_the_timestamp_is_on_the_clients_clock(wake):
    audio = speak(1, "Okay Nabu.", 0.5)
    with wake.client() as client:
        client.send("audio-chunk", bytes(2), rate=16000, width=2, channels=1, timestamp=60_000)
        client.send_chunks(audio)
        assert 61_300 < client.read().data["timestamp"] <= 60_000 + len(audio) / 16


def test_custom_words_of_both_formats_each_with_its_threshold(custom):
    """strict is the same model as salut_é, with a threshold that it never reaches."""
    assert detections(custom, speak("Okay Nabu.", 0.7, "Hey Jarvis.", 0.7)) == ["salut_é", "butler"]


def test_a_word_dropped_into_the_folder_needs_no_restart(custom, folder):
    shutil.copyfile(NABU, folder / "ok_new_v2.tflite")
    with custom.client() as client:
        assert {model.name: model.phrase for model in client.describe().wake[0].models}["ok_new_v2"] == "Okay New"
    assert detections(custom, speak("Okay Nabu.", 0.5), ["ok_new_v2"]) == ["ok_new_v2"]


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_word_is_named_and_harms_nothing(custom, folder, name):
    with custom.client() as client:
        client.send("detect", names=[name])
        client.send_audio(speak(0.2))
        assert f"cannot load {folder / name}" in client.read().data["text"]
    assert health_of(custom)["restarts"] == 0


def test_a_broken_default_word_stops_the_start(folder, data_dir):
    flags = ["--custom-model-dir", folder, "--wake-word-name", "half", "--data-dir", data_dir]
    result = nookvox("wake", "--uri", "127.0.0.1:0", "--no-zeroconf", *flags)
    assert result.returncode == 1
    assert "half.tflite: it is damaged or cut short" in result.stderr


def test_the_openwakeword_engine(models):
    with Service("wake", "--engine", "openwakeword", "--wake-word-name", "hey_jarvis") as service:
        assert detections(service, speak("Hey Jarvis.", 0.7)) == ["hey_jarvis"]
        with service.client() as client:
            assert "hey_marvin" in [model.name for model in client.describe().wake[0].models]


@pytest.mark.parametrize(
    ("level", "refractory", "scores", "fired"),
    [(1, 0, "0111010", [1, 5]), (2, 0, "1011101", [3]), (1, 3, "1010101", [0, 4]), (1, 2, "1111111", [0])],
)
def test_trigger_level_and_refractory_time(level, refractory, scores, fired):
    trigger = Trigger(0.5, level, refractory)
    assert [step for step, score in enumerate(scores) if trigger.fires(int(score))] == fired


def test_a_client_tunes_its_own_stream_alone_and_gets_scores_only_while_it_asks(wake):
    audio = speak(0.3, "Okay Nabu.", 0.6)

    def listen(client):
        client.send_audio(audio)
        client.send("ping")
        return client.read_until("pong")[:-1]

    with wake.client() as tuned, wake.client() as other:
        tuned.send("nookvox-tune", thresholds={"okay_nabu": 1}, scores=True)
        *scored, last = listen(tuned)
        scores = [score for event in scored for score in event.data["words"]["okay_nabu"]["scores"]]
        assert (last.type, len(scores)) == ("not-detected", len(audio) // 1280)
        assert max(scores) > scored[0].data["words"]["okay_nabu"]["usual"] == 0.5
        assert [event.type for event in listen(other)] == ["detection"]
        tuned.send("nookvox-tune")
        assert [event.type for event in listen(tuned)] == ["detection"]
        tuned.send("nookvox-tune", thresholds={"okay_nabu": "low"})
        assert tuned.read().type == "error"
