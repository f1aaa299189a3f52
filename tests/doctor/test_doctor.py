"""`nookvox doctor`."""

import re
import socket
from pathlib import Path

import pytest

from hardware import machines
from nookvox.core.settings.schema import Settings
from nookvox.doctor.privacy import redacted, without_hosts
from nookvox.models.store import StoredModel
from support.command import nookvox

TOKEN = "eyJhbGciOi." + "secret-" * 20
FREE = {f"NOOKVOX_{role}__URI": "127.0.0.1:0" for role in ("WAKE", "ASR", "TTS", "SATELLITE", "WEB")}


def findings(result):
    rows = re.findall(r"^(ok|note|FAIL) +(.+?)  +(.*)$", result.stdout, re.MULTILINE)
    return {subject: (verdict, text) for verdict, subject, text in rows}


def test_a_sound_installation(asr, tts, data_dir):
    env = FREE | {"NOOKVOX_ASR__URI": asr.uri, "NOOKVOX_TTS__URI": tts.uri}
    result = nookvox("doctor", "wake", "asr", "tts", "--no-zeroconf", "--data-dir", data_dir, env=env)
    assert result.returncode == 0, result.stdout
    assert findings(result)["asr port"] == ("ok", "running: base on cpu (int8)")
    assert findings(result)["wake engine"] == ("ok", "okay_nabu on cpu passes its self-test")


def test_each_failure_comes_with_its_fix_and_the_token_is_never_shown(tmp_path):
    StoredModel(tmp_path, "whisper", "tiny").folder.mkdir(parents=True)
    next(machines.pretend_cuda_build(tmp_path).rglob("*.so.12")).unlink()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{closed.getsockname()[1]}"
        flags = ["--hass-api", f"http://me:hunter2@{nobody}", "--hass-token", TOKEN, "--asr-uri", nobody]
        flags += ["--mic-command", "cat /dev/zero", "--snd-command", "no-such-player", "--wake-word-name", "computer"]
        result = nookvox("doctor", "--no-zeroconf", "--debug", "--data-dir", tmp_path, *flags, env=FREE)
    fixes = {
        "cuda build": "nookvox builds install cuda",
        "model": "nookvox models pull tiny",
        "wake engine": "Choose from: alexa",
        "microphone": "Unmute it",
        "speaker": "no-such-player",
        "asr_uri": "Check that it is running",
        "Home Assistant": "Check --hass-api",
        "home's names": "Check --hass-api",
    }
    failures = {subject: text for subject, (verdict, text) in findings(result).items() if verdict == "FAIL"}
    assert failures.keys() == fixes.keys(), result.stdout
    assert all(fix in failures[subject] for subject, fix in fixes.items()), failures
    assert "nookvox models pull" in findings(result)["tts engine"][1]  # it downloads nothing itself
    assert result.returncode == 1
    assert not re.search("secret|hunter2", result.stdout + result.stderr)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"Bearer {TOKEN}", "Bearer <token>"),
        ("https://me:p@ss@home.example.org:8123", "https://<host>:8123"),
        ("tcp://kitchen.local:1 tcp://192.168.1.5:1", "tcp://kitchen.local:1 tcp://192.168.1.5:1"),
        ("tcp://8.8.8.8:1 tcp://[2606:4700::1]:1", "tcp://<address>:1 tcp://[<address>]:1"),
        (f"{Path.home()}/voices", "~/voices"),
    ],
    ids=["token", "password", "local", "public", "home"],
)
def test_what_is_private_is_left_out(text, shown):
    assert redacted(text, Settings.model_validate({"satellite": {"hass_token": TOKEN}})) == shown


@pytest.mark.parametrize(
    ("host", "shown"),
    [
        ("my-home.example.org", "<host>"),
        ("8.8.8.8", "<address>"),
        ("2606:4700::1", "<address>"),
        ("192.168.1.5", "192.168.1.5"),
        ("homeassistant.local", "homeassistant.local"),
    ],
)
def test_the_host_of_a_failed_stream_is_left_out_if_public(host, shown):
    cause = "cannot fetch the reply: {} cannot be reached (timed out). Check it."
    assert without_hosts(cause.format(host)) == cause.format(shown)
