"""What a client may ask, with the limits made small."""

import socket
from contextlib import ExitStack

import pytest

from nookvox.core import limits
from nookvox.core.wyoming.server import Client
from rig.waiting import wait_until
from support.processes import frozen
from support.speech import speak, words

LONG_TEXT = " ".join(f"This is sentence number {number}." for number in range(400))


@pytest.fixture
def calls(monkeypatch):
    """The engine calls that a service makes from now on."""

    def watch(service):
        made, call_once = [], service.supervisor._call_once

        async def noted(method, arguments):
            made.append(method)
            return await call_once(method, arguments)

        monkeypatch.setattr(service.supervisor, "_call_once", noted)
        return made

    return watch


def test_audio_that_stops_coming_without_audio_stop(inside, monkeypatch):
    monkeypatch.setattr(limits, "STALL_S", 0.2)
    with inside("asr").client() as client:
        client.send_chunks(speak(0.05))
        assert "sent nothing for 0.2 s" in client.read().data["text"]


@pytest.mark.parametrize("role", ["wake", "asr", "tts"])
def test_an_idle_client(inside, monkeypatch, role):
    assert Client.read.__defaults__ == (limits.IDLE_S,)
    monkeypatch.setattr(Client.read, "__defaults__", (0.1,))
    with inside(role).client() as client:
        assert "sent nothing for 0.1 s" in client.read().data["text"]


def test_audio_past_the_limit(inside, monkeypatch):
    monkeypatch.setattr(limits, "MAX_AUDIO_S", 2)
    with inside("asr").client() as client:
        client.send_audio(speak(3))
        assert "over the limit" in client.read().data["text"]


def test_text_past_the_limit_whole_or_streamed(tts):
    with tts.client() as client:
        client.send("synthesize", text="a" * (limits.MAX_TEXT_CHARACTERS + 1))
        assert "over the limit of 20000 characters" in client.read().data["text"]
    with tts.client() as client:
        client.send("synthesize-start")
        for _ in range(3):
            client.send("synthesize-chunk", text=" " * (limits.MAX_TEXT_CHARACTERS // 2))
        assert "over the limit" in client.read_until()[-1].data["text"]


def test_one_client_too_many_is_told_and_gets_in_later(inside):
    service = inside("wake")
    wait_until(lambda: not service.clients, "earlier clients to go")
    with ExitStack() as stack:
        for _ in range(limits.MAX_CLIENTS):
            stack.enter_context(service.client()).describe()
        with service.client() as client:
            assert "limit of 128 clients" in client.read().data["text"]
    wait_until(lambda: not service.clients, "the clients to go")
    with service.client() as client:
        assert client.describe().wake


def test_a_client_that_never_reads_is_dropped_and_costs_no_more_work(inside, monkeypatch, calls):
    monkeypatch.setattr(limits, "STALL_S", 0.3)
    service = inside("tts")
    made = calls(service)
    with service.client() as client:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.describe()
        # A repeated sentence fills the kernel's buffers at no cost. The last one would need the engine again.
        client.send("synthesize", text="Nobody is listening. " * 900 + "The end.")
        wait_until(lambda: not service.clients, "the client to be dropped")
    assert made.count("phonemize") == 1


def test_speech_for_a_client_that_has_left_is_dropped(inside, calls):
    service = inside("tts")
    with service.client() as client:
        client.send("synthesize", text=LONG_TEXT)
        client.read_until("audio-chunk")
    made = calls(service)
    wait_until(lambda: not service.clients, "the request to be dropped")
    assert made.count("phonemize") <= 1


def test_the_next_client_does_not_wait_for_those_that_left(inside, calls):
    service, audio = inside("asr"), speak("Turn on the kitchen light.")
    made = calls(service)
    with frozen(service.worker_pid):
        with ExitStack() as stack:
            for _ in range(4):
                client = stack.enter_context(service.client())
                client.describe()
                client.send_audio(audio, chunk_bytes=len(audio) * 2)
            wait_until(lambda: made, "the first request to reach the engine")
        wait_until(lambda: not service.clients, "the requests to be dropped")
    with service.client() as client:
        assert words(client.transcribe(audio)) == "turn on the kitchen light"
    assert made == ["transcribe"] * 2


@pytest.mark.parametrize("role", ["wake", "asr", "tts"])
def test_describe_is_answered_while_the_engine_is_busy(inside, calls, role):
    service = inside(role)
    made = calls(service)
    with service.client() as busy, service.client() as other, frozen(service.worker_pid):
        if role == "tts":
            busy.send("synthesize", text="This has not been said before.")
        else:
            busy.send_audio(speak("Hello there."))
        wait_until(lambda: made, "the request to reach the engine")
        assert getattr(other.describe(), role)
