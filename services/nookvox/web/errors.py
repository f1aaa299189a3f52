"""Turns every failure of a request into a JSON error in OpenAI's format."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from nookvox.core import limits
from nookvox.core.errors import ModelError, NookvoxError, RefusedError, RequestError, SoundError

_log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)

# OpenAI's clients try again after a 5xx, which would not mend a bad request or a damaged model.
STATUSES = {RequestError.code: 400, SoundError.code: 400, ModelError.code: 422}
UNAVAILABLE = 503
MAX_JSON_BYTES = 256 * 1024


class ApiError(Exception):
    """A failure with its HTTP status. `param` names the request's field that is at fault."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}


def to_api_error(error: Exception) -> ApiError:
    """The answer for any exception. One that was not expected is logged, and becomes a 500."""
    match error:
        case ApiError():
            return error
        case NookvoxError():
            code, text = (error.peer_code, error.text) if isinstance(error, RefusedError) else (error.code, str(error))
            return ApiError(STATUSES.get(code, UNAVAILABLE), code.replace("-", "_"), text)
        case web.HTTPRequestEntityTooLarge():
            return ApiError(413, "too_large", f"the request is over the limit of {MAX_JSON_BYTES // 1024} KiB.")
        case web.HTTPException():
            code = error.reason.lower().replace(" ", "_")
            return ApiError(error.status, code, f"{error.reason}. The routes are listed in docs/reference/api.md.")
        case ConnectionError():
            return ApiError(400, "disconnected", "the connection ended inside the request.")
    _log.error("web: unexpected failure; please report it.", exc_info=error)
    return ApiError(500, "failed", "the web role failed unexpectedly. Its log has the cause.")


@web.middleware
async def as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The middleware that answers a failure with its JSON error."""
    try:
        return await handler(request)
    except Exception as error:
        failure = to_api_error(error)
        _log.debug("web: %s %s: %d %s", request.method, request.rel_url.raw_path, failure.status, failure)
        headers = {"WWW-Authenticate": "Bearer"} if failure.status == 401 else None
        return web.json_response(failure.body(), status=failure.status, headers=headers)


async def checked_json(model: type[M], request: web.Request) -> M:
    """Read a request's JSON body, and validate it."""
    try:
        return checked(model, await asyncio.wait_for(request.read(), limits.STALL_S))
    except TimeoutError:
        raise ApiError(408, "stalled", f"the body did not arrive within {limits.STALL_S} s. Send it again.") from None


def checked(model: type[M], content: bytes | Mapping[str, str]) -> M:
    """Validate a JSON body or a form's fields. A mistake becomes a 400 that names the field."""
    try:
        return model.model_validate_json(content) if isinstance(content, bytes) else model.model_validate(content)
    except ValidationError as error:
        detail = error.errors()[0]
        param = str(detail["loc"][0]) if detail["loc"] else None
        cause = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise ApiError(400, "bad_request", f"{param or 'the body'}: {cause}.", param) from None
