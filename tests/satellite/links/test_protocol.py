"""A link that the runtime has never heard of."""

import asyncio
import gc

import numpy as np

from nookvox.core.audio import vad
from nookvox.core.audio.pcm import SPEECH_FORMAT, to_pcm
from nookvox.core.settings.schema import Settings
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.links.protocol import Link
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.runtime import Parts, Runtime
from nookvox.satellite.wakeword.monitor import Detectors
from nookvox.satellite.wakeword.words import WakeWords
from support.speech import RATE, speak


class ParrotLink(Link):
    """Plays each command back, and can open a conversation."""

    def __init__(self, is_ready=True):
        self._is_ready = is_ready
        self.commands = []

    @property
    def is_ready(self):
        return self._is_ready

    async def start(self, control):
        self._control = control

    def start_conversation(self, question):
        self._control.announce(self._reply(question), then_listen=True)

    async def run_turn(self, turn):
        self.commands.append(np.concatenate([samples async for samples in turn.audio]))
        turn.transcribed("something")
        await turn.approved()
        turn.answered("the same")
        turn.play(self._reply(self.commands[-1]))

    def _reply(self, samples):
        reply = Reply()
        reply.put(SPEECH_FORMAT, to_pcm(samples))
        reply.end()
        return reply


class Devices(Microphone):
    """A microphone that the test speaks into, and a detector that hears nothing."""

    problem = None

    async def run(self, deliver):
        self.deliver = deliver

    def say(self, samples):
        for at in range(0, len(samples), 1280):
            self.deliver(samples[at : at + 1280])

    async def wait_for_word(self, audio):
        async for _ in audio:
            pass


class CountingSpeaker(Speaker):
    def __init__(self):
        self.played_s = []

    async def play(self, chunks):
        self.played_s.append(sum([len(pcm) / audio_format.bytes_per_second async for audio_format, pcm in chunks]))


async def test_a_new_link_starts_a_conversation_and_runs_its_turn(models, tmp_path):
    settings = Settings(satellite={"chime": False, "duck_volume": 1})
    store, devices, steps = StateStore(tmp_path / "memory.json"), Devices(), asyncio.Queue()
    away, parrot, later = links = ParrotLink(is_ready=False), ParrotLink(), ParrotLink()
    wake_words = WakeWords(settings.wake, store, on_device=True)
    speaker = CountingSpeaker()
    runtime = Runtime(settings, Parts(devices, speaker, Detectors(devices), wake_words, links, None, store))

    async def until_played():
        async with asyncio.timeout(10):
            while not isinstance((step := await steps.get()).event, on.Played):
                pass
        return step.after.phase.value

    with runtime.subscribe(steps.put_nowait):
        await runtime.start()
        parrot.start_conversation(speak(0.5))
        assert await until_played() == "listening"
        devices.say(speak(0.5, "In the kitchen.", 1.5))
        assert await until_played() == "idle"
        await runtime.stop()

    (command,) = parrot.commands
    assert np.allclose(speaker.played_s, [0.5, len(command) / RATE], atol=0.01)
    assert len(command) > len(speak("In the kitchen."))
    assert away.commands == later.commands == []


async def test_turns_share_one_voice_detector_even_if_no_garbage_is_collected(tmp_path, monkeypatch, request):
    monkeypatch.setattr(vad, "_spare", [])
    request.addfinalizer(gc.enable)
    gc.disable()
    settings = Settings(satellite={"chime": False, "duck_volume": 1})
    store, devices = StateStore(tmp_path / "memory.json"), Devices()
    wake_words = WakeWords(settings.wake, store, on_device=True)
    parts = Parts(devices, CountingSpeaker(), Detectors(devices), wake_words, [ParrotLink()], None, store)
    runtime = Runtime(settings, parts)
    await runtime.start()
    for _ in range(5):
        runtime.trigger()
        runtime.stop_turn()
    await runtime.stop()
    assert len(vad._spare) == 1
