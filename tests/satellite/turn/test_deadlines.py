"""The real satellite, in this process and with short deadlines, against services that never answer."""

import asyncio

import numpy as np
import pytest
from wyoming.event import async_read_event

from nookvox.core.settings.schema import Settings
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.service import SatelliteService
from nookvox.satellite.turn import machine
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.wakeword import wyoming_detector
from support.speech import speak


class Chatter(Microphone):
    """A microphone before a radio: speech that never pauses."""

    problem = None

    def __init__(self):
        self.audio = speak("and so the morning went on with more and more of the same")[2000:-4000]

    async def run(self, deliver):
        while True:
            for chunk in np.array_split(self.audio, 20):
                deliver(chunk)
                await asyncio.sleep(0.02)


@pytest.fixture
async def satellite_and_what_it_sends(data_dir):
    received = []

    async def swallow(reader, writer):
        while event := await async_read_event(reader):
            received.append(event.type)
        writer.close()

    server = await asyncio.start_server(swallow, "127.0.0.1", 0)
    uri = f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    ours = {"wake_uri": uri, "asr_uri": uri, "tts_uri": uri, "snd_command": "dd of=/dev/null", "duck_volume": 1}
    settings = Settings(data_dir=data_dir, zeroconf=False, satellite=ours)
    satellite = SatelliteService(settings, {}, microphone=Chatter())
    yield satellite, received
    await satellite.stop()
    server.close()


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.01)


async def test_a_turn_that_nobody_ends_stops_its_audio_and_can_be_followed_by_another(
    satellite_and_what_it_sends, monkeypatch
):
    satellite, received = satellite_and_what_it_sends
    monkeypatch.setitem(machine.DEADLINES_S, Phase.LISTENING, 0.5)
    monkeypatch.setitem(machine.DEADLINES_S, Phase.TRANSCRIBING, 0.5)
    await satellite.start()
    satellite.runtime.trigger()

    await until(lambda: "audio-stop" in received)
    await until(lambda: "detect" in received)

    assert "audio-chunk" in received[: received.index("audio-stop")]
    assert "audio-chunk" not in received[received.index("audio-stop") : received.index("detect")]
    satellite.runtime.trigger()
    await until(lambda: received.count("transcribe") == 2)


async def test_a_frozen_wake_service_is_noticed(satellite_and_what_it_sends, monkeypatch):
    satellite, _ = satellite_and_what_it_sends
    monkeypatch.setattr(wyoming_detector, "SILENT_S", 0.2)
    await satellite.start()
    await until(lambda: not satellite.health().healthy)
    assert "did not answer" in satellite.health().detail
