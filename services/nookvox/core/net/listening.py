"""Whether a role can listen at an address, and the message if it cannot."""

import asyncio
import errno
import socket

from nookvox.core.net.uri import Tcp, parse_uri
from nookvox.core.wyoming.wire import describe_error


async def listen_problem(role: str, uri: str) -> str | None:
    """The message that says why this role cannot listen at this URI now, or None if it can."""
    address = parse_uri(uri)
    try:
        if isinstance(address, Tcp):
            loop = asyncio.get_running_loop()
            (await loop.create_server(asyncio.Protocol, address.host, address.port, start_serving=False)).close()
        else:
            refuse_live_socket(address.path)
    except OSError as error:
        return cannot_listen(role, uri, error)
    return None


def cannot_listen(role: str, uri: str, error: OSError) -> str:
    """The message for a failure to bind."""
    fix = "Stop the program that is using it, or choose" if error.errno == errno.EADDRINUSE else "Choose"
    return f"{role}: cannot listen on {uri}: {describe_error(error)}. {fix} another --uri."


def refuse_live_socket(path: str) -> None:
    """Raise OSError if a program listens on this Unix socket. asyncio would replace it without asking."""
    with socket.socket(socket.AF_UNIX) as trial:
        if trial.connect_ex(path) == 0:
            raise OSError(errno.EADDRINUSE, "in use")
