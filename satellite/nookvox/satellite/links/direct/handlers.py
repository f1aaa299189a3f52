"""Handlers, which carry out a command on the direct link and give the text of its reply."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from pydantic import SecretStr
from wyoming.asr import Transcript

from nookvox.core.errors import PeerError
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.client import Connector, expect
from nookvox.core.wyoming.wire import describe_error
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.direct import builtin

ANSWER_S, CHECK_S = 45, 5


@dataclass(frozen=True)
class Answer:
    text: str
    language: str | None = None  # where it differs from the command's
    continues: bool | None = None  # whether it wants an answer in turn, if the handler says


class Handler(Protocol):
    """Carries out a command, given as text."""

    def start(self, control: Control) -> None:
        """Take the satellite's control interface, before the first command."""
        return

    async def answer(self, command: str, language: str | None) -> Answer: ...


class BuiltinHandler(Handler):
    """The satellite's own few commands."""

    def start(self, control: Control) -> None:
        self._timers = control.timers

    async def answer(self, command: str, language: str | None) -> Answer:
        timers = self._timers.all()
        outcome = builtin.respond(command, datetime.now(), [timer.left_s for timer in timers])
        for timer in timers if outcome.cancel_timers else ():
            self._timers.cancel(timer)
        if outcome.start_timer_s:
            self._timers.start(outcome.start_timer_s)
        return Answer(outcome.speech, "en", continues=False)


@dataclass
class WyomingHandler(Handler):
    """A Wyoming `handle` service."""

    connector: Connector
    _context: dict[str, object] | None = None

    async def answer(self, command: str, language: str | None) -> Answer:
        with await self.connector() as connection:
            await connection.send(Transcript(command, self._context, language))
            event = await expect(connection, "handled", "not-handled", limit_s=ANSWER_S)
        self._context = fields.optional(event, "context", dict)
        text = fields.optional(event, "text", str)
        if not text and event.type == "not-handled":
            raise PeerError(f"{connection.name} could not handle the command.")
        return Answer(text or "", continues=fields.optional(event, "continue_conversation", bool))


@dataclass
class ConversationHandler(Handler):
    """Home Assistant's conversation API."""

    address: str
    token: SecretStr
    _conversation_id: str | None = None

    async def answer(self, command: str, language: str | None) -> Answer:
        request = {"text": command, "language": language, "conversation_id": self._conversation_id}
        given = {key: value for key, value in request.items() if value}
        result = await _call_api(self.address, self.token, "conversation/process", given, ANSWER_S)
        try:
            self._conversation_id = result.get("conversation_id")
            speech = result["response"]["speech"].get("plain", {}).get("speech")
            return Answer(str(speech or ""), continues=result.get("continue_conversation"))
        except (LookupError, TypeError, AttributeError):
            raise PeerError(f"{self.address} gave no conversation result. Check --hass-api.") from None


async def check_token(address: str, token: SecretStr) -> None:
    await _call_api(address, token, "", None, CHECK_S)


async def _call_api(address: str, token: SecretStr, path: str, body: dict[str, str] | None, limit_s: float) -> Any:
    import aiohttp  # here, because it would cost every other satellite memory

    where = f"Home Assistant at {address}"
    try:
        async with aiohttp.request(
            "POST" if body else "GET",
            f"{address}/api/{path}",
            json=body,
            headers={"Authorization": f"Bearer {token.get_secret_value().strip()}"},
            timeout=aiohttp.ClientTimeout(total=limit_s, connect=5),
        ) as response:
            if response.status in (401, 403):
                raise PeerError(f"{where} refuses the token. Make a new one in your profile, under Security.")
            if not response.ok:
                raise PeerError(f"{where} answered HTTP {response.status}. Check --hass-api.")
            return await response.json()
    except (aiohttp.ClientConnectionError, TimeoutError) as error:
        # The library's own text repeats the host name, which `doctor` keeps out of its report.
        cause = describe_error(getattr(error, "os_error", TimeoutError()))
        raise PeerError(f"{where} cannot be reached: {cause}. Check --hass-api.") from None
    except (aiohttp.ClientError, ValueError):
        raise PeerError(f"{where} did not answer as its API does. Check --hass-api and the token.") from None
