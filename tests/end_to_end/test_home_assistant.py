"""The whole loop with a real Home Assistant: three hosts, and a sound card that PyAudio opens."""

from dataclasses import dataclass

import pytest

from rig.home_assistant import HomeAssistant
from rig.network import Host, Network
from rig.process import Process
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import NOOKVOX, data_dir_with_models
from support.speech import speak, words

TURNED_ON = ("turned on the light", "turn on the light")  # spoken, the two are all but the same


@dataclass
class Home:
    hass: HomeAssistant
    card: SoundCard
    kitchen: Host
    server: Host
    services: Process
    data_dir: object
    discoveries: list = None
    satellite: Process = None

    def start_satellite(self, *flags):
        if self.satellite:
            self.satellite.stop()
        where = ["--name", "Kitchen", "--mic-device", "micro", "--snd-device", "speaker", "--data-dir", self.data_dir]
        self.satellite = self.kitchen.start([NOOKVOX, "satellite", *where, "--debug", *flags], env=self.card.env)
        self.satellite.wait_for_log("Listening on")

    def restart_satellite(self, *flags):
        self.start_satellite(*flags)
        self.hass.reload_satellites()  # or it would dial again only after ten seconds
        self.satellite.wait_for_log("Home Assistant connected")

    def count(self, text):
        return self.satellite.log.count(text)

    def ask(self, command):
        """Say a command, and return what the speaker plays after the chime."""
        played = self.count("Played: now idle")
        with self.card.record() as speaker:
            self.card.say(speak("Okay Nabu.", 0.5, command))
            spoken_until = speaker.seconds
            self.satellite.wait_for_log("Played: now idle", count=played + 1)
            return speaker.wait_for_utterance(after=spoken_until, quiet=0.2)


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with Network() as network, SoundCard() as card:
        server, kitchen = network.add_host("server"), network.add_host("kitchen")
        flags = [
            "--model",
            "base",
            "--noise-scale",
            "0",
            "--noise-w-scale",
            "0",
            "--data-dir",
            data_dir_with_models(folder / "server"),
        ]
        services = server.start([NOOKVOX, "run", "wake", "asr", "tts", *flags])
        hass = HomeAssistant(network.add_host("homeassistant"), folder / "hass")
        home = Home(hass, card, kitchen, server, services, data_dir_with_models(folder / "kitchen"))
        home.start_satellite()
        home.discoveries = hass.accept_discoveries(4)
        hass.create_pipeline(wake_word="okay_nabu")
        home.satellite.wait_for_log("Home Assistant connected")
        yield home


def recognise(asr, recording):
    with asr.client() as client:
        return words(client.transcribe(recording.tobytes()))


def test_all_four_are_discovered_while_bound_to_every_address(home):
    assert sorted(found.name for found in home.discoveries) == ["Kitchen", "nookvox-asr", "nookvox-tts", "nookvox-wake"]
    for role, port in (("wake", 10400), ("asr", 10300), ("tts", 10200)):
        assert f"{role}: ready on tcp://0.0.0.0:{port}" in home.services.log
    assert "satellite: ready on tcp://0.0.0.0:10700" in home.satellite.log


def test_a_spoken_command_switches_the_lamp_and_is_answered(home, asr):
    home.hass.call_service("light.turn_off", entity_id="light.lamp")

    reply = home.ask("Turn on the lamp.")

    run = home.hass.pipeline_runs()[-1]
    assert home.hass.state("light.lamp") == "on"
    assert words(run.transcript) == "turn on the lamp"
    assert words(run.reply) == "turned on the light"
    assert recognise(asr, reply) in TURNED_ON
    home.hass.wait_for_state(home.hass.entity("assist_satellite"), "idle", timeout=1)


def announce(home, asr, message):
    with home.card.record() as speaker:
        home.hass.call_service(
            "assist_satellite.announce", entity_id=home.hass.entity("assist_satellite"), message=message
        )
        return recognise(asr, speaker.wait_for_utterance())


def test_an_announcement_is_played(home, asr):
    assert announce(home, asr, "Dinner is ready.") == "dinner is ready"


def test_muted_it_hears_nothing_until_unmuted(home):
    mute = home.hass.entity("switch", "mute")
    wakes, connections = home.count("Woke to"), home.count("Home Assistant connected")
    home.hass.call_service("switch.turn_on", entity_id=mute)
    home.satellite.wait_for_log("INFO Muted")

    home.card.say(speak("Okay Nabu.", 0.5, "Turn off the lamp.", 0.5))
    assert home.count("Woke to") == wakes

    home.hass.call_service("switch.turn_off", entity_id=mute)
    home.satellite.wait_for_log("Home Assistant connected", count=connections + 1)
    home.ask("Turn off the lamp.")
    assert home.hass.state("light.lamp") == "off"


def test_the_wake_word_can_run_in_home_assistant(home):
    home.restart_satellite("--wake-on", "home-assistant")
    wait_until(lambda: home.hass.pipeline_runs()[-1].event("wake_word-start"), "the wake word stage")

    for state in ("on", "off"):
        home.ask(f"Turn {state} the ceiling light.")
        assert home.hass.state("light.ceiling_light") == state


def test_with_a_token_the_conversation_api_answers_on_the_direct_link(home, asr):
    # On another port, where Home Assistant does not dial it.
    home.start_satellite("--uri", "tcp://127.0.0.1:10701", "--hass-api", home.hass.url, "--hass-token", home.hass.token)
    home.hass.call_service("light.turn_off", entity_id="light.lamp")

    assert recognise(asr, home.ask("Turn on the lamp.")) in TURNED_ON
    assert home.hass.state("light.lamp") == "on"
    assert "Home Assistant connected" not in home.satellite.log
    assert home.hass.token not in home.satellite.log
