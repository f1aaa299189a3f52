"""The installer's questions."""

import subprocess
import sys
import tomllib

import pytest

from nookvox.doctor.choose_sound import stable_name
from rig.process import environment
from rig.tools import ROOT
from support.speech import speak, words

EXAMPLE = (ROOT / "config/nookvox.toml").read_text()
COMMAND = [sys.executable, "-m", "nookvox.doctor.choose_sound"]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "nookvox.toml").write_text(EXAMPLE)
    return tmp_path / "nookvox.toml"


def test_the_chosen_microphone_is_played_back_on_the_chosen_speaker_and_both_are_kept(file, sound_card, asr):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        sound_card.record() as speaker,
        subprocess.Popen([*COMMAND, file], env=environment(sound_card.env), **pipes) as asking,
    ):
        asking.stdin.write("Küche\nUSB\n1\n1\n\ny\n")
        asking.stdin.close()
        sound_card.wait_for_listeners()
        sound_card.say(speak(1, "Open the window."))
        output = asking.stdout.read()
        with asr.client() as client:
            assert words(client.transcribe(speaker.wait_for_utterance(quiet=0.3).tobytes())) == "open the window"
    assert asking.returncode == 0
    assert "Type a number from 1 to 2" in output
    assert "That is good" in output
    chosen = tomllib.loads(file.read_text())["satellite"]
    assert chosen == {"name": "Küche", "mic_device": "microphone", "snd_device": "speaker"}
    assert len(file.read_text().splitlines()) == len(EXAMPLE.splitlines())


def test_without_a_microphone_it_says_so_and_sets_none(file, tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.default { type hw card 31 }")
    env = environment({"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"), "PULSE_SERVER": "unix:/nonexistent"})
    result = subprocess.run([*COMMAND, file], input="Hall\nn\n", env=env, capture_output=True, text=True)
    assert "No microphone was found" in result.stdout
    assert tomllib.loads(file.read_text())["satellite"] == {"name": "Hall"}


def test_a_name_does_not_depend_on_the_order_in_which_cards_come_up():
    names = {"0": "USB PnP: Audio (hw:1,0)", "1": "Twin: Audio (hw:2,0)", "2": "Twin: Audio (hw:3,0)"}
    assert stable_name(names["0"], names) == "USB PnP: Audio"
    assert stable_name(names["2"], names) == "Twin: Audio (hw:3,0)"
