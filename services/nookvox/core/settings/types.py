"""The types of the settings' values. Each accepts the ways in which people write it in a file, variable or flag."""

import os
import re
import shlex
from datetime import time
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo
from pydantic_settings import NoDecode

from nookvox.core.net.uri import parse_uri

DAY_MINUTES = 24 * 60


def _lowercased(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _comma_separated(value: Any) -> Any:
    if all(isinstance(item, str) for item in _listed(value)):
        return [part.strip() for item in _listed(value) for part in item.split(",") if part.strip()]
    return value


def _pairs(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    items = _comma_separated(value)
    if not isinstance(items, list) or not all("=" in str(item) for item in items):
        raise ValueError("write NAME=VALUE")
    return {name.strip(): number for name, number in (item.rsplit("=", 1) for item in items)}


def _pronunciations(value: Any) -> Any:
    """Parse WORD=SPOKEN entries. SPOKEN may hold commas, so a comma begins an entry only if an "=" follows."""
    if isinstance(value, dict):
        if any(isinstance(spoken, dict) for spoken in value.values()):
            raise ValueError('put a word with a dot in it in quotes, as in "Node.js" = "node jay ess"')
        return value
    items = [item for text in _listed(value) for item in re.split(r",(?=[^,=]*=)", str(text))]
    if not all("=" in item for item in items):
        raise ValueError("write WORD=SPOKEN")
    return {word.strip(): spoken.strip() for word, spoken in (item.split("=", 1) for item in items)}


def _base(info: ValidationInfo) -> Path:
    """The folder that relative paths start from: that of the settings file, or else the current one."""
    return Path(info.context["base"]) if info.context else Path()


def _absolute(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold that character")
    try:
        return (_base(info) / path.expanduser()).absolute()
    except RuntimeError:
        raise ValueError("there is no such home folder") from None


def _exists(path: Path) -> bool:
    """Like Path.exists, which however raises for a very long name or a folder that we may not read."""
    return os.access(path, os.F_OK)


def _name_or_path(text: str, info: ValidationInfo) -> str:
    """Keep a model's name as it is, and make a path absolute. That is how other modules tell the two apart."""
    text = text.strip()
    if not text:
        raise ValueError("give a name or a path")
    path = _absolute(Path(text), info)
    # A bare name counts as a path only if a model lies there, so that a folder called "base" does not get in the way.
    holds_model = _exists(path / "config.json") or _exists(path / "model.bin")
    if text.startswith(("/", ".", "~")) or text.endswith(".onnx") or holds_model or ("/" in text and _exists(path)):
        return str(path)
    return text


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|(cuda|rocm)(:[0-9]+)?", text):
        raise ValueError("write auto, cpu, cuda, cuda:N, rocm or rocm:N")
    return text


def _language(text: str) -> str:
    if not re.fullmatch(r"auto|[a-z]{2,3}([-_][a-z0-9]{2,8})*", text):
        raise ValueError("write a language code such as en or de-CH")
    return text.replace("_", "-")


def _command(text: str) -> str:
    if not shlex.split(text):
        raise ValueError("the command is empty")
    return text


def _web_address(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write an address such as http://homeassistant.local:8123")
    return parts.geturl().rstrip("/").removesuffix("/api")


def _token(secret: SecretStr) -> SecretStr:
    """Check a token, and strip the line break that often comes with one from a file or the clipboard."""
    text = secret.get_secret_value().strip()
    if not re.fullmatch(r"[ -~]{8,1000}", text):
        raise ValueError("write 8 or more ASCII characters, such as the output of `openssl rand -hex 16`")
    return SecretStr(text)


def _network(text: str) -> str:
    return text if text in ("any", "private") else str(ip_network(text, strict=False))


def _hours(text: str) -> str:
    """Write a span of the day as HH:MM-HH:MM."""
    match = re.fullmatch(r"(\d\d?)(?:[:.](\d\d))?\s*(?:[-\u2013\u2014]|to)\s*(\d\d?)(?:[:.](\d\d))?", text.strip())
    numbers = [int(part or 0) for part in match.groups()] if match else []
    ends = [60 * hours + minutes for hours, minutes in zip(numbers[::2], numbers[1::2], strict=True) if minutes < 60]
    if len(ends) != 2 or max(ends) > DAY_MINUTES or (ends[0] - ends[1]) % DAY_MINUTES == 0:
        raise ValueError("write two different times of the 24-hour clock, such as 22:00-07:00")
    return "-".join(f"{minutes // 60 % 24:02}:{minutes % 60:02}" for minutes in ends)


def is_within(hours: str, now: time) -> bool:
    """Whether this time of day is in a span of the type `Hours`, which may run past midnight."""
    start, end = map(time.fromisoformat, hours.split("-"))
    return start <= now < end if start < end else not end <= now < start


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Lowercased = BeforeValidator(_lowercased)
Uri = Annotated[str, AfterValidator(lambda text: str(parse_uri(text)))]
Folder = Annotated[Path, AfterValidator(_absolute)]
File = Folder
Folders = Annotated[list[Folder], NoDecode, BeforeValidator(_listed)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_comma_separated)]
NameOrNumber = Annotated[str, BeforeValidator(_as_text)]
NameOrPath = Annotated[str, AfterValidator(_name_or_path)]
Networks = Annotated[
    list[Annotated[str, Lowercased, AfterValidator(_network)]], NoDecode, BeforeValidator(_comma_separated)
]
Pairs = BeforeValidator(_pairs)
Pronunciations = Annotated[
    dict[Annotated[str, Field(min_length=1, max_length=100)], Annotated[str, Field(max_length=300)]],
    Field(max_length=1000),
    NoDecode,
    BeforeValidator(_pronunciations),
]
Device = Annotated[str, Lowercased, AfterValidator(_device)]
Language = Annotated[str, Lowercased, AfterValidator(_language)]
Command = Annotated[str, AfterValidator(_command)]
Hours = Annotated[str, AfterValidator(_hours)]
Token = Annotated[SecretStr, AfterValidator(_token)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
