"""The page's models, voices and uploads in headless Chromium, with the web role in a process of its own."""

import re
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from babel import Locale
from playwright.sync_api import expect

from hardware import machines
from nookvox.asr.engines.parakeet.catalogue import CATALOGUE as PARAKEETS
from nookvox.core.ipc import reports
from nookvox.models.piper_voices import catalogue as published_voices
from rig.process import Process
from rig.tools import MODELS
from rig.waiting import wait_until
from support.browser import chromium, visit
from support.client import Client
from support.command import NOOKVOX, VOICE, children, free_port
from support.health import health_of
from support.hub import Hub
from support.layout import layout_faults
from support.parakeet import published_files
from support.scripted_room import Room
from support.speech import save, speak, words
from support.voices import save_constant_voice, save_voice
from support.web import Web

OWN_VOICE = "en_GB-northern_english-mine"
WEIGHTS = np.random.default_rng(0).bytes(8_000_000)
FILES = {"config.json": b"{}", "vocabulary.txt": b"a\n", "model.bin": WEIGHTS}
# Whatever speed is measured, `auto` means tiny here, on one thread.
SMALL_HOST = replace(machines.SMALL_CONTAINER, memory_mb=900)
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
NOT_FOUND = """(languages) => languages.filter(([code, name]) => {
    Object.assign(document.getElementById("filter"), {value: name}).dispatchEvent(new Event("input"));
    return !document.querySelector(`#available [data-model^="piper/${code}_"]`);
})"""


class Host:
    """The services, and a web role that shares only their data folder and does not know their folder of voices."""

    def __init__(self, folder, hub):
        self.folder, self.port, self.services = folder, free_port(), None
        for model in ("models/whisper/tiny", "models/whisper/base", f"models/piper/{VOICE}", "cache"):
            (folder / model).parent.mkdir(parents=True, exist_ok=True)
            (MODELS / model).mkdir(exist_ok=True)
            (folder / model).symlink_to(MODELS / model)
        self.voices = folder / "more-voices"
        self.voices.mkdir()
        save_voice(self.voices / f"{OWN_VOICE}.onnx", audio={"sample_rate": 16000})
        self.env = hub.env | machines.described(SMALL_HOST, folder) | {"HF_HOME": str(folder / "hub")}
        self.env |= {f"NOOKVOX_{role}__URI": f"tcp://127.0.0.1:{self.port}" for role in ("WAKE", "ASR", "TTS")}
        self.env |= {"HF_HUB_DOWNLOAD_TIMEOUT": "1", "NOOKVOX_SATELLITE__URI": "tcp://127.0.0.1:0"}

    def start(self, *flags, roles=("asr", "tts")):
        self.close()
        flags = ["--no-zeroconf", "--data-dir", self.folder, "--custom-voice-dir", self.voices, *flags]
        self.services = Process([NOOKVOX, "run", *roles, *flags], env=self.env)
        self.services.wait_for_log("tts: ready on", 120)

    def running(self):
        """The model and the default voice, as Home Assistant is told."""
        with Client(self.port) as client:
            info = client.describe()
        return info.asr[0].models[0].name, info.tts[0].voices[0].name

    def leftovers(self):
        return sorted(path.name for path in self.folder.glob("models/.incoming/*"))

    def close(self):
        if self.services:
            with self.services:
                assert self.services.stop() == 0
                assert "Traceback" not in self.services.log


@pytest.fixture(scope="module")
def hub():
    with Hub() as hub:
        hub.repositories = {f"Systran/faster-whisper-{name}": FILES for name in ("tiny.en", "base.en", "small.en")}
        yield hub


@pytest.fixture(scope="module")
def host(models, hub, tmp_path_factory):
    with closing(Host(tmp_path_factory.mktemp("host"), hub)) as host, Web(host.folder, env=host.env) as host.web:
        host.start(roles=("wake", "asr", "tts"))
        yield host
        assert "Traceback" not in host.web.log


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def tabs(browser, host):
    with visit(browser, host.web.url) as first, visit(browser, host.web.url) as second:
        for tab in (first, second):
            tab.on("dialog", lambda dialog: dialog.accept())
            tab.get_by_text("Download more").click()
        yield first, second


@pytest.fixture
def page(tabs):
    return tabs[0]


@pytest.fixture
def other(tabs):
    return tabs[1]


def row(page, name):
    return page.locator(f'#models [data-model$="/{name}"]')


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def search(page, text):
    page.get_by_label("Search voices and models").fill(text)
    return page.locator("#available li")


def download(page, name):
    search(page, name)
    press(page, f"Download {name}")


def test_a_download_shows_its_size_first_can_be_cancelled_and_appears_and_goes_in_every_tab(page, other, host, hub):
    assert all(re.search(r"\d\s[MG]B", text) for text in search(page, "").all_inner_texts())
    expect(search(page, "whisper tiny.en")).to_contain_text(re.compile(r"78\sMB"))
    hub.faults["Systran/faster-whisper-tiny.en"] = "slow"
    download(page, "tiny.en")
    expect(row(other, "tiny.en")).to_contain_text(re.compile(r"[4-7]\sMB of 8\sMB"))
    cancel = other.get_by_role("button", name="Cancel tiny.en").element_handle()
    before = row(other, "tiny.en").locator("progress").get_attribute("value")
    expect(row(other, "tiny.en").locator("progress")).not_to_have_attribute("value", before)
    cancel.click()  # the same button, although the figures have moved on
    expect(row(page, "tiny.en")).to_have_count(0)
    assert (host.leftovers(), children(host.web.pid, "download")) == ([], [])

    hub.faults.clear()
    download(page, "tiny.en")
    expect(other.get_by_role("button", name="Use tiny.en")).to_be_visible()
    assert (host.folder / "models/whisper/tiny.en/model.bin").read_bytes() == WEIGHTS
    press(other, "Remove tiny.en")
    expect(page.get_by_role("button", name="Download tiny.en")).to_be_visible()
    assert not (host.folder / "models/whisper/tiny.en").exists()


def test_downloads_that_hang_fail_or_are_cut_end_and_are_resumed_or_dismissed(page, other, host, hub):
    hub.faults = {"Systran/faster-whisper-base.en": "silent", "Systran/faster-whisper-small.en": "dropped-no-range"}
    for name in ("base.en", "small.en", "medium.en"):
        download(page, name)
    expect(row(page, "medium.en")).to_contain_text("Hugging Face refuses or lacks it")
    expect(row(page, "small.en")).to_contain_text(re.compile(r"carries on from 4\sMB.*broke off, in 4 tries"))
    assert host.leftovers() == ["whisper-small.en"]
    del hub.faults["Systran/faster-whisper-small.en"]
    press(page, "Try again small.en")
    expect(page.get_by_role("button", name="Remove small.en")).to_be_visible()
    assert hub.offsets[-1] == len(WEIGHTS) // 2
    expect(row(page, "base.en")).to_contain_text("the host sent nothing for 1 s, in 4 tries")
    for label in ("Dismiss base.en", "Dismiss medium.en", "Remove small.en"):
        press(page, label)
    expect(other.locator('#models [data-model$=".en"]')).to_have_count(0)
    assert host.leftovers() == []


def test_a_download_ends_with_a_web_role_that_is_killed_and_is_then_shown_as_interrupted(page, host, hub):
    hub.faults = {"Systran/faster-whisper-tiny.en": "slow"}
    with Web(host.folder, env=host.env) as second:
        assert second.fetch("/page/models", {"action": "download", "kind": "whisper", "name": "tiny.en"}).status == 200
        expect(row(page, "tiny.en")).to_contain_text(re.compile(r"is downloading it: [4-7]\sMB"))
        second.kill()
        expect(row(page, "tiny.en")).to_contain_text(re.compile(r"interrupted at [4-7]\sMB"))
    expect(page.get_by_role("button", name="Resume tiny.en")).to_be_visible()
    press(page, "Dismiss tiny.en")
    expect(row(page, "tiny.en")).to_have_count(0)
    assert host.leftovers() == []


def test_the_newest_upload_wins_and_shows_its_name(page, tmp_path):
    held = []
    page.route("**/page/transcribe", lambda route: held.append(route), times=1)
    page.set_input_files("#file", save(tmp_path / "first.wav", speak("Good evening.")))
    expect(page.locator("#transcript")).to_have_text("Transcribing first.wav…")
    with page.expect_event("requestfailed"):  # the first is given up, so its answer can never come late
        page.set_input_files("#file", save(tmp_path / "<b>second.wav", speak("Good morning.")))
    expect(page.locator("#transcript")).to_contain_text(re.compile("good morning.*<b>second.wav", re.IGNORECASE))
    expect(page.locator("#asr-error")).to_be_empty()


@pytest.mark.parametrize(
    ("size_bytes", "fact"), [(64_200_000, "has 64.2 MB, which is over"), (64_000_001, "is just over")]
)
def test_a_file_at_the_limit_is_refused_in_words_that_make_sense(page, tmp_path, size_bytes, fact):
    with (tmp_path / "long.wav").open("wb") as file:
        file.truncate(size_bytes)
    page.set_input_files("#file", tmp_path / "long.wav")
    expect(page.locator("#asr-error")).to_contain_text(f"“long.wav” {fact} the limit of 64 MB for an upload. Save it")
    expect(page.locator("#transcript")).to_be_empty()


def test_a_search_finds_a_language_by_its_own_name_and_by_its_code(page):
    searches = {"Deutsch": "de_DE", "german": "de_DE", "en-US": "en_US", "EN_us": "en_US", "francais": "fr_FR"}
    searches |= {"русский": "ru_RU", "português brasil": "pt_BR"}
    for text, language in searches.items():
        wanted = [name for name, voice in published_voices().items() if voice.language == language and name != VOICE]
        assert search(page, text).locator("p:not(.faint)").all_inner_texts() == wanted, text
    languages = {voice.language.partition("_")[0] for voice in published_voices().values()}
    assert page.evaluate(NOT_FOUND, [(code, Locale(code).language_name) for code in languages]) == []
    expect(search(page, "ljspeech medium")).to_have_text("What fits is in the list above.")
    expect(search(page, "Klingon")).to_have_text("Nothing fits.")


def test_a_model_and_a_voice_are_put_to_use_while_the_old_ones_serve(page, other, host):
    command = speak("Turn on the kitchen light.")
    expect(page.locator("[data-choice=tts]")).to_contain_text("An assistant in Home Assistant names its own")
    assert host.running() == ("tiny", VOICE)
    with Client(host.port) as speaking, Client(host.port) as waiting:
        assert waiting.synthesize("Hello.")[1] == 22050
        speaking.send("transcribe", language="en")
        speaking.send_chunks(command[:8000])
        for name in ("base", OWN_VOICE):
            press(page, f"Use {name}")
        for name in ("base", OWN_VOICE):
            expect(row(other, name)).to_contain_text("In use")
        speaking.send_audio(command[8000:])  # it was begun on the old model, and is finished there
        assert words(speaking.read().data["text"]) == "turn on the kitchen light"
        assert waiting.synthesize("Hello.")[1] == 16000
        assert waiting.synthesize("Hello.", name=VOICE)[1] == 22050
    assert host.running() == ("base", OWN_VOICE)
    expect(other.locator("#voice")).to_have_value(OWN_VOICE)
    expect(other.locator("[data-role=asr]")).to_contain_text(re.compile("base.*Chosen on the page"))
    wait_until(lambda: len(children(host.services.pid, "workers")) == 3, "the old workers to end")
    refusal = host.web.fetch("/page/models", {"action": "remove", "kind": "whisper", "name": "base"})
    assert "base is in use" in refusal.json["error"]["message"]


def test_one_that_fails_its_self_test_leaves_the_old_in_use_and_says_why(page, other, host, hub):
    hub.repositories[PARAKEETS["parakeet"].repository] = published_files()
    before = host.running()
    download(page, "parakeet")
    save_constant_voice(host.voices / "mute.onnx", 0)
    for name in ("mute", "parakeet"):
        press(page, f"Use {name}")
    expect(row(other, "mute")).to_contain_text(re.compile(f"so {before[1]} stays.*it is silent"))
    expect(row(other, "parakeet")).to_contain_text(re.compile(f"so {before[0]} stays.*but the model heard"))
    assert host.running() == before
    assert health_of(host.port)["healthy"]
    press(other, "Dismiss mute")
    expect(row(page, "mute").locator(".error")).to_have_count(0)


def test_with_large_text_on_a_phone_no_word_breaks_and_nothing_is_cut(browser, host, tmp_path):
    stages_s = {"listen": 2.1, "asr": 0.3, "handle": 0.1, "tts": 0.2, "play": 1.4}
    turn = reports.Turn("1", 0, "Okay Nabu", "Turn on the thermostat.", "Turn on the thermos", "Done.", None, stages_s)
    with closing(Room(tmp_path, host.folder)) as room, visit(browser, host.web.url, **PHONE) as page:
        room.start("--name", "Conservatory")
        reports.send(host.folder, replace(turn, ended=True))
        for part in (".word", ".repair", "#word", "#choices"):
            expect(page.locator(part)).to_be_visible()
        for summary in page.locator("summary").all():
            summary.click()
        for name in (VOICE, OWN_VOICE):
            page.select_option("#voice", name)
            expect(page.locator("#voice-name")).to_have_text(name)
        expect(search(page, "en_GB").filter(has_text="southern_english_female")).to_have_count(1)  # the longest name
        for percent in (100, 200):
            page.evaluate(f"document.documentElement.style.fontSize = '{percent}%'")
            assert layout_faults(page) == [], percent


def test_a_choice_outlasts_a_restart_and_can_be_given_back(page, host):
    for name in ("base", OWN_VOICE):
        expect(row(page, name)).to_contain_text("In use")
    host.start("--no-word-check")  # with which the miniature Parakeet passes
    assert host.running() == ("base", OWN_VOICE)
    press(page, "Use parakeet")
    expect(row(page, "parakeet")).to_contain_text("In use")
    with Client(host.port) as client:
        assert set(client.transcribe(speak("Turn on the light."), language="ru").split()) == {"да"}
    press(page, "Choose automatically")
    expect(row(page, "tiny")).to_contain_text("In use")
    expect(page.locator("[data-choice=asr]")).to_contain_text("nookvox chooses the model")


def test_a_setting_that_overrides_is_named_and_a_choice_that_no_longer_works_stops_no_start(page, host):
    expect(row(page, OWN_VOICE)).to_contain_text("In use")
    (host.voices / f"{OWN_VOICE}.onnx").unlink()
    host.start("--model", "tiny")
    assert host.running() == ("tiny", VOICE)
    expect(page.locator("[data-choice=asr]")).to_contain_text("It is set by the flag --model, which goes before")
    expect(page.get_by_role("button", name="Use base")).to_have_count(0)
    refusal = host.web.fetch("/page/choice", {"action": "use", "role": "asr", "name": "base"})
    assert "the flag --model goes before this page" in refusal.json["error"]["message"]
    expect(page.locator("[data-choice=tts]")).to_contain_text(re.compile(f"so {VOICE} stays.*is not among the models"))
    press(page, "Use the standard voice")
    expect(page.locator("[data-choice=tts]")).to_contain_text("nookvox uses its standard voice")
