"""Hears a plain "stop" during a reply or a ringing timer, by transcribing the sounds that stand out from the echo."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.phrases import is_stop
from nookvox.satellite.wakeword.onsets import Onsets

_log = logging.getLogger(__name__)

BEFORE_STEPS, AFTER_STEPS = 4, 9  # of 80 ms, around the start of a sound

Transcriber = Callable[[Samples], Awaitable[str]]


class StopSpotter:
    """Listens during one reply or ring.

    One clip is transcribed at a time, and always to its end. Only the newest of the others waits, so the engine is
    soon free for the next command.
    """

    def __init__(self, transcribe: Transcriber, stop: Callable[[], None], background: Background) -> None:
        self._transcribe = transcribe
        self._stop = stop
        self._clips: Feed[Samples] = Feed(max_items=1)
        self._checking = background.start(self._check_clips())
        self._steps = 0
        self._onsets = Onsets()
        self._recent: deque[Samples] = deque(maxlen=BEFORE_STEPS + AFTER_STEPS)
        self._clip_ends_at: int | None = None

    def hear(self, step: Samples) -> None:
        self._steps += 1
        self._recent.append(step)
        stands_out = self._onsets.stands_out(step)
        if self._clip_ends_at is None:
            if stands_out:
                self._clip_ends_at = self._steps + AFTER_STEPS
        elif self._steps >= self._clip_ends_at:
            self._clip_ends_at = None
            self._clips.put(np.concatenate(self._recent))

    def close(self) -> None:
        self._checking.cancel()

    async def _check_clips(self) -> None:
        async for clip in self._clips:
            try:
                if is_stop(await self._transcribe(clip)):
                    self._stop()
            except NookvoxError as error:
                _log.debug('Cannot listen for "stop": %s', error)
