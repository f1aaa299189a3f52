"""The satellite's state machine: `step` takes a state and an event, and returns the next state and a list of effects.

It does no I/O and knows no protocol. Time, too, arrives as an event.

A turn goes from listening through transcribing and thinking to speaking. An announcement is a turn that begins at
speaking. Each turn gets an id, and an event that names any other turn is ignored, so a late event does no harm.

Every phase but idle has a deadline, and every turn ends in `_end_turn`. Nothing interrupts a turn except the user.
Announcements and timers wait for its end, and then come in this order: the announcements, the ringing, idle. A reply
that asks a question is followed by a new turn first, unless a timer or another question is waiting.

Muting is a flag beside the phase. It stops a command that is being said, and keeps new ones from starting.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.effects import Effect, Outcome, Sound
from nookvox.satellite.turn.events import Event, TimerChange, TurnId


class Phase(Enum):
    IDLE = "idle"
    LISTENING = "listening"
    TRANSCRIBING = "transcribing"
    THINKING = "thinking"
    SPEAKING = "speaking"
    RINGING = "ringing"


class Ring(Enum):
    """Whether a timer is to ring once the turn is over."""

    NO = auto()
    WAITING = auto()
    INTERRUPTED = auto()  # by an announcement


DEADLINES_S = {
    Phase.IDLE: None,
    Phase.LISTENING: 20,
    Phase.TRANSCRIBING: 30,
    Phase.THINKING: 120,  # a language model on a small computer can take a minute or more
    Phase.SPEAKING: 15 * 60,  # the player notices a stall much sooner
}
FIRST_SOUND_S = 60  # from the reply's text to its audio; a voice is downloaded at its first use
MAX_WAITING_ANNOUNCEMENTS = 5
MAX_RING_NAMES = 5
MAX_FOLLOW_UPS = 10  # in a row; a language model could otherwise chat with the television all evening


@dataclass(frozen=True)
class Policy:
    """The settings that the machine follows."""

    follow_up: bool = True
    ring_s: float = 60
    id_prefix: str = "turn"  # differs from one start to the next, so that no two turns share an id


@dataclass(frozen=True)
class State:
    phase: Phase = Phase.IDLE
    turn: TurnId | None = None  # None while idle or ringing
    muted: bool = False
    answered: bool = False  # the text of this turn's reply is known
    listen_next: bool = False  # this turn's reply expects an answer
    reply_arrived: bool = False  # all of its audio
    ring: Ring = Ring.NO
    ring_names: tuple[str, ...] = ()  # of the timers that are ringing, or waiting to
    announcements: tuple[on.Announced, ...] = ()  # waiting to be played
    follow_ups: int = 0  # since the wake word or the announcement that began this conversation
    turns_begun: int = 0
    policy: Policy = Policy()

    @property
    def hears_wake_word(self) -> bool:
        return not self.muted and self.phase not in (Phase.LISTENING, Phase.TRANSCRIBING)


@dataclass(frozen=True)
class Transition:
    """One step of the machine, as subscribers are told of it."""

    before: State
    event: Event
    after: State
    effects: list[Effect]


Step = tuple[State, list[Effect]]


def step(state: State, event: Event) -> Step:
    """The next state, and the effects to perform in order."""
    if isinstance(event, on.TurnEvent):
        result = _turn_step(state, event) if event.turn == state.turn else None
    else:
        result = _outside_step(state, event)
    discard = [do.DiscardReply(event.reply)] if isinstance(event, on.ReplyBegan) else []
    return result or (state, [do.Ignore(), *discard])


def _turn_step(state: State, event: on.TurnEvent) -> Step | None:
    """The table for the events of the present turn."""
    match state.phase, event:
        case Phase.LISTENING, on.SpeechBegan():
            return state, []
        case Phase.LISTENING, on.SpeechEnded():
            return _enter(state, Phase.TRANSCRIBING, do.EndAudio())

        case Phase.LISTENING | Phase.TRANSCRIBING, on.TranscriptReceived(text=""):
            return _end_turn(state, Outcome.DONE)
        case Phase.LISTENING | Phase.TRANSCRIBING, on.TranscriptReceived(text=text, language=language):
            effects = do.EndAudio(), do.PlaySound(Sound.DONE), do.HandleCommand(text, language)
            return _enter(state, Phase.THINKING, *effects)

        # A language model's text can come after its audio has begun.
        case Phase.THINKING | Phase.SPEAKING, on.Answered(asks=asks):
            deadline: list[Effect] = [do.SetDeadline(FIRST_SOUND_S)] if state.phase is Phase.THINKING else []
            return replace(state, answered=True, listen_next=asks and state.policy.follow_up), deadline
        case Phase.LISTENING | Phase.TRANSCRIBING | Phase.THINKING, on.ReplyBegan(turn, reply):
            return _enter(state, Phase.SPEAKING, do.EndAudio(), do.StopSpeaker(), do.PlayReply(turn, reply))

        case Phase.SPEAKING, on.ReplyArrived():
            return replace(state, reply_arrived=True), []
        case Phase.SPEAKING, on.Finished():
            return state, []
        case Phase.SPEAKING, on.Played(turn) if _may_follow_up(state):
            return _listen(state, on.Woke(), do.EndTurn(turn, Outcome.DONE), follow_ups=state.follow_ups + 1)
        case (Phase.SPEAKING, on.Played()) | (_, on.Finished()):
            return _end_turn(state, Outcome.DONE)
        case _, on.Failed(cause=cause):
            return _fail(state, cause)
    return None


def _outside_step(state: State, event: Event) -> Step | None:
    """The table for everything else: the user, the clock, timers and announcements."""
    match state.phase, event:
        case _, on.Woke() as woke if state.hears_wake_word:
            interrupted = [do.EndTurn(state.turn, Outcome.STOPPED)] if state.turn else []
            return _listen(state, woke, *interrupted)

        case Phase.RINGING, on.Stopped() | on.Expired():
            return _next(state, do.StopSpeaker())
        case phase, on.Stopped() if phase is not Phase.IDLE:
            return _end_turn(state, Outcome.STOPPED, do.StopSpeaker())
        case Phase.LISTENING | Phase.TRANSCRIBING, on.MuteChanged(muted=True):
            return _end_turn(replace(state, muted=True), Outcome.STOPPED)
        case _, on.MuteChanged(muted):
            return replace(state, muted=muted), []

        case Phase.LISTENING, on.Expired():
            return _enter(state, Phase.TRANSCRIBING, do.EndAudio())
        case Phase.TRANSCRIBING, on.Expired():
            return _fail(state, "no transcript came. Check the speech-to-text service's log.")
        case Phase.THINKING, on.Expired() if state.answered:
            return _fail(state, "the reply's sound did not come. Check the text-to-speech service's log.")
        case Phase.THINKING, on.Expired():
            return _fail(state, "no reply came. Check the conversation agent, or the automation that the command runs.")
        case Phase.SPEAKING, on.Expired():
            return _end_turn(state, Outcome.STOPPED, do.StopSpeaker())

        case Phase.IDLE, on.Announced() as announcement:
            return _next(replace(state, announcements=(announcement,)))
        case Phase.RINGING, on.Announced() as announcement:
            return _next(replace(state, announcements=(announcement,), ring=Ring.INTERRUPTED), do.StopSpeaker())
        case _, on.Announced(reply) if len(state.announcements) >= MAX_WAITING_ANNOUNCEMENTS:
            warning = f"Dropped an announcement, as {MAX_WAITING_ANNOUNCEMENTS} are waiting already."
            return state, [do.DiscardReply(reply, warning)]
        case _, on.Announced() as announcement:
            return replace(state, announcements=(*state.announcements, announcement)), []

        case Phase.IDLE | Phase.RINGING, on.TimerChanged(TimerChange.FINISHED, name=name):
            return _next(_with_ring(state, name), do.StopSpeaker())
        case _, on.TimerChanged(TimerChange.FINISHED, name=name):
            return _with_ring(state, name), []

        # These concern only subscribers.
        case _, on.TimerChanged() | on.Started() | on.ConnectionChanged() | on.LinkFailed():
            return state, []
    return None


def _may_follow_up(state: State) -> bool:
    # Whoever sent a question takes the next words for its answer, even if it has not been played yet.
    has_question = any(each.then_listen for each in state.announcements)
    is_free = not state.muted and state.ring is Ring.NO and not has_question
    return state.listen_next and is_free and state.follow_ups < MAX_FOLLOW_UPS


def _listen(state: State, woke: on.Woke, *effects: Effect, follow_ups: int = 0) -> Step:
    """Begin a turn."""
    over_ring = state.phase is Phase.RINGING or state.ring is not Ring.NO
    if state.ring is Ring.INTERRUPTED:
        state = replace(state, ring=Ring.NO)  # the wake word ends a ring that has been heard
    state, turn = _with_new_turn(state, follow_ups)
    start = do.StopSpeaker(), do.StartTurn(turn, woke, over_ring, follow_ups > 0), do.PlaySound(Sound.WAKE)
    return _enter(state, Phase.LISTENING, *effects, *start)


def _fail(state: State, cause: str) -> Step:
    return _end_turn(state, Outcome.FAILED, do.StopSpeaker(), do.PlaySound(Sound.ERROR), cause=cause)


def _end_turn(state: State, outcome: Outcome, *effects: Effect, cause: str | None = None) -> Step:
    assert state.turn
    return _next(state, do.EndTurn(state.turn, outcome, cause), *effects)


def _next(state: State, *effects: Effect) -> Step:
    """Go on to whatever has been waiting, or to idle."""
    if state.announcements:
        first, *others = state.announcements
        state, turn = _with_new_turn(state)
        state = replace(state, announcements=tuple(others), listen_next=first.then_listen)
        return _enter(state, Phase.SPEAKING, *effects, do.PlayReply(turn, first.reply))
    rested = replace(state, turn=None, answered=False, listen_next=False, reply_arrived=False, ring=Ring.NO)
    if state.ring is not Ring.NO:
        return _enter(rested, Phase.RINGING, *effects, do.PlaySound(Sound.TIMER, state.ring_names))
    return _enter(rested, Phase.IDLE, *effects)


def _with_ring(state: State, name: str | None) -> State:
    """Note a timer that has ended. It rings together with any that have not been stopped yet."""
    others = state.ring_names if state.phase is Phase.RINGING or state.ring is not Ring.NO else ()
    names = tuple(dict.fromkeys((*others, name) if name else others))
    return replace(state, ring=Ring.WAITING, ring_names=names[-MAX_RING_NAMES:])


def _with_new_turn(state: State, follow_ups: int = 0) -> tuple[State, TurnId]:
    number = state.turns_begun + 1
    turn = f"{state.policy.id_prefix}-{number}"
    state = replace(state, turn=turn, turns_begun=number, follow_ups=follow_ups)
    return replace(state, answered=False, listen_next=False, reply_arrived=False), turn


def _enter(state: State, phase: Phase, *effects: Effect) -> Step:
    """Change the phase, with its deadline. Other programs are turned down in every phase but idle."""
    deadline = do.SetDeadline(state.policy.ring_s if phase is Phase.RINGING else DEADLINES_S[phase])
    ducking = [do.Duck(phase is not Phase.IDLE)] if Phase.IDLE in (state.phase, phase) else []
    return replace(state, phase=phase), [*effects, *ducking, deadline]
