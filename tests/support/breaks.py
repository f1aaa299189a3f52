"""One way to break each part of an installed home, with the words in which that must be reported."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

from support.command import children


@contextmanager
def dead_microphone(home):
    home.microphone.stalled = True
    try:
        yield
    finally:
        home.microphone.stalled = False


@contextmanager
def frozen(*pids):
    assert pids
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            if Path(f"/proc/{pid}").exists():  # a wake worker is soon replaced
                os.kill(pid, signal.SIGCONT)


@contextmanager
def dead_sound_server(home):
    home.card.kill()
    try:
        yield
    finally:
        home.card.start()


@contextmanager
def dead_services(home):
    home.services.kill()
    try:
        yield
    finally:
        home.start_services()


BREAKS = {
    "microphone": (dead_microphone, "sends no audio"),
    "wake word": (lambda home: frozen(*children(home.satellite.pid, "nookvox.wake")), "frozen"),
    "link": (lambda home: frozen(home.hass.process.pid), "Home Assistant has stopped answering"),
    "speech to text": (dead_services, r"asr service nookvox-asr-\w+-10300 is down"),
    "assistant": (lambda home: home.assistant_with(conversation_engine="conversation.gone"), "conversation.gone"),
    "text to speech": (
        lambda home: frozen(*children(home.services.pid, "nookvox.tts")),
        "tts service nookvox-tts.*frozen",
    ),
    "speaker": (dead_sound_server, "speaker"),
}
