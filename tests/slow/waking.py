"""The check that an installed satellite works."""

from support.control_socket import ControlSocket
from support.speech import speak


def assert_wakes(satellite_folder, sound_card, *, start_s=120, lead_s=1):
    with ControlSocket(satellite_folder, start_s) as satellite:
        satellite.wait_until_it_hears(start_s)
        sound_card.say(speak(lead_s, "Okay Nabu.", 1))
        assert satellite.wait_for("detection", timeout=start_s)["name"] == "okay_nabu"
