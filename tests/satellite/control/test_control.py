"""`nookvox ctl`, hooks, the event service, systemd, and the worked example."""

import json
import socket
import stat
import sys
from itertools import pairwise, takewhile

import numpy as np
from wyoming.event import read_event

from rig.tools import ROOT
from rig.waiting import wait_until
from support.command import NOOKVOX, nookvox
from support.scripted_room import Dialler
from support.speech import speak


def test_ctl_drives_the_satellite_and_what_it_sets_is_kept(room, spawn):
    where = ["--data-dir", room.data_dir, "--uri", "tcp://127.0.0.1:0"]
    assert "no satellite answers" in nookvox("ctl", "state", *where).stderr
    hass = Dialler(room.start())
    events = spawn([NOOKVOX, "ctl", "events", *where])
    events.wait_for_log('"phase": "idle"')

    assert nookvox("ctl", "trigger", *where).returncode == 0
    hass.expect("run-pipeline")
    events.wait_for_log('"phase": "listening"')
    assert "0 to 100" in nookvox("ctl", "volume", "101", *where).stderr
    nookvox("ctl", "volume", "50", *where)
    nookvox("ctl", "mute", *where)
    hass.expect("cancel")
    assert stat.S_IMODE((room.data_dir / "satellite/0").stat().st_mode) == 0o700

    hass = Dialler(room.start())
    state = json.loads(nookvox("ctl", "state", *where).stdout)
    assert (state["muted"], state["volume"], state["home_assistant"]) == (True, 50, True)
    room.played.write_bytes(b"")
    hass.announce(0.8 * np.sin(np.arange(8000) / 10))
    hass.expect("played")
    assert 0.19 < np.abs(np.fromfile(room.played, "<i2")).max() / 32768 < 0.22


def test_the_page_is_told_of_a_change_that_is_undone_at_once(room):
    room.start()
    with room.remote.gauges() as readings:
        states = (reading for reading in readings if reading["type"] == "satellite")
        assert next(states)["wake_sound"]
        for _ in range(5):
            room.ctl("wake-sound", on=False)
            room.ctl("wake-sound", on=True)
        room.ctl("volume", percent=7)
        told = [state["wake_sound"] for state in takewhile(lambda state: state["volume"] != 7, states)]
    assert list(pairwise([True, *told])).count((True, False)) == 5


def test_hooks_get_text_as_data_and_a_slow_one_delays_nothing(room, tmp_path):
    text = f"say \"hi\" $(touch {tmp_path}/run) `touch {tmp_path}/run`; 'x'\nnext line"
    hooks = ["--detection-command", "sleep 20", "--transcript-command", f"tee {tmp_path}/transcript"]
    hooks += ["--timer-started-command", f"tee {tmp_path}/timer", "--tts-start-command", "no-such-program"]
    with socket.create_server(("127.0.0.1", 0)) as lights:
        hass = Dialler(room.start(*hooks, "--event-uri", f"127.0.0.1:{lights.getsockname()[1]}"))
        room.ctl("trigger")
        hass.expect("run-pipeline")
        hass.send("transcript", text=text)
        hass.send("timer-started", id="egg", total_seconds=300)
        room.remote.expect_phase("thinking")
        hass.reply(speak(0.1))
        hass.expect("played")
        with lights.accept()[0].makefile("rb") as stream:
            told = []
            while "detect" not in told:
                told.append(read_event(stream).type)

    room.satellite.wait_for_log("Cannot run the hook `no-such-program`", timeout=10)
    assert (tmp_path / "transcript").read_text() == text
    assert json.loads((tmp_path / "timer").read_text()) == {"id": "egg", "total_seconds": 300}
    assert not (tmp_path / "run").exists()
    steps = ["run-satellite", "satellite-connected", "detection", "transcript", "audio-start", "played", "detect"]
    assert [kind for kind in told if kind in steps] == steps
    assert room.satellite.stop() == 0


def test_a_turn_has_one_id_in_the_events_the_state_and_the_hooks_and_the_next_turn_has_another(room, tmp_path):
    hook = f"sh -c 'echo $NOOKVOX_TURN_ID >> {tmp_path}/ids; {NOOKVOX} ctl state > {tmp_path}/state 2>&1'"
    settings = {"NOOKVOX_DATA_DIR": str(room.data_dir), "NOOKVOX_SATELLITE__URI": "tcp://127.0.0.1:0"}
    hass = Dialler(room.start("--transcript-command", hook, env=settings))
    room.microphone.say(speak("Okay Nabu.", 0.3))
    hass.expect("run-pipeline")
    detection = room.remote.expect("detection")
    hass.send("transcript", text="hello")
    wait_until(lambda: (tmp_path / "state").exists() and (tmp_path / "state").read_text(), "the hook")
    hass.send("synthesize", text="Which one?")
    hass.reply(speak(0.1))

    follow_up = room.remote.expect("detection")
    of_the_first = room.remote.events[room.remote.events.index(detection) : room.remote.events.index(follow_up)]
    assert {event["turn"] for event in of_the_first} == {detection["turn"]} != {follow_up["turn"]}
    assert (tmp_path / "ids").read_text() == detection["turn"] + "\n"
    assert json.loads((tmp_path / "state").read_text())["turn"] == detection["turn"]
    assert 0.5 <= detection["score"] <= 1
    assert -40 < detection["level_db"] < -10


def test_ctl_cancels_a_timer_only_if_it_is_clear_which(room):
    where = ["--data-dir", room.data_dir, "--uri", "tcp://127.0.0.1:0"]
    hass = Dialler(room.start())
    for number in range(3):
        hass.send("timer-started", id=f"id-{number}", total_seconds=600 + number)
    hass.catch_up()

    assert "3 timers fit" in nookvox("ctl", "cancel-timer", *where).stderr
    assert nookvox("ctl", "cancel-timer", "id-1", *where).returncode == 0
    assert [timer["id"] for timer in json.loads(nookvox("ctl", "timers", *where).stdout)] == ["id-0", "id-2"]
    assert nookvox("ctl", "cancel-timer", "--all", *where).returncode == 0

    # Home Assistant cannot be told, and reports its end in time.
    hass.send("timer-finished", id="id-1")
    hass.catch_up()
    assert (room.remote.state["phase"], room.remote.state["timers"]) == ("idle", [])


def test_systemds_watchdog_is_fed_only_while_audio_flows(room):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # Linux picks an abstract name
        systemd.settimeout(15)
        address = "@" + systemd.getsockname()[1:].decode()
        room.start(env={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"})

        def next_message(containing):
            while containing not in (message := systemd.recv(4096).decode()):
                pass
            return message

        assert systemd.recv(4096) == b"READY=1"
        assert "STATUS=" in next_message("WATCHDOG=1")
        room.microphone.stalled = True
        assert "WATCHDOG" not in next_message("sends no audio")
        room.microphone.stalled = False
        next_message("WATCHDOG=1")
    assert room.satellite.log.count("WARNING microphone") == 1


PRESS_THE_BUTTON = """
import runpy, sys, threading, time
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
pins = Device.pin_factory = MockFactory()
sys.argv = sys.argv[1:]
threading.Thread(target=runpy.run_path(sys.argv[0])["main"], daemon=True).start()
for lit in (True, False):
    time.sleep(0.5)
    pins.pin(17).drive_low()
    pins.pin(17).drive_high()
    while bool(pins.pin(27).state) != lit:
        time.sleep(0.01)
    print("lit" if lit else "dark")
"""


def test_the_button_and_led_example_works_on_simulated_pins(room, spawn):
    hass = Dialler(room.start())
    script = ROOT / "docs/examples/button_and_led.py"
    example = spawn([sys.executable, "-c", PRESS_THE_BUTTON, script, "control"], cwd=room.data_dir / "satellite/0")
    example.wait_for_log("dark", timeout=15)
    assert hass.expect("run-pipeline").data["start_stage"] == "asr"
