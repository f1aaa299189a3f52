"""Keeps one wake word detector fed with audio, and starts it again after a detection or a failure."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.backoff import Backoff
from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.feed import Feed
from nookvox.satellite.wakeword.detector import Detection, WakeDetector

_log = logging.getLogger(__name__)

MAX_WAITING_CHUNKS = 500
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 4
SEEMS_TO_WORK_AFTER_S, WORKS_AFTER_S = 2, 10

# Gets a detection and its position in the microphone's stream, if the detector gave a time.
OnDetection = Callable[[Detection, int | None], None]


@dataclass
class _Stream:
    """The audio of one call to the detector."""

    start: int  # its position in the microphone's stream
    length: int = 0
    audio: Feed[Samples] = field(default_factory=lambda: Feed(MAX_WAITING_CHUNKS))


class DetectorRunner:
    """Runs a detector on the audio that it is given, and passes each detection to `on_detection`."""

    def __init__(self, detector: WakeDetector, on_detection: OnDetection, background: Background) -> None:
        self._detector = detector
        self._on_detection = on_detection
        self._background = background
        self._warning = WarnOnce(_log)
        self._backoff = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S)
        self._retry_at = 0.0
        self._stream: _Stream | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def problem(self) -> str | None:
        has_lasted = self._stream is not None and self._stream.length > SEEMS_TO_WORK_AFTER_S * SPEECH_RATE_HZ
        return None if has_lasted else self._warning.cause

    def hear(self, samples: Samples, position: int) -> None:
        """Pass on samples from this position of the microphone's stream. The detector starts if it is not running."""
        if self._stream is None:
            if asyncio.get_running_loop().time() < self._retry_at:
                return
            self._stream = _Stream(position)
            task = self._background.start(self._run(self._stream))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._stream.audio.put(samples)
        self._stream.length = position - self._stream.start
        if self._stream.length > WORKS_AFTER_S * SPEECH_RATE_HZ:
            self._works()

    def finish(self) -> None:
        """End the audio. The detector still reports what it finds in it."""
        if self._stream:
            self._stream.audio.end()
        self._stream = None

    def pause(self) -> None:
        """Stop the detector until the next `hear`, and drop whatever it has not reported yet."""
        for task in self._tasks:
            task.cancel()
        self._stream = None

    async def _run(self, stream: _Stream) -> None:
        try:
            detection = await self._detector.wait_for_word(stream.audio)
        except Exception as error:  # whatever it is, the satellite must not stay deaf
            self._warning.warn(f"Cannot hear the wake word: {error}" if isinstance(error, NookvoxError) else error)
            self._retry_at = asyncio.get_running_loop().time() + self._backoff.next_s()
            return
        finally:
            if self._stream is stream:
                self._stream = None
        self._works()
        if detection:
            at_s = detection.at_s
            self._on_detection(detection, None if at_s is None else stream.start + round(at_s * SPEECH_RATE_HZ))

    def _works(self) -> None:
        self._backoff.reset()
        self._warning.resolve("Wake word detection works again.")
