"""Talks to the satellite on this host, through its control socket."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Any

from nookvox.core.errors import PeerError, RequestError
from nookvox.core.ipc.control_socket import connect_to_satellite, satellite_folder
from nookvox.core.settings.schema import Settings

ANSWER_S = 5


class NoSatelliteError(PeerError):
    """Nothing listens on the control socket."""


class SatelliteClient:
    """Sends commands to the satellite, each on a connection of its own."""

    def __init__(self, settings: Settings, in_this_process: bool) -> None:
        self._folder = satellite_folder(settings)
        self._in_this_process = in_this_process

    async def ask(self, request: dict[str, Any], limit_s: float = ANSWER_S) -> dict[str, Any]:
        """Send one command, and return the satellite's state after it."""
        try:
            async with asyncio.timeout(limit_s), aclosing(self.follow(request)) as answers:
                answer = await anext(answers)
        except TimeoutError:
            raise PeerError(f"the satellite did not answer within {limit_s:g} s. Check its log.") from None
        if "error" in answer:
            raise RequestError(answer["error"])
        return answer

    async def follow(self, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """Send a command, and yield each line of the answer. The end of the connection raises PeerError."""
        reader, writer = await self._connect()
        with closing(writer), suppress(OSError, ValueError):
            writer.write(json.dumps(request).encode() + b"\n")
            while line := await reader.readline():
                yield json.loads(line)
        raise PeerError("the satellite has stopped.")

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        for folder in self._folders():
            with suppress(OSError):
                return await asyncio.open_unix_connection(sock=connect_to_satellite(folder))
        raise NoSatelliteError("no satellite is running on this host, under this account and with this data folder.")

    def _folders(self) -> list[Path]:
        """The folders that may hold the socket. A satellite in another process may have been given any port."""
        return [self._folder, *([] if self._in_this_process else sorted(self._folder.parent.glob("*/")))]
