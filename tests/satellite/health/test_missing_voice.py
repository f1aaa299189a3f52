"""Which of the service's refusals the satellite takes for its assistant's voice."""

import pytest

from nookvox.core.errors import PeerError
from nookvox.core.health import Refusal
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
        ("wake heard refused unfetched same", True),  # a language model's reply is spoken before it is whole
        ("wake heard answered well well expired refused", True),  # a download that fails late
        ("wake heard answered unfetched refused wake silence same", True),
        ("wake heard answered unfetched refused refused", True),  # in another room too
        ("refused wake heard answered unfetched refused", True),
        ("wake heard answered unfetched refused well", False),
        ("wake heard answered unfetched refused wake heard answered sound played same", False),  # another engine
        ("wake heard answered unfetched refused typo", False),
        ("typo", False),
        ("typo wake heard answered same", False),
        ("typo wake heard answered unfetched same", False),
        ("wake heard typo answered sound same", False),
        ("wake heard answered finished typo", False),
        ("wake misheard typo", False),
        ("wake heard answered unfetched well typo", False),
    ],
)
def test_a_refusal_is_a_problem_only_if_it_came_while_a_reply_had_no_sound(story, is_named):
    voice, state, refusal = MissingVoice(), State(), None
    for number, word in enumerate(story.split()):
        if word in EVENTS:
            event = EVENTS[word](state.turn)
            before, (state, effects) = state, step(state, event)
            voice.follow(Transition(before, event, state, effects))
        else:
            new = {"refused": Refusal(REFUSAL, number), "typo": Refusal("a typo", number), "well": None}
            voice.asking()(refusal := new.get(word, refusal))
    problem = voice.problem(has_home_assistant=False)
    assert (problem and problem.cause) == (REFUSAL if is_named else None)
