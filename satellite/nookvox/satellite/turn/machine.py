"""Every change of the satellite's state. No I/O: time, too, arrives as an event."""

from dataclasses import dataclass, replace
from enum import Enum

from nookvox.satellite.turn.events import (
    Answered,
    CancelTurn,
    Deadline,
    Duck,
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
    Stopped,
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
}


@dataclass(frozen=True)
class Policy:
    follow_up: bool = True
    ring_s: float = 60


@dataclass(frozen=True)
class State:
    phase: Phase = Phase.IDLE
    muted: bool = False
    ring_due: bool = False  # a timer ended during a turn
    answer_due: bool = False  # the reply asks a question
    policy: Policy = Policy()

    @property
    def hears_wake_word(self) -> bool:
        return not self.muted and self.phase not in (Phase.LISTENING, Phase.TRANSCRIBING)


Step = tuple[State, list[Effect]]


def step(state: State, event: Event) -> Step:
    match state.phase, event:
        case _, Woke(word) if state.hears_wake_word:
            return _listen(state, word)

        case Phase.LISTENING, SpeechEnded() | Expired():
            return _enter(state, Phase.TRANSCRIBING, EndAudio())
        case Phase.LISTENING | Phase.TRANSCRIBING, Heard(text) if text:
            return _enter(state, Phase.THINKING, EndAudio(), PlaySound(Sound.DONE))
        case Phase.LISTENING | Phase.TRANSCRIBING, Heard():
            return _rest(state)
        case Phase.TRANSCRIBING, Expired():
            cause = "no transcript came. Check the speech-to-text service's log."
            return _rest(state, Report(cause), ResetLink(), PlaySound(Sound.ERROR))
        case Phase.THINKING, Expired():
            return _rest(
                state, Report("no reply came. Check the text-to-speech service's log."), PlaySound(Sound.ERROR)
            )
        case Phase.LISTENING | Phase.TRANSCRIBING | Phase.THINKING, TurnEnded():
            return _rest(state)

        # A language model's text can come after its audio has begun.
        case Phase.THINKING | Phase.SPEAKING, Answered(asks=asks):
            return replace(state, answer_due=asks and state.policy.follow_up), []
        case Phase.THINKING, ReplyBegan(reply):
            return _enter(state, Phase.SPEAKING, StopSpeaker(), PlayReply(reply))
        case _, ReplyBegan(announcement):
            state = replace(state, answer_due=False, ring_due=state.ring_due or state.phase is Phase.RINGING)
            return _enter(state, Phase.SPEAKING, CancelTurn(), StopSpeaker(), PlayReply(announcement))
        case Phase.SPEAKING, Played() if state.answer_due and not state.muted and not state.ring_due:
            return _listen(state, None)
        case Phase.SPEAKING, Played():
            return _rest(state)
        case Phase.SPEAKING | Phase.RINGING, Expired():
            return _rest(state, StopSpeaker())
        case phase, Stopped() if phase is not Phase.IDLE:
            return _rest(state, StopSpeaker())

        case Phase.IDLE | Phase.RINGING, Failed(cause):
            return state, [Report(cause)]
        case _, Failed(cause):
            return _rest(state, Report(cause), StopSpeaker(), PlaySound(Sound.ERROR))

        case Phase.IDLE | Phase.RINGING, TimerRang():
            return _rest(replace(state, ring_due=True), StopSpeaker())
        case _, TimerRang():
            return replace(state, ring_due=True), []

        case Phase.LISTENING | Phase.TRANSCRIBING, MuteChanged(True):
            return _rest(replace(state, muted=True))
        case _, MuteChanged(muted):
            return replace(state, muted=muted), []
    return state, []


def _listen(state: State, word: str | None) -> Step:
    effects = CancelTurn(), StopSpeaker(), StartTurn(word), PlaySound(Sound.WAKE)
    return _enter(replace(state, answer_due=False), Phase.LISTENING, *effects)


def _rest(state: State, *effects: Effect) -> Step:
    """The way out of every turn."""
    rested = replace(state, ring_due=False, answer_due=False)
    if state.ring_due:
        return _enter(rested, Phase.RINGING, CancelTurn(), *effects, PlaySound(Sound.TIMER))
    return _enter(rested, Phase.IDLE, CancelTurn(), *effects)


def _enter(state: State, phase: Phase, *effects: Effect) -> Step:
    deadline = Deadline(state.policy.ring_s if phase is Phase.RINGING else DEADLINES_S[phase])
    ducking = [Duck(phase is not Phase.IDLE)] if Phase.IDLE in (state.phase, phase) else []
    return replace(state, phase=phase), [*effects, *ducking, deadline]
