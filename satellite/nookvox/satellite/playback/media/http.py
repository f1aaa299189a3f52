"""Reads a URL, over http and https only. These calls block, so they belong in a thread or a helper process."""

import http.client
import ssl
import urllib.error
import urllib.request
from base64 import b64encode
from functools import cache
from urllib.parse import quote, unquote_to_bytes, urlsplit

from nookvox.core.errors import PeerError, RequestError

MAX_URL_CHARACTERS = 8000
READ_BYTES = 64 * 1024
RETRY_STATUSES = (408, 429)  # and those from 500 up


class BrokenStreamError(PeerError):
    """A server could not be reached, or its answer broke off. Another try may work."""


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_good = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_good = False
    if not is_good or len(url) > MAX_URL_CHARACTERS:
        raise RequestError(f"{url.partition('?')[0][:80]!r} cannot be played. Give an http:// or https:// address.")


def host_of(url: str) -> str:
    """What messages show of a URL. The rest may hold a token."""
    return urlsplit(url).hostname or "the server"


class _Response(http.client.HTTPResponse):
    """A response that may begin with "ICY 200 OK", as SHOUTcast's do."""

    def _read_status(self) -> tuple[str, int, str]:
        if self.fp.peek().startswith(b"ICY "):
            return "HTTP/1.0", int(self.fp.readline(READ_BYTES)[4:7]), ""
        return super()._read_status()  # type: ignore[misc, no-any-return]


class _Connection(http.client.HTTPConnection):
    response_class = _Response


class _Handler(urllib.request.AbstractHTTPHandler):
    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if login := _logins.get(urlsplit(request.full_url)[:2]):
            request.add_unredirected_header("Authorization", f"Basic {login}")
        return self.do_request_(request)

    https_request = http_request

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(http.client.HTTPSConnection, request, context=_tls_context())


_tls_context = cache(ssl.create_default_context)  # reading the certificates would delay each reply
_logins: dict[tuple[str, str], str] = {}  # by scheme and server, as a playlist's parts need them too


@cache
def _opener() -> urllib.request.OpenerDirector:
    """An opener without urllib's handlers for files and FTP, so that not even a redirect reaches those."""
    opener = urllib.request.OpenerDirector()
    opener.addheaders = [("User-Agent", "nookvox")]
    for handler in ("HTTPRedirectHandler", "HTTPErrorProcessor", "HTTPDefaultErrorHandler", "UnknownHandler"):
        opener.add_handler(getattr(urllib.request, handler)())
    opener.add_handler(_Handler())
    return opener


def _take_password(url: str) -> str:
    """Keep the name and password in a URL for its server, and return the URL without them."""
    parts = urlsplit(url)
    if parts.username is None:
        return url
    server = parts.netloc.rpartition("@")[2]
    _logins[parts.scheme, server] = b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
    return parts._replace(netloc=server).geturl()


def open_url(url: str, timeout_s: float, offset: int = 0) -> http.client.HTTPResponse:
    """Ask for the body from this byte on. A server that cannot do that answers with status 200, and all of it."""
    check_url(url)
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    try:
        request = urllib.request.Request(quote(_take_password(url), safe="%/:=&?~#+!$,;'@()*[]"), headers=headers)
        response: http.client.HTTPResponse = _opener().open(request, timeout=timeout_s)
    except urllib.error.HTTPError as error:
        error.close()
        kind = BrokenStreamError if error.code >= 500 or error.code in RETRY_STATUSES else PeerError
        raise kind(f"{host_of(url)} answered with status {error.code}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise BrokenStreamError(f"{host_of(url)} cannot be reached ({_cause(error)})") from None
    return response


def read_some(response: http.client.HTTPResponse, most_bytes: int = READ_BYTES) -> bytes:
    """The next bytes, as soon as there are any. They are empty at the proper end of the body."""
    try:
        data = response.read1(most_bytes)
        if not data and response.length:
            raise http.client.IncompleteRead(b"")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise BrokenStreamError(f"the stream from {host_of(response.url)} broke off ({_cause(error)})") from None
    return data


def _cause(error: Exception) -> str:
    reason = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(reason, http.client.IncompleteRead):
        return "the connection was closed"
    if isinstance(reason, http.client.HTTPException | ValueError) and not isinstance(reason, OSError):
        return type(reason).__name__  # its text may quote the URL
    return str(getattr(reason, "verify_message", None) or getattr(reason, "strerror", None) or reason)
