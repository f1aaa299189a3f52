"""The wake service's state for one client's audio."""

import time
from collections import deque

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Framer, Samples
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import DetectFields, Scores, Tune, WordScores
from nookvox.models.wake_words import WakeWord
from nookvox.wake.contract import STEP_SAMPLES
from nookvox.wake.trigger import Candidate, CheckedTrigger

KEPT_SAMPLES = 5 * SPEECH_RATE_HZ
CLIP_STEPS = 25
LIVE_MARGIN_S = 0.6


class Stream:
    """One client's audio from audio-start to audio-stop, with a trigger for each word that it listens for."""

    def __init__(self, number: int, triggers: dict[WakeWord, CheckedTrigger], asked: DetectFields) -> None:
        self.number = number
        self.triggers = triggers
        self.asked = asked
        self.paths = [str(word.path) for word in triggers]
        self.sends_scores = False
        self.batch_ends_at = 0.0
        self.decoder = fields.ChunkDecoder()
        self.waiting: list[Samples] = []  # the steps that have not been scored
        self.steps = 0  # that have been
        self.start_ms: int | None = None  # the client's first timestamp
        self.held_since: dict[WakeWord, float] = {}
        self.due: list[tuple[WakeWord, Candidate]] = []  # detections that are about to be sent
        self.was_checked = False  # and the audio that came meanwhile may still be waiting
        self.has_detected = False
        self._usual_thresholds = {word: each.trigger.threshold for word, each in triggers.items()}
        self._framer = Framer(STEP_SAMPLES)
        self._recent: deque[Samples] = deque()
        self._arrivals: deque[float] = deque()  # when each of those was read
        self._first = self._end = 0  # the positions of the recent audio

    def add(self, samples: Samples) -> None:
        self.waiting.extend(self._framer.frames(samples))
        self._recent.append(samples)
        self._arrivals.append(time.monotonic())
        self._end += len(samples)
        while self._end - self._first - len(self._recent[0]) > KEPT_SAMPLES:
            self._first += len(self._recent.popleft())
            self._arrivals.popleft()

    @property
    def is_live(self) -> bool:
        """Whether the recent audio has come at the pace of a microphone, and not of a file."""
        return (self._end - self._first) / SPEECH_RATE_HZ <= time.monotonic() - self._arrivals[0] + LIVE_MARGIN_S

    def clip(self) -> Samples:
        """The two seconds up to the last step that was scored."""
        return self.audio_after(self.steps - CLIP_STEPS)[: min(self.steps, CLIP_STEPS) * STEP_SAMPLES]

    def audio_after(self, step: int) -> Samples:
        return np.concatenate([NO_SAMPLES, *self._recent])[max(0, step * STEP_SAMPLES - self._first) :]

    def tune(self, tune: Tune) -> None:
        self.sends_scores = tune.scores
        for word, each in self.triggers.items():
            threshold = tune.thresholds.get(word.asked_as or word.name, self._usual_thresholds[word])
            each.trigger.threshold = min(threshold, self.asked.threshold or 1)

    def scores(self, steps: list[list[float]]) -> Scores:
        words = {
            word.asked_as or word.name: WordScores(usual=usual, scores=[round(step[index], 3) for step in steps])
            for index, (word, usual) in enumerate(self._usual_thresholds.items())
        }
        return Scores(words=words)
