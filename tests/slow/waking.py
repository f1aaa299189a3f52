"""The checks that an installed satellite works."""

from contextlib import closing

from aioesphomeapi import ZERO_NOISE_PSK

from rig.waiting import wait_until
from support.control_socket import ControlSocket
from support.esphome_client import KEY, EsphomeClient
from support.radio import Radio, encoded, levels, tone
from support.speech import speak


def assert_wakes(satellite_folder, sound_card, *, start_s=120, lead_s=1):
    with ControlSocket(satellite_folder, start_s) as satellite:
        satellite.wait_until_it_hears(start_s)
        sound_card.say(speak(lead_s, "Okay Nabu.", 1))
        assert satellite.wait_for("detection", timeout=start_s)["name"] == "okay_nabu"


def assert_plays_music(port, sound_card, *, start_s=30):
    """Set a key over the ESPHome API, and with that play an MP3 file. Call it in the satellite's own network."""
    with EsphomeClient(port, ZERO_NOISE_PSK) as first:
        assert first.call("noise_encryption_set_key", KEY.encode())
    with EsphomeClient(port, KEY) as hass, closing(Radio()) as radio, sound_card.record() as speaker:
        hass.music(media_url=radio.add("/song", encoded(tone(3), "mp3", "libmp3lame")), volume=1)
        wait_until(lambda: speaker.seconds > 1 and (levels(speaker.samples) > 0.8).sum() > 50, "the music", start_s)
