"""A text-to-speech voice, and the catalogue through which the service finds one, whatever its engine."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

from nookvox.models.catalogue import Catalogue
from nookvox.models.hub import RemoteFile


@dataclass(frozen=True)
class Voice:
    """A voice as clients see it, and where its files come from."""

    name: str
    language: str  # such as en_US
    description: str
    speakers: tuple[str, ...] = ()  # in the order of their numbers; empty for a voice with one
    aliases: tuple[str, ...] = ()
    downloads: tuple[RemoteFile, ...] = ()
    revision: str = ""
    own_file: Path | None = None
    why_silent: str | None = None  # set if it cannot speak in this installation, and so is not offered

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.downloads)


class VoiceCatalogue(Catalogue):
    """The voices of one text-to-speech engine."""

    label = "voice"
    role = "tts"

    @abstractmethod
    def default(self) -> Voice:
        """The voice that the settings name."""

    @abstractmethod
    def voices(self) -> list[Voice]:
        """Every usable voice. The user's folders are read anew, so that a voice dropped in needs no restart."""

    @abstractmethod
    def find(self, name: str) -> Voice:
        """The voice of this name, or ModelError. The name may come from a client, so it is never used as a path."""

    @abstractmethod
    def model_file(self, voice: Voice) -> Path:
        """The file that the engine loads for a voice. This blocks while it downloads."""
