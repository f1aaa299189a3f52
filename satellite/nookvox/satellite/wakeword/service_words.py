"""Asks the satellite's wake service which words it has, and whether it can load them."""

from dataclasses import dataclass

from pydantic import BaseModel, ValidationError
from wyoming.info import Describe
from wyoming.wake import Detect

from nookvox.core.errors import PeerError
from nookvox.core.wyoming import client
from nookvox.core.wyoming.client import Connector
from nookvox.models.wake_words import phrase_of

LOAD_S = 30


@dataclass(frozen=True)
class OfferedWord:
    name: str
    phrase: str
    languages: tuple[str, ...] = ()


class _Model(BaseModel):
    name: str
    phrase: str | None = None
    languages: list[str] = []


class _Program(BaseModel):
    models: list[_Model] = []


class _Info(BaseModel):
    wake: list[_Program] = []


class ServiceWords:
    """The wake service's words. A failure raises PeerError."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector

    async def offered(self) -> list[OfferedWord]:
        with await self._connector() as connection:
            try:
                info = _Info.model_validate(await client.describe(connection))
            except ValidationError:
                raise PeerError(f"{connection.name} does not list its wake words properly.") from None
        models = (model for program in info.wake for model in program.models)
        return [OfferedWord(each.name, each.phrase or phrase_of(each.name), tuple(each.languages)) for each in models]

    async def check(self, names: list[str]) -> None:
        """Have it load these words. Its answer to the `describe` comes once it has."""
        with await self._connector() as connection:
            connection.post(Detect(names))
            await connection.send(Describe())
            await client.expect(connection, "info", limit_s=LOAD_S)
