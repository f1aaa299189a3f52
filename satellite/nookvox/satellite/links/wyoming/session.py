"""The state machine of one connection from Home Assistant.

`step` takes a state and an input, and returns the next state and a list of actions. It does no I/O. Inputs come in the
order in which they happened.

The state has two halves: what the satellite is waiting for (`Need`), and what Home Assistant is doing (`Run`). After
each input, `_serve_need` asks for whatever brings the second in line with the first.

Wyoming lacks three things that a turn needs, and the table makes up for each:

- **Cancelling a run.** `audio-stop` means "finished", and has the command carried out. But any request for a run
  cancels the live one, and a request to start at text-to-speech fails at once, as it has no text. That request is our
  cancel, and its error is the acknowledgement. Until then, whatever arrives belongs to the old run. An ordinary request
  must wait for it too, since a run that replaces a live one gets no audio.
- **The end of a run.** An empty reply ends it with no event. So while Home Assistant is silent, we probe: audio after a
  `detection` starts a run if none is live, and does nothing otherwise. A run that starts shows that ours is over.
- **Telling a reply from an announcement.** Both are bare audio, and an announcement cancels the live run. Audio that
  comes before the transcript is an announcement, so the command is sent again in a new run. After a cancel, audio may
  be the reply that nobody wants any more, so it is held until its end shows which it is.

A command that needs the satellite's approval is first sent to a run that stops at the transcript, because Home
Assistant acts on a transcript sooner than we could cancel.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto


class Need(Enum):
    """What the satellite is waiting for."""

    NOTHING = auto()
    WAKE_WORD = auto()
    TRANSCRIPT = auto()
    APPROVAL = auto()  # its own, of the transcript
    REPLY = auto()
    END_OF_REPLY = auto()


class Run(Enum):
    """What Home Assistant's pipeline is doing."""

    NONE = auto()
    UNWANTED = auto()  # a run that serves no need is live, or may be
    CANCELLING = auto()
    WAKE_WORD = auto()  # it listens for the wake word, and starts again by itself whenever it ends
    WOKEN = auto()  # that run has heard the word, and no turn has taken it over yet
    COMMAND = auto()  # it serves the present turn


class StaleReply(Enum):
    """Whether the audio of a stopped turn's reply is still to come."""

    NO = auto()
    MAYBE = auto()  # its run was cancelled, perhaps too late
    YES = auto()  # its text came before the stop, and its audio did not


class Input(Enum):
    """What can happen."""

    # From the satellite.
    WAIT_FOR_WAKE_WORD = auto()
    START_TURN = auto()
    START_TURN_FOR_APPROVAL = auto()
    AUDIO_SENT = auto()
    APPROVED = auto()
    ABANDON = auto()  # the user has stopped the turn, or the wake word is no longer wanted
    LET_GO = auto()  # the turn has ended in any other way
    # From Home Assistant.
    WAKE_STAGE_BEGAN = auto()
    WAKE_WORD_HEARD = auto()
    SPEECH_STAGE_BEGAN = auto()
    SPEECH_ENDED = auto()
    TRANSCRIPT = auto()
    REPLY_TEXT = auto()
    AUDIO_BEGAN = auto()
    HELD_AUDIO_ANNOUNCED = auto()
    REPLY_WAS_ANNOUNCEMENT = auto()
    INVALID_RUN = auto()  # the error that acknowledges a cancel, or that a wrongly set up assistant gives
    QUIET_ERROR = auto()  # nobody spoke, or another satellite was first
    ERROR = auto()
    PAUSED = auto()
    RESUMED = auto()
    # From the timers.
    PROBE_DUE = auto()
    CANCEL_LATE = auto()
    CANCEL_OVERDUE = auto()
    STALE_REPLY_OVERDUE = auto()


class Action(Enum):
    """What the connection is to do."""

    # To Home Assistant.
    REQUEST_WAKE_WORD_RUN = auto()
    SEND_WAKE_WORD = auto()
    REQUEST_TRANSCRIPT_RUN = auto()
    REQUEST_FULL_RUN = auto()
    CANCEL_RUN = auto()  # also starts the timers for CANCEL_LATE and CANCEL_OVERDUE
    CANCEL_AGAIN = auto()
    PROBE = auto()
    START_AUDIO = auto()  # from its beginning
    STOP_AUDIO = auto()  # with no `audio-stop`
    HANG_UP = auto()
    # To the satellite.
    FORWARD = auto()  # the event that was the input
    PLAY_AS_REPLY = auto()
    ANNOUNCE = auto()
    HOLD_AUDIO = auto()
    FINISH = auto()
    FAIL = auto()  # with the error that was the input
    FAIL_AS_INTERRUPTED = auto()
    REPORT_ERROR = auto()
    WARN_OF_INTERRUPTION = auto()
    # To the timers.
    SCHEDULE_PROBE = auto()
    EXPECT_STALE_REPLY = auto()


@dataclass(frozen=True)
class State:
    need: Need = Need.NOTHING
    run: Run = Run.NONE
    # Of the present turn:
    needs_approval: bool = False
    wake_word_sent: bool = False
    audio_started: bool = False  # in the latest run
    answered: bool = False
    # Of the present run:
    speech_stage_began: bool = False
    audio_sent: bool = False  # all of it, so that a probe cannot land inside the command
    another_run_may_follow: bool = False  # begun by a probe, or by a restart
    # Of the connection:
    cancels_unanswered: int = 0
    stale_reply: StaleReply = StaleReply.NO
    paused: bool = False  # by Home Assistant's mute switch; it reads nothing more


Step = tuple[State, list[Action]]

_WAITING_FOR_RUN = (Need.WAKE_WORD, Need.TRANSCRIPT)


def step(state: State, event: Input) -> Step | None:
    """The next state and the actions to take in order, or None if the input makes no sense in this state."""
    table = _while_cancelling if state.run is Run.CANCELLING else _from_the_run
    result = _from_the_satellite(state, event) or _audio(state, event) or table(state, event)
    return result and _serve_need(*result)


def _from_the_satellite(state: State, event: Input) -> Step | None:
    match state.need, event:
        case Need.NOTHING, Input.WAIT_FOR_WAKE_WORD if state.run is Run.WAKE_WORD:
            return replace(state, need=Need.WAKE_WORD), [Action.START_AUDIO]
        case Need.NOTHING, Input.WAIT_FOR_WAKE_WORD:
            # Even a new connection may find a run that restarted as the mute switch ended the one before.
            return replace(
                state, need=Need.WAKE_WORD, run=state.run if state.run is Run.CANCELLING else Run.UNWANTED
            ), []

        case Need.NOTHING, Input.START_TURN | Input.START_TURN_FOR_APPROVAL:
            needs_approval = event is Input.START_TURN_FOR_APPROVAL
            is_woken = state.run is Run.WOKEN
            state = replace(state, need=Need.TRANSCRIPT, needs_approval=needs_approval, wake_word_sent=is_woken)
            state = replace(state, answered=False, audio_sent=False)
            if is_woken and not needs_approval:
                return replace(state, run=Run.COMMAND, audio_started=True), [Action.START_AUDIO]
            return replace(state, run=_unwanted(state.run), audio_started=False), []
        case Need.TRANSCRIPT, Input.AUDIO_SENT:
            return replace(state, audio_sent=True), [Action.SCHEDULE_PROBE]
        case Need.APPROVAL, Input.APPROVED:
            return replace(state, need=Need.TRANSCRIPT, needs_approval=False, audio_started=False), []

        # The mute switch ends the run's audio, so half a command would be carried out. Home Assistant reads one more
        # event, and that is our cancel unless some audio was already on its way.
        case Need.TRANSCRIPT | Need.APPROVAL, Input.PAUSED:
            state, actions = _abandon(replace(state, paused=True))
            return state, [*actions, Action.FINISH]
        case _, Input.PAUSED | Input.RESUMED:
            return replace(state, paused=event is Input.PAUSED), []
        # An automation that takes minutes would be stopped with its run. A late reply is played like an announcement.
        case Need.REPLY | Need.END_OF_REPLY, Input.LET_GO if state.run is Run.COMMAND:
            return replace(state, need=Need.NOTHING, run=Run.UNWANTED), []
        case Need.REPLY | Need.END_OF_REPLY, Input.LET_GO:
            return replace(state, need=Need.NOTHING), []
        case _, Input.ABANDON | Input.LET_GO:
            return _abandon(state)
        case _, Input.STALE_REPLY_OVERDUE:
            return replace(state, stale_reply=StaleReply.NO), []
    return None


def _audio(state: State, event: Input) -> Step | None:
    """The rows for audio from Home Assistant, which can outlast its run."""
    match state.need, event:
        case Need.REPLY, Input.AUDIO_BEGAN if state.answered or state.stale_reply is not StaleReply.YES:
            return replace(state, need=Need.END_OF_REPLY, stale_reply=StaleReply.NO), [Action.PLAY_AS_REPLY]
        case _, Input.AUDIO_BEGAN if state.stale_reply is not StaleReply.NO:
            return replace(state, stale_reply=StaleReply.MAYBE), [Action.HOLD_AUDIO]
        case _, Input.REPLY_WAS_ANNOUNCEMENT:
            return state, [] if state.answered else [Action.WARN_OF_INTERRUPTION]
        case need, Input.AUDIO_BEGAN | Input.HELD_AUDIO_ANNOUNCED:
            announce = [Action.ANNOUNCE] if event is Input.AUDIO_BEGAN else []
            if need is Need.TRANSCRIPT and state.run is Run.COMMAND:
                return replace(state, run=Run.UNWANTED), [Action.STOP_AUDIO, *announce]
            return state, announce
    return None


def _while_cancelling(state: State, event: Input) -> Step | None:
    """The rows for the last events of a run that is being cancelled."""
    match state.need, event:
        # A run that waits for the wake word's audio holds on through one cancel. Each is then acknowledged.
        case _, Input.CANCEL_LATE if state.cancels_unanswered == 1 and not state.paused:
            return replace(state, cancels_unanswered=2), [Action.CANCEL_AGAIN]
        case _, Input.INVALID_RUN if state.cancels_unanswered > 1:
            return replace(state, cancels_unanswered=1), []
        case Need.REPLY, Input.INVALID_RUN if not state.answered:
            return replace(state, need=Need.NOTHING, run=Run.NONE), [Action.FAIL_AS_INTERRUPTED]
        case _, Input.INVALID_RUN:
            return replace(state, run=Run.NONE), []
        case _, Input.CANCEL_OVERDUE:
            return state, [] if state.paused else [Action.HANG_UP]

        # We meant to send the command again, but it had got through. A second run would carry it out twice.
        case Need.TRANSCRIPT, Input.TRANSCRIPT if state.audio_started:
            return replace(state, need=Need.APPROVAL if state.needs_approval else Need.REPLY), [Action.FORWARD]
        case Need.REPLY | Need.END_OF_REPLY, Input.REPLY_TEXT:
            return replace(state, answered=True), [Action.FORWARD]
        case _, Input.TRANSCRIPT | Input.REPLY_TEXT if state.stale_reply is StaleReply.NO:
            return replace(state, stale_reply=StaleReply.MAYBE), [Action.EXPECT_STALE_REPLY]
    return None


def _from_the_run(state: State, event: Input) -> Step | None:
    """The rows for the progress of a run."""
    is_ours = state.run is Run.COMMAND
    match state.need, event:
        case _, Input.SPEECH_STAGE_BEGAN if state.run in (Run.WOKEN, Run.COMMAND) and not state.speech_stage_began:
            return replace(state, speech_stage_began=True), []
        # Another run has begun, so the one before it is over.
        case _, Input.SPEECH_STAGE_BEGAN:
            state, actions = _ended_in_silence(state)
            return _cancel(state, *actions)
        case Need.WAKE_WORD, Input.WAKE_STAGE_BEGAN if state.run is Run.WAKE_WORD:
            return state, []
        case _, Input.WAKE_STAGE_BEGAN:
            state, actions = _ended_in_silence(state)
            return replace(state, run=Run.UNWANTED if state.need in _WAITING_FOR_RUN else Run.WAKE_WORD), actions

        case Need.WAKE_WORD, Input.WAKE_WORD_HEARD:
            state = replace(
                state, need=Need.NOTHING, run=Run.WOKEN, speech_stage_began=False, another_run_may_follow=True
            )
            return state, [Action.STOP_AUDIO, Action.FORWARD]
        case _, Input.WAKE_WORD_HEARD if not is_ours:
            return _cancel(state)

        case Need.TRANSCRIPT, Input.SPEECH_ENDED:
            return state, [Action.FORWARD]
        # Audio that was still on its way can start another run as this one ends, so the next is not requested blindly.
        case Need.TRANSCRIPT, Input.TRANSCRIPT if state.needs_approval:
            return replace(state, need=Need.APPROVAL, run=Run.UNWANTED), [Action.STOP_AUDIO, Action.FORWARD]
        case Need.TRANSCRIPT, Input.TRANSCRIPT:
            return replace(state, need=Need.REPLY), [Action.STOP_AUDIO, Action.FORWARD, Action.SCHEDULE_PROBE]
        case Need.REPLY | Need.END_OF_REPLY, Input.REPLY_TEXT:
            return replace(state, answered=True, run=_after_run(state)), [Action.FORWARD]

        case Need.TRANSCRIPT, Input.PROBE_DUE if is_ours and not (state.audio_sent and state.speech_stage_began):
            return state, [Action.SCHEDULE_PROBE]
        case Need.TRANSCRIPT | Need.REPLY, Input.PROBE_DUE if is_ours and not state.paused:
            return replace(state, another_run_may_follow=True), [Action.PROBE, Action.SCHEDULE_PROBE]

        case Need.WAKE_WORD, Input.QUIET_ERROR:
            return replace(state, run=Run.UNWANTED), [Action.STOP_AUDIO]
        case _, Input.QUIET_ERROR if is_ours:
            return replace(state, need=Need.NOTHING, run=Run.UNWANTED), [Action.STOP_AUDIO, Action.FINISH]
        case _, Input.QUIET_ERROR:
            return replace(state, run=_unwanted(state.run)), []
        case Need.NOTHING | Need.APPROVAL, Input.ERROR | Input.INVALID_RUN:
            return replace(state, run=_unwanted(state.run)), [Action.REPORT_ERROR]
        case _, Input.ERROR | Input.INVALID_RUN:
            return replace(state, need=Need.NOTHING, run=Run.UNWANTED), [Action.STOP_AUDIO, Action.FAIL]
    return None


def _serve_need(state: State, actions: list[Action]) -> Step:
    """Clear the way for the run that the satellite needs, or request it."""
    if state.need not in _WAITING_FOR_RUN or state.paused:
        return state, actions
    if state.run is Run.UNWANTED:
        return _cancel(state, *actions)
    if state.run is not Run.NONE:
        return state, actions
    if state.need is Need.WAKE_WORD:
        return replace(state, run=Run.WAKE_WORD), [*actions, Action.REQUEST_WAKE_WORD_RUN, Action.START_AUDIO]
    # Home Assistant would take a second mention of the word for another satellite's.
    word = [] if state.wake_word_sent else [Action.SEND_WAKE_WORD]
    request = Action.REQUEST_TRANSCRIPT_RUN if state.needs_approval else Action.REQUEST_FULL_RUN
    state = replace(state, run=Run.COMMAND, speech_stage_began=False, another_run_may_follow=False)
    state = replace(state, wake_word_sent=True, audio_started=True, audio_sent=False)
    return state, [*actions, *word, request, Action.START_AUDIO]


def _abandon(state: State) -> Step:
    """The satellite no longer waits for anything, and its run is cancelled."""
    actions = [Action.STOP_AUDIO]
    if state.need is Need.REPLY:
        is_certain = state.answered or state.stale_reply is StaleReply.YES
        state = replace(state, stale_reply=StaleReply.YES if is_certain else StaleReply.MAYBE)
        actions.append(Action.EXPECT_STALE_REPLY)
    state = replace(state, need=Need.NOTHING)
    return _cancel(state, *actions) if state.run is Run.COMMAND else (state, actions)


def _ended_in_silence(state: State) -> Step:
    """The run has ended with no event. Before the transcript it was cancelled, and after it the reply was empty."""
    if state.need is Need.REPLY and not state.answered:
        return replace(state, need=Need.NOTHING), [Action.FINISH]
    return state, [Action.STOP_AUDIO]


def _cancel(state: State, *actions: Action) -> Step:
    return replace(state, run=Run.CANCELLING, cancels_unanswered=1), [*actions, Action.CANCEL_RUN]


def _after_run(state: State) -> Run:
    return Run.UNWANTED if state.another_run_may_follow else Run.NONE


def _unwanted(run: Run) -> Run:
    return run if run in (Run.NONE, Run.CANCELLING) else Run.UNWANTED
