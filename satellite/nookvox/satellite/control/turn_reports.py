"""Follows the satellite's notices, and reports each turn with the time of its stages."""

import secrets
import time
from collections.abc import Callable

from nookvox.core.ipc.reports import Stage, Turn, clipped
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.control.notices import Notice

STAGES: dict[str, Stage] = {"listening": "listen", "transcribing": "asr", "thinking": "handle", "speaking": "play"}


class TurnTimer:
    def __init__(self, report: Callable[[Turn], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._report = report
        self._clock = clock
        self._turn: Turn | None = None
        self._stage: Stage = "listen"
        self._since = 0.0

    def tell(self, notice: Notice) -> None:
        if notice.type == "detection":
            self._end()
            word = notice.data["name"]
            self._turn = Turn(secrets.token_hex(8), time.time(), clipped(phrase_of(word)) if word else "No wake word")
            self._stage, self._since = "listen", self._clock()
        if (turn := self._turn) is None:
            return
        match notice.type, notice.data:
            case "transcript", {"text": text}:
                turn.heard = clipped(text)
            case "synthesize", {"text": text} if turn.reply is None:
                turn.reply = clipped(text)
                # A language model's text can come after its audio has begun.
                if self._stage == "handle":
                    self._enter(turn, "tts")
            case "error", {"text": text}:
                turn.error = clipped(text)
            case "state", {"phase": phase} if phase not in STAGES:
                self._end()
                return
            case "state", {"phase": phase} if (self._stage, phase) != ("tts", "thinking"):
                self._enter(turn, STAGES[phase])
            case _:
                return
        self._report(turn)

    def _enter(self, turn: Turn, stage: Stage) -> None:
        now = self._clock()
        turn.stages_s[self._stage] = turn.stages_s.get(self._stage, 0) + now - self._since
        self._stage, self._since = stage, now

    def _end(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            self._enter(turn, "listen")
            turn.ended = True
            self._report(turn)
