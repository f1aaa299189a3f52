"""Three services at one address, and how they stop."""

import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from nookvox.core import limits
from nookvox.hosting import serve
from rig.process import Process
from rig.waiting import wait_until
from support.client import Client
from support.command import NOOKVOX, free_port, is_open, nookvox
from support.speech import speak, words


@contextmanager
def three_services(models, port):
    flags = ["--uri", f"tcp://127.0.0.1:{port}", "--no-zeroconf", "--data-dir", models, "--model", "base"]
    with Process([NOOKVOX, "run", "wake", "asr", "tts", *flags, "--device", "cpu"]) as process:
        process.wait_for_log(f"ready on tcp://127.0.0.1:{port}", 120, count=3)
        yield process


@pytest.fixture(scope="module")
def port(models):
    with three_services(models, port := free_port()):
        yield port


def test_one_address_describes_all_three(port):
    with Client(port) as client:
        info = client.describe()
    assert [each.name for each in info.wake + info.asr + info.tts] == ["nookvox-wake", "nookvox-asr", "nookvox-tts"]
    assert "wake: okay_nabu on cpu; asr: base on cpu" in nookvox("health", f"tcp://127.0.0.1:{port}").stdout


def test_one_connection_goes_from_service_to_service(port):
    with Client(port) as client:
        client.send("detect", names=["hey_jarvis"])
        client.send_audio(speak(0.5, "Hey Jarvis.", 1))
        assert client.read().data["name"] == "hey_jarvis"
        assert words(client.transcribe(speak("Close the garage door."))) == "close the garage door"
        assert len(client.synthesize("Done.")[0]) > 5000
        client.send_audio(speak("Open the window."))
        assert words(client.read().data["text"]) == "open the window"


def test_a_signal_lets_requests_finish_and_ends_the_rest(models):
    command, port = speak("Close the garage door."), free_port()
    with (
        three_services(models, port) as services,
        Client(port) as asr,
        Client(port) as tts,
        Client(port) as wake,
        Client(port) as idle,
    ):
        asr.send("transcribe", language="en")
        asr.send_chunks(command[:8000])
        tts.send("synthesize-start")
        wake.send("detect")
        wake.send_chunks(speak(0.5))
        for client in (asr, wake, idle):
            client.describe()
        assert tts.read().type == "audio-start"

        services.send_signal(signal.SIGTERM)

        assert [wake.read(), idle.read()] == [None, None]
        assert not is_open(port)
        asr.send_chunks(command[8000:])
        asr.send("audio-stop")
        assert words(asr.read().data["text"]) == "close the garage door"
        assert asr.read() is None
        tts.send("synthesize-chunk", text="The door is closed.")
        tts.send("synthesize-stop")
        events = [event.type for event in tts.read_until("synthesize-stopped")]
        assert events[-3:] == ["audio-chunk", "audio-stop", "synthesize-stopped"]
        asr.close()
        tts.close()
        assert services.wait(10) == 0
    assert "Traceback" not in services.log


def test_an_http_request_finishes_too_and_a_second_signal_does_not_wait(data_dir, spawn):
    port, web_port, body = free_port(), free_port(), b'{"model": "tts-1", "voice": "alloy", "input": "Done."}'
    flags = ["--uri", f"tcp://127.0.0.1:{port}", "--no-zeroconf", "--data-dir", data_dir]
    process = spawn([NOOKVOX, "run", "wake", "tts", "web", *flags], env={"NOOKVOX_WEB__URI": f"127.0.0.1:{web_port}"})
    process.wait_for_log("ready on", 120, count=3)
    with Client(port) as client:
        client.send("transcribe")
        assert "serves wake and tts, and cannot take transcribe" in client.read().data["text"]
    with Client(port) as client, closing(HTTPConnection("127.0.0.1", web_port, timeout=30)) as http:
        http.request("POST", "/v1/audio/speech", body[:10], {"Content-Length": len(body)})
        client.send("synthesize-start")
        client.read()

        process.send_signal(signal.SIGINT)

        wait_until(lambda: not (is_open(web_port) or is_open(port)), "both ports to close")
        http.send(body[10:])
        assert len(http.getresponse().read()) > 1000
        assert process.stop(limits.DRAIN_S / 2) == 0
    assert "Traceback" not in process.log


@pytest.mark.parametrize(("other_role", "is_fed"), [("wake", False), ("asr", True), ("tts", True)])
def test_a_dead_microphone_does_not_get_other_rooms_services_restarted(other_role, is_fed):
    services = [SimpleNamespace(role="satellite", audio_flows=False), SimpleNamespace(role=other_role)]
    assert serve._audio_flows(services) is is_fed


def test_an_address_for_no_service_is_refused():
    result = nookvox("run", "satellite", "--uri", "tcp://127.0.0.1:0", "--no-zeroconf")
    assert result.returncode == 1
    assert "Set uri under [satellite]" in result.stderr
