"""The Wyoming session's table, by itself."""

from nookvox.satellite.links.wyoming.session import Action, Input, Need, Run, State, step

REQUESTS = {Action.REQUEST_FULL_RUN, Action.REQUEST_TRANSCRIPT_RUN, Action.REQUEST_WAKE_WORD_RUN}


def actions_of(*inputs):
    state, actions = State(), []
    for each in inputs:
        state, more = step(state, each) or (state, [])
        actions += more
    return actions


def test_in_no_reachable_state_is_a_run_requested_over_another_or_audio_sent_to_one_that_is_being_cancelled():
    seen, waiting = {(State(), False)}, [(State(), False)]
    while waiting:
        state, was_sending = waiting.pop()
        for each in Input:
            after, actions = step(state, each) or (state, [])
            sending = was_sending
            for action in actions:
                sending = {Action.START_AUDIO: True, Action.STOP_AUDIO: False}.get(action, sending)
            assert not REQUESTS.intersection(actions) or state.run is Run.NONE or each is Input.INVALID_RUN
            assert not (sending and (after.run is Run.CANCELLING or after.need is Need.NOTHING)), (state, each)
            if (after, sending) not in seen:
                seen.add((after, sending))
                waiting.append((after, sending))
    assert len(seen) > 100


def test_after_an_announcement_the_command_is_sent_again_without_its_wake_word():
    actions = actions_of(Input.START_TURN, Input.AUDIO_BEGAN, Input.INVALID_RUN)
    assert (actions.count(Action.REQUEST_FULL_RUN), actions.count(Action.SEND_WAKE_WORD)) == (2, 1)


def test_a_command_that_got_through_just_before_the_cancel_is_not_sent_again():
    actions = actions_of(Input.START_TURN, Input.AUDIO_BEGAN, Input.TRANSCRIPT, Input.INVALID_RUN)
    assert actions.count(Action.REQUEST_FULL_RUN) == 1
    assert actions[-1] is Action.FAIL_AS_INTERRUPTED


def test_a_stopped_turns_late_reply_is_not_taken_for_the_next_turns():
    stopped = Input.START_TURN, Input.TRANSCRIPT, Input.REPLY_TEXT, Input.ABANDON
    next_turn = Input.START_TURN, Input.TRANSCRIPT, Input.AUDIO_BEGAN, Input.AUDIO_BEGAN
    assert actions_of(*stopped, *next_turn)[-2:] == [Action.HOLD_AUDIO, Action.PLAY_AS_REPLY]


def test_an_automation_that_outlasts_its_turn_is_not_cancelled_and_its_reply_is_played():
    actions = actions_of(Input.START_TURN, Input.TRANSCRIPT, Input.LET_GO, Input.REPLY_TEXT, Input.AUDIO_BEGAN)
    assert Action.CANCEL_RUN not in actions
    assert actions[-1] is Action.ANNOUNCE


def test_a_late_cancel_is_sent_again_and_the_next_run_waits_for_both_answers():
    inputs = Input.START_TURN, Input.ABANDON, Input.START_TURN, Input.CANCEL_LATE, Input.INVALID_RUN
    assert actions_of(*inputs)[-1] is Action.CANCEL_AGAIN
    assert Action.REQUEST_FULL_RUN in actions_of(*inputs, Input.INVALID_RUN)[-2:]


def test_a_cancel_that_is_never_acknowledged_ends_the_connection_unless_that_is_paused():
    assert actions_of(Input.START_TURN, Input.ABANDON, Input.CANCEL_OVERDUE)[-1] is Action.HANG_UP
    assert Action.HANG_UP not in actions_of(Input.START_TURN, Input.PAUSED, Input.CANCEL_OVERDUE)
