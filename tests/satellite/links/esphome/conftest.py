from contextlib import ExitStack

import pytest

from support.command import free_port
from support.esphome_client import EsphomeClient


@pytest.fixture
def device(room):
    """The room, with `begin` to start its satellite and `connect` to dial that over the ESPHome API."""
    with ExitStack() as stack:
        room.port = free_port()
        room.begin = lambda *flags, **more: room.start("--esphome-uri", f"127.0.0.1:{room.port}", *flags, **more)
        room.connect = lambda key=None, **options: stack.enter_context(EsphomeClient(room.port, key, **options))
        yield room
