"""How a role is doing, as it tells its clients, the page, the doctor and systemd."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from nookvox.core.workers.launch import ActivePlan

NOT_STARTED = "not started"


class Part(StrEnum):
    """What can have a problem. The path of a turn comes first, in its order."""

    MICROPHONE = "microphone"
    WAKE_WORD = "wake word"
    LINK = "link"
    SPEECH_TO_TEXT = "speech to text"
    ASSISTANT = "assistant"
    TEXT_TO_SPEECH = "text to speech"
    SPEAKER = "speaker"
    MUSIC = "music"
    DATA_FOLDER = "data folder"


PART_OF_SERVICE = {
    "wake": Part.WAKE_WORD,
    "asr": Part.SPEECH_TO_TEXT,
    "handle": Part.ASSISTANT,
    "tts": Part.TEXT_TO_SPEECH,
}


@dataclass(frozen=True)
class Problem:
    """Something that is wrong right now."""

    part: str  # a Part, or one that a later release has added
    cause: str  # with the way out
    is_warning: bool = False  # turns may work all the same, so it counts as no failure

    def __str__(self) -> str:
        return self.cause if self.part in self.cause[:30] else f"{self.part}: {self.cause}"


def failures(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not problem.is_warning]


def one_for_each_part(problems: Iterable[Problem | None]) -> tuple[Problem, ...]:
    """The first failure of each part, or else its first warning, in the order of the path."""
    by_part: dict[str, Problem] = {}
    for problem in sorted(filter(None, problems), key=lambda each: each.is_warning):
        by_part.setdefault(problem.part, problem)
    return tuple(by_part[part] for part in Part if part in by_part)


@dataclass(frozen=True)
class Refusal:
    """Why a service turned a request down."""

    cause: str
    number: int  # tells it from an earlier one with the same cause


@dataclass(frozen=True)
class Health:
    """The state of one role, or of several that share an address."""

    healthy: bool  # whether this process can do its own work. If not, restarting it may help
    detail: str  # what is running, or why nothing is
    restarts: int = 0
    queue: int = 0  # calls that the engine is working on, or that wait for it
    plan: ActivePlan | None = None
    notes: tuple[str, ...] = ()  # why no better plan is running
    problems: tuple[Problem, ...] = ()  # of a satellite: anywhere on the path of a turn, also on other hosts
    refused_voice: Refusal | None = None  # of text to speech, if the voice that was last asked for cannot be had

    @property
    def summary(self) -> str:
        """The problems in one line. The detail comes first, unless one of them is a failure."""
        problems = " ".join(map(str, self.problems))
        return problems if failures(self.problems) else ". ".join(filter(None, (self.detail, problems)))
