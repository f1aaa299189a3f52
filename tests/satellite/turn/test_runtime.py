"""The runtime and the Wyoming link together, on virtual time, in a household that does everything at once."""

import asyncio
import logging
import random
from collections import Counter, defaultdict
from itertools import count

import numpy as np
import pytest

from nookvox.core.audio.pcm import Framer
from nookvox.core.audio.speech import FRAME_SAMPLES
from nookvox.core.settings.schema import Settings
from nookvox.satellite.capture import command as recorder
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.links.wyoming.link import WyomingLink
from nookvox.satellite.playback import ducking
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.state_store import StateStore, StoredState
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.turn.runtime import Parts, Runtime
from nookvox.satellite.wakeword.detector import Detection
from nookvox.satellite.wakeword.monitor import Detectors
from nookvox.satellite.wakeword.words import WakeWords
from support.model_hass import CHUNK_MS, CHUNKS, MAX_DELAY_S, WAKE_WORD_LEVEL, ModelHass, now
from support.virtual_time import VirtualTimeLoop

RUNS = 300
STEP_S = 0.16
COMMAND_STEPS = 8
FIRST_COMMAND, FIRST_ANNOUNCEMENT = 1000, 20000


class LevelDetector:
    """Any sound is speech, except the wake word."""

    def __init__(self):
        self._framer = Framer(FRAME_SAMPLES)

    def hear(self, samples, under_way=False):
        return [0 < frame.max() < 0.9 for frame in self._framer.frames(samples)]


class NoOwnVoice:
    async def wait_for_word(self, audio):
        async for _ in audio:
            pass


class Voice:
    """Keeps the turns that the satellite has answered itself."""

    def __init__(self):
        self.turns = []

    async def check(self): ...

    async def say(self, turn, text, language):
        self.turns.append(turn.id)


class Household(Microphone):
    """The person, the microphone and the wake word detector."""

    problem = None

    def __init__(self):
        self.level = 0

    async def run(self, deliver):
        while True:
            await asyncio.sleep(STEP_S)
            deliver(np.full(round(16000 * STEP_S), self.level / 32768, np.float32))

    async def say(self, level, seconds):
        self.level = level
        await asyncio.sleep(seconds)
        self.level = 0

    async def wait_for_word(self, audio):
        async for samples in audio:
            if samples.max(initial=0) > 0.9:
                return Detection("okay_nabu")
        return None


class CountingSpeaker(Speaker):
    def __init__(self):
        self.played_s = Counter()

    async def play(self, chunks):
        async for audio_format, pcm in chunks:
            samples = np.frombuffer(pcm, "<i2")
            await asyncio.sleep(len(samples) / audio_format.rate)
            if len(samples) and samples.min() == samples.max():
                self.played_s[int(samples[0])] += len(samples) / audio_format.rate


class Run:
    """One seeded history, and what must hold after it."""

    def __init__(self, seed, folder):
        self.chance = chance = random.Random(seed)
        self.home, self.voice, link = Household(), Voice(), WyomingLink()
        self.speaker = CountingSpeaker()
        self.hass = ModelHass(link, chance, loss=chance.choice([0, 0, 0.03]))
        settings = Settings(satellite={"chime": False, "echo_cancellation": "off", "timer_ring_seconds": 5})
        store = StateStore(folder / "memory.json")
        detectors = Detectors(link) if seed % 4 == 0 else Detectors(self.home, NoOwnVoice())
        words = WakeWords(settings.wake, store, on_device=True)
        self.runtime = Runtime(settings, Parts(self.home, self.speaker, detectors, words, [link], self.voice, store))
        self.steps = []
        self.commands, self.announcements = count(FIRST_COMMAND), count(FIRST_ANNOUNCEMENT)
        self.listeners = defaultdict(list)  # by command: the turn that was listening, at each moment of it
        self.timers = []

    async def command(self):
        if self.runtime.state.phase is not Phase.LISTENING:
            await self.home.say(WAKE_WORD_LEVEL, 2 * STEP_S)
            await asyncio.sleep(2 * MAX_DELAY_S + STEP_S)
        self.home.level = level = next(self.commands)
        for _ in range(2 * COMMAND_STEPS):
            await asyncio.sleep(STEP_S / 2)
            state = self.runtime.state
            self.listeners[level].append(state.turn if state.phase is Phase.LISTENING else None)
        self.home.level = 0

    async def live(self):
        runtime, chance, speaking = self.runtime, self.chance, None
        for number in range(chance.randint(3, 14)):
            await asyncio.sleep(chance.choice([0, 0.01, 0.3, 1, 1.5, 2.5, 4, 8]))
            match chance.choice(["command"] * 6 + ["stop", "stop", "mute", "button", "announce", "timer", "drop"]):
                case "command" if speaking is None or speaking.done():
                    speaking = self.hass.start(self.command())
                case "stop":
                    runtime.stop_turn()
                case "mute":
                    runtime.set_muted(True)
                    await asyncio.sleep(chance.choice([0, 1]))
                    runtime.set_muted(False)
                case "button" if speaking is None or speaking.done():
                    runtime.trigger()
                case "announce":
                    self.hass.start(self.hass.announce(next(self.announcements)))
                case "timer" if await self.hass.timer(f"timer {number}", chance.choice([1, 5, 12])):
                    self.timers.append(f"timer {number}")
                case "drop" if self.hass.loss:
                    self.hass.drop_connection()

    async def settle(self):
        """Wait until the satellite has been idle for longer than any timer or reply takes."""
        give_up_at = now() + 600
        while self.runtime.state.phase is not Phase.IDLE or now() - self.steps[-1][0] < 20:
            assert now() < give_up_at, "it never came to rest"
            await asyncio.sleep(1)

    async def main(self):
        with self.runtime.subscribe(lambda step: self.steps.append((now(), step))):
            await self.runtime.start()
            self.hass.start(self.hass.serve())
            await asyncio.sleep(5)
            await self.live()
            await asyncio.sleep(15)
            self.hass.loss = 0
            await self.settle()
            self.check_commands()
            self.check_replies()
            self.check_timers()

            await self.command()
            await self.settle()
            assert self.hass.record.carried_out[-1][0] == max(self.listeners), "it no longer obeys"
            await self.hass.stop()
            await self.runtime.stop()

    def effects(self, kind):
        return [(at, step, effect) for at, step in self.steps for effect in step.effects if isinstance(effect, kind)]

    def is_excused(self, turn):
        """Whether an event or the connection was lost during this turn, or in the moments around it."""
        times = [at for at, step in self.steps if turn in (step.before.turn, step.after.turn)]
        return self.hass.lost_between(times[0] - MAX_DELAY_S, times[-1] + MAX_DELAY_S)

    def ends_of(self, command):
        """When and how each turn ended that heard some of this command."""
        return [(at, end) for at, _, end in self.effects(do.EndTurn) if end.turn in self.listeners[command]]

    def check_commands(self):
        """None was carried out after its stop could have arrived, or twice; and none was lost in silence."""
        for command, turns in self.listeners.items():
            times = [at for each, at in self.hass.record.carried_out if each == command]
            if not (ends := self.ends_of(command)):
                continue
            if all(end.outcome is do.Outcome.STOPPED for _, end in ends):
                assert all(at <= ends[-1][0] + MAX_DELAY_S + 1e-6 for at in times), f"{command} was stopped"
            assert len(times) <= len(ends), f"{command} was carried out twice"
            if not self.is_excused(ends[0][1].turn) and command not in self.hass.record.interrupted:
                times += [answered for answered in self.voice.turns if answered in turns]
                is_alone = len(set(turns)) == 1 and sum(turns[0] in each for each in self.listeners.values()) == 1
                assert times or not is_alone or ends[0][1].outcome is not do.Outcome.DONE, f"{command} was lost"
        for _, _, end in self.effects(do.EndTurn):
            is_explained = any(text in (end.cause or "") for text in ("intent-failed", "announcement", "no assistant"))
            is_explained = is_explained or (self.hass.record.lost_at and "broke off" in (end.cause or ""))
            assert not end.cause or is_explained or self.is_excused(end.turn)

    def check_replies(self):
        """Every reply and announcement was played whole, unless somebody stopped it."""
        cut_off_at = [
            at
            for at, step, end in self.effects(do.EndTurn)
            if end.outcome is do.Outcome.STOPPED and step.before.phase is Phase.SPEAKING
        ]
        for level, (is_reply, began_at) in self.hass.record.sent_whole.items():
            if (
                self.hass.lost_between(began_at - 2, began_at + 2)
                or self.speaker.played_s[level] >= CHUNKS * CHUNK_MS / 1000 - 0.01
            ):
                continue
            ends = self.ends_of(level) if is_reply else []
            was_stopped = any(end.outcome is not do.Outcome.DONE or self.is_excused(end.turn) for _, end in ends)
            assert was_stopped or any(0 <= at - began_at < 40 for at in cut_off_at), f"{level} was not played"

    def check_timers(self):
        """Each timer ended once, and then the satellite rang."""
        changes = [(at, step.event) for at, step in self.steps if isinstance(step.event, on.TimerChanged)]
        finished = [(at, event.id) for at, event in changes if event.change is on.TimerChange.FINISHED]
        assert sorted(key for _, key in finished) == sorted({event.id for _, event in changes})
        assert self.hass.record.lost_at or {key for _, key in finished} == set(self.timers)
        rings = [at for at, _, effect in self.effects(do.PlaySound) if effect.sound is do.Sound.TIMER]
        assert all(max(rings) >= at for at, _ in finished)


@pytest.mark.parametrize("first_seed", range(0, RUNS, 60))
def test_whatever_happens_it_comes_to_rest_and_neither_loses_anything_nor_obeys_a_stopped_command(
    first_seed, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(recorder, "VoiceDetector", LevelDetector)
    monkeypatch.setattr(ducking.shutil, "which", lambda _: None)
    monkeypatch.setattr(StoredState, "save", lambda *_, **__: None)
    for seed in range(first_seed, first_seed + 60):
        with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
            try:
                runner.run(Run(seed, tmp_path).main())
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
        assert not [record for record in caplog.records if record.exc_info or record.levelno >= logging.ERROR], seed
