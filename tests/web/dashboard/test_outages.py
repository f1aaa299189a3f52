"""The page in headless Chromium, when the satellite, the web role or the browser's connections give out."""

import re
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from support.browser import chromium, visit
from support.command import data_dir_with_models
from support.scripted_room import Dialler, Room
from support.speech import speak
from support.web import Web


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def room(models, asr, tts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    with closing(Room(folder, data_dir_with_models(folder / "data"))) as room:
        room.flags = ["--asr-uri", asr.uri, "--tts-uri", tts.uri]
        room.start(*room.flags)
        yield room


@pytest.fixture(scope="module")
def web(room):
    with Web(room.data_dir) as web:
        yield web


def test_a_satellite_that_home_assistant_has_not_added_says_so(browser, web, asr):
    with visit(browser, web.url) as page:
        expect(page.locator("#verdict")).to_have_text("1 warning")
        expect(page.locator("#problems")).to_contain_text("Home Assistant has not added this satellite")
        expect(page.locator("[data-role=asr]")).to_contain_text(re.compile(f"Ready.*{asr.port}", re.DOTALL))


def test_unmuted_here_while_home_assistants_switch_is_on_it_says_so(browser, web, room):
    with visit(browser, web.url) as page:
        hass = Dialler(room.satellite)
        hass.send("pause-satellite")
        expect(page.locator("#verdict")).to_have_text("Muted")
        page.get_by_label("Mute").uncheck()
        expect(page.locator("#problems [data-tone=bad]")).to_contain_text("Mute switch for this satellite is on")
        hass.send("run-satellite")
        expect(page.locator("#verdict")).to_have_text("All is well")
        hass.hang_up()
    room.ctl("forget-key")


def test_the_wait_for_a_slow_model_is_shown_as_transcribing(browser, web, room):
    with visit(browser, web.url) as page:
        hass = Dialler(room.satellite)
        room.microphone.say(speak("Okay Nabu.", 0.5, "Hello there.", 2.0))
        hass.send("transcript", text="Hello there")
        expect(page.locator(".turn .key.asr").first).to_have_text(re.compile(r"Transcribe [12]\.\d s"))
        room.ctl("stop")
        hass.hang_up()
    room.ctl("forget-key")


def test_a_turn_of_a_killed_satellite_ends_and_an_error_goes_when_it_is_back(browser, web, room):
    with visit(browser, web.url) as page:
        page.get_by_role("button", name="Listen now").click()
        turn = page.locator(".turn").first
        expect(turn).to_contain_text("Listening…")
        room.satellite.kill()
        expect(turn).to_contain_text("The satellite stopped during this turn.")
        expect(page.locator("#problems")).to_contain_text("No satellite is running")
        page.locator("#stop").dispatch_event("click")
        expect(page.locator("#satellite-error")).to_contain_text("No satellite is running")

        room.start(*room.flags)
        expect(page.locator("#satellite")).to_be_visible()
        expect(page.locator("#satellite-error")).to_be_empty()
        expect(turn).to_contain_text("The satellite stopped during this turn.")
        page.errors.clear()  # the browser logs the refusal


def test_a_recording_can_be_stopped_after_the_connection_has_dropped(browser, room):
    with Web(room.data_dir) as web, visit(browser, web.url) as page:
        page.get_by_role("button", name="Record", exact=True).click()
        stop = page.get_by_role("button", name="Stop and transcribe")
        expect(stop).to_be_visible()
        web.kill()
        expect(page.locator("#verdict")).to_have_text("Reconnecting…")
        stop.click()
        expect(page.locator("#asr-error")).to_contain_text("does not answer")
        page.errors.clear()


def test_a_seventeenth_page_says_why_it_is_refused(browser, web):
    with ExitStack() as stack:
        for _ in range(16):
            stream = stack.enter_context(web.connect())
            stream.sendall(b"GET /page/live HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
            assert stream.recv(12) == b"HTTP/1.1 200"
        with visit(browser, web.url) as page:
            expect(page.get_by_text("16 pages are open already")).to_be_visible()
            page.errors.clear()


def test_a_slider_follows_another_tab_even_to_a_value_that_it_has_just_sent(browser, web, room):
    with visit(browser, web.url) as page:
        for percent in (30, 40):
            page.get_by_label("Volume").fill(str(percent))
            room.remote.wait_for_state(volume=percent)
        room.ctl("volume", percent=30)
        expect(page.get_by_label("Volume")).to_have_value("30")
        expect(page.locator("#volume-text")).to_have_text("30%")
