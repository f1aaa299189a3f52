"""Everything that nookvox adds to the Wyoming protocol: extra fields in standard events, and some events of its own.

Other programs skip fields and events that they do not know, so each addition is optional in both directions.
"""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from wyoming.event import Event, Eventable

from nookvox.core.audio.pcm import Samples, to_pcm, to_samples
from nookvox.core.errors import RequestError
from nookvox.core.health import Health

Threshold = Annotated[float, Field(gt=0, le=1, strict=True)]


class _Addition(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Fields(_Addition):
    """Extra fields of a standard event."""

    def add_to(self, standard: Eventable) -> Event:
        """The standard event, with those of these fields that are set."""
        event = standard.event()
        event.data |= {name: value for name, value in self.model_dump(mode="json").items() if value}
        return event

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        """These fields of an event's data. Other programs may use the same names, so what does not fit is skipped."""
        try:
            return cls.model_validate(data)
        except ValidationError:
            return cls()


class _OwnEvent(_Addition):
    """An event that only nookvox sends and understands."""

    TYPE: ClassVar[str]

    def event(self) -> Event:
        return Event(self.TYPE, self.model_dump(mode="json"))

    @classmethod
    def from_event(cls, event: Event) -> Self:
        try:
            return cls.model_validate(event.data)
        except ValidationError as error:
            first = error.errors()[0]
            raise RequestError(f"{cls.TYPE}: {'.'.join(map(str, first['loc']))!r:.60}: {first['msg']}.") from None


class DescribeFields(_Fields):
    """In `describe`: what a client that watches the service wants to know."""

    health_of: str | None = None  # a kind, such as "asr", where several services share the address
    brief: bool = False  # nothing but the health


class InfoFields(_Fields):
    """In `info`: how the service is doing, and which words `GetWord` can fetch from it."""

    nookvox: Health | None = None
    trained_words: dict[str, str] = {}  # the SHA-256 of each model, by name


class DetectFields(_Fields):
    """In `detect`: how a satellite listens."""

    threshold: Threshold | None = None  # a lower one, with which it checks its own voice; detections then come at once
    keeps_audio: bool = False  # it starts the command at the detection's timestamp, however late the detection comes


class DetectionFields(_Fields):
    """In `detection`: the score that crossed the threshold."""

    score: float | None = None


class TranscribeFields(_Fields):
    """In `transcribe`: what the audio is."""

    recording: bool = False  # a file, which is no turn: it is never ended at a pause, nor taken for a command
    urgent: bool = False  # a recording that somebody is waiting for, so that it does not give way to other work
    turn: Annotated[str, Field(max_length=64)] | None = None  # the id of the satellite's turn, for the page
    wake_phrase: Annotated[str, Field(max_length=100)] | None = None  # it may end with this; only speed and that matter


class TranscriptFields(_Fields):
    """In `transcript`: what else the service knows of the audio."""

    unrepaired: str | None = None  # the text as first heard, if it was then corrected to a command of the home
    fits_phrase: bool = False  # the request's `wake_phrase` is plausible for the sound, whatever the text is


class Tune(_OwnEvent):
    """To the wake service: this client's own thresholds from now on, and whether it wants every score."""

    TYPE = "nookvox-tune"

    thresholds: dict[str, Threshold] = {}  # by the name that the client asked for
    scores: bool = False


class WordScores(_Addition):
    """One wake word's scores since the last event, and its threshold in the service's settings."""

    usual: Threshold
    scores: list[float]


class Scores(_OwnEvent):
    """From the wake service, to a client that asked with `Tune`."""

    TYPE = "nookvox-scores"

    words: dict[str, WordScores]


class GetWord(_OwnEvent):
    """To the wake service: send a trained word's model, as the payload of an event of the type ANSWER."""

    TYPE = "nookvox-get-word"
    ANSWER: ClassVar[str] = "nookvox-word"

    name: str


class LeadIn(_OwnEvent):
    """From the wake service to speech to text on its host: the start of the command that a client will send."""

    TYPE = "nookvox-lead-in"
    MAX_BYTES: ClassVar[int] = 32_000  # a second

    client: Annotated[str, Field(max_length=100)]  # as both services name its connection

    def with_audio(self, audio: Samples) -> Event:
        return Event(self.TYPE, self.event().data, to_pcm(audio))

    @classmethod
    def audio_of(cls, event: Event) -> Samples:
        pcm = (event.payload or b"")[: cls.MAX_BYTES]
        return to_samples(pcm[: len(pcm) - len(pcm) % 2])
