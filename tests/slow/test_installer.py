"""script/install, on a system that boots a real systemd, and on an emulated Raspberry Pi processor."""

import shutil
import tomllib

from rig.tools import MODELS
from rig.waiting import wait_until
from slow.images import ARM_BASE, BASE, DEBIAN
from slow.machine import CHECKOUT, Machine
from slow.waking import assert_plays_music, assert_wakes
from support.client import Client
from support.command import free_port, is_open
from support.speech import speak, words

# From a home folder that the service cannot read.
INSTALL = "chmod 700 /home/pi && cd /home/pi && nookvox/script/install"
SETTINGS = "/etc/nookvox/nookvox.toml"


def on_loopback(machine):
    ports = {role: free_port() for role in ("wake", "asr", "tts", "satellite", "web")}
    sections = "".join(f'[{role}]\nuri = "tcp://127.0.0.1:{port}"\n' for role, port in ports.items())
    ports["esphome"] = free_port()
    sections = sections.replace("[satellite]", f'[satellite]\nesphome_uri = "tcp://127.0.0.1:{ports["esphome"]}"')
    machine.write(SETTINGS, "zeroconf = false\ndebug = true\n" + sections.replace("[asr]", '[asr]\nmodel = "base"'))
    return ports


def set_version(machine, version):
    machine.run(f"""sed -i 's/^version = .*/version = "{version}"/' {CHECKOUT}/pyproject.toml""")


def test_the_life_of_an_installation(sound_card, models):
    with Machine(BASE or DEBIAN, sound_card) as machine:
        ports = on_loopback(machine)
        satellite_folder = machine.path(f"/var/lib/nookvox/satellite/{ports['satellite']}")
        machine.boot()
        assert "Say what to install" in machine.run(INSTALL, status=2)

        # A silent room: the test of the microphone fails, and is not tried again.
        output = machine.run(f"{INSTALL} satellite", typed="Kitchen\n\n\n\nn\n")
        assert "sends only zeros" in output
        assert "starts at every boot with: satellite web" in output
        assert tomllib.loads(machine.path(SETTINGS).read_text())["satellite"]["name"] == "Kitchen"
        assert machine.run("systemctl show -P User nookvox") == "nookvox\n"
        assert not list(machine.path("/opt/nookvox").glob("*/lib/*/site-packages/ctranslate2"))
        assert_wakes(satellite_folder, sound_card)
        assert "as ESPHome" in output
        assert_plays_music(ports["esphome"], sound_card)
        machine.run("nookvox ctl volume 40")
        settings = machine.path(SETTINGS).read_text()

        machine.boot()
        assert_wakes(satellite_folder, sound_card)

        set_version(machine, "99.0")
        assert "nookvox 99.0 is installed" in machine.run(INSTALL)
        assert machine.path(SETTINGS).read_text() == settings
        assert "40" in machine.run("nookvox ctl volume")
        assert_wakes(satellite_folder, sound_card)

        set_version(machine, "99.1")
        broken = machine.path(f"{CHECKOUT}/services/nookvox/hosting/serve.py")
        whole = broken.read_text()
        broken.write_text("raise SystemExit('broken on purpose')")
        output = machine.run(INSTALL, status=1)
        assert "broken on purpose" in output
        assert "the earlier one is back" in output
        assert machine.run("nookvox --version") == "nookvox 99.0\n"
        assert_wakes(satellite_folder, sound_card)
        broken.write_text(whole)

        shutil.copytree(MODELS / "models", machine.path("/var/lib/nookvox/models"), dirs_exist_ok=True)
        machine.run(f"chown -R nookvox: /var/lib/nookvox && {INSTALL} services")
        with Client(ports["asr"]) as client:
            client.send("transcribe", language="en")
            client.send_chunks(speak("Close the garage door."))
            client.describe()
            machine.run("systemctl stop --no-block nookvox")
            wait_until(lambda: not is_open(ports["asr"]), "the port to close")
            client.send("audio-stop")
            assert words(client.read().data["text"]) == "close the garage door"

        machine.run(f"{INSTALL} --uninstall")
        machine.run("systemctl cat nookvox", status=1)
        assert not machine.path("/opt/nookvox").exists()
        assert machine.path(SETTINGS).read_text() == settings
        machine.run(f"{INSTALL} --purge")
        assert (
            machine.run(f"find /etc /opt /usr/local /var/lib {CHECKOUT}/.tools -name 'nookvox*' 2>&-", status=1) == ""
        )


def test_the_satellite_installs_on_aarch64_and_hears_its_wake_word(sound_card, models, spawn):
    with Machine(ARM_BASE or DEBIAN, sound_card, "arm64") as machine:
        ports = on_loopback(machine)
        satellite_folder = machine.path(f"/var/lib/nookvox/satellite/{ports['satellite']}")
        assert machine.run("uname -m") == "aarch64\n"

        machine.run(f"{INSTALL} satellite")

        assert machine.run("systemctl is-enabled nookvox") == "enabled\n"
        with spawn(machine.command("exec nookvox satellite")):
            assert_wakes(satellite_folder, sound_card, start_s=600, lead_s=3)  # emulation is slow
            assert_plays_music(ports["esphome"], sound_card, start_s=600)
