"""Who the satellite is to ESPHome's clients, and the key that it shares with Home Assistant."""

import asyncio
import base64
import hashlib
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field

from nookvox.core.errors import RequestError
from nookvox.core.stored import Stored, StoredFile

KEY_BYTES = 32
IF_LOST = "The encryption key is lost. Home Assistant will ask you to confirm that, and then sets a new one."


@dataclass(frozen=True)
class Identity:
    """Home Assistant knows a device by its MAC address. Ours is made up, as a real one changes with each container."""

    mac: str  # twelve hex digits

    @classmethod
    def derived_from(cls, lasting_name: str) -> Self:
        return cls("02" + hashlib.sha256(lasting_name.encode()).hexdigest()[:10])  # 02 marks it as not a maker's

    @property
    def name(self) -> str:
        return f"nookvox-{self.mac[-8:]}"

    @property
    def mac_with_colons(self) -> str:
        return bytes.fromhex(self.mac).hex(":").upper()


class StoredKey(Stored):
    """The content of esphome.json."""

    key: str = Field(pattern=r"^[A-Za-z0-9+/]{43}=$", repr=False)


class KeyStore:
    """The encryption key, in a file that only this account can read. A change that cannot be stored is refused."""

    def __init__(self, path: Path) -> None:
        self.lock = asyncio.Lock()  # held while it is being changed
        self._path = path
        self._file = StoredFile(StoredKey, path, IF_LOST, has_spare=True, secret=True)
        stored = self._file.read()
        self.key = base64.b64decode(stored.key) if stored else None
        if self._file.is_left_alone:  # there is a key, so the link must not be open to anyone
            self.key = secrets.token_bytes(KEY_BYTES)

    async def set(self, text: bytes) -> None:
        """Take a key as Home Assistant sends it, in base64."""
        try:
            key = base64.b64decode(text, validate=True)
        except ValueError:
            key = b""
        if len(key) != KEY_BYTES or not any(key):
            raise RequestError(f"a key must be {KEY_BYTES} bytes in base64, and not all zeros.")
        try:
            await asyncio.to_thread(self._file.write, StoredKey(key=base64.b64encode(key).decode()))
        except OSError as error:
            raise RequestError(f"cannot write {self._path}: {error.strerror}. The link stays unencrypted.") from None
        self.key = key

    def forget(self) -> None:
        try:
            self._file.delete()
        except OSError as error:
            raise RequestError(f"cannot delete {self._path}: {error.strerror}.") from None
        self.key = None
