"""The page in headless Chromium, against `nookvox run`."""

import re
from contextlib import closing

import pytest
from aioesphomeapi import ZERO_NOISE_PSK, MediaPlayerState
from playwright.sync_api import expect

from hardware import machines
from nookvox.core.ipc import reports
from rig.tools import MODELS
from rig.waiting import wait_until
from support.browser import chromium, visit
from support.client import Client
from support.command import VOICE, free_port
from support.esphome_client import KEY, EsphomeClient
from support.ingress import PREFIX, Ingress
from support.radio import Radio
from support.satellite import ctl
from support.scripted_room import Dialler, PipedMicrophone, Room
from support.speech import RATE, save, speak
from support.trained import add_trained_word
from support.web import AllRoles, Web

SENTENCE = "Please turn on the kitchen light."
MARKUP = '<img src=x onerror="document.title=1"> & <b>bold</b>'
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    """With a graphics card that has no driver, and only two models."""
    folder = tmp_path_factory.mktemp("home")
    for model in ("models/whisper/base", f"models/piper/{VOICE}", "cache"):
        (folder / model).parent.mkdir(parents=True, exist_ok=True)
        (MODELS / model).mkdir(exist_ok=True)
        (folder / model).symlink_to(MODELS / model)
    env = machines.described(machines.NO_DRIVER, folder)
    (folder / "home.yaml").write_text("entities: [{name: Tado, domain: climate}]")
    env["NOOKVOX_ASR__HOME"] = str(folder / "home.yaml")
    with closing(PipedMicrophone(folder / "microphone")) as microphone:
        flags = ["--mic-command", microphone.command, "--snd-command", "sh -c 'cat > /dev/null'", "--duck-volume", "1"]
        with AllRoles(
            folder, "--name", "Kitchen <i>", "--model", "base", "--cpu-threads", "2", *flags, env=env
        ) as home:
            home.folder, home.microphone = folder, microphone
            yield home
            assert home.stop() == 0
            assert "Traceback" not in home.log


@pytest.fixture(scope="module")
def browser(models, tmp_path_factory):
    with chromium(save(tmp_path_factory.mktemp("browser") / "speech.wav", speak(0.5, SENTENCE, 0.5))) as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, home):
    with visit(browser, home.url) as page:
        expect(page.locator("#verdict")).to_have_text("1 warning")  # it has not been added to Home Assistant
        yield page


def state(home):
    return ctl(home.folder / "satellite/0", "state")


def test_it_shows_each_plan_and_why_the_gpu_is_unused(page, home):
    asr = page.locator("[data-role=asr]")
    expect(asr).to_contain_text(re.compile("Ready.*base.*cpu.*int8.*The model that was named.*driver", re.DOTALL))
    expect(page.locator("[data-role=tts]")).to_contain_text(VOICE)
    expect(page.locator("[data-role=wake]")).to_contain_text("okay_nabu")
    expect(page.locator("#satellite-name")).to_have_text("Kitchen <i>")
    assert home.fetch("/healthz").json["roles"] == dict.fromkeys(("satellite", "wake", "asr", "tts"), "ok")


def test_speech_through_the_browsers_microphone_or_from_a_file_becomes_text(page, tmp_path):
    page.get_by_role("button", name="Record", exact=True).click()
    stop = page.get_by_role("button", name="Stop and transcribe")
    expect(stop).to_be_visible()
    page.wait_for_timeout(1000 * (len(speak(SENTENCE)) / RATE + 1.5))
    stop.click()
    expect(page.locator("#transcript .heard")).to_contain_text("turn on the kitchen light", ignore_case=True)

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a recording").click()
    chooser.value.set_files(save(tmp_path / "morning.wav", speak("Good morning.")))
    expect(page.locator("#transcript .heard")).to_contain_text("good morning", ignore_case=True)
    expect(page.locator(".turn")).to_have_count(0)


def test_a_voice_plays(page):
    page.get_by_label("Text to speech").fill("Good morning.")
    page.get_by_role("button", name="Speak").click()
    player = page.locator("#player")
    wait_until(lambda: player.evaluate("player => player.currentTime > 0.2"), "the voice to play")
    assert 0.5 < player.evaluate("player => player.duration") < 2


def test_a_new_wake_word_is_listed_and_can_be_chosen_and_a_phrase_that_cannot_work_is_refused(page, home):
    model = add_trained_word(home.folder, "my_word")
    for word in ("my_word", "okay_nabu"):
        page.select_option("#word", word)
        page.click("#use-word")
        expect(page.locator("#word-result")).to_have_text(f"The satellite now listens for {word}.")
        assert state(home)["wake_words"] == [word]
    model.unlink()

    page.fill("#phrase", "?!")
    page.click("#train")
    expect(page.locator("#train-error")).to_contain_text("no letters")
    page.errors.clear()  # the browser logs the refusal


def test_a_spoken_turn_appears_with_its_score_reply_and_times(page, home):
    expect(page.locator("#level-text")).to_have_text(re.compile(r"\u2212[56]\d dB"))
    expect(page.locator(".word")).to_contain_text("Peak 0.0")
    home.microphone.say(speak("Okay Nabu.", 0.5, "Repeat after me: good morning."))
    expect(page.locator(".word")).to_contain_text(re.compile(r"Peak (0\.[5-9]|1\.00)"))
    turn = page.locator(".turn")
    expect(turn.locator(".reply")).to_contain_text("good morning", ignore_case=True)
    expect(turn).to_have_count(1)
    expect(turn).to_contain_text(re.compile("Okay Nabu.*Listen.*Answer.*Synthesize.*Play", re.DOTALL))
    assert b'nookvox_stage_seconds_count{role="satellite",stage="play"} 1' in home.fetch("/metrics").body


def test_markup_in_a_transcript_its_repair_and_the_reply_shows_as_text(page, home):
    hass = Dialler(home)
    expect(page.locator("#satellite-link")).to_have_text("Home Assistant is connected over Wyoming")
    page.get_by_role("button", name="Listen now").click()
    hass.expect("run-pipeline")
    reports.send(home.folder, reports.Transcribed("the client", MARKUP, f"first {MARKUP}", 1, 0.1, True))
    hass.send("transcript", text=MARKUP)
    hass.send("synthesize", text=f"<script>{MARKUP}")
    turn = page.locator(".turn").first
    expect(turn.locator(".reply")).to_have_text(f"<script>{MARKUP}")
    expect(turn.locator(".heard")).to_have_text(MARKUP)
    expect(turn.locator(".repair q")).to_have_text(f"first {MARKUP}")
    assert page.locator("main img, main script, .heard *").count() == 0
    expect(turn).to_have_attribute("data-turn", state(home)["turn"])
    page.get_by_role("button", name="Stop").click()
    expect(turn.locator(".stopped")).to_have_text("Stopped.")
    expect(page.locator("#phase")).to_have_text("Standing by")
    hass.hang_up()
    ctl(home.folder / "satellite/0", "forget-key")


def test_another_satellites_command_and_its_repair_are_shown_here_and_to_no_wyoming_peer(page, home):
    with Client(home.port_of("asr")) as peer, Client(home.port_of("asr")) as hass:
        assert "Tado" in hass.transcribe(speak(0.3, "Turn off the Tado.", 0.2))
        shown = re.compile("Client 127.0.0.1.*off the Tado.*Repaired from .*off the", re.DOTALL)
        expect(page.locator(".turn").first).to_contain_text(shown)
        peer.send("describe")
        assert "off the" not in str(peer.read(partials=True))


def test_it_works_below_a_prefix_in_the_dark_on_a_phone_and_by_keyboard(browser, home):
    with (
        Ingress(home.web_port) as ingress,
        visit(browser, ingress.origin + PREFIX, color_scheme="dark", **PHONE) as page,
    ):
        expect(page.locator("#models li")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 22)")
        reached = []
        while "mute" not in reached[-1:] and len(reached) < 10:
            page.keyboard.press("Tab")
            reached.append(page.evaluate("document.activeElement.id || document.activeElement.ariaLabel"))
        sliders = ["Threshold for Okay Nabu", "volume", "music-volume", "end-silence"]
        assert reached == [*sliders, "trigger", "stop", "mute"]
        for muted in (True, False):
            page.keyboard.press("Space")
            expect(page.locator("#phase")).to_have_text("Muted" if muted else "Standing by")
            assert state(home)["muted"] is muted
            expect(page.locator("#level-text")).to_contain_text("muted" if muted else "dB")


def test_the_page_and_the_esphome_entities_follow_each_other(browser, data_dir, tmp_path):
    port = free_port()
    with closing(Room(tmp_path, data_dir)) as room, Web(data_dir) as web, closing(Radio()) as radio:
        room.start("--esphome-uri", f"127.0.0.1:{port}")
        with EsphomeClient(port, ZERO_NOISE_PSK) as first:
            first.call("noise_encryption_set_key", KEY.encode())
        with visit(browser, web.url) as page:
            with EsphomeClient(port, KEY, as_assistant=True) as hass:
                expect(page.locator("#satellite-link")).to_have_text("Home Assistant is connected over ESPHome")
                for label, name, ours, theirs in [
                    ("Volume", "Voice volume", 40, 65),
                    ("End of speech", "End of speech wait", 1.5, 2),
                ]:
                    page.get_by_label(label).fill(str(ours))
                    hass.wait_for(name, state=ours)
                    page.get_by_label(label).blur()
                    hass.command("number", name, theirs)
                    expect(page.get_by_label(label)).to_have_value(str(theirs))
                for label, state in (("Wake sound", False), ("Mute", True)):
                    page.get_by_label(label).set_checked(state)
                    hass.wait_for(label, state=state)
                    hass.command("switch", label, not state)
                    expect(page.get_by_label(label)).to_be_checked(checked=not state)

                hass.music(media_url=f"{radio.url}/live", volume=0.25)
                expect(page.get_by_label("Music")).to_have_value("25")
                page.get_by_role("button", name="Pause music").click()
                hass.wait_for("Media player", state=MediaPlayerState.PAUSED)
                hass.music(media_url=f"{radio.url}/missing")
                expect(page.locator("#problems")).to_contain_text("answered with status 404")
            page.once("dialog", lambda dialog: dialog.accept())
            page.get_by_role("button", name="Forget the key").click()
            room.remote.wait_for_state(has_key=False)


def test_a_held_arrow_key_loses_no_step(page, home):
    for label, end in (("Volume", "75"), ("Threshold for Okay Nabu", "0.25")):
        slider = page.get_by_label(label)
        before = slider.input_value()
        slider.fill("100" if label == "Volume" else "0.5")
        slider.focus()
        for _ in range(25):
            page.keyboard.press("ArrowLeft", delay=10)
        assert slider.input_value() == end
        if label == "Volume":
            wait_until(lambda: state(home)["volume"] == 75, "the last step to arrive")
        slider.fill(before)
    expect(page.get_by_role("button", name="Reset to")).to_be_hidden()


ATTEMPTS = """async (url) => {
    await fetch(url + "page/satellite", {method: "POST", mode: "no-cors", body: '{"command": "mute"}'}).catch(() => {});
    const frame = Object.assign(document.createElement("iframe"), {src: url});
    await new Promise((resolve) => { frame.onload = resolve; document.body.append(frame); });
    return fetch(url + "page/models").then((response) => response.text(), () => "unreadable");
}"""


def test_another_site_in_the_same_browser_cannot_read_act_or_frame(browser, home):
    with Ingress(home.web_port) as other, browser.new_context() as context:
        page = context.new_page()
        page.goto(other.origin)
        with page.expect_request(home.url + "page/satellite"):
            assert page.evaluate(ATTEMPTS, home.url) == "unreadable"
        assert page.frames[1].locator("#verdict").count() == 0
    assert not state(home)["muted"]


def test_beside_a_lone_satellite_what_is_changed_takes_effect_and_outlasts_a_restart(browser, data_dir, tmp_path):
    token, wake_word = "correct-horse-battery", speak(0.3, "Okay Nabu.", 0.8)
    with closing(Room(tmp_path, data_dir)) as room, Web(data_dir, "--token", token) as web:
        room.start("--threshold", "1")
        with visit(browser, web.url) as page:
            for attempt in ("not-the-token", token):
                page.get_by_label("Token").fill(attempt)
                page.keyboard.press("Enter")
                if attempt != token:
                    expect(page.get_by_role("alert").first).to_have_text("That is not the token.")
            expect(page.locator("[data-role=asr]")).to_contain_text("Not running")
            expect(page.locator("#try")).to_be_hidden()
            expect(page.locator(".word")).to_contain_text("Peak")

            room.microphone.say(wake_word)
            expect(page.locator(".word")).to_contain_text(re.compile(r"Peak (0\.[5-9]|1\.00)"))
            expect(page.locator(".word")).to_contain_text("Set the threshold below")
            assert room.remote.all("detection") == []
            page.get_by_label("Threshold for Okay Nabu").fill("0.4")
            expect(page.get_by_role("button", name="Reset to 1.00")).to_be_visible()
            room.microphone.say(wake_word)
            expect(page.locator(".turn")).to_contain_text("no asr service is set", ignore_case=True)
            expect(page.locator("#last-failure")).to_contain_text("no asr service is set", ignore_case=True)

            page.get_by_label("Volume").fill("35")
            page.get_by_label("Keep turns").uncheck()
            expect(page.locator(".turn")).to_have_count(0)
            wait_until(lambda: room.ctl("state")["volume"] == 35, "the volume to be set")

        room.start("--threshold", "1")
        with Web(data_dir) as restarted, visit(browser, restarted.url) as page:
            expect(page.get_by_label("Threshold for Okay Nabu")).to_have_value("0.4")
            expect(page.get_by_label("Volume")).to_have_value("35")
            room.microphone.say(wake_word)
            room.remote.expect("error")
            room.microphone.stalled = True
            expect(page.locator("#no-turns")).to_have_text("Turns are not kept.")
            page.get_by_role("button", name="Reset to 1.00").click()
            expect(page.get_by_label("Threshold for Okay Nabu")).to_have_value("1")
            expect(page.locator("#problems")).to_contain_text("sends no audio")
