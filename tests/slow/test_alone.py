"""No Home Assistant, and no address given: the satellite finds its services on another host."""

import json

import pytest

from rig.waiting import wait_until
from support.acoustics import with_television
from support.command import NOOKVOX, STEADY_VOICE, data_dir_with_models
from support.satellite import Remote
from support.speech import PROGRAMME, speak, words


@pytest.fixture
def serve(models, network, tmp_path):
    def start(host, *roles):
        data_dir = tmp_path / host.name
        if not data_dir.exists():
            data_dir_with_models(data_dir)
        flags = ["--model", "base", *STEADY_VOICE, "--data-dir", data_dir, "--debug"]
        process = host.start([NOOKVOX, "run", *roles, *flags])
        process.wait_for_log("Advertising", count=len(roles))
        return process

    return start


def discovered(host):
    return json.loads(host.run([NOOKVOX, "discover", "--json"]).stdout)


def test_it_finds_its_services_follows_them_and_ignores_a_newcomer(network, sound_card, serve, data_dir, asr):
    server, kitchen, newcomer = map(network.add_host, ("server", "kitchen", "newcomer"))
    kitchen.start([NOOKVOX, "satellite", "--data-dir", data_dir, "--debug"], env=sound_card.env)
    services = serve(server, "asr", "tts")
    remote = Remote(data_dir / "satellite/10700")
    remote.wait_until_it_hears()

    def repeat(text):
        with sound_card.record() as speaker, asr.client() as client:
            sound_card.say(speak("Okay Nabu.", 0.5, f"Repeat after me: {text}."))
            spoken_until = speaker.seconds
            remote.expect("played")
            return words(client.transcribe(speaker.wait_for_utterance(after=spoken_until, quiet=0.2).tobytes()))

    assert repeat("the kettle is hot") == "the kettle is hot"

    # The services crash, and another host with the same kind of service takes their address.
    services.kill()
    old_address = server.address
    server.set_address(network.new_address())
    newcomer.set_address(old_address)
    serve(newcomer, "asr")
    with sound_card.record() as speaker:
        sound_card.say(speak("Okay Nabu."))
        assert "forget-services" in remote.expect("error")["text"]
        speaker.wait_for_sound(after=speaker.seconds - 0.2)  # the user hears that it failed

    serve(server, "asr", "tts")
    assert repeat("good morning") == "good morning"
    assert len(remote.all("transcript")) == 2
    assert ":10300" not in newcomer.run(["ss", "--tcp", "--numeric", "state", "connected"]).stdout


def test_the_wake_word_can_run_in_a_service_that_it_finds(network, sound_card, serve, data_dir):
    server = network.add_host("server")
    serve(server, "wake")
    flags = ["--wake-on", "service", "--data-dir", data_dir]
    network.add_host("kitchen").start([NOOKVOX, "satellite", *flags], env=sound_card.env)
    remote = Remote(data_dir / "satellite/10700")
    wait_until(lambda: ":10400" in server.run(["ss", "--tcp", "--numeric"]).stdout, "the satellite to connect", 10)

    sound_card.say(speak(0.5, "Okay Nabu.", 0.3))

    remote.expect("detection", name="okay_nabu")


def test_a_service_keeps_its_own_name_follows_its_address_and_withdraws(network, serve):
    first, second, visitor = map(network.add_host, ("first", "second", "visitor"))
    service = serve(first, "wake")
    serve(second, "wake")

    names = {found["uri"]: found["name"] for found in discovered(visitor) if found["kinds"] == ["wake"]}
    assert set(names) == {f"tcp://{host.address}:10400" for host in (first, second)}
    assert len(set(names.values())) == 2
    name = names[f"tcp://{first.address}:10400"]

    listener = visitor.start([NOOKVOX.with_name("python"), "-c", WATCH_FOR_GOODBYES])
    listener.wait_for_log(f"Added {name}")
    assert service.stop() == 0
    listener.wait_for_log(f"Removed {name}", timeout=5)

    service = serve(first, "wake")
    first.set_address(network.new_address())
    expected = {"name": name, "uri": f"tcp://{first.address}:10400", "kinds": ["wake"], "problem": None}
    wait_until(lambda: expected in discovered(visitor), "the new address to be advertised", 30)
    assert name in visitor.run([NOOKVOX, "discover"]).stdout


WATCH_FOR_GOODBYES = """
import time, zeroconf
def changed(name, state_change, **_):
    print(state_change.name, name)
zeroconf.ServiceBrowser(zeroconf.Zeroconf(), "_wyoming._tcp.local.", handlers=[changed])
time.sleep(300)
"""


def test_without_a_sound_card_the_services_come_up_and_the_satellite_says_why(network, data_dir, tmp_path):
    host = network.add_host("server")
    (tmp_path / "alsa.conf").write_text("pcm.default { type hw card 31 }")
    no_sound = {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"), "PULSE_SERVER": "unix:/nonexistent"}
    process = host.start([NOOKVOX, "run", "--model", "tiny", "--data-dir", data_dir], env=no_sound)

    assert "nookvox demo" in process.wait_for_log("no microphone")
    process.wait_for_log("Advertising", count=3)
    assert sorted(kind for found in discovered(host) for kind in found["kinds"]) == ["asr", "tts", "wake"]
    assert process.log.count("no microphone") == 1
    assert process.stop() == 0
    assert "Traceback" not in process.log


def test_a_turn_ends_with_its_talker_while_a_television_goes_on(network, sound_card, serve, data_dir):
    serve(network.add_host("server"), "asr", "tts")
    argv = [NOOKVOX, "satellite", "--wake-word-name", "alexa", "--data-dir", data_dir, "--debug"]
    network.add_host("kitchen").start(argv, env=sound_card.env)
    remote = Remote(data_dir / "satellite/10700")
    remote.wait_until_it_hears()

    sound_card.say(with_television(speak(4, "Alexa.", 1.5, "What time is it?", 3), speak(PROGRAMME), 15, seed=0))

    assert remote.all("streaming-stopped")
    assert words(remote.expect("transcript")["text"]) == "what time is it"
