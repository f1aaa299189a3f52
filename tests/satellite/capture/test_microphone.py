"""Reading the microphone in batches while nothing happens."""

import asyncio
import os
from functools import partial

import numpy as np
import pytest

from nookvox.core.audio.pcm import SPEECH_FORMAT, to_pcm
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import cancel, forever
from nookvox.satellite.capture import microphone
from nookvox.satellite.capture.microphone import Microphone, ProgramMicrophone
from nookvox.satellite.devices.sound_program import SoundCommand
from nookvox.satellite.links.protocol import Link
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn.runtime import Parts, Runtime
from nookvox.satellite.wakeword.monitor import Detectors
from nookvox.satellite.wakeword.words import WakeWords

CHUNK = 1280


async def test_audio_gathers_during_a_batch_and_arrives_whole_when_it_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(microphone, "BATCH_S", 600)
    monkeypatch.setattr(microphone, "MAX_BATCH_BYTES", 10**9)
    os.mkfifo(tmp_path / "room")
    room, delivered = os.open(tmp_path / "room", os.O_RDWR), asyncio.Queue()
    chunks = np.arange(4 * CHUNK, dtype=np.float32).reshape(4, -1) / 32768
    mic = ProgramMicrophone(SoundCommand("microphone", ("cat", str(tmp_path / "room")), SPEECH_FORMAT))
    mic.batch_reads(True)
    recording = asyncio.create_task(mic.run(delivered.put_nowait))
    async with asyncio.timeout(10):
        os.write(room, to_pcm(chunks[0]))
        heard = await delivered.get()
        for chunk in chunks[1:]:
            os.write(room, to_pcm(chunk))
            await asyncio.sleep(0.05)
        assert delivered.empty()
        mic.batch_reads(False)
        while len(heard) < chunks.size:
            heard = np.concatenate([heard, await delivered.get()])
    await cancel(recording)
    os.close(room)
    assert np.allclose(heard, chunks.ravel(), atol=1e-4)


class Room(Microphone, Speaker, Link):
    """All that is outside the runtime. Nobody answers, and nothing ends."""

    problem, integration, is_ready, may_batch = None, None, True, False

    async def run(self, deliver):
        if callable(deliver):  # the speaker's `run` gets the echo reference
            self.deliver = deliver

    def batch_reads(self, allowed):
        self.may_batch = allowed

    def hear(self, seconds, level):
        for chunk in np.random.default_rng(0).normal(0, level, (round(12.5 * seconds), CHUNK)):
            self.deliver(chunk.astype(np.float32))

    async def wait_for_word(self, *_, **__):
        await forever()

    play = run_turn = wait_for_word


@pytest.fixture
async def waiting(tmp_path):
    settings = Settings(satellite={"chime": False, "duck_volume": 1})
    store, room = StateStore(tmp_path / "memory.json"), Room()
    wake_words = WakeWords(settings.wake, store, on_device=True)
    runtime = Runtime(settings, Parts(room, room, Detectors(room), wake_words, [room], None, store))
    await runtime.start()
    await asyncio.sleep(0)
    yield runtime, room
    await runtime.stop()


@pytest.mark.parametrize("level", [0, 0.001, 0.05])
async def test_a_sound_over_any_steady_noise_ends_the_batching_until_the_room_is_quiet_again(waiting, level):
    _, room = waiting
    room.hear(3, level)
    assert room.may_batch
    room.hear(0.08, 3 * level + 0.001)
    assert not room.may_batch
    room.hear(1, level)
    assert not room.may_batch
    room.hear(2, level)
    assert room.may_batch


@pytest.mark.parametrize("action", ["turn", "music", "mute"])
async def test_a_turn_music_or_muting_ends_the_batching_at_once_even_in_silence(waiting, action):
    runtime, room = waiting
    room.hear(3, 0.001)
    play = partial(runtime.music.play, "http://127.0.0.1:0/")
    {"turn": runtime.trigger, "music": play, "mute": partial(runtime.set_muted, True)}[action]()
    assert not room.may_batch
    room.hear(3, 0.001)
    assert not room.may_batch
