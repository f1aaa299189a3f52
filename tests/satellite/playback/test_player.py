"""Sounds, and speakers that fail."""

import numpy as np

from rig.waiting import wait_until
from support.command import nookvox
from support.scripted_room import Dialler
from support.speech import save, speak


def test_a_users_own_sound_and_a_lead_in_are_played(room, tmp_path):
    sound = save(tmp_path / "my ding.wav", np.full(24000, 0.5), rate=48000)
    Dialler(room.start("--awake-wav", sound, "--snd-lead-in-seconds", "0.6"))
    room.ctl("trigger")
    wait_until(lambda: room.played_s > 1.09, "the sound")
    loud = np.flatnonzero(np.fromfile(room.played, "<i2") > 8000) / 22050
    # A speaker that swallows its first half second still plays all of it.
    assert (round(loud[0], 2), round(loud[-1], 2)) == (0.6, 1.1)

    (tmp_path / "notes.wav").write_text("words")
    result = nookvox("satellite", "--error-wav", tmp_path / "notes.wav", "--uri", "127.0.0.1:0", "--no-zeroconf")
    assert (result.returncode, "notes.wav: not a sound" in result.stderr) == (1, True)


def test_a_timer_keeps_trying_until_the_speaker_is_there(room, tmp_path):
    hass = Dialler(room.start("--snd-command", f"sh -c 'test -e {tmp_path}/plugged && cat >> {room.played}'"))
    hass.send("timer-finished", id="egg")
    room.satellite.wait_for_log("Cannot play the timer sound")
    (tmp_path / "plugged").touch()
    wait_until(lambda: room.played_s > 1, "the ringing")


def test_a_player_that_never_finishes_is_ended_and_the_next_wake_works(room):
    hass = Dialler(room.start("--snd-command", "sleep 600", "--no-chime"))
    hass.announce(speak(0.1))
    assert '"sleep" is stuck' in room.remote.expect("error")["text"]
    hass.expect("played")
    room.microphone.say(speak("Okay Nabu.", 0.3))
    hass.expect("run-pipeline")
