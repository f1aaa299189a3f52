"""The satellite's wake words, with the thresholds from the page, and their scores while somebody watches."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from nookvox.core.errors import RequestError
from nookvox.core.settings.schema import WakeSettings
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.subscribers import Subscribers

_log = logging.getLogger(__name__)

MAX_SCORES = 100  # for one word at a time

ScoresByWord = Mapping[str, list[float]]


@dataclass(frozen=True)
class WakeWord:
    """A wake word whose threshold can be set."""

    name: str
    phrase: str
    threshold: float
    usual: float  # the threshold in the settings


class WakeWords:
    """What the control interface and the wake service's client share about the wake words."""

    def __init__(self, settings: WakeSettings, store: StateStore, on_device: bool) -> None:
        self.changes: Subscribers[None] = Subscribers()  # of `thresholds` or `is_watched`
        self._store = store
        self._watchers: Subscribers[ScoresByWord] = Subscribers()
        self._can_be_set = on_device  # a service elsewhere shows that it takes thresholds by sending scores
        self._usual = {word: settings.word_threshold.get(word, settings.threshold) for word in settings.wake_word_name}
        for word, threshold in self.thresholds.items():
            _log.info("The threshold of %s is %g, as set on the web page. Reset it there.", word, threshold)

    @property
    def thresholds(self) -> dict[str, float]:
        """The thresholds that override the settings."""
        return {word: value for word, value in self._store.current.thresholds.items() if word in self._usual}

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers)

    def adjustable(self) -> list[WakeWord]:
        words = self._usual.items() if self._can_be_set else ()
        return [WakeWord(word, phrase_of(word), self.thresholds.get(word, usual), usual) for word, usual in words]

    def set_threshold(self, word: str, threshold: float | None) -> None:
        """Override a word's threshold. None goes back to the settings."""
        if word not in self._usual:
            raise RequestError(
                f"the satellite does not listen for {word!r:.40}. Choose from: {', '.join(self._usual)}."
            )
        if threshold is not None and not 0 < threshold <= 1:
            raise RequestError(f"the threshold cannot be {threshold!r:.20}. Give a number above 0 and up to 1.")
        others = {name: value for name, value in self._store.current.thresholds.items() if name != word}
        self._store.update(thresholds=others if threshold is None else others | {word: threshold})
        self.changes.tell(None)

    @contextmanager
    def watch_scores(self, watcher: Callable[[ScoresByWord], None]) -> Iterator[None]:
        """Have the wake service send every score, while the context lasts."""
        try:
            with self._watchers.subscribe(watcher):
                self.changes.tell(None)
                yield
        finally:
            self.changes.tell(None)

    def take_scores(self, scores: ScoresByWord, usual: Mapping[str, float]) -> None:
        """Take the wake service's latest scores, and the thresholds in its own settings."""
        ours = [word for word in self._usual if word in scores]
        self._usual |= {word: usual[word] for word in ours}
        self._can_be_set = self._can_be_set or bool(ours)
        self._watchers.tell({word: scores[word][:MAX_SCORES] for word in ours})
