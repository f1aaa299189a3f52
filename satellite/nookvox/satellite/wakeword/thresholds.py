"""The wake word's thresholds as set on the web page, and its scores for as long as somebody watches them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from nookvox.core.errors import RequestError
from nookvox.core.settings.schema import WakeSettings
from nookvox.core.wyoming.extensions import Scores, Tune
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.state_store import Memory

_log = logging.getLogger(__name__)

MAX_STEPS = 100  # in one event

Watcher = Callable[[dict[str, Any]], None]


def _is_threshold(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= 1


class Tuning:
    def __init__(self, settings: WakeSettings, memory: Memory, on_device: bool) -> None:
        self.followers: list[Callable[[], None]] = []
        self._memory = memory
        self._watchers: list[Watcher] = []
        self._is_heeded = on_device  # a service elsewhere shows that by sending scores
        self._usual = {word: settings.word_threshold.get(word, settings.threshold) for word in settings.wake_word_name}
        for word, threshold in self._chosen().items():
            _log.info("The threshold of %s is %g, as set on the web page. Reset it there.", word, threshold)

    def tune(self, *, with_scores: bool) -> Tune:
        return Tune(thresholds=self._chosen(), scores=with_scores and bool(self._watchers))

    def words(self) -> list[dict[str, Any]]:
        chosen = self._chosen()
        return [
            {"name": word, "phrase": phrase_of(word), "threshold": chosen.get(word, usual), "usual": usual}
            for word, usual in self._usual.items()
            if self._is_heeded
        ]

    def set_threshold(self, word: object, threshold: object) -> None:
        """None goes back to the settings."""
        if not isinstance(word, str) or word not in self._usual:
            raise RequestError(
                f"the satellite does not listen for {word!r:.40}. Choose from: {', '.join(self._usual)}."
            )
        if threshold is not None and not _is_threshold(threshold):
            raise RequestError(f"the threshold cannot be {threshold!r:.20}. Give a number above 0 and up to 1.")
        others = {name: value for name, value in self._memory.now.thresholds.items() if name != word}
        self._memory.update(thresholds=others if threshold is None else others | {word: threshold})
        self._changed()

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.append(watcher)
        self._changed()
        try:
            yield
        finally:
            self._watchers.remove(watcher)
            self._changed()

    def scored(self, told: Scores) -> None:
        scores = {}
        for word in self._usual.keys() & told.words.keys():
            self._usual[word], self._is_heeded = told.words[word].usual, True
            scores[word] = told.words[word].scores[:MAX_STEPS]
        for watcher in self._watchers:
            watcher({"type": "scores", "words": scores})

    def _chosen(self) -> dict[str, float]:
        return {word: value for word, value in self._memory.now.thresholds.items() if word in self._usual}

    def _changed(self) -> None:
        for follower in self.followers:
            follower()
