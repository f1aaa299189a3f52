"""Adding the satellite to a real Home Assistant over either link, moving it, and finding it again."""

import pytest

from rig.network import Network
from rig.waiting import wait_until
from support.home import Home
from support.speech import speak


@pytest.fixture
def home(models, tmp_path):
    with Network() as network:
        home = Home(network, None, tmp_path, link=None)
        yield home
        home.close()


def wait_for_offers(home, *integrations, timeout=10):
    def offers():
        return [name for name in ("esphome", "wyoming") if home.hass.discoveries(name)]

    wait_until(lambda: offers() == list(integrations), f"the offers {integrations}", timeout)


def delete(home, integration):
    entity = home.hass.entity("assist_satellite", integration=integration)
    entry = home.hass.websocket("config/entity_registry/get", entity_id=entity)["config_entry_id"]
    home.hass.rest("DELETE", f"/api/config/config_entries/entry/{entry}")


def switch_the_lamp(home):
    home.hass.call_service("light.turn_off", entity_id="light.lamp")
    home.hass.wait_for_state(home.hass.entity("assist_satellite", integration="esphome"), "idle", timeout=10)
    home.remote.forget()
    home.say(speak(1))
    home.ask("Turn on the lamp.")
    assert home.hass.state("light.lamp") == "on"


def test_it_moves_from_wyoming_to_esphome_and_comes_back_after_each_restart_and_at_a_new_address(home):
    wait_for_offers(home, "esphome", "wyoming")
    home.hass.accept_discoveries(1)
    wait_for_offers(home)
    delete(home, "wyoming")
    home.remote.expect("satellite-disconnected")
    wait_for_offers(home, "esphome", "wyoming", timeout=45)
    (found,) = home.hass.accept_discoveries(1, integration="esphome")
    assert found.name.startswith("Kitchen")
    home.wait_until_encrypted()
    wait_for_offers(home)

    home.hass.restart()
    home.remote.wait_for_state(link="esphome")
    home.satellite.stop()
    home.kitchen.set_address(home.network.new_address())
    home.start_satellite()
    home.remote.wait_for_state(30, link="esphome")

    home.hass.add_service(home.kitchen.address, 10700)  # both at once
    home.remote.wait_for_state(link="esphome")
    switch_the_lamp(home)
    assert home.transcripts() == ["turn on the lamp"]

    delete(home, "esphome")
    home.remote.wait_for_state(link="wyoming", has_key=False)
