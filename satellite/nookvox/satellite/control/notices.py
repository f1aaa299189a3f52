"""What the satellite tells the outside of each step, as the Wyoming events that LED services know."""

from collections.abc import Iterator

from wyoming.event import Event as Notice

from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase, State

__all__ = ["Notice", "notices"]

REPLY_FORMAT = {"rate": 22050, "width": 2, "channels": 1}


def notices(before: State, event: on.Event, after: State, effects: list[on.Effect]) -> Iterator[Notice]:
    new_reply = any(isinstance(effect, on.PlayReply) for effect in effects)
    if before.phase is Phase.SPEAKING and (after.phase is not Phase.SPEAKING or new_reply):
        yield Notice("played")
    if before.phase is Phase.LISTENING and after.phase is not Phase.LISTENING:
        if after.phase in (Phase.TRANSCRIBING, Phase.THINKING):
            yield Notice("voice-stopped")
        yield Notice("streaming-stopped")
    match event:
        case on.SpeechBegan():
            yield Notice("voice-started")
        case on.Heard(text) if text:
            yield Notice("transcript", {"text": text})
        case on.Answered(text):
            yield Notice("synthesize", {"text": text})
    for effect in effects:
        match effect:
            case on.StartTurn(word):
                yield Notice("detection", {"name": word})
                yield Notice("streaming-started")
            case on.PlayReply():
                yield Notice("audio-start", REPLY_FORMAT)
            case on.Report(cause):
                yield Notice("error", {"text": cause})
    if after.phase is Phase.IDLE and before.phase is not Phase.IDLE:
        yield Notice("detect")
    if (after.phase, after.muted) != (before.phase, before.muted):
        yield Notice("state", {"phase": after.phase.value, "muted": after.muted})
