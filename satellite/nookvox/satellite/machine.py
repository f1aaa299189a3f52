"""Every change of the satellite's state. No I/O: time, too, arrives as an event."""

from dataclasses import dataclass, replace
from enum import Enum

from nookvox.satellite.events import (
    CancelTurn,
    Deadline,
    Effect,
    EndAudio,
    Event,
    Expired,
    Failed,
    Heard,
    MuteChanged,
    Played,
    PlayReply,
    PlaySound,
    ReplyBegan,
    Report,
    ResetLink,
    Sound,
    SpeechEnded,
    StartTurn,
    StopSpeaker,
    TimerRang,
    TurnEnded,
    Woke,
)


class Phase(Enum):
    IDLE = "idle"
    LISTENING = "listening"
    TRANSCRIBING = "transcribing"
    THINKING = "thinking"
    SPEAKING = "speaking"
    RINGING = "ringing"


DEADLINES_S = {
    Phase.IDLE: None,
    Phase.LISTENING: 20,
    Phase.TRANSCRIBING: 30,
    Phase.THINKING: 60,
    Phase.SPEAKING: 15 * 60,  # the speaker notices a stall much sooner
    Phase.RINGING: 60,
}


@dataclass(frozen=True)
class State:
    phase: Phase = Phase.IDLE
    muted: bool = False
    ring_due: bool = False  # a timer ended during a turn

    @property
    def hears_wake_word(self) -> bool:
        # While thinking too: Home Assistant sends nothing at all for an empty reply.
        return not self.muted and self.phase in (Phase.IDLE, Phase.THINKING, Phase.RINGING)


Step = tuple[State, list[Effect]]


def step(state: State, event: Event) -> Step:
    match state.phase, event:
        case _, Woke(word) if state.hears_wake_word:
            return _enter(state, Phase.LISTENING, CancelTurn(), StopSpeaker(), StartTurn(word), PlaySound(Sound.WAKE))

        case Phase.LISTENING, SpeechEnded() | Expired():
            return _enter(state, Phase.TRANSCRIBING, EndAudio())
        case Phase.LISTENING | Phase.TRANSCRIBING, Heard(text) if text:
            return _enter(state, Phase.THINKING, EndAudio())
        case Phase.LISTENING | Phase.TRANSCRIBING, Heard():
            return _rest(state)
        case Phase.TRANSCRIBING, Expired():
            cause = "no transcript came. Check the speech-to-text service's log."
            return _rest(state, Report(cause), ResetLink(), PlaySound(Sound.ERROR))
        case Phase.THINKING, Expired():
            return _rest(state, Report("no reply came. Either it was empty, or the assistant is stuck."))
        case Phase.LISTENING | Phase.TRANSCRIBING | Phase.THINKING, TurnEnded():
            return _rest(state)

        case Phase.THINKING, ReplyBegan(reply):
            return _enter(state, Phase.SPEAKING, PlayReply(reply))
        case _, ReplyBegan(announcement):
            interrupted = replace(state, ring_due=state.ring_due or state.phase is Phase.RINGING)
            return _enter(interrupted, Phase.SPEAKING, CancelTurn(), StopSpeaker(), PlayReply(announcement))
        case Phase.SPEAKING, Played():
            return _rest(state)
        case Phase.SPEAKING | Phase.RINGING, Expired():
            return _rest(state, StopSpeaker())

        case Phase.IDLE | Phase.RINGING, Failed(cause):
            return state, [Report(cause)]
        case _, Failed(cause):
            return _rest(state, Report(cause), StopSpeaker(), PlaySound(Sound.ERROR))

        case Phase.IDLE | Phase.RINGING, TimerRang():
            return _rest(replace(state, ring_due=True), StopSpeaker())
        case _, TimerRang():
            return replace(state, ring_due=True), []

        case Phase.LISTENING, MuteChanged(True):
            return _rest(replace(state, muted=True))
        case _, MuteChanged(muted):
            return replace(state, muted=muted), []
    return state, []


def _enter(state: State, phase: Phase, *effects: Effect) -> Step:
    return replace(state, phase=phase), [*effects, Deadline(DEADLINES_S[phase])]


def _rest(state: State, *effects: Effect) -> Step:
    """The way out of every turn."""
    if state.ring_due:
        return _enter(replace(state, ring_due=False), Phase.RINGING, CancelTurn(), *effects, PlaySound(Sound.TIMER))
    return _enter(state, Phase.IDLE, CancelTurn(), *effects)
