"""Home Assistant's own frontend in Chromium: adding the satellite, the set-up wizard, and the device page."""

import re

import pytest
from playwright.sync_api import expect

from rig.hass_client import OWNER
from rig.network import Network
from rig.sound_card import SoundCard
from support.browser import PATIENCE_MS, chromium
from support.home import Home
from support.speech import speak

pytestmark = pytest.mark.sound_card


@pytest.fixture
def home(models, tmp_path):
    with Network() as network, SoundCard(echo_gain=0.5) as card:
        home = Home(network, card, tmp_path, link=None, service_flags=["--wizard-names"])
        home.hass.finish_onboarding()
        yield home


def log_in(browser, home, path):
    page = browser.new_page(viewport={"width": 1280, "height": 1100}, locale="en-US")
    page.set_default_timeout(PATIENCE_MS)
    page.goto(home.hass.url + path)
    for field in ("username", "password"):
        page.locator(f"input[name={field}]").fill(OWNER[field])
    page.keyboard.press("Enter")
    return page


def click_through(home):
    with chromium() as browser:
        page = log_in(browser, home, "/config/integrations/dashboard")
        page.locator("ha-config-flow-card", has_text="ESPHome").get_by_role("button", name="Add").click()
        page.get_by_role("button", name="Submit").click()

        wizard = page.locator("ha-voice-assistant-setup-dialog")
        home.wait_until_encrypted()
        for asked in ("to wake the device up", "again"):
            expect(wizard).to_contain_text(re.compile(f"Say .Okay Nabu. {asked}"))
            home.say(speak(2, "Okay Nabu.", 0.5))
        expect(wizard).to_contain_text("Select area")
        wizard.locator("ha-area-picker").click()
        page.locator("ha-combo-box-item", has_text="Attic").click()
        wizard.get_by_role("button", name="Next").click()
        wizard.get_by_text("Full local processing").click()
        wizard.get_by_role("button", name="Next").click()
        expect(wizard).to_contain_text("Ready to Assist!")
        wizard.get_by_role("button", name="Done").click()

        device = home.hass.websocket("config/entity_registry/get", entity_id="switch.kitchen_mute")["device_id"]
        page.goto(f"{home.hass.url}/config/devices/device/{device}")
        for name in ("Media player", "Voice volume", "Wake word 2", "Okay Nabu", "Next timer end", "Problem cause"):
            expect(page.locator("ha-config-device-page")).to_contain_text(name)


def test_one_click_adds_it_and_the_wizard_runs_to_its_end(home):
    home.hass.host.call(click_through, home)

    assert home.remote.state["has_key"]
    home.say(speak(1))
    home.ask("Turn on the lamp.")
    assert home.hass.state("light.lamp") == "on"
