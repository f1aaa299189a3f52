"""Keeps a detector fed while the satellite waits for its wake word, and starts it again when it fails."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from nookvox.core.audio import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.errors import NookvoxError
from nookvox.satellite.complaint import Complaint
from nookvox.satellite.link import Waker
from nookvox.satellite.streams import Feed

_log = logging.getLogger(__name__)

KEPT_S = 3  # a detection that is any later than this is stale
MAX_WAITING_CHUNKS = 500
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 5
WORKS_AFTER_S = 10


class WakeWatch:
    def __init__(self, waker: Waker, woke: Callable[[str, Samples], None]) -> None:
        """`woke` gets the word, and what was said while the detector was still working on it."""
        self._waker = waker
        self._woke = woke
        self._complaint = Complaint(_log)
        self._feed: Feed[Samples] | None = None
        self._recent: deque[Samples] = deque()
        self._recent_samples = 0
        self._fed_samples = 0

    @property
    def problem(self) -> str | None:
        return self._complaint.cause

    def hear(self, samples: Samples) -> None:
        if self._feed is None:
            return
        self._feed.put(samples)
        self._fed_samples += len(samples)
        self._recent.append(samples)
        self._recent_samples += len(samples)
        while self._recent_samples - len(self._recent[0]) >= KEPT_S * SPEECH_RATE_HZ:
            self._recent_samples -= len(self._recent.popleft())
        if self._fed_samples > WORKS_AFTER_S * SPEECH_RATE_HZ:
            self._complaint.settle("Wake word detection works again.")

    async def run(self) -> None:
        """Until cancelled."""
        retry_s = FIRST_RETRY_S
        while True:
            began = time.monotonic()
            try:
                await self._watch()
                continue
            except NookvoxError as error:
                self._complaint.voice(f"Cannot hear the wake word: {error}")
            retry_s = FIRST_RETRY_S if time.monotonic() - began > WORKS_AFTER_S else min(2 * retry_s, LONGEST_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _watch(self) -> None:
        feed = self._feed = Feed(MAX_WAITING_CHUNKS)
        self._recent.clear()
        self._recent_samples = self._fed_samples = 0
        try:
            detected = await self._waker.wait_for_word(feed)
        finally:
            if self._feed is feed:
                self._feed = None
        since = 0 if detected.at_s is None else max(0, self._fed_samples - round(detected.at_s * SPEECH_RATE_HZ))
        if since > KEPT_S * SPEECH_RATE_HZ:
            _log.warning("Ignored %s, which was detected %d s late.", detected.word, since // SPEECH_RATE_HZ)
            return
        recent = np.concatenate([NO_SAMPLES, *self._recent])
        self._woke(detected.word, recent[len(recent) - since :])
        await asyncio.sleep(0)  # where waking has cancelled us, before another stream is opened
