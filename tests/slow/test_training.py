"""Real training, which takes minutes, and the word that comes of it in a real Home Assistant."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from pyopen_wakeword import OpenWakeWord, OpenWakeWordFeatures

from nookvox.wake.engines.openwakeword.features import CONTEXT_SAMPLES
from rig.network import Network
from rig.process import Process
from rig.waiting import wait_until
from support.browser import chromium, visit
from support.client import pcm
from support.command import NOOKVOX, Service, children, data_dir_with_models, nookvox
from support.home import Home
from support.speech import save, speak
from support.web import Web

PHRASE = "Hey computer."
TRAINING_S = 1800


@pytest.fixture(scope="module")
def trained(models, tmp_path_factory):
    folder = data_dir_with_models(tmp_path_factory.mktemp("trained"))
    recording, mistake = save(folder / "me.wav", speak(1, PHRASE, 1)), save(folder / "tv.wav", speak("Hey, commuter."))
    flags = ["--recordings", recording, "--mistakes", mistake, "--sample", folder / "sample.wav"]
    result = nookvox("train", "hey computer", *flags, "--data-dir", folder, timeout=TRAINING_S)
    assert result.returncode == 0, result.stderr
    assert "it heard" in result.stdout and "warning" not in result.stderr
    assert (folder / "sample.wav").read_bytes().startswith(b"RIFF")
    return folder / "wake-words/hey_computer.tflite"


def test_the_word_reaches_a_running_satellite_is_chosen_on_the_device_page_and_switches_the_lamp(trained, tmp_path):
    select = "select.kitchen_wake_word"
    with Network() as network:
        home = Home(network, None, tmp_path, link="esphome")
        (tmp_path / "server/wake-words").mkdir()
        shutil.copy(trained, tmp_path / "server/wake-words")

        def options():
            return home.hass.rest("GET", f"/api/states/{select}")["attributes"].get("options", [])

        wait_until(lambda: "Hey Computer" in options() and home.hass.state(select) == "Okay Nabu", "the word", 90)
        home.hass.call_service("select.select_option", entity_id=select, option="Hey Computer")
        home.remote.wait_for_state(wake_words=["hey_computer"])

        home.say(speak(1, "Hey, commuter.", 1, PHRASE, 0.5, "Turn on the lamp."))

        home.hass.wait_for_state("light.lamp", "on")
        assert home.remote.all("detection", "name") == ["hey_computer"]
        home.close()


def test_pyopen_wakeword_scores_the_file_as_we_do(trained):
    audio = speak(3, "Good morning.", 1, PHRASE, 1.5)
    audio = audio[: len(audio) // 1280 * 1280] + np.random.default_rng(0).normal(0, 1e-3, len(audio) // 1280 * 1280)
    with Service("wake", data_dir=trained.parents[1]) as wake, wake.client() as client:
        client.send("detect", names=["hey_computer"])
        client.send("nookvox-tune", scores=True)
        client.send_audio(audio)
        client.send("ping")
        events = [event for event in client.read_until("pong") if event.type == "nookvox-scores"]
    ours = [score for event in events for score in event.data["words"]["hey_computer"]["scores"]]

    features, word = OpenWakeWordFeatures.from_builtin(), OpenWakeWord.from_model(trained)
    # Its steps begin where our context does, and its embeddings leave 4 frames of 160 samples for the next step.
    chunks = map(pcm, [np.zeros(CONTEXT_SAMPLES + 4 * 160), *audio.reshape(-1, 1280), np.zeros(1280)])
    theirs = [s for chunk in chunks for each in features.process_streaming(chunk) for s in word.process_streaming(each)]

    assert max(ours) > 0.9
    assert theirs[-50:] == pytest.approx(ours[-50:], abs=0.02)


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing_behind_and_the_old_word_as_it_was(trained, interruption):
    folder, before = trained.parents[1], trained.read_bytes()
    with Process([NOOKVOX, "train", "hey computer", "--replace", "--data-dir", folder]) as training:
        training.wait_for_log("Making examples", 120)
        workers = children(training.pid)
        training.send_signal(interruption)
        assert training.wait() == 130 and "Traceback" not in training.log
    assert workers and not any(Path(f"/proc/{pid}").exists() for pid in workers)
    assert list(trained.parent.iterdir()) == [trained] and trained.read_bytes() == before


def test_the_page_trains_a_word_and_tries_it(trained, data_dir, tmp_path):
    with (
        Service("wake", data_dir=data_dir) as wake,
        Web(data_dir, "--wake-uri", wake.uri) as web,
        chromium(save(tmp_path / "speech.wav", speak(0.5, "Hello kitchen.", 1.5))) as browser,
        visit(browser, web.url) as page,
    ):
        page.fill("#phrase", "hello kitchen")
        page.click("#train")
        expect(page.locator("#sample")).to_be_visible(timeout=120_000)
        page.wait_for_function("() => document.querySelector('#sample').duration > 0.5")
        expect(page.locator("#trained")).to_contain_text("Hello Kitchen is ready", timeout=1000 * TRAINING_S)
        expect(page.locator("#word")).to_have_value("hello_kitchen")
        page.click("#try-word")
        expect(page.locator("#word-result")).to_have_text("It heard hello_kitchen.", timeout=15_000)
