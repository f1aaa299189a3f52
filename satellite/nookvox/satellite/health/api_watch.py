"""Follows Home Assistant's API, for a satellite that has been given a token."""

import asyncio
import logging
from collections.abc import Callable

from pydantic import SecretStr

from nookvox.core.errors import PeerError
from nookvox.core.health import Part, Problem
from nookvox.core.net.home_assistant import REFUSED_RETRY_S, RefusedTokenError, session_with
from nookvox.core.warn_once import WarnOnce
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.health.protocol import Watch

_log = logging.getLogger(__name__)

ASK_EVERY_S, ANSWER_S = 2.5, 4


class ApiWatch(Watch):
    """Lists the voice assistants every few seconds, since Home Assistant sends no event when one is changed."""

    def __init__(self, address: str, token: SecretStr, changed: Callable[[], None], *, answers_commands: bool) -> None:
        """`answers_commands` means that this API is the assistant while Home Assistant is not connected."""
        self._address = address
        self._token = token
        self._changed = changed
        self._answers_commands = answers_commands
        self._assistants: object = None
        self._warning = WarnOnce(_log)

    def problem(self, has_home_assistant: bool) -> Problem | None:
        is_used = self._answers_commands and not has_home_assistant
        return Problem(Part.ASSISTANT, self._warning.cause) if self._warning.cause and is_used else None

    async def run(self, control: Control) -> None:
        while True:
            try:
                await self._follow()
            except PeerError as error:
                self._warning.warn(f"Home Assistant at {self._address}: {str(error).rstrip('.')}.")
                await asyncio.sleep(REFUSED_RETRY_S if isinstance(error, RefusedTokenError) else ASK_EVERY_S)

    async def _follow(self) -> None:
        async with session_with(self._address, self._token.get_secret_value().strip(), ANSWER_S) as session:
            while True:
                assistants = await session.ask("assist_pipeline/pipeline/list", optional=True)
                self._warning.resolve(f"Home Assistant at {self._address} answers again.")
                if self._assistants not in (None, assistants):
                    self._changed()
                self._assistants = assistants
                await asyncio.sleep(ASK_EVERY_S)
