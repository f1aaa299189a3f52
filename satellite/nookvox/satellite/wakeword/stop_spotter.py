"""A plain "stop" during a reply or a ringing timer, heard by a speech-to-text service on this host."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.satellite.turn.phrases import is_stop

_log = logging.getLogger(__name__)

# All in steps of 80 ms.
SETTLING_STEPS = 7  # the echo canceller is still learning
BACKGROUND_STEPS = 25
BEFORE_STEPS = 4
AFTER_STEPS = 9
RISE = 6  # times the power of what is left of the echo
MIN_POWER = 1e-7
ANSWER_S = 5


class StopSpotter:
    """Only a sound that stands out is transcribed, one at a time, so the engine stays free for the next command."""

    def __init__(self, asr: Connector, language: str | None, stop: Callable[[], None], background: Background) -> None:
        self._asr = asr
        self._language = language
        self._stop = stop
        self._background = background
        self._checking: asyncio.Task[None] | None = None
        self._steps = 0
        self._powers: deque[float] = deque(maxlen=BACKGROUND_STEPS)
        self._recent: deque[Samples] = deque(maxlen=BEFORE_STEPS + AFTER_STEPS)
        self._clip_ends_at: int | None = None

    def hear(self, step: Samples) -> None:
        self._steps += 1
        self._recent.append(step)
        if self._steps <= SETTLING_STEPS or not len(step):
            return
        power = float(np.mean(step**2))
        if self._clip_ends_at is None:
            if self._powers and power > max(MIN_POWER, RISE * np.percentile(self._powers, 75)):
                self._clip_ends_at = self._steps + AFTER_STEPS
        elif self._steps >= self._clip_ends_at:
            self._clip_ends_at = None
            self.close()
            self._checking = self._background.start(self._check(np.concatenate(self._recent)))
        self._powers.append(power)

    def close(self) -> None:
        if self._checking:
            self._checking.cancel()

    async def _check(self, clip: Samples) -> None:
        async def audio() -> AsyncIterator[Samples]:
            yield clip

        try:
            with await self._asr() as connection:
                transcript = await client.transcribe_recording(connection, audio(), self._language, ANSWER_S)
        except NookvoxError as error:
            _log.debug('Cannot listen for "stop": %s', error)
            return
        if is_stop(transcript.data["text"]):
            self._stop()
