"""HTTP transfers that always end: each has a time limit and a few tries, and a file carries on where it broke off.

The requests go through huggingface_hub's client, for its token, proxies and offline mode. Its own download functions
are not used, because some wait for ever and others retry for ever.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from nookvox.core.backoff import Backoff

_log = logging.getLogger(__name__)

TRIES = 4
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 2
MIN_GAIN_BYTES = 10**6  # a try that gets this much further than any before starts the count anew
MIN_BYTES_PER_S = 1000
RATE_WINDOW = 3  # in time limits
MAX_DOCUMENT_BYTES = 10**7

T = TypeVar("T")


class TransferError(Exception):
    """A transfer has failed. Its message is the cause alone."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class _PassingError(TransferError):
    """A failure that another try may get past."""


def read(url: str, name: str) -> bytes:
    """Fetch a small document. `name` is for the log."""

    def attempt() -> bytes:
        content = b""
        with _response(url, {}) as response:
            for chunk in _chunks(response, MAX_DOCUMENT_BYTES):
                content += chunk
        return content

    return _with_tries(name, attempt, lambda: 0)


def save(url: str, name: str, path: Path, size_bytes: int, on_progress: Callable[[int], None]) -> None:
    """Fetch a file of a known size, or the rest of it. `on_progress` is told how much of it there is."""

    def arrived_bytes() -> int:
        return path.stat().st_size

    def attempt() -> None:
        offset = arrived_bytes() if arrived_bytes() < size_bytes else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
        with _response(url, headers) as response:
            offset = offset if response.status_code == 206 else 0  # a host may ignore Range, and send it all
            # Checked first, so that a sign-in page does not replace what has arrived.
            stated = None if "Content-Encoding" in response.headers else response.headers.get("Content-Length")
            if stated and offset + int(stated) != size_bytes:
                raise TransferError(f"the host offers {offset + int(stated)} bytes of {path.name}, not {size_bytes}")
            with path.open("ab" if offset else "wb") as file:
                for chunk in _chunks(response, size_bytes - offset):
                    file.write(chunk)
                    file.flush()
                    on_progress(file.tell())
        if arrived_bytes() < size_bytes:
            raise _PassingError("the connection broke off")

    path.touch()
    if arrived_bytes() != size_bytes:
        _with_tries(name, attempt, arrived_bytes)


def _with_tries(name: str, attempt: Callable[[], T], arrived_bytes: Callable[[], int]) -> T:
    backoff, failures, furthest_bytes = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S), 0, arrived_bytes()
    while True:
        try:
            return attempt()
        except _PassingError as error:
            if arrived_bytes() >= furthest_bytes + MIN_GAIN_BYTES:
                failures, furthest_bytes = 0, arrived_bytes()
                backoff.reset()
            if (failures := failures + 1) == TRIES:
                raise TransferError(f"{error}, in {TRIES} tries") from None
            _log.warning("%s: %s. Trying again (%d of %d).", name, error, failures + 1, TRIES)
        time.sleep(backoff.next_s())


def _limit_s() -> int:
    """How long the host may be silent: 10 s, unless HF_HUB_DOWNLOAD_TIMEOUT says otherwise."""
    from huggingface_hub import constants

    return constants.HF_HUB_DOWNLOAD_TIMEOUT


@contextmanager
def _response(url: str, headers: Mapping[str, str]) -> Iterator[Any]:
    """A successful answer, whose body is still to be read. A disk's errors pass through."""
    from huggingface_hub import get_session
    from huggingface_hub.errors import OfflineModeIsEnabled
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]  # public, but exported lazily

    try:
        with get_session().stream("GET", url, headers={**build_hf_headers(), **headers}, timeout=_limit_s()) as answer:
            if (status := answer.status_code) not in (200, 206):
                failure = _PassingError if status in (408, 429) or status >= 500 else TransferError
                raise failure(f"the host answers with HTTP {status}", status)
            yield answer
    except OfflineModeIsEnabled:
        raise TransferError("HF_HUB_OFFLINE is set") from None
    except (TransferError, OSError):
        raise
    except Exception as error:  # the client's classes depend on the library's release
        raise _PassingError(_cause(error)) from None


def _cause(error: Exception) -> str:
    kind = type(error).__name__
    if kind.endswith("Timeout"):
        return f"the host sent nothing for {_limit_s()} s"
    if kind in ("RemoteProtocolError", "ReadError"):
        return "the connection broke off"
    return (str(error).strip().splitlines() or [kind])[0].rstrip(".")


def _chunks(response: Any, most_bytes: int) -> Iterator[bytes]:
    """The body, unless it has no end or only trickles, which the time limit would never notice."""
    window_s, total_bytes = RATE_WINDOW * _limit_s(), 0
    window_began, window_bytes = time.monotonic(), 0
    for chunk in response.iter_bytes():
        total_bytes, window_bytes = total_bytes + len(chunk), window_bytes + len(chunk)
        if total_bytes > most_bytes:
            raise TransferError(f"the host sends more than the {most_bytes} bytes that were expected")
        yield chunk
        if time.monotonic() - window_began > window_s:
            if window_bytes < MIN_BYTES_PER_S * window_s:
                raise _PassingError(f"the host sent only {window_bytes} bytes in {window_s} s")
            window_began, window_bytes = time.monotonic(), 0
