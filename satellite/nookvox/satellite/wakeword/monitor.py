"""Listens between commands for the wake word and for "stop", and decides which detections count.

A detection during playback is dropped if the audio was only what echo cancellation left over, or if a second detector
finds the word in what has just been played. That one runs only then, and so costs nothing while music plays.

"Stop" is listened for only during a reply, a ring or music. Music can last for hours, so there the model runs only
around a sound that stands out from the echo.

Every such rule compares positions in the microphone's stream, never the times at which detections arrive. A busy host
or a distant wake service therefore changes when the satellite wakes, but not whether it does.
"""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.tasks import Background
from nookvox.satellite.capture.history import AudioHistory, MicFrame
from nookvox.satellite.capture.level import decibels
from nookvox.satellite.turn.events import Stopped, Woke
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.wakeword.detector import Detection, WakeDetector
from nookvox.satellite.wakeword.onsets import Onsets
from nookvox.satellite.wakeword.runner import DetectorRunner
from nookvox.satellite.wakeword.stop_spotter import StopSpotter, Transcriber

_log = logging.getLogger(__name__)

OWN_VOICE_THRESHOLD = 0.1  # for the second detector: an echo can score higher than the clean sound did
PLAYED_S = 2.5  # from the start of a word on its way to the speaker, to the last detection of its echo
OWN_VOICE_WAIT_S = 2  # for the second detector
WORD_S = 0.8  # the audio before a detection that is taken for the word
# A distorting speaker leaves a residue 25 to 35 dB below its echo, which now and then sounds like a wake word.
RESIDUE_SHARE = 10 ** (-23 / 10)
STALE_S = 2.5
BEFORE_ONSET_S, AFTER_ONSET_S = 1.2, 1.2


@dataclass(frozen=True)
class Detectors:
    wake: WakeDetector
    own_voice: WakeDetector | None = None  # without it, the satellite cannot listen during a turn
    stop_model: WakeDetector | None = None
    own_stop: WakeDetector | None = None  # as own_voice, for the stop word
    stop_transcriber: Transcriber | None = None  # also listens for "stop" during a reply or a ring, in more languages


class WakeMonitor:
    """Posts `Woke` and `Stopped` for the detections that count."""

    def __init__(
        self,
        detectors: Detectors,
        history: AudioHistory,
        refractory_s: float,
        post: Callable[[Woke | Stopped], None],
        background: Background,
    ) -> None:
        self._history = history
        self._refractory_s = refractory_s
        self._post = post
        self._background = background
        self._transcriber = detectors.stop_transcriber
        self._wake = DetectorRunner(detectors.wake, self._heard_word, background)
        self._own, stop_model = detectors.own_voice, detectors.stop_model
        self._stop_model = DetectorRunner(stop_model, self._heard_stop, background) if stop_model else None
        self._own_stop = detectors.own_stop
        self._spotter: StopSpotter | None = None
        self._onsets: Onsets | None = None
        self._music_from = self._stop_model_ends_at = 0  # positions, during music
        self._woke_at: dict[str, tuple[int, float]] = {}  # by word: its position, and the time
        self._checks: dict[asyncio.Task[None], Callable[[], None]] = {}  # each with what it will do

    @property
    def problem(self) -> str | None:
        return self._wake.problem

    def hear(self, frame: MicFrame, phase: Phase, has_music: bool = False) -> None:
        if self._own is None and phase in (Phase.THINKING, Phase.SPEAKING):
            self._wake.pause()
        else:
            self._wake.hear(frame.room, frame.position)
        if frame.own is not None and phase in (Phase.SPEAKING, Phase.RINGING):
            if self._stop_model:
                self._stop_model.hear(frame.room, frame.position)
            if self._transcriber:
                self._spotter = self._spotter or StopSpotter(self._transcriber, self._stop, self._background)
                self._spotter.hear(frame.room)
        elif frame.own is not None and phase is Phase.IDLE and has_music and self._stop_model:
            self._hear_over_music(frame, self._stop_model)
        else:
            self.pause_stop_word()

    def _hear_over_music(self, frame: MicFrame, model: DetectorRunner) -> None:
        if self._onsets is None:
            # What came before, such as the "stop" that ended a reply, is not meant for the music.
            self._onsets, self._music_from, self._stop_model_ends_at = Onsets(), frame.position, -1
        was_running = frame.position <= self._stop_model_ends_at
        if self._onsets.stands_out(frame.room):
            self._stop_model_ends_at = frame.end + _samples(AFTER_ONSET_S)
        if frame.position > self._stop_model_ends_at:
            model.finish()
        elif was_running:
            model.hear(frame.room, frame.position)
        else:
            before = self._history.samples(max(self._music_from, frame.position - _samples(BEFORE_ONSET_S)), frame.end)
            model.hear(before, frame.end - len(before))

    def pause(self) -> None:
        """Stop listening, until the next `hear`."""
        self._wake.pause()
        self.pause_stop_word()
        for check in self._checks:
            check.cancel()

    def pause_stop_word(self) -> None:
        """Drop any "stop" that is still being recognised. It was meant for what was playing when it was said."""
        for check, accept in self._checks.items():
            if accept == self._stop:
                check.cancel()
        if self._stop_model:
            self._stop_model.pause()
        if self._spotter:
            self._spotter.close()
        self._spotter = self._onsets = None

    def _stop(self) -> None:
        self._post(Stopped())

    def _heard_stop(self, detection: Detection, position: int | None) -> None:
        at = self._history.end if position is None else position
        self._if_said_by_a_person(detection.word, at, self._own_stop, self._stop)

    def _heard_word(self, detection: Detection, position: int | None) -> None:
        word, end = detection.word, self._history.end
        at = end if position is None else min(position, end)
        now = asyncio.get_running_loop().time()
        last_at, last_time = self._woke_at.get(word, (0, -math.inf))
        # The stream stands still while the microphone is away, so time that has passed counts too.
        if max(_seconds(at - last_at), now - last_time) < self._refractory_s:
            _log.debug("Ignored %s, which was heard less than refractory_seconds ago", word)
            return

        def wake() -> None:
            self._woke_at[word] = at, now
            audio = self._history.samples(at - _samples(WORD_S), at)
            level_db = decibels(float(np.sqrt(audio @ audio / max(1, len(audio)))))
            self._post(Woke(word, detection.score, level_db, None if position is None else at))

        self._if_said_by_a_person(word, at, self._own, wake)

    def _if_said_by_a_person(
        self, word: str, position: int, own: WakeDetector | None, accept: Callable[[], None]
    ) -> None:
        """Call `accept`, unless the detection at this position is stale, or `own` finds the word in what was played."""

        async def check(detector: WakeDetector, played: Samples) -> None:
            if await _holds_a_word(detector, played):
                _log.debug("Ignored %s, which came from the speaker", word)
            else:
                accept()

        recent = self._history.frames(position - _samples(PLAYED_S), self._history.end)
        played = [frame.own for frame in recent if frame.own is not None]
        if (late_s := _seconds(self._history.end - position)) > STALE_S:
            _log.warning("Ignored %s, which was detected %d s late.", word, late_s)
        elif own is None or not any(each.any() for each in played):
            accept()
        elif self._is_residue(position):
            _log.debug("Ignored %s in what was left of the echo", word)
        else:
            task = self._background.start(check(own, np.concatenate(played)))
            self._checks[task] = accept
            task.add_done_callback(self._checks.pop)

    def _is_residue(self, position: int) -> bool:
        frames = self._history.frames(position - _samples(WORD_S), position)
        before, after = sum(frame.energy_before for frame in frames), sum(frame.energy_after for frame in frames)
        return after < RESIDUE_SHARE * before and all(frame.own is not None for frame in frames[-1:])


async def _holds_a_word(detector: WakeDetector, played: Samples) -> bool:
    """If the detector fails, the answer is no: the satellite must not go deaf."""

    async def audio() -> AsyncIterator[Samples]:
        yield played

    try:
        async with asyncio.timeout(OWN_VOICE_WAIT_S):
            return await detector.wait_for_word(audio()) is not None
    except (NookvoxError, TimeoutError) as error:
        _log.debug("Cannot tell whether the word came from the speaker: %r", error)
        return False


def _samples(seconds: float) -> int:
    return round(seconds * SPEECH_RATE_HZ)


def _seconds(samples: int) -> float:
    return samples / SPEECH_RATE_HZ
