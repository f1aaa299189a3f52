"""Who gets in. There are no cookies, so a browser never sends the token by itself."""

import hmac
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from nookvox.core.errors import SettingsError
from nookvox.core.net.addresses import is_loopback, may_connect
from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.settings.schema import Settings
from nookvox.web.errors import ApiError

INGRESS_ADDRESS = "172.30.32.2"
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
SET_A_TOKEN = "Set token under [web] in the settings file, or NOOKVOX_WEB__TOKEN."

HEADERS = {
    # Home Assistant shows the page in a frame, under its own origin.
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AccessControl:
    def __init__(self, settings: Settings) -> None:
        ours, address = settings.web, parse_uri(settings.web.uri)
        on_loopback = not isinstance(address, Tcp) or is_loopback(address.host)
        if not (on_loopback or ours.token or ours.ingress):
            raise SettingsError(f"web: other hosts could reach {ours.uri}, so it needs a token. {SET_A_TOKEN}")
        self._token = ours.token.get_secret_value() if ours.token else None
        self._trusts_this_host = on_loopback and not ours.token
        self._ingress = ours.ingress
        self._allow_from = settings.allow_from

    def middleware(self, open_paths: Collection[str]) -> Middleware:
        """The open paths tell no secret and change nothing."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check_address_and_host(request)
            if request.path not in open_paths and (refusal := self.refusal(request)):
                raise refusal
            return await handler(request)

        return guard

    def refusal(self, request: web.Request) -> ApiError | None:
        if self._has_token(request):
            return None
        ingress = self._is_ingress(request)
        if not (ingress or self._trusts_this_host):
            fix = "Send it as `Authorization: Bearer TOKEN`." if self._token else f"None is set. {SET_A_TOKEN}"
            return ApiError(401, "invalid_api_key", f"the token is missing or wrong. {fix}")
        # Such a request is let in for where it comes from, and any site can make a browser send one from there.
        host = request.headers.get("X-Forwarded-Host", request.host) if ingress else request.host
        if _is_from_another_site(request, host):
            return ApiError(403, "cross_site", "another web site may not use nookvox. Open nookvox's own page.")
        return None

    def _check_address_and_host(self, request: web.Request) -> None:
        if self._is_ingress(request):
            return
        if request.remote and not may_connect(request.remote, self._allow_from):
            raise ApiError(403, "forbidden_address", f"{request.remote} may not connect. Add it to --allow-from.")
        # A site that points its own name at 127.0.0.1 passes for the same origin, but not for this host.
        name = request.host.lower().rpartition(":")[0] if request.host[-1:] != "]" else request.host
        is_direct = is_loopback((name or request.host.lower()).strip("[]"))
        if self._trusts_this_host and (not is_direct or any(header in request.headers for header in PROXY_HEADERS)):
            cause = "with no token, nookvox answers only as localhost or 127.0.0.1, and not through a proxy."
            raise ApiError(403, "forbidden_host", f"{cause} {SET_A_TOKEN}")

    def _is_ingress(self, request: web.Request) -> bool:
        return self._ingress and (request.remote or "").removeprefix("::ffff:") == INGRESS_ADDRESS

    def _has_token(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if self._token is None or scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(given.strip().encode(errors="backslashreplace"), self._token.encode())


def _is_from_another_site(request: web.Request, host: str) -> bool:
    """Browsers send the first header only to HTTPS and to localhost. Other programs send neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != host.lower()


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
