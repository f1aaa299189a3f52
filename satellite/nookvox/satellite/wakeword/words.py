"""The satellite's wake words: which are active, their thresholds, and their scores while somebody watches."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from nookvox.core.errors import ModelError, RequestError
from nookvox.core.settings.schema import WakeSettings
from nookvox.models.wake_words import WakeWord as InstalledWord
from nookvox.models.wake_words import find_word, phrase_of
from nookvox.satellite.state_store import Choice, StateStore, chosen
from nookvox.satellite.subscribers import Subscribers

_log = logging.getLogger(__name__)

MAX_ACTIVE = 2  # that can be chosen; the settings may name more
MAX_SENSITIVITY = 99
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

    def __init__(
        self,
        settings: WakeSettings,
        store: StateStore,
        on_device: bool,
        installed: Callable[[], Mapping[str, InstalledWord]] | None = None,
    ) -> None:
        """`installed` lists the models on this device, if the wake word is detected here."""
        self.changes: Subscribers[None] = Subscribers()  # of `active`, `thresholds` or `is_watched`
        self._settings = settings
        self._store = store
        self._watchers: Subscribers[ScoresByWord] = Subscribers()
        self._can_be_set = on_device  # a service elsewhere shows that it takes thresholds by sending scores
        self._installed = installed
        self._service_thresholds: dict[str, float] = {}
        self._missing: set[str] = set()
        self._read_models()
        if self.active != settings.wake_word_name:
            _log.info("The wake words are %s, by an earlier choice.", ", ".join(self.active) or "none")
        for word, threshold in self.thresholds.items():
            _log.info("The threshold of %s is %g, by an earlier choice. The web page can reset it.", word, threshold)

    @property
    def active(self) -> list[str]:
        """The words that the satellite listens for. With none, only a button starts a turn."""
        words = chosen(self._store.current.wake_words, self._settings.wake_word_name)
        return self._settings.wake_word_name if self._missing.intersection(words) else words

    def set_active(self, words: list[str]) -> None:
        self._store.update(wake_words=Choice[list[str]](value=words, setting=self._settings.wake_word_name))
        self._read_models()
        self.changes.tell(None)

    def ensure_one_is_active(self) -> None:
        """Go back to the settings from "no wake word", which only the device page could otherwise undo."""
        if not self.active:
            self.set_active(self._settings.wake_word_name)

    def notice_deletions(self) -> None:
        """Go back to the settings' words if a chosen model has been deleted."""
        before = self.active
        if not self._missing:
            self._read_models()
        if self.active != before:
            self.changes.tell(None)

    def _read_models(self) -> None:
        """Learn the thresholds that come with the chosen models, and whether one of those has been deleted."""
        self._missing = set()
        if self._installed is None:
            return
        for name in self.active:
            try:
                if threshold := find_word(name, self._installed()).own_threshold:
                    self._service_thresholds[name] = self._settings.word_threshold.get(name, threshold)
            except ModelError:
                _log.warning("The wake word %s is no longer installed. Using those of the settings.", name)
                self._missing.add(name)

    @property
    def _usual(self) -> dict[str, float]:
        known = self._settings.word_threshold | self._service_thresholds
        return {word: known.get(word, self._settings.threshold) for word in self.active}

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

    @property
    def sensitivity_percent(self) -> int | None:
        """The first word's threshold, turned round so that more is more sensitive. None if it cannot be set."""
        return next((round(100 * (1 - word.threshold)) for word in self.adjustable()), None)

    def set_sensitivity(self, percent: object) -> None:
        """Set the threshold of every active word."""
        if type(percent) is not int or not 0 <= percent <= MAX_SENSITIVITY:
            limits = f"Give a whole number from 0 to {MAX_SENSITIVITY}."
            raise RequestError(f"the sensitivity cannot be {percent!r:.20}. {limits}")
        for word in self.active:
            self.set_threshold(word, (100 - percent) / 100)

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
        self._service_thresholds |= {word: usual[word] for word in ours}
        self._can_be_set = self._can_be_set or bool(ours)
        self._watchers.tell({word: scores[word][:MAX_SCORES] for word in ours})
