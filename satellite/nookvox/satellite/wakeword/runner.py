"""Keeps one detector fed, and starts it again when it fails."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.capture.command import Waking
from nookvox.satellite.feed import Feed
from nookvox.satellite.links.protocol import Waker

_log = logging.getLogger(__name__)

KEPT_S = 4
STALE_S = 2.5
MAX_WAITING_CHUNKS = 500
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 5
WORKS_AFTER_S = 10


class WakeWatch:
    def __init__(self, waker: Waker, woke: Callable[[str, Waking], None], background: Background) -> None:
        self._waker = waker
        self._woke = woke
        self._background = background
        self._warning = WarnOnce(_log)
        self._task: asyncio.Task[None] | None = None
        self._feed: Feed[Samples] | None = None
        self._recent: deque[Samples] = deque()
        self._recent_samples = 0
        self._fed_samples = 0

    @property
    def problem(self) -> str | None:
        return self._warning.cause

    def hear(self, samples: Samples) -> None:
        """Starts to watch, if it is not watching yet."""
        if self._task is None:
            self._task = self._background.start(self._run(self._new_feed()))
        if self._feed is None:
            return
        self._feed.put(samples)
        self._fed_samples += len(samples)
        self._recent.append(samples)
        self._recent_samples += len(samples)
        while self._recent_samples - len(self._recent[0]) >= KEPT_S * SPEECH_RATE_HZ:
            self._recent_samples -= len(self._recent.popleft())
        if self._fed_samples > WORKS_AFTER_S * SPEECH_RATE_HZ:
            self._warning.resolve("Wake word detection works again.")

    def rest(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._feed = None

    def _new_feed(self) -> Feed[Samples]:
        self._feed = Feed(MAX_WAITING_CHUNKS)
        self._recent.clear()
        self._recent_samples = self._fed_samples = 0
        return self._feed

    async def _run(self, feed: Feed[Samples]) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            began = time.monotonic()
            try:
                detected = await self._waker.wait_for_word(feed)
                break
            except NookvoxError as error:
                self._warning.warn(f"Cannot hear the wake word: {error}")
            except Exception as error:  # whatever it is, the satellite must not stay deaf
                self._warning.warn(error)
            self._feed = None
            retry_s = FIRST_RETRY_S if time.monotonic() - began > WORKS_AFTER_S else min(2 * retry_s, LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)
            feed = self._new_feed()
        self._task = self._feed = None
        self._warning.resolve("Wake word detection works again.")
        since = 0 if detected.at_s is None else max(0, self._fed_samples - round(detected.at_s * SPEECH_RATE_HZ))
        if since > STALE_S * SPEECH_RATE_HZ:
            _log.warning("Ignored %s, which was detected %d s late.", detected.word, since // SPEECH_RATE_HZ)
            return
        # A detector that gives no time goes on from where it is, and so must we.
        recent = NO_SAMPLES if detected.at_s is None else np.concatenate([NO_SAMPLES, *self._recent])
        self._woke(detected.word, Waking(phrase_of(detected.word), recent, len(recent) - since))
