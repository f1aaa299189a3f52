"""The satellite's own capture pipeline and wake monitor, fed as fast as they can go, on the wake engine itself."""

import asyncio
import itertools
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache

from echo_room import Room, count, mixed

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Framer, Samples
from nookvox.core.settings.schema import SatelliteSettings, WakeSettings
from nookvox.core.tasks import Background
from nookvox.models.wake_words import WakeWord, bundled_folder, find_word, installed_words
from nookvox.satellite.capture.history import MicFrame
from nookvox.satellite.capture.pipeline import CapturePipeline
from nookvox.satellite.turn.events import Woke
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.wakeword.detector import Detection
from nookvox.satellite.wakeword.monitor import OWN_VOICE_THRESHOLD, Detectors, WakeMonitor
from nookvox.wake.contract import STEP_SAMPLES
from nookvox.wake.engines.openwakeword.config import OpenWakeWordConfig
from nookvox.wake.engines.openwakeword.engine import OpenWakeWordEngine
from nookvox.wake.trigger import Trigger
from rig.tools import MODELS

REPLY_AT = 12 * STEP_SAMPLES  # the satellite has been listening for about a second when a reply begins
LOOP_TURNS_PER_STEP = 5  # enough for the detectors and the monitor to finish with one step before the next
SETTINGS = WakeSettings()

_streams = itertools.count()


@dataclass(frozen=True)
class Listener:
    """A detector for one word, which calls the engine without the wake service's socket and worker."""

    word: WakeWord
    engine: OpenWakeWordEngine
    threshold: float

    async def wait_for_word(self, audio: AsyncIterable[Samples]) -> Detection | None:
        stream, framer, steps = next(_streams), Framer(STEP_SAMPLES), 0
        trigger = Trigger(self.threshold, SETTINGS.trigger_level, 0)
        try:
            async for samples in audio:
                for step in framer.frames(samples):
                    steps += 1
                    if trigger.fires(self.engine.score(stream, step.tobytes(), [str(self.word.path)])[0][0]):
                        return Detection(self.word.name, steps * STEP_SAMPLES / SPEECH_RATE_HZ)
        finally:
            self.engine.forget(stream)
        return None


@cache
def listener_for(name: str) -> Listener:
    word = find_word(name, installed_words(MODELS, []))
    with redirect_stdout(None):
        engine = OpenWakeWordEngine(
            OpenWakeWordConfig(SETTINGS.engine, (word.path,), bundled_folder(), MODELS / "cache")
        )
    return Listener(word, engine, word.own_threshold or SETTINGS.threshold)


def listen(
    listeners: Iterable[Listener],
    microphone: Samples,
    reply: Samples | None = None,
    pipeline: CapturePipeline | None = None,
) -> list[Woke]:
    """Each time that the satellite would wake, with positions in `microphone`. The reply starts at REPLY_AT."""
    capture, wakes = pipeline or CapturePipeline(SatelliteSettings()), []
    start = capture.history.end

    async def run() -> None:
        background, monitors = Background(), []
        for listener in listeners:
            detectors = Detectors(listener, replace(listener, threshold=OWN_VOICE_THRESHOLD))
            monitors.append(
                WakeMonitor(detectors, capture.history, SETTINGS.refractory_seconds, wakes.append, background)
            )
        for frame in _frames(capture, microphone, reply):
            for monitor in monitors:
                monitor.hear(frame, Phase.IDLE if frame.own is None else Phase.SPEAKING)
            for _ in range(LOOP_TURNS_PER_STEP):
                await asyncio.sleep(0)
        await background.stop()

    asyncio.run(run())
    return [replace(woke, position=woke.position - start) for woke in wakes]


def pipeline_in(room: Room, cancellation: str, echo_gain: float, earlier_reply: Samples) -> CapturePipeline:
    pipeline = CapturePipeline(SatelliteSettings(echo_cancellation=cancellation))
    if cancellation != "off":
        hiss = room.hiss(REPLY_AT + len(earlier_reply) + count(1))
        for _ in _frames(pipeline, mixed(hiss, echo_gain * room.echo(earlier_reply), REPLY_AT), earlier_reply):
            pass
    return pipeline


def _frames(pipeline: CapturePipeline, microphone: Samples, reply: Samples | None) -> Iterator[MicFrame]:
    for end in range(STEP_SAMPLES, len(microphone) + 1, STEP_SAMPLES):
        yield from pipeline.process(microphone[end - STEP_SAMPLES : end])
        if reply is not None and end == REPLY_AT:
            pipeline.reference.playing(reply)
        if reply is not None and 0 <= end - REPLY_AT - len(reply) < STEP_SAMPLES:
            pipeline.reference.finished_playing()
