"""The page on the installer's layout: a satellite in the kitchen, and its services on a server."""

import re
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from rig.tools import MODELS, ROOT
from support.breaks import frozen
from support.browser import visit
from support.command import VOICE, children
from support.hub import Hub
from support.installed_home import PAGE, InstalledHome
from support.layout import layout_faults
from support.speech import speak
from web.dashboard import test_models_page as models_page
from web.dashboard import test_outages as outages
from web.dashboard.test_models_page import download, press, row, search

pytestmark = pytest.mark.sound_card

TOKEN = "5f0c3e0a9d7b4c21a6e8f1b2c3d4e5f6"
TINY_EN, BASE_EN, SMALL_EN = (f"Systran/faster-whisper-{name}.en" for name in ("tiny", "base", "small"))


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with InstalledHome(tmp_path_factory.mktemp("home")) as home, home.server.call(Hub) as home.hub:
        home.hub.repositories = dict.fromkeys((TINY_EN, BASE_EN, SMALL_EN), models_page.FILES)
        (home.server_dir / "models").unlink()  # downloads must stay out of the shared folder
        for model in ("models/whisper/tiny", "models/whisper/base", f"models/piper/{VOICE}"):
            (home.server_dir / model).parent.mkdir(parents=True, exist_ok=True)
            (home.server_dir / model).symlink_to(MODELS / model)
        restart_services(home, "--model", "base")
        home.page.goto("about:blank")  # each test opens its own, and some count them
        yield home
        assert "Traceback" not in home.satellite.log + home.services.log


def restart_services(home, *flags):
    home.services.stop()
    env = {"NOOKVOX_WEB__URI": "tcp://0.0.0.0:10800", "NOOKVOX_WEB__TOKEN": TOKEN, "HF_HUB_DOWNLOAD_TIMEOUT": "1"}
    home.start_services(flags=flags, env=home.hub.env | env | {"HF_HOME": str(home.folder / "hub")})


def restart_satellite(home):
    home.start_satellite()
    home.remote.wait_for_state(30, link="esphome")


@pytest.fixture
def browser(home):
    return home.browser


@pytest.fixture
def page(home):
    with visit(home.browser, PAGE) as page:
        expect(page.locator("#verdict")).to_have_text("All is well")
        yield page


@pytest.fixture
def server_page(home):
    with visit(home.browser, f"http://{home.server.address}:10800/") as page:
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Open")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_text("Download more").click()
        yield page


@pytest.fixture
def web(home):
    return SimpleNamespace(url=PAGE, connect=lambda: home.kitchen.call(socket.create_connection, ("127.0.0.1", 10800)))


@pytest.fixture
def room(home):
    return SimpleNamespace(remote=home.remote, ctl=home.remote.ctl)


test_uploads = models_page.test_the_newest_upload_wins_and_shows_its_name
test_upload_limit = models_page.test_a_file_at_the_limit_is_refused_in_words_that_make_sense
test_sliders = outages.test_a_slider_follows_another_tab_even_to_a_value_that_it_has_just_sent
test_seventeenth_page = outages.test_a_seventeenth_page_says_why_it_is_refused


def test_with_six_windows_the_oldest_pause_and_mute_works_in_each(home):
    with home.browser.new_context() as context:
        windows = []
        for _ in range(6):
            windows.append(window := context.new_page())
            window.goto(PAGE)
            expect(window.locator("#satellite")).to_be_visible()
        windows[-1].get_by_label("Mute").check()
        home.remote.wait_for_state(muted=True)

        expect(windows[0].locator("#problems")).to_contain_text("open in 4 other windows")
        windows[0].locator("#problems").click()
        expect(windows[0].get_by_label("Mute")).to_be_checked()
        windows[0].get_by_label("Mute").uncheck()
        home.remote.wait_for_state(muted=False)


def test_unmuting_here_turns_home_assistants_switch_off_too(home, page):
    home.hass.call_service("switch.turn_on", entity_id="switch.kitchen_mute")
    expect(page.locator("#verdict")).to_have_text("Muted")
    page.get_by_label("Mute").uncheck()
    home.hass.wait_for_state("switch.kitchen_mute", "off")
    expect(page.locator("#verdict")).to_have_text("All is well")


def test_the_wait_for_a_slow_model_is_shown_as_transcribing(home, page):
    with frozen(*children(home.services.pid, "nookvox.asr")):
        home.microphone.say(speak("Okay Nabu.", 0.5, "What time is it?"))
        expect(page.locator("#phase")).to_have_text(re.compile("Thinking|Transcribing"))
        page.wait_for_timeout(2000)
    expect(page.locator(".turn .key.asr").first).to_have_text(re.compile(r"Transcribe [2-5]\.\d s"))


def test_a_picture_is_refused_as_a_recording(page):
    page.set_input_files("#file", ROOT / "docs/page.png")
    expect(page.locator("#asr-error")).to_contain_text("it is a picture, not a recording")
    page.errors.clear()  # the browser logs the refusal


def test_when_the_satellite_is_killed_a_recording_can_be_stopped_and_no_turn_stays_open(home, page):
    press(page, "Record")
    stop = page.get_by_role("button", name="Stop and transcribe")
    expect(stop).to_be_visible()
    press(page, "Listen now")
    expect(page.locator(".turn").first).to_contain_text("Listening…")
    home.satellite.kill()
    expect(page.locator("#verdict")).to_have_text("Reconnecting…")
    stop.click()
    expect(page.locator("#asr-error")).to_contain_text("does not answer")

    restart_satellite(home)
    expect(page.locator("#verdict")).to_have_text("All is well")
    expect(page.locator(".turn", has_text="Listening…")).to_have_count(0)
    expect(page.locator("#satellite-error")).to_be_empty()
    page.errors.clear()


def test_the_search_on_the_servers_page(server_page):
    models_page.test_a_search_finds_a_language_by_its_own_name_and_by_its_code(server_page)


def test_downloads_show_their_size_can_be_cancelled_and_end(home, server_page):
    page, hub = server_page, home.hub
    expect(search(page, "whisper tiny.en")).to_contain_text(re.compile(r"78\sMB"))
    hub.faults = {TINY_EN: "slow", BASE_EN: "silent", SMALL_EN: "dropped-no-range"}
    for name in ("tiny.en", "base.en", "small.en"):
        download(page, name)
    expect(row(page, "tiny.en")).to_contain_text(re.compile(r"[4-7]\sMB of 8\sMB"))
    press(page, "Cancel tiny.en")
    expect(row(page, "base.en")).to_contain_text("the host sent nothing for 1 s, in 4 tries")
    expect(row(page, "small.en")).to_contain_text("broke off, in 4 tries")
    for name in ("base.en", "small.en"):
        press(page, f"Dismiss {name}")
    expect(page.locator('#models [data-model$=".en"]')).to_have_count(0)
    assert list(home.server_dir.glob("models/.incoming/*")) == []


def test_a_model_that_is_put_to_use_on_the_server_lasts_and_answers_the_kitchen(home, page, server_page):
    expect(server_page.locator("[data-choice=asr]")).to_contain_text("It is set by the flag --model")
    restart_services(home)
    for name in ("tiny", "base"):  # either may be the automatic choice
        expect(row(server_page, name)).to_contain_text(re.compile("In use|Use"))
    name = "tiny" if "In use" in row(server_page, "base").inner_text() else "base"
    press(server_page, f"Use {name}")
    expect(row(server_page, name)).to_contain_text("In use")

    restart_services(home)
    expect(page.locator("[data-role=asr]")).to_contain_text(re.compile(f"Ready.*{name}.*Chosen on the page", re.DOTALL))
    expect(page.locator("#models-card")).to_be_hidden()
    home.microphone.say(speak("Okay Nabu.", 0.5, "What time is it?"))
    expect(page.locator(".turn").first).to_contain_text("what time is it", ignore_case=True)
    server_page.errors.clear()  # the browser logs each try to reconnect


def test_with_large_text_on_a_phone_no_word_breaks_and_nothing_is_cut(home):
    with visit(home.browser, PAGE, **models_page.PHONE) as page:
        expect(page.locator("#verdict")).to_have_text("All is well")
        for percent in (100, 200):
            page.evaluate(f"document.documentElement.style.fontSize = '{percent}%'")
            assert layout_faults(page) == [], percent
