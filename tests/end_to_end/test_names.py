"""Names from a real Home Assistant, and what they do for a turn through it."""

import json
import re
from contextlib import closing

import pytest

from rig.network import Network
from rig.waiting import wait_until
from support.client import Client
from support.command import NOOKVOX
from support.home import Home
from support.speech import speak, words

OTHER_PORT = 10301


@pytest.fixture(scope="module")
def shared_home(models, tmp_path_factory):
    with Network() as network, closing(Home(network, None, tmp_path_factory.mktemp("home"), with_token=True)) as home:
        yield home


@pytest.fixture
def home(shared_home):
    shared_home.reset()
    return shared_home


def test_a_renamed_entity_is_understood_without_a_restart(home):
    stored = home.folder / "server" / "home.json"
    built = home.services.log.count("this home has")
    home.hass.websocket("config/entity_registry/update", entity_id="light.lamp", name="ReadingLight")
    home.services.wait_for_log("this home has", count=built + 1)

    home.ask("Turn on the reading light.")

    assert home.transcripts()[-1] == "turn on the readinglight"
    assert home.hass.state("light.lamp") == "on"
    assert home.hass.token not in home.services.log + stored.read_text()


def test_it_learns_the_names_that_assist_matches_and_not_the_ones_that_are_shown(home):
    switch = home.hass.entity("switch", "mute", "wyoming")

    def learnt():
        entities = json.loads((home.folder / "server/home.json").read_text())["home"]["entities"]
        return [name for each in entities if each["domain"] == "switch" for name in (each["name"], *each["aliases"])]

    def assist_knows(name):
        (result,) = home.hass.websocket("conversation/agent/homeassistant/debug", sentences=[f"turn off {name}"])[
            "results"
        ]
        return bool(result and result["match"] and switch in result["targets"])

    home.hass.websocket(
        "config/entity_registry/update", entity_id=switch, name="Desk Light", aliases=[None, "Bath Fan"]
    )
    home.hass.websocket(
        "homeassistant/expose_entity", assistants=["conversation"], entity_ids=[switch], should_expose=True
    )
    wait_until(lambda: "Bath Fan" in learnt(), "the new names")
    names = {
        "Desk Light",
        "Kitchen Desk Light",
        "Bath Fan",
        home.hass.rest("GET", f"/api/states/{switch}")["attributes"]["friendly_name"],
    }
    assert set(learnt()) == set(filter(assist_knows, names))

    home.hass.websocket("config/entity_registry/update", entity_id=switch, aliases=["Bath Fan"])
    wait_until(lambda: learnt() == ["Bath Fan"], "the shown name to be dropped")
    assert list(filter(assist_knows, names)) == ["Bath Fan"]
    home.hass.websocket(
        "homeassistant/expose_entity", assistants=["conversation"], entity_ids=[switch], should_expose=False
    )


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (("Turn on the lights", 0.5, "in the attic."), "turn on the lights in the attic"),
        (("Set a timer for", 1.3, "20 minutes."), "set a timer for 20 minutes"),
    ],
)
def test_a_pause_inside_a_command_does_not_cut_it(home, parts, text):
    home.ask(*parts)
    assert home.transcripts()[-1] == text


def test_the_doctor_tries_the_token_for_the_names(home):
    def report(token):
        env = {"NOOKVOX_ASR__HASS_API": home.hass.url, "NOOKVOX_ASR__HASS_TOKEN": token}
        argv = [NOOKVOX, "doctor", "asr", "--no-zeroconf", "--data-dir", home.folder / "doctor"]
        return home.kitchen.run(argv, env=env, check=False).stdout

    assert re.search(r"ok +home's names .* gives [1-9]\d* entities", report(home.hass.token))
    assert re.search("FAIL +home's names .* refused the token", report("a-wrong-token"))


def start_another(home, token):
    flags = ["--hass-api", home.hass.url, "--hass-token", token, "--data-dir", home.folder / "server", "--debug"]
    argv = [NOOKVOX, "asr", "--model", "base", "--uri", f"127.0.0.1:{OTHER_PORT}", "--no-zeroconf", *flags]
    return home.kitchen.start(argv)


def test_aliases_floors_and_triggers_are_kept_for_when_the_token_stops_working(home):
    home.hass.websocket("config/entity_registry/update", entity_id="light.ceiling_light", aliases=["Eco Bee Light"])
    home.hass.websocket("config/floor_registry/create", name="Mezzanine")
    home.hass.add_reply("feed the axolotl", "Done.")
    wait_until(lambda: "axolotl" in (home.folder / "server/home.json").read_text(), "the trigger to be stored")

    def heard(text):
        with Client(OTHER_PORT) as client:
            return words(client.transcribe(speak(text)))

    with start_another(home, "a-wrong-token") as service:
        service.wait_for_log("refused the token")
        service.wait_for_log("asr: ready on")
        assert "Using the names from before" in service.log
        assert "a-wrong-token" not in service.log
        for text in ("feed the axolotl", "turn off the eco bee light", "turn on the mezzanine lights"):
            assert home.kitchen.call(heard, f"{text}.") == text
