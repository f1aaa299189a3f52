"""HTTP responses that are sent while they are being made."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from aiohttp import web

from nookvox.core import limits
from nookvox.web.errors import to_api_error

_log = logging.getLogger(__name__)

Message = dict[str, Any]


async def stream(request: web.Request, content_type: str, parts: AsyncGenerator[bytes, None]) -> web.StreamResponse:
    """Send the parts as they come. The headers wait for the first part, so most failures still get their status."""
    async with aclosing(parts):
        part = await anext(parts, b"")
        response = web.StreamResponse(headers={"Content-Type": content_type, "X-Accel-Buffering": "no"})
        try:
            await response.prepare(request)
            await _write(response, part)
            async for part in parts:
                await _write(response, part)
        except Exception as error:
            # Too late for a status. A broken connection at least cannot be taken for the whole answer.
            if not isinstance(error, OSError):
                _log.warning("web: an answer broke off: %s", to_api_error(error))
            if request.transport:
                request.transport.abort()
    return response


async def stream_events(request: web.Request, messages: AsyncGenerator[Message, None]) -> web.StreamResponse:
    """Send messages as server-sent events. A failure after the first is sent as a last event, of type `error`."""

    async def lines() -> AsyncGenerator[bytes, None]:
        begun = False
        async with aclosing(messages):
            try:
                async for message in messages:
                    begun = True
                    yield _event(message)
            except Exception as error:
                if not begun:
                    raise
                yield _event({"type": "error", **to_api_error(error).body()})

    return await stream(request, "text/event-stream", lines())


def _event(message: Message) -> bytes:
    return f"data: {json.dumps(message)}\n\n".encode()


async def _write(response: web.StreamResponse, part: bytes) -> None:
    async with asyncio.timeout(limits.STALL_S):
        await response.write(part)
