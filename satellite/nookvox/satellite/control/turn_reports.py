"""Reports each turn to the web page, with the time that each of its stages took."""

import time
from collections.abc import Callable

from nookvox.core.ipc.reports import Stage, Turn, clipped
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase, State, Transition

STAGES: dict[Phase, Stage] = {
    Phase.LISTENING: "listen",
    Phase.TRANSCRIBING: "asr",
    Phase.THINKING: "handle",
    Phase.SPEAKING: "play",
}


class TurnReporter:
    """Follows the machine, and reports the present turn again at each change. Announcements are not reported."""

    def __init__(
        self,
        report: Callable[[Turn], None],
        silence_s: Callable[[], float],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`silence_s` gives the time since the person's last word."""
        self._report = report
        self._silence_s = silence_s
        self._clock = clock
        self._turn: Turn | None = None
        self._since = 0.0

    def follow(self, step: Transition) -> None:
        if turn := self._turn:
            self._update(turn, step)
        for effect in step.effects:
            if isinstance(effect, do.StartTurn):
                source = clipped(phrase_of(effect.woke.word)) if effect.woke.word else "No wake word"
                self._turn, self._since = Turn(effect.turn, time.time(), source), self._clock()
                self._report(self._turn)

    def _update(self, turn: Turn, step: Transition) -> None:
        match step.event:
            case on.TranscriptReceived(text=text) if text:
                turn.heard = clipped(text)
            case on.Answered(text=text):
                turn.reply = clipped(text)
            case _ if (step.before.phase, step.before.turn) == (step.after.phase, step.after.turn):
                return
        stage, now = _stage(step.before), self._clock()
        if stage == "listen" and (silence_s := min(self._silence_s(), now - self._since)):
            # The service works on the words while the satellite still listens, and the person waits for that.
            turn.stages_s["asr"] = silence_s
            self._since += silence_s
        turn.stages_s[stage] = turn.stages_s.get(stage, 0) + now - self._since
        self._since = now
        for effect in step.effects:
            if isinstance(effect, do.EndTurn):
                turn.ended, turn.stopped = True, effect.outcome is do.Outcome.STOPPED
                turn.error = effect.cause and clipped(effect.cause)
                self._turn = None
        self._report(turn)


def _stage(state: State) -> Stage:
    return "tts" if state.phase is Phase.THINKING and state.answered else STAGES[state.phase]
