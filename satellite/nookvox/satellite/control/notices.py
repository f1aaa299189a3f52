"""The public form of the satellite's steps, which hooks, the event service and `nookvox ctl events` get.

The names are those of the Wyoming events that LED services know. A notice that belongs to a turn has its id in `turn`.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase, Transition

REPLY_FORMAT = {"rate": 22050, "width": 2, "channels": 1}


@dataclass(frozen=True)
class Notice:
    type: str
    data: dict[str, Any] = field(default_factory=dict)


def notices(step: Transition) -> Iterator[Notice]:
    """The notices of one step: first what ended, then what happened, then what began."""
    before, after = step.before, step.after
    if before.phase is not after.phase or before.turn != after.turn:
        yield from _leaving(step)
    yield from _of_event(step.event)
    for effect in step.effects:
        yield from _of_effect(effect)
    if after.phase is Phase.IDLE and before.phase is not Phase.IDLE:
        yield Notice("detect")
    if (after.phase, after.muted, after.turn) != (before.phase, before.muted, before.turn):
        yield state_notice(after.phase, after.muted, after.turn)


def state_notice(phase: Phase, muted: bool, turn: on.TurnId | None) -> Notice:
    return Notice("state", {"phase": phase.value, "muted": muted, "turn": turn})


def _leaving(step: Transition) -> Iterator[Notice]:
    turn = {"turn": step.before.turn}
    if step.before.phase is Phase.SPEAKING:
        if not step.before.reply_arrived:
            yield Notice("audio-stop", turn)
        yield Notice("played", turn)
    if step.before.phase is Phase.LISTENING:
        if step.after.turn == step.before.turn:
            yield Notice("voice-stopped", turn)
        yield Notice("streaming-stopped", turn)


def _of_event(event: on.Event) -> Iterator[Notice]:
    match event:
        case on.Started():
            yield Notice("run-satellite")
        case on.ConnectionChanged(connected):
            yield Notice("satellite-connected" if connected else "satellite-disconnected")
        case on.LinkFailed(cause):
            yield Notice("error", {"text": cause})
        case on.TimerChanged(change):
            given = {name: value for name, value in asdict(event).items() if name != "change" and value is not None}
            yield Notice(f"timer-{change.value}", given)
        case on.SpeechBegan(turn):
            yield Notice("voice-started", {"turn": turn})
        case on.TranscriptReceived(turn, text) if text:
            yield Notice("transcript", {"text": text, "turn": turn})
        case on.Answered(turn, text):
            yield Notice("synthesize", {"text": text, "turn": turn})
        case on.ReplyArrived(turn):
            yield Notice("audio-stop", {"turn": turn})


def _of_effect(effect: do.Effect) -> Iterator[Notice]:
    match effect:
        case do.StartTurn(turn, woke):
            yield Notice("detection", {"name": woke.word, "turn": turn, "score": woke.score, "level_db": woke.level_db})
            yield Notice("streaming-started", {"turn": turn})
        case do.PlayReply(turn):
            yield Notice("audio-start", REPLY_FORMAT | {"turn": turn})
        case do.EndTurn(turn, outcome, cause):
            if cause:
                yield Notice("error", {"text": cause, "turn": turn})
            yield Notice("turn-ended", {"outcome": outcome.value, "turn": turn})
