"""Access control for the page and the API. There are no cookies, so a browser never sends the token by itself."""

import hmac
import re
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
# What our docs and example settings have in a token's place, and the command for making one, if no shell has run it.
EXAMPLE_TOKEN = re.compile(r"openssl rand|a long secret of your own|^\W*your token", re.IGNORECASE)

HEADERS = {
    # Home Assistant shows the page in a frame, under its own origin.
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AccessControl:
    """Admits a request by its token, or because it comes from this host or Home Assistant's ingress.

    Creating one raises SettingsError if the settings would open the role with no token, or with one that anyone knows.
    """

    def __init__(self, settings: Settings) -> None:
        ours, address = settings.web, parse_uri(settings.web.uri)
        on_loopback = not isinstance(address, Tcp) or is_loopback(address.host)
        if not (on_loopback or ours.token or ours.ingress):
            raise SettingsError(f"web: other hosts could reach {ours.uri}, so it needs a token. {SET_A_TOKEN}")
        self._token = ours.token.get_secret_value() if ours.token else None
        if self._token and EXAMPLE_TOKEN.search(self._token):
            raise SettingsError(
                "web: the token is an example from the documentation, which anyone can read. "
                "Run `openssl rand -hex 16`, and use what it prints."
            )
        self._trusts_this_host = on_loopback and not ours.token
        self._ingress = ours.ingress
        self._allow_from = settings.allow_from

    def middleware(self, open_paths: Collection[str]) -> Middleware:
        """A middleware that checks every request. `open_paths` need no token: they hold no secret or action."""

        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check_address_and_host(request)
            if request.path not in open_paths and (refusal := self.refusal(request)):
                raise refusal
            return await handler(request)

        return guard

    def refusal(self, request: web.Request) -> ApiError | None:
        """The error for a request that may not use the protected routes, or None."""
        if self._has_token(request):
            return None
        ingress = self._is_ingress(request)
        if not (ingress or self._trusts_this_host):
            fix = "Send it as `Authorization: Bearer TOKEN`." if self._token else f"None is set. {SET_A_TOKEN}"
            return ApiError(401, "invalid_api_key", f"the token is missing or wrong. {fix}")
        # This request is trusted for its address alone, and any site can make a browser send one from that address.
        host = request.headers.get("X-Forwarded-Host", request.host) if ingress else request.host
        if _is_from_another_site(request, host):
            return ApiError(403, "cross_site", "another web site may not use nookvox. Open nookvox's own page.")
        return None

    def _check_address_and_host(self, request: web.Request) -> None:
        """Refuse an address outside `allow_from`. With no token, also refuse proxies and other host names."""
        if self._is_ingress(request):
            return
        if request.remote and not may_connect(request.remote, self._allow_from):
            raise ApiError(403, "forbidden_address", f"{request.remote} may not connect. Add it to --allow-from.")
        # DNS rebinding: a site that points its own name at 127.0.0.1 is same-origin, but its Host header shows it.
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
    """Whether a browser sent this request for another site.

    Browsers send Sec-Fetch-Site only to HTTPS and to localhost, so elsewhere Origin decides. Other programs send
    neither.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2].lower() != host.lower()


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    """Add the security headers to a response."""
    response.headers.update(HEADERS)
