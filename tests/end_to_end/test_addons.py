"""Each add-on's entry point, against a stand-in Supervisor and a real Home Assistant. tests/slow runs their images."""

import json
import re
import shutil
import sys
import urllib.request

import pytest

from nookvox.core.errors import SettingsError
from nookvox.core.net.addresses import may_connect
from nookvox.hosting.addon_settings import addon_settings, read_options
from nookvox.models.wake_words import bundled_folder
from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.tools import ROOT
from rig.waiting import wait_until
from support.client import Client
from support.command import NOOKVOX, data_dir_with_models
from support.control_socket import ControlSocket
from support.speech import speak, words
from support.supervisor import TOKEN, Supervisor

SERVICES, SATELLITE = ROOT / "addon/nookvox", ROOT / "addon/nookvox-satellite"


@pytest.fixture(scope="module")
def house(models):
    with Network() as network:
        yield network


@pytest.fixture(scope="module")
def hass(house, tmp_path_factory):
    return HomeAssistant(house.add_host("homeassistant"), tmp_path_factory.mktemp("hass"))


def start(host, addon, supervisor, folder, env=None, **options):
    """The Dockerfile's command, but for its account."""
    command = json.loads(re.search(r"(?m)^CMD (.*)", (addon / "Dockerfile").read_text())[1])
    supervisor.write_options(data_dir_with_models(folder / "data"), **options)
    argv = [sys.executable, *command[1 : command.index("--user")], "--data", folder / "data", "--share", folder]
    return host.start(argv, env=supervisor.env | (env or {}))


def advertised(host):
    return json.loads(host.run([NOOKVOX, "discover", "--json"]).stdout)


def test_the_services_are_announced_once_and_give_home_assistant_three_entities(house, hass, tmp_path):
    host = house.add_host("a0d7b954-nookvox")
    (tmp_path / "openwakeword").mkdir()
    shutil.copy(bundled_folder() / "alexa.tflite", tmp_path / "openwakeword/my_word.tflite")
    supervisor = Supervisor(host, SERVICES, hass=hass, refusals=1)

    addon = start(host, SERVICES, supervisor, tmp_path, model="base")

    assert supervisor.wait_for_discovery(addon) == {"uri": "tcp://a0d7b954-nookvox:10300", "open": True}
    assert "the Supervisor answered 400" in addon.log
    names = tmp_path / "data/home.json"
    wait_until(lambda: names.exists() and len(json.loads(names.read_text())["home"]["entities"]) == 2, "the names")
    hass.add_service(host.address, 10300)
    entities = [hass.entity(domain) for domain in ("wake_word", "stt", "tts")]
    assert entities == ["wake_word.nookvox_wake", "stt.nookvox_asr", "tts.nookvox_tts"]
    with host.call(Client, 10300) as client:
        info = client.describe()
        assert info.asr[0].models[0].name == "base"
        assert (info.asr[1].name, info.tts[1].name) == ("faster-whisper", "piper")
        assert "my_word" in [model.name for model in info.wake[0].models]
        assert words(client.transcribe(speak("Turn on the lamp."))) == "turn on the lamp"
    assert host.call(urllib.request.urlopen, "http://127.0.0.1:10800/healthz").status == 200
    assert advertised(host) == []
    assert hass.discoveries() == []
    assert addon.stop() == 0
    assert TOKEN not in addon.log


def test_the_satellite_is_announced_once_and_wakes_to_the_chosen_word(house, hass, sound_card, tmp_path):
    host = house.add_host("a0d7b954-nookvox-satellite")
    supervisor = Supervisor(host, SATELLITE)
    options = {"name": 'Hall "$(2)"', "wake_word_name": ["Hey Jarvis"]}

    addon = start(host, SATELLITE, supervisor, tmp_path, sound_card.env, **options)

    assert supervisor.wait_for_discovery(addon) == {"uri": "tcp://a0d7b954-nookvox-satellite:10700", "open": True}
    hass.add_service(host.address, 10700)
    assert hass.entity("assist_satellite") == "assist_satellite.hall_2"
    with ControlSocket(tmp_path / "data/satellite/10700") as satellite:
        wait_until(lambda: satellite.ask("state")["home_assistant"], "Home Assistant to connect")
        satellite.wait_until_it_hears()
        sound_card.say(speak(0.3, "Hey Jarvis.", 0.5))
        assert satellite.wait_for("detection")["name"] == "Hey Jarvis"
    assert advertised(host) == []
    assert addon.stop() == 0


def test_the_satellite_is_found_over_esphome_and_its_wyoming_offer_is_then_withdrawn(house, hass, sound_card, tmp_path):
    host = house.add_host("local-nookvox-satellite")
    supervisor = Supervisor(host, SATELLITE)
    addon = start(host, SATELLITE, supervisor, tmp_path, sound_card.env, name="Study")
    supervisor.wait_for_discovery(addon)

    hass.accept_discoveries(1, integration="esphome")

    hass.wait_for_state("media_player.study_media_player", "idle")
    supervisor.process.wait_for_log("withdrawn")
    assert addon.stop() == 0


def test_under_a_supervisor_the_satellite_lets_in_only_its_own_host(house, tmp_path):
    host = house.add_host("hassio")
    host.run(["ip", "address", "add", "172.30.32.1/23", "dev", "lo"])
    allow_from = host.call(settings_of, "satellite", tmp_path).allow_from
    peers = host.address, "172.30.32.2", house.new_address()
    assert [host.call(may_connect, peer, allow_from) for peer in peers] == [True, True, False]


@pytest.mark.parametrize(
    ("addon", "options", "message"),
    [
        (SERVICES, {"threshold": 7}, "option threshold: 7 will not do: it should be less than or equal to 1. Correct"),
        (SATELLITE, {"wake_word_name": ["hey_nobody"]}, "hey_nobody.*hey_jarvis"),
    ],
    ids=["services", "satellite"],
)
def test_a_bad_option_is_named_and_nothing_is_announced(house, tmp_path, addon, options, message):
    host = house.add_host("local-nookvox")
    supervisor = Supervisor(host, addon)
    process = start(host, addon, supervisor, tmp_path, **options)
    assert process.wait(60) == 1
    assert re.fullmatch(f"error: .*{message}.*\n", process.log)
    assert supervisor.discoveries() == []


def settings_of(addon, folder, **options):
    (folder / "options.json").write_text(json.dumps(options))
    return addon_settings(addon, read_options(folder / "options.json"), folder, folder, "http://127.0.0.1:1", TOKEN)


def test_the_home_is_learnt_through_the_supervisor_unless_that_is_off(tmp_path):
    asr = settings_of("services", tmp_path).asr
    assert (asr.hass_api, asr.hass_token.get_secret_value()) == ("http://127.0.0.1:1/core", TOKEN)
    assert settings_of("services", tmp_path, learn_home=False).asr.hass_token is None


def test_options_override_the_shared_settings_file_and_a_cleared_one_does_not(tmp_path):
    (tmp_path / "nookvox/voices").mkdir(parents=True)
    text = 'zeroconf = true\n[asr]\nmodel = "tiny"\n[tts]\nvoice = "mine"\ncustom_voice_dir = ["more"]\n'
    (tmp_path / "nookvox/nookvox.toml").write_text(text)
    settings = settings_of("services", tmp_path, model="small", voice="")
    assert (settings.zeroconf, settings.asr.model, settings.tts.voice) == (False, "small", "mine")
    assert settings.tts.custom_voice_dir == [tmp_path / "nookvox/more", tmp_path / "nookvox/voices"]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"model": ', b"\xff\x00\xfe"])
def test_damaged_options_are_named(tmp_path, content):
    (tmp_path / "options.json").write_bytes(content)
    with pytest.raises(SettingsError, match=r"options\.json is damaged"):
        read_options(tmp_path / "options.json")
