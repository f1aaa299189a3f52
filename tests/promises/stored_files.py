"""Has a release write each file that it stores, by using it as a person would, and keeps copies."""

import re
import shutil
import subprocess

from promises import facts
from promises.installation import described_machine
from promises.running import Running
from rig.home_assistant import HomeAssistant
from rig.process import environment
from rig.sound_card import SoundCard
from rig.waiting import wait_until
from support.command import VOICE, data_dir_with_models
from support.speech import speak

MEMORY = "satellite/10700/memory.json"
VOICE_MANIFEST = f"models/piper/{VOICE}/manifest.json"
BUILD_MANIFEST = "builds/cuda/build.json"
HOME_ASSISTANT = "http://127.0.0.1:8123"
DECADES_S = 10**9  # so that the running timer has not ended when a test opens the file


def record(installation, host, folder, target):
    used, downloaded = data_dir_with_models(folder / "used"), folder / "downloaded"
    _use_the_roles(installation, host, folder, used)
    installation.run("models", "pull", VOICE, "--data-dir", downloaded)
    installation.run("builds", "install", "cuda", "--data-dir", downloaded)
    files = dict.fromkeys(("identity.json", "web.json", "home.json", "speed.json", MEMORY), used)
    for name, source in (files | dict.fromkeys((VOICE_MANIFEST, BUILD_MANIFEST), downloaded)).items():
        (target / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / "data" / name)
    _record_settings(installation, target / "settings")


def _use_the_roles(installation, host, folder, data_dir):
    """The services run apart from the satellite, so that it chooses them over zeroconf and remembers that."""
    with HomeAssistant(host, folder / "hass") as hass:
        hass.websocket("config/entity_registry/update", entity_id="light.lamp", name="ReadingLight")
        hass.websocket("config/area_registry/create", name="GameRoom")
        hass.websocket("config/floor_registry/create", name="Mezzanine")
        hass.add_reply("feed the axolotl", "Done.")
        flags = ["--data-dir", data_dir, "--device", "cpu", "--hass-api", HOME_ASSISTANT, "--hass-token", hass.token]
        services = host.start([installation.command, "run", "asr", "tts", *flags], env=described_machine(folder))
        wait_until((data_dir / "speed.json").exists, "Whisper to be timed", 300)
    with services, Running(installation, host, data_dir, ["satellite", "web"]) as running:
        running.say(0.5, "Okay Nabu.", 0.5, "What time is it?")
        running.control.wait_for("played")
        with running.connect_as_home_assistant() as home_assistant:
            for name in ("running", "paused", "rung"):
                home_assistant.send("timer-started", id=f"{name}-timer", total_seconds=DECADES_S)
            home_assistant.send("timer-updated", id="paused-timer", total_seconds=300, is_active=False)
            home_assistant.send("timer-finished", id="rung-timer")
            running.control.wait_for("timer-finished")
        running.ctl("stop")
        running.ctl("volume", "35")
        running.ctl("mute")
        threshold = {"command": "threshold", "word": "okay_nabu", "threshold": 0.37}
        assert running.fetch("/page/satellite", threshold).status == 200
        assert running.fetch("/page/turns", {"on": False}).status == 200
        assert running.process.stop() == 0


def _record_settings(installation, target):
    """The example file, and the same after the installer's questions; each with the values that the release reads."""
    target.mkdir()
    for name in ("example.toml", "installed.toml"):
        shutil.copyfile(installation.checkout / "config/nookvox.toml", target / name)
    (chooser,) = re.findall(r"-m (nookvox\S+)", (installation.checkout / "script/install").read_text())
    argv = [installation.python, "-m", chooser, target / "installed.toml"]
    with SoundCard() as card, subprocess.Popen(argv, env=environment(card.env), stdin=subprocess.PIPE) as asking:
        asking.stdin.write("Küche\n1\n1\n\ny\n".encode())
        asking.stdin.close()
        card.wait_for_listeners()
        card.say(speak(1, "Open the window."))
        assert asking.wait() == 0
    for file in target.glob("*.toml"):
        facts.write(file.with_suffix(".txt"), installation.introspect("settings-file", file))
