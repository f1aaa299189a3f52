"""The satellite's hearing, wake engine and own-voice veto, on the audio's clock rather than the wall's."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cache

from echo_room import Room, count, mixed

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.settings.schema import SatelliteSettings, WakeSettings
from nookvox.models.wake_words import WakeWord, bundled_folder, find_word, installed_words
from nookvox.satellite.capture.pipeline import Heard, Hearing
from nookvox.satellite.service import OWN_VOICE_THRESHOLD
from nookvox.satellite.wakeword.monitor import OWN_VOICE_S
from nookvox.wake.contract import STEP_SAMPLES, WakeConfig
from nookvox.wake.engines.engine import WakeEngine
from nookvox.wake.trigger import Trigger
from rig.tools import MODELS

Steps = Iterable[tuple[int, Heard]]  # pieces of audio, each with the time at which it is to hand

REPLY_AT = 12 * STEP_SAMPLES  # the satellite has been listening for about a second when a reply begins


@dataclass
class Listener:
    """For one word, with the default settings. All times are in samples of the microphone."""

    word: WakeWord
    settings: WakeSettings = field(default_factory=WakeSettings)

    def __post_init__(self) -> None:
        config = WakeConfig(self.settings.engine, (self.word.path,), bundled_folder(), MODELS / "cache")
        with redirect_stdout(None):
            self._engine = WakeEngine(config)
        self._threshold = self.word.own_threshold or self.settings.threshold
        self._streams = itertools.count()
        self._own_words: dict[bytes, list[int]] = {}

    def wakes(self, microphone: Samples) -> Iterator[int]:
        return self._detections(through(Hearing(SatelliteSettings()), microphone), self._threshold)

    def wakes_during(self, reply: Samples, heard: Steps) -> Iterator[int]:
        """The reply goes to the speaker at REPLY_AT."""
        said = self._said_in(reply)
        for at in self._detections(heard, self._threshold):
            if not any(0 <= at - own < count(OWN_VOICE_S) for own in said):
                yield at

    def _said_in(self, reply: Samples) -> list[int]:
        """When the satellite finds the word in its own voice, which is the same in every room."""
        key = reply.tobytes()
        if key not in self._own_words:
            steps = ((REPLY_AT + end, Heard(step)) for end, step in _steps(reply))
            self._own_words[key] = list(self._detections(steps, min(self._threshold, OWN_VOICE_THRESHOLD)))
        return self._own_words[key]

    def _detections(self, audio: Steps, threshold: float) -> Iterator[int]:
        """As in the satellite, a detection ends its stream and a fresh one begins."""
        framer = Framer(STEP_SAMPLES)
        steps = ((now, step, heard.only_residue) for now, heard in audio for step in framer.frames(heard.room))
        while True:
            stream, trigger = next(self._streams), Trigger(threshold, self.settings.trigger_level, 0)
            for now, step, only_residue in steps:
                if trigger.fires(self._engine.score(stream, step.tobytes(), [str(self.word.path)])[0][0]):
                    self._engine.forget(stream)
                    if not only_residue:
                        yield now
                    break
            else:
                self._engine.forget(stream)
                return


@cache
def listener_for(word: str) -> Listener:
    return Listener(find_word(word, installed_words(MODELS, [])))


def hearing_in(room: Room, cancellation: str, echo_gain: float, earlier_reply: Samples) -> Hearing:
    hearing = Hearing(SatelliteSettings(echo_cancellation=cancellation))
    if cancellation == "webrtc":  # the only one that remembers a room from one reply to the next
        hiss = room.hiss(REPLY_AT + len(earlier_reply) + count(1))
        for _ in through(hearing, mixed(hiss, echo_gain * room.echo(earlier_reply), REPLY_AT), earlier_reply):
            pass
    return hearing


def _steps(audio: Samples) -> Iterable[tuple[int, Samples]]:
    """Each whole step, with the time at which it ends."""
    return ((end, audio[end - STEP_SAMPLES : end]) for end in range(STEP_SAMPLES, len(audio) + 1, STEP_SAMPLES))


def through(hearing: Hearing, microphone: Samples, reply: Samples | None = None) -> Steps:
    for now, step in _steps(microphone):
        for heard in hearing.process(step):
            yield now, heard
        if reply is not None and now == REPLY_AT:
            hearing.playing(reply)
        if reply is not None and 0 <= now - REPLY_AT - len(reply) < STEP_SAMPLES:
            hearing.finished_playing()
