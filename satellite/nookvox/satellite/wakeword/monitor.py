"""Everything that listens between turns: for the wake word, for "stop", and for the wake word in our own voice."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from nookvox.core.tasks import Background
from nookvox.core.wyoming.client import Connector
from nookvox.satellite.capture.command import Waking
from nookvox.satellite.capture.pipeline import Heard
from nookvox.satellite.links.protocol import Waker
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.wakeword.runner import WakeWatch
from nookvox.satellite.wakeword.stop_spotter import StopSpotter

_log = logging.getLogger(__name__)

OWN_VOICE_S = 1.5  # from a word going to the speaker to the last moment at which its echo can be detected


@dataclass(frozen=True)
class Detectors:
    wake: Waker
    own_voice: Waker | None = None  # without it, the satellite cannot listen during a turn
    stop_model: Waker | None = None
    local_asr: Connector | None = None
    language: str | None = None


class Ears:
    def __init__(
        self,
        detectors: Detectors,
        woke: Callable[[str, Waking], None],
        stop: Callable[[], None],
        background: Background,
    ) -> None:
        self._detectors = detectors
        self._woke = woke
        self._stop = stop
        self._background = background
        self._wake = WakeWatch(detectors.wake, self._heard_word, background)
        self._own = WakeWatch(detectors.own_voice, self._said_word, background) if detectors.own_voice else None
        stop_model = detectors.stop_model
        self._stop_model = WakeWatch(stop_model, self._heard_stop, background) if stop_model else None
        self._spotter: StopSpotter | None = None
        self._deaf_until = 0.0
        self._only_residue = False

    @property
    def problem(self) -> str | None:
        return self._wake.problem

    def hear(self, heard: Heard, phase: Phase) -> None:
        if self._own is None:
            if phase in (Phase.THINKING, Phase.SPEAKING):
                self._wake.rest()
            else:
                self._wake.hear(heard.room)
            return
        self._only_residue = heard.only_residue
        # Our own voice first, so that its verdict is in before the room's.
        if heard.own is None:
            self._own.rest()
        else:
            self._own.hear(heard.own)
        self._wake.hear(heard.room)
        if heard.own is None or phase not in (Phase.SPEAKING, Phase.RINGING):
            self._rest_stop()
        elif self._stop_model:
            self._stop_model.hear(heard.room)
        elif asr := self._detectors.local_asr:
            self._spotter = self._spotter or StopSpotter(asr, self._detectors.language, self._stop, self._background)
            self._spotter.hear(heard.room)

    def rest(self) -> None:
        self._wake.rest()
        if self._own:
            self._own.rest()
        self._rest_stop()

    def _rest_stop(self) -> None:
        if self._stop_model:
            self._stop_model.rest()
        if self._spotter:
            self._spotter.close()
        self._spotter = None

    def _said_word(self, word: str, _: Waking) -> None:
        self._deaf_until = time.monotonic() + OWN_VOICE_S

    def _is_own_voice(self) -> bool:
        return self._only_residue or time.monotonic() < self._deaf_until

    def _heard_word(self, word: str, waking: Waking) -> None:
        if self._is_own_voice():
            _log.debug("Ignored %s in our own voice", word)
        else:
            self._woke(word, waking)

    def _heard_stop(self, word: str, _: Waking) -> None:
        if not self._is_own_voice():
            self._stop()
