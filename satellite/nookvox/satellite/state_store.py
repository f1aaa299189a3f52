"""What the satellite remembers across restarts, in memory.json."""

import asyncio
import logging
from pathlib import Path
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field, model_validator

from nookvox.core.settings.schema import Threshold
from nookvox.core.stored import Stored, StoredFile
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.subscribers import Subscribers

_log = logging.getLogger(__name__)

T = TypeVar("T")
Percent = Annotated[int, Field(ge=0, le=100)]

IF_LOST = "Its timers and choices are lost. It may have been muted, so it starts muted."
MUTE_FIELDS = {"muted_here", "muted_by_home_assistant"}


class Choice(BaseModel, Generic[T]):
    """A value that the user chose in place of a setting. It lapses if the setting is changed, as that is then newer."""

    value: T
    setting: T


def chosen(choice: Choice[T] | None, setting: T) -> T:
    return choice.value if choice and choice.setting == setting else setting


class StoredTimer(BaseModel):
    """A timer's end is kept on two clocks: only the wall clock survives a reboot, but it can be wrong or be set."""

    ends_at: float | None = None  # Unix time; None while it is paused
    steady_ends_at: float | None = None  # on the monotonic clock of the boot named below
    boot_id: str | None = None
    paused_left_s: int = 0
    name: str | None = None
    length_s: int | None = None  # as it was first set


class DuckedStream(BaseModel):
    """Another program's stream that we have turned down."""

    application: str
    volumes: list[int]
    lowered: list[int]


class StoredState(Stored):
    """The content of memory.json."""

    services: dict[str, str] = {}  # zeroconf name by kind
    muted_here: bool = False
    muted_by_home_assistant: bool = False
    volume_percent: Percent = 100  # of the voice
    music_volume_percent: Percent = 50
    music_muted: bool = False
    wake_sound: Choice[bool] | None = None
    end_silence_s: Choice[float] | None = None
    wake_words: Choice[list[str]] | None = None
    added_over_wyoming: bool = False
    dialled_address: str | None = None  # ours, as Home Assistant last reached it; None if it has not added us
    thresholds: dict[str, Threshold] = {}  # by wake word; they go before the settings
    timers: dict[str, StoredTimer] = {}
    rung_timers: list[str] = []  # those that must not ring if Home Assistant reports their end
    ducked: list[DuckedStream] = []

    @model_validator(mode="before")
    @classmethod
    def _refuse_garbled_mute(cls, fields: object) -> object:
        """A wrong letter in a field's name leaves valid JSON, in which the satellite would seem not to be muted."""
        if isinstance(fields, dict) and MUTE_FIELDS - fields.keys() and fields.keys() - cls.model_fields.keys():
            raise ValueError("the name of a field is garbled")
        return fields

    @property
    def muted(self) -> bool:
        return self.muted_here or self.muted_by_home_assistant


class StateStore:
    """Holds the state, and writes each change on another thread: an SD card can take a second, and audio must flow."""

    def __init__(self, path: Path) -> None:
        self._file = StoredFile(StoredState, path, IF_LOST, has_spare=True)
        self.current = self._file.read(stand_in=StoredState(muted_here=True)) or StoredState()
        self._written: StoredState | None = self.current  # None after a failure, so that the next update tries again
        self.changes: Subscribers[None] = Subscribers()
        self._writer: asyncio.Task[None] | None = None
        self._warning = WarnOnce(_log)

    def update(self, **changes: object) -> None:
        """Change these fields at once, and start to write them."""
        self.current = self.current.model_copy(update=changes)
        if self._writer is None and self.current != self._written:
            self._writer = asyncio.create_task(self._write())
        self.changes.tell(None)

    async def flush(self) -> None:
        """Wait until every change so far is on the disk, or has failed to get there."""
        if self._writer:
            await asyncio.shield(self._writer)

    async def _write(self) -> None:
        try:
            while self.current != self._written:
                self._written = self.current
                await asyncio.to_thread(self._file.write, self._written)
            self._warning.resolve(f"{self._file.path} can be written again.")
        except OSError as error:
            self._written = None
            undone = "The change will not survive a restart."
            self._warning.warn(f"Cannot write {self._file.path}: {error.strerror}. {undone}")
        finally:
            self._writer = None
