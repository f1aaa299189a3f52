from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase, Policy, State, step
from support.generated_docs import SAMPLE_EVENTS


def run(*events, state=None):
    state, effects = state or State(), []
    for event in events:
        state, effects = step(state, event)
    return state, effects


class World:
    """What the effects so far have done."""

    def __init__(self):
        self.sending_audio = self.turn = self.ducked = self.ringing = False
        self.deadline = None

    def apply(self, effect):
        match effect:
            case on.StartTurn():
                assert not self.turn, "two turns at once"
                self.turn = self.sending_audio = True
            case on.EndAudio():
                self.sending_audio = False
            case on.CancelTurn():
                self.turn = self.sending_audio = False
            case on.Duck(down):
                self.ducked = down
            case on.Deadline(seconds):
                self.deadline = seconds
            case on.PlaySound(on.Sound.TIMER):
                self.ringing = True
            case on.StopSpeaker():
                self.ringing = False


@settings(max_examples=500)
@given(st.lists(st.sampled_from(SAMPLE_EVENTS), max_size=40))
def test_whatever_happens_the_promises_hold(events):
    state, world = State(), World()

    def post(event):
        nonlocal state
        state, effects = step(state, event)
        for effect in effects:
            world.apply(effect)
        assert not (state.muted and world.sending_audio)
        assert world.sending_audio == (state.phase is Phase.LISTENING)
        assert (world.deadline is not None) == world.ducked == (state.phase is not Phase.IDLE)
        assert world.ringing == (state.phase is Phase.RINGING)

    for event in events:
        post(event)
    # Time alone brings it to rest, and from there it wakes.
    for _ in Phase:
        post(on.Expired())
    assert (state.phase, world.turn, state.ring_due) == (Phase.IDLE, False, False)
    post(on.MuteChanged(False))
    post(on.Woke("okay_nabu"))
    assert state.phase is Phase.LISTENING


TO_REPLY = (on.Woke("okay_nabu"), on.SpeechEnded(), on.Heard("hello"))


def test_a_question_is_followed_by_listening_unless_that_is_turned_off():
    events = (*TO_REPLY, on.ReplyBegan(1), on.Answered("Which one?", asks=True), on.Played())
    assert run(*events)[0].phase is Phase.LISTENING
    assert run(*events, state=State(policy=Policy(follow_up=False)))[0].phase is Phase.IDLE


def test_an_announcement_that_cuts_off_a_question_is_not_followed_by_listening():
    state, _ = run(*TO_REPLY, on.Answered("Which one?", asks=True), on.ReplyBegan(1), on.ReplyBegan(2), on.Played())
    assert state.phase is Phase.IDLE


def test_a_timer_that_ends_during_a_turn_rings_after_it():
    state, effects = run(*TO_REPLY, on.TimerRang(), on.ReplyBegan(1), on.Played())
    assert state.phase is Phase.RINGING
    assert on.PlaySound(on.Sound.TIMER) in effects


def test_a_server_that_never_answers_is_reported_heard_and_hung_up_on():
    state, effects = run(on.Woke("okay_nabu"), on.Expired(), on.Expired())
    assert state.phase is Phase.IDLE
    assert {on.ResetLink(), on.PlaySound(on.Sound.ERROR)} <= set(effects)


def test_silence_after_the_wake_word_gets_no_apology():
    for ending in (on.TurnEnded(), on.Heard("")):
        state, effects = run(on.Woke("okay_nabu"), ending)
        assert state.phase is Phase.IDLE
        assert not [effect for effect in effects if isinstance(effect, on.PlaySound | on.Report)]
