"""`nookvox ctl`."""

import json
import socket

from nookvox.core.errors import PeerError, RequestError
from nookvox.core.ipc.control_socket import satellite_folder, socket_address
from nookvox.core.settings.schema import Settings

ANSWER_S = 5


def control(settings: Settings, uri: str | None, action: str, percent: int | None) -> int:
    if uri:
        settings = settings.model_copy(update={"satellite": settings.satellite.model_copy(update={"uri": uri})})
    folder = satellite_folder(settings)
    request = (
        {"command": "state"} if action == "volume" and percent is None else {"command": action, "percent": percent}
    )
    with socket.socket(socket.AF_UNIX) as channel:
        try:
            channel.settimeout(ANSWER_S)
            with socket_address(folder) as address:
                channel.connect(address)
            channel.sendall(json.dumps(request).encode() + b"\n")
            lines = channel.makefile()
            line = lines.readline()
        except OSError as error:
            raise PeerError(
                f"no satellite answers in {folder}: {error.strerror or 'timed out'}. "
                "Check that it runs, under this account, and give the same --data-dir and --uri."
            ) from None
        while action == "events" and line:
            print(line, end="", flush=True)
            channel.settimeout(None)
            line = lines.readline()
    if not line:
        raise PeerError("the satellite has stopped.")
    answer = json.loads(line)
    if "error" in answer:
        raise RequestError(answer["error"])
    if action in ("state", "volume"):
        print(line.strip() if action == "state" else answer["volume"])
    return 0
