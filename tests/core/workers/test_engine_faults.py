"""A worker aborts, is killed or hangs in the middle of a request."""

import os
import re
import signal
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest

from rig.process import Process
from rig.waiting import wait_until
from support.client import Client
from support.command import NOOKVOX, STEADY_VOICE, nookvox
from support.processes import frozen, worker_of
from support.speech import speak, words
from support.voices import assert_same_sound, unsliced

ROLES = ("wake", "asr", "tts")
WATCH_THE_NETWORK = """
import os, sys
def note(text):
    with open(os.environ["NETWORK_LOG"], "a") as log:
        print(text, file=log)
def hook(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        note(f"{event} {arguments}")
note("watching")
sys.addaudithook(hook)
"""
LIMIT_THE_WORKER = """
import re, resource, sys
def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith("model.bin") and "nookvox.core.workers.main" in sys.orig_argv:
        used_kb = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1])
        resource.setrlimit(resource.RLIMIT_DATA, (1024 * (used_kb + 20_000), resource.RLIM_INFINITY))
sys.addaudithook(hook)
"""


@pytest.fixture(scope="module")
def network_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    (folder / "sitecustomize.py").write_text(WATCH_THE_NETWORK)
    return folder / "network.log"


@pytest.fixture(scope="module")
def running(models, network_log):
    env = {f"NOOKVOX_{role.upper()}__URI": "tcp://127.0.0.1:0" for role in ROLES}
    env |= {"PYTHONPATH": str(network_log.parent), "NETWORK_LOG": str(network_log), "ORT_DISABLE_TELEMETRY": "0"}
    flags = ["--model", "tiny", *STEADY_VOICE, "--device", "cpu", "--no-zeroconf"]
    with Process([NOOKVOX, "run", *ROLES, *flags, "--data-dir", models], env=env) as process:
        process.ports = {
            role: int(re.search(r"0\.1:(\d+)", process.wait_for_log(f"{role}: ready"))[1]) for role in ROLES
        }
        yield process


def wake_request(client, fault, _):
    with fault():
        client.send("audio-start", rate=16000, width=2, channels=1)
        client.send_chunks(speak(0.2))
    client.send_chunks(speak(0.3, "Okay Nabu.", 0.5))
    assert client.read().data["name"] == "okay_nabu"


def asr_request(client, fault, _):
    with fault():
        client.send("transcribe", language="en")
        client.send_audio(speak("Turn on the kitchen light."))
    assert words(client.read().data["text"]) == "turn on the kitchen light"


def tts_request(client, fault, variation):
    """Each sentence is new, because a repeated one needs no engine."""
    first, second = f"The dryer needs {variation} more minutes.", f"Yes, {variation}."
    client.send("synthesize", text=f"{first} {second}")
    events = client.read_until("audio-chunk")
    with fault():
        pass
    events += client.read_until("audio-stop")
    assert [event.type for event in events if event.type != "audio-chunk"] == ["audio-start", "audio-stop"]
    samples = np.frombuffer(b"".join(event.payload for event in events[1:-1]), "<i2") / 32768
    # Nothing is repeated, and nothing lost.
    assert_same_sound(samples, np.concatenate([unsliced(first), np.zeros(2205), unsliced(second)]))


REQUESTS = {"wake": wake_request, "asr": asr_request, "tts": tts_request}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(("number", "cause"), [(signal.SIGABRT, "crashed (Abort"), (signal.SIGKILL, "lack of memory")])
def test_a_request_survives_the_death_of_its_worker(running, role, number, cause):
    worker, log_length = worker_of(running, role), len(running.log)

    @contextmanager
    def fault():
        with frozen(worker):
            yield
            time.sleep(0.2)  # for the call to reach the worker; if it has not, the outcome must be the same
            os.kill(worker, number)

    with Client(running.ports[role]) as client:
        REQUESTS[role](client, fault, int(number))
    wait_until(lambda: cause in running.log[log_length:], "the cause to be logged")
    assert worker_of(running, role) != worker


def test_a_model_that_does_not_fit_the_memory_is_not_called_damaged(models, tmp_path):
    """Only the worker is limited, and only from when its libraries are loaded."""
    (tmp_path / "sitecustomize.py").write_text(LIMIT_THE_WORKER)
    flags = ["--uri", "127.0.0.1:0", "--model", "base", "--device", "cpu", "--no-zeroconf", "--data-dir", models]
    result = nookvox("asr", *flags, env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 1
    assert re.search(r"error: asr: base .*too little memory .* Choose a smaller --model", result.stderr)


@pytest.mark.parametrize("role", ROLES)
def test_a_request_survives_a_worker_that_hangs(inside, role, monkeypatch):
    service, made = inside(role), []
    worker, call_once = service.worker_pid, service.supervisor._call_once
    restarts = service.service.health().restarts

    async def freezing(method, arguments):
        """At the first call; for speech, at the first after sound has gone out."""
        if "frozen" not in made and (role != "tts" or "render" in made):
            os.kill(worker, signal.SIGSTOP)
            service.limit_calls_of_this_worker(0.2)
            made.append("frozen")
        else:
            made.append(method)
        return await call_once(method, arguments)

    monkeypatch.setattr(service.supervisor, "_call_once", freezing)
    with service.client() as client:
        REQUESTS[role](client, nullcontext, 20)
    assert service.service.health().restarts == restarts + 1
    assert service.worker_pid != worker


def test_with_cached_models_nothing_reaches_for_the_network(running, network_log):
    with Client(running.ports["tts"]) as client:
        client.describe()
        client.synthesize("Done.")
    lines = network_log.read_text().splitlines()
    assert set(lines) == {"watching"}
    assert len(lines) > len(ROLES)  # the workers were watched too
    for role in ROLES:
        assert b"\0ORT_DISABLE_TELEMETRY=1\0" in b"\0" + Path(f"/proc/{worker_of(running, role)}/environ").read_bytes()
