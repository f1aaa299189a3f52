"""A satellite whose address changes while it runs, as when its lease ends. Home Assistant is slow to notice."""

from rig.network import Network
from support.home import Home
from support.speech import speak


def test_home_assistant_follows_it_by_itself(models, tmp_path):
    with Network() as network:
        home = Home(network, None, tmp_path, link="esphome")
        home.remote.forget()

        home.kitchen.set_address(network.new_address())

        home.remote.expect("satellite-disconnected", 40)
        home.remote.expect("satellite-connected", 120)
        home.hass.wait_for_state(home.entity, "idle")
        home.say(speak(1))
        home.ask("Turn on the lamp.")
        assert home.hass.state("light.lamp") == "on"
        home.close()
