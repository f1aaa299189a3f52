"""The interface to one engine's models, through which the command line, the doctor and the page manage them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from nookvox.core.settings.schema import Settings
from nookvox.models import store
from nookvox.models.store import StoredModel


@dataclass(frozen=True)
class Entry:
    """One model in a listing: a published one, or one of the user's own."""

    name: str
    size_bytes: int | None = None  # of the download, roughly. `download_bytes` is exact
    language: str | None = None
    speakers: int = 0  # of a voice that has several
    own_file: Path | None = None
    problem: str | None = None  # why the user's file cannot be used


class Catalogue(ABC):
    """One engine's models: which exist, what users may call them, and how to fetch them."""

    kind: ClassVar[str]  # names their folder, models/KIND
    label: ClassVar[str]  # the first column of `nookvox models list`
    role: ClassVar[str]  # the service that loads them

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def published(self) -> list[Entry]:
        """The models that can be downloaded. Listing them needs no network."""

    @abstractmethod
    def stored_name(self, name: str) -> str | None:
        """The name under which the model that a user calls `name` is stored. None for an unknown or an own one."""

    @abstractmethod
    def ensure(self, name: str, *, thorough: bool = False) -> Path:
        """The model's folder, after fetching it if it is absent or damaged. `thorough` checks every checksum."""

    def own(self) -> list[Entry]:
        """The models in the user's own folders."""
        return []

    def names(self) -> list[str]:
        """Every listed name, with its aliases, for telling what a misspelt one was meant to be."""
        return [entry.name for entry in (*self.published(), *self.own())]

    def recognises(self, name: str) -> bool:
        """Whether a name on the command line is surely one of this engine's."""
        return self.stored_name(name) is not None

    def download_bytes(self, name: str) -> int | None:
        """The size of a published model's download. This may ask the network."""
        return next(entry.size_bytes for entry in self.published() if entry.name == name)

    def stored(self, name: str) -> StoredModel:
        """Where in the data folder the model of this name is kept, once downloaded."""
        return StoredModel(self.settings.data_dir, self.kind, name)

    def installed(self) -> list[StoredModel]:
        """The models that have been downloaded."""
        return store.installed(self.settings.data_dir, self.kind)

    def incoming(self) -> list[StoredModel]:
        """The models whose download is running, or was interrupted."""
        return store.incoming(self.settings.data_dir, self.kind)

    def choosable(self) -> set[str]:
        """The names that the page may choose. A converted copy of a user's folder is not among them."""
        downloaded = {model.name for model in self.installed() if self.stored_name(model.name) == model.name}
        return downloaded | {entry.name for entry in (*self.published(), *self.own())}
