"""Writes the satellite's steps to its log."""

import logging

from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Transition

_log = logging.getLogger(__name__)


def log_step(step: Transition) -> None:
    match step.event:
        case on.Woke(word):
            _log.info("Woke to %s", word or "a trigger")
        case on.TranscriptReceived(text=text):
            _log.info("Heard: %r", text)
        case on.Answered(text=text):
            _log.info("Answer: %r", text)
        case on.Announced() if step.after.announcements != step.before.announcements:
            _log.info("An announcement waits for the end of the turn")
        case on.TimerChanged(on.TimerChange.FINISHED):
            _log.info("A timer has ended")
        case on.MuteChanged(muted):
            _log.info("Muted" if muted else "Unmuted")
        case on.ConnectionChanged(connected):
            _log.info("Home Assistant %s", "connected" if connected else "disconnected")
        case on.LinkFailed(cause):
            _log.warning("%s", cause)
    for effect in step.effects:
        match effect:
            case do.EndTurn(outcome=do.Outcome.FAILED):
                _log.warning("The turn failed: %s", effect.cause)
            case do.EndTurn(outcome=do.Outcome.STOPPED):
                _log.info("The turn was stopped")
    _log.debug("%s: now %s", type(step.event).__name__, step.after.phase.value)
