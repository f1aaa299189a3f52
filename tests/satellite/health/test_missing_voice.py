"""Which of the service's refusals the satellite takes for its assistant's voice."""

import pytest

from nookvox.core.errors import PeerError
from nookvox.satellite.health.missing_voice import MissingVoice
from nookvox.satellite.links.protocol import AssistantError
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import State, Transition, step

REFUSAL = 'no voice is called "grandma".'
EVENTS = {
    "wake": lambda turn: on.Woke(),
    "heard": lambda turn: on.TranscriptReceived(turn, "What time is it?"),
    "silence": lambda turn: on.TranscriptReceived(turn, ""),
    "answered": lambda turn: on.Answered(turn, "It is noon."),
    "sound": lambda turn: on.ReplyBegan(turn, None),
    "played": on.Played,
    "finished": on.Finished,
    "expired": lambda turn: on.Expired(),
    "unfetched": lambda turn: on.Failed(turn, "status 500", PeerError("status 500")),
    "misheard": lambda turn: on.Failed(turn, "no text", AssistantError("no text", "stt-no-text-recognized")),
}


@pytest.mark.parametrize(
    ("story", "is_named"),
    [
        ("wake heard answered unfetched refused", True),
        ("wake heard answered refused", True),  # over Wyoming, nothing else comes
        ("wake heard answered well well expired refused", True),  # a download that fails late
        ("wake heard answered unfetched refused wake silence refused", True),
        ("wake heard answered unfetched refused wake heard answered sound played refused", True),  # only a chime
        ("wake heard answered unfetched refused well", False),
        ("refused", False),
        ("wake heard answered sound refused", False),
        ("wake heard answered finished refused", False),
        ("wake misheard refused", False),
        ("wake heard answered unfetched well refused", False),
    ],
)
def test_a_refusal_is_a_problem_only_if_an_answer_had_no_sound(story, is_named):
    voice, state = MissingVoice(), State()
    for word in story.split():
        if word in EVENTS:
            event = EVENTS[word](state.turn)
            before, (state, effects) = state, step(state, event)
            voice.follow(Transition(before, event, state, effects))
        else:
            voice.asking()(REFUSAL if word == "refused" else None)
    problem = voice.problem(has_home_assistant=False)
    assert (problem and problem.cause) == (REFUSAL if is_named else None)
