from nookvox.satellite.control.turn_reports import TurnReporter
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import State, Transition, step

TURN = "turn-1"


def timed(*steps, silence_s=0):
    """The last report of a turn whose events come at these times."""
    now, told, state = [0], [], State()
    reporter = TurnReporter(told.append, lambda: silence_s, lambda: now[0])
    for now[0], event in [(0, on.Woke("okay_nabu")), *steps]:
        before, (state, effects) = state, step(state, event)
        reporter.follow(Transition(before, event, state, effects))
    return told[-1]


def test_each_stage_of_a_turn_gets_its_time():
    turn = timed(
        *((2, on.SpeechEnded(TURN)), (3, on.TranscriptReceived(TURN, "Hi")), (7, on.Answered(TURN, "Hello"))),
        *((8, on.MuteChanged(True)), (12, on.ReplyBegan(TURN, None)), (20, on.Played(TURN)), (30, on.Announced(None))),
    )
    assert (turn.id, turn.source, turn.heard, turn.reply, turn.ended) == (TURN, "Okay Nabu", "Hi", "Hello", True)
    assert turn.stages_s == {"listen": 2, "asr": 1, "handle": 4, "tts": 5, "play": 8}


def test_the_wait_after_the_speech_counts_as_transcribing_although_the_satellite_still_listens():
    turn = timed((5, on.TranscriptReceived(TURN, "Hi")), (6, on.Finished(TURN)), silence_s=3)
    assert turn.stages_s == {"listen": 2, "asr": 3, "handle": 1}


def test_a_failed_turn_keeps_its_cause_and_a_stopped_one_says_so():
    turn = timed((2, on.SpeechEnded(TURN)), (5, on.Failed(TURN, "no answer")))
    assert (turn.error, turn.stopped, turn.stages_s) == ("no answer", False, {"listen": 2, "asr": 3})
    assert timed((1, on.Stopped())).stopped
