"""Each part of a turn's path breaks and is mended, with nobody speaking. Every view must say so within ten seconds."""

import re

import pytest
from playwright.sync_api import expect

from support.breaks import BREAKS, dead_microphone
from support.installed_home import InstalledHome

pytestmark = pytest.mark.sound_card


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with InstalledHome(tmp_path_factory.mktemp("home")) as home:
        yield home
        assert "Traceback" not in home.satellite.log


@pytest.mark.parametrize("part", BREAKS)
def test_a_broken_part_is_named_everywhere_until_it_is_mended(home, part):
    broken, cause = BREAKS[part]
    with broken(home):
        home.wait_until_named(part, cause, by_the_sensor=part != "link")
    home.wait_until_well()


def test_the_doctors_test_turn_passes_each_stage_and_switches_nothing(home):
    home.remote.forget()
    status, report = home.doctor("--turn")
    stages = re.findall(r"(\w+) test turn ([\w ]+):", report)
    parts = ["microphone", "wake word", "link", "speech to text", "assistant", "text to speech", "speaker"]
    assert (status, stages) == (0, [("ok", part) for part in parts]), report
    assert 'speech to text: heard "what time is it' in report.lower()
    assert not any(run.transcript for run in home.hass.pipeline_runs())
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
