from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import MAX_WAITING_ANNOUNCEMENTS, Phase, Policy, Ring, State, step
from support.generated_docs import sample_events

FIRST = "turn-1"
TO_REPLY = (on.Woke("okay_nabu"), on.SpeechEnded(FIRST), on.TranscriptReceived(FIRST, "hello"))
QUESTION = (on.ReplyBegan(FIRST, "reply"), on.Answered(FIRST, "Which one?", asks=True))
RING = on.TimerChanged(on.TimerChange.FINISHED, "egg")


def run(*events, state=None):
    state, effects = state or State(), []
    for event in events:
        state, effects = step(state, event)
    return state, effects


class World:
    """What the effects so far have done."""

    def __init__(self):
        self.sending_audio = self.ducked = self.ringing = False
        self.turn = self.deadline = None
        self.ids = []
        self.unplayed = 0

    def apply(self, effect):
        match effect:
            case do.StartTurn(turn) | do.PlayReply(turn) if turn != self.turn:
                assert self.turn is None, "two turns at once"
                assert turn not in self.ids
                self.ids.append(turn)
                self.turn, self.sending_audio = turn, isinstance(effect, do.StartTurn)
            case do.EndAudio():
                self.sending_audio = False
            case do.EndTurn(turn):
                assert turn == self.turn
                self.turn, self.sending_audio = None, False
            case do.Duck(down):
                self.ducked = down
            case do.SetDeadline(seconds):
                self.deadline = seconds
            case do.PlaySound(do.Sound.TIMER):
                self.ringing = True
            case do.StopSpeaker():
                self.ringing = False
        self.unplayed -= isinstance(effect, do.PlayReply | do.DiscardReply)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(sample_events("")) - 1), st.integers(0, 5)), max_size=40))
def test_whatever_happens_the_promises_hold(choices):
    state, world = State(), World()

    def post(event):
        nonlocal state
        world.unplayed += isinstance(event, on.ReplyBegan | on.Announced)
        state, effects = step(state, event)
        for effect in effects:
            world.apply(effect)
        assert world.turn == state.turn
        assert not (state.muted and world.sending_audio)
        assert world.sending_audio == (state.phase is Phase.LISTENING)
        assert (world.deadline is not None) == world.ducked == (state.phase is not Phase.IDLE)
        assert world.ringing == (state.phase is Phase.RINGING)

    for index, is_on_time in choices:
        post(sample_events(state.turn or FIRST if is_on_time else FIRST)[index])
    # Time alone brings it to rest, and from there it wakes.
    for _ in range(len(Phase) + MAX_WAITING_ANNOUNCEMENTS):
        post(on.Expired())
    assert (state.phase, state.ring, world.unplayed) == (Phase.IDLE, Ring.NO, 0)
    post(on.MuteChanged(False))
    post(on.Woke("okay_nabu"))
    assert state.phase is Phase.LISTENING


def test_a_question_is_followed_by_listening_unless_that_is_turned_off():
    events = (*TO_REPLY, *QUESTION, on.Played(FIRST))
    assert run(*events)[0].phase is Phase.LISTENING
    assert run(*events, state=State(policy=Policy(follow_up=False)))[0].phase is Phase.IDLE


def test_follow_ups_in_a_row_have_a_limit_that_the_wake_word_renews():
    state = State()
    for _ in range(2):
        state, turns = run(on.Woke("alexa"), state=state)[0], 0
        while state.phase is Phase.LISTENING and turns < 99:
            turn, turns = state.turn, turns + 1
            asks = on.TranscriptReceived(turn, "and"), on.Answered(turn, "Yes?", asks=True), on.ReplyBegan(turn, turns)
            state, _ = run(*asks, on.Played(turn), state=state)
        assert turns == 11


def test_an_announcement_waits_until_a_conversation_is_over():
    state, _ = run(*TO_REPLY, *QUESTION, on.Announced("news"), on.Played(FIRST))
    assert state.phase is Phase.LISTENING
    state, effects = run(on.Finished(state.turn), state=state)
    assert do.PlayReply(state.turn, "news") in effects
    assert run(on.Played(state.turn), state=state)[0].phase is Phase.IDLE


def test_an_event_of_an_earlier_turn_changes_nothing():
    before, _ = run(*TO_REPLY, on.Woke("okay_nabu"))
    assert step(before, on.Failed(FIRST, "late")) == (before, [do.Ignore()])
    assert step(before, on.ReplyBegan(FIRST, "late")) == (before, [do.Ignore(), do.DiscardReply("late")])


def test_a_timer_that_ends_during_a_turn_rings_after_it():
    state, effects = run(*TO_REPLY, RING, on.ReplyBegan(FIRST, "reply"), on.Played(FIRST))
    assert state.phase is Phase.RINGING
    assert do.PlaySound(do.Sound.TIMER) in effects


def test_the_wake_word_ends_a_ring_that_an_announcement_has_interrupted():
    state, effects = run(RING, on.Announced("news"), on.Woke("okay_nabu"))
    assert do.StartTurn(state.turn, on.Woke("okay_nabu"), over_ring=True) in effects
    assert run(on.Finished(state.turn), state=state)[0].phase is Phase.IDLE


def test_a_server_that_never_answers_is_reported_and_heard():
    state, effects = run(on.Woke("okay_nabu"), on.Expired(), on.Expired())
    assert state.phase is Phase.IDLE
    assert "no transcript came" in effects[0].cause
    assert do.PlaySound(do.Sound.ERROR) in effects


def test_silence_after_the_wake_word_gets_no_apology():
    for ending in (on.Finished(FIRST), on.TranscriptReceived(FIRST, "")):
        state, effects = run(on.Woke("okay_nabu"), ending)
        assert state.phase is Phase.IDLE
        assert effects == [do.EndTurn(FIRST, do.Outcome.DONE), do.Duck(False), do.SetDeadline(None)]
