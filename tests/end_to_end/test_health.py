"""Each part of a turn's path breaks and is mended, with nobody speaking. Every view must say so within ten seconds."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.command import children
from support.installed_home import InstalledHome

pytestmark = pytest.mark.sound_card


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with InstalledHome(tmp_path_factory.mktemp("home")) as home:
        yield home
        assert "Traceback" not in home.satellite.log


@contextmanager
def dead_microphone(home):
    home.microphone.stalled = True
    try:
        yield
    finally:
        home.microphone.stalled = False


@contextmanager
def frozen(*pids):
    assert pids
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            if Path(f"/proc/{pid}").exists():  # a wake worker is soon replaced
                os.kill(pid, signal.SIGCONT)


@contextmanager
def dead_sound_server(home):
    home.card.kill()
    try:
        yield
    finally:
        home.card.start()


@contextmanager
def dead_services(home):
    home.services.kill()
    try:
        yield
    finally:
        home.start_services()


BREAKS = {
    "microphone": (dead_microphone, "sends no audio"),
    "wake word": (lambda home: frozen(*children(home.satellite.pid, "nookvox.wake")), "frozen"),
    "link": (lambda home: frozen(home.hass.process.pid), "Home Assistant has stopped answering"),
    "speech to text": (dead_services, r"asr service nookvox-asr-\w+-10300 is down"),
    "assistant": (lambda home: home.assistant_with(conversation_engine="conversation.gone"), "conversation.gone"),
    "text to speech": (
        lambda home: frozen(*children(home.services.pid, "nookvox.tts")),
        "tts service nookvox-tts.*frozen",
    ),
    "speaker": (dead_sound_server, "speaker"),
}


@pytest.mark.parametrize("part", BREAKS)
def test_a_broken_part_is_named_everywhere_until_it_is_mended(home, part):
    broken, cause = BREAKS[part]
    with broken(home):
        home.wait_until_named(part, cause, by_the_sensor=part != "link")
        status, report = home.doctor()
        assert status == 1
        assert re.search(f"FAIL {part} ", report), report
    home.wait_until_well()


def test_the_doctors_test_turn_passes_each_stage_and_switches_nothing(home):
    home.remote.forget()
    status, report = home.doctor("--turn")
    stages = re.findall(r"(\w+) test turn ([\w ]+):", report)
    parts = ["microphone", "wake word", "link", "speech to text", "assistant", "text to speech", "speaker"]
    assert (status, stages) == (0, [("ok", part) for part in parts]), report
    assert re.search(r'assistant: answered ".*\d', report)
    assert home.remote.events == []
    assert home.hass.state("light.lamp") == "off"
    home.hass.wait_for_state(home.hass.entity("assist_satellite", integration="esphome"), "idle", 5)


def test_listen_now_with_a_dead_microphone_fails_at_once_and_leaves_no_red(home):
    page = home.page
    with dead_microphone(home):
        expect(page.locator("#phase")).to_have_text("Cannot hear")
        page.get_by_role("button", name="Listen now").click()
        expect(page.locator(".turn .error").first).to_contain_text("sends no audio", timeout=3000)
        expect(page.locator("#phase")).to_have_text("Cannot hear")
    home.wait_until_well()
    expect(page.locator("#last-failure")).to_contain_text("sends no audio")
