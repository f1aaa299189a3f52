"""What the soak breaks. Each function returns at the moment when its fault has cleared."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from soak_satellite_home import DIRECT, HOME_ASSISTANT, Home

from support.processes import frozen, worker_of


@dataclass(frozen=True)
class Fault:
    name: str
    inflict: Callable[[Home, float], None]  # the home, and for how many seconds
    links: tuple[str, ...] = (DIRECT, HOME_ASSISTANT)


def _freeze(pids: list[int], seconds: float) -> None:
    with ExitStack() as stack:
        for pid in pids:
            stack.enter_context(frozen(pid))
        time.sleep(seconds)


def _kill(pids: list[int]) -> None:
    """Replacing a worker is nookvox's own job, so the clock starts at once."""
    for pid in pids:
        os.kill(pid, signal.SIGKILL)


def _wake_worker(home: Home) -> list[int]:
    return [worker_of(home.satellite, "wake")]


def _service_workers(home: Home) -> list[int]:
    return [worker_of(home.services, role) for role in ("asr", "tts")]


def _kill_sound_server(home: Home, seconds: float) -> None:
    home.card.kill()
    time.sleep(seconds)
    home.card.start()
    home.start_hiss()


def _kill_services(home: Home, seconds: float) -> None:
    home.services.kill()
    time.sleep(seconds)
    home.services.close()
    home.start_services()


def _cut_network(home: Home, seconds: float) -> None:
    home.kitchen.disconnect()
    time.sleep(seconds)
    home.kitchen.reconnect()


FAULTS = (
    Fault("sound server killed", _kill_sound_server),
    Fault("sound server frozen", lambda home, seconds: _freeze([home.card.server.pid], seconds)),
    Fault("wake worker killed", lambda home, _: _kill(_wake_worker(home))),
    Fault("wake worker frozen", lambda home, seconds: _freeze(_wake_worker(home), seconds)),
    Fault("services killed", _kill_services),
    Fault("services frozen", lambda home, seconds: _freeze([home.services.pid], seconds)),
    Fault("service workers killed", lambda home, _: _kill(_service_workers(home))),
    Fault("service workers frozen", lambda home, seconds: _freeze(_service_workers(home), seconds)),
    Fault("network cut", _cut_network),
    Fault("Home Assistant hung up", lambda home, _: home.hass.reload_satellites(), (HOME_ASSISTANT,)),
    Fault("Home Assistant frozen", lambda home, seconds: _freeze([home.hass.process.pid], seconds), (HOME_ASSISTANT,)),
)
