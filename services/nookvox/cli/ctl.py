"""`nookvox ctl`: sends one command to the control socket of the satellite on this host."""

import json
import socket

from nookvox.core.errors import PeerError, RequestError
from nookvox.core.ipc.control_socket import satellite_folder, socket_address
from nookvox.core.settings.schema import Settings

ANSWER_S = 5
PRINTED_KEYS = {"volume": "volume", "timers": "timer_details"}


def control(settings: Settings, uri: str | None, action: str, details: dict[str, object]) -> int:
    if uri:
        settings = settings.model_copy(update={"satellite": settings.satellite.model_copy(update={"uri": uri})})
    folder = satellite_folder(settings)
    only_asks = action == "timers" or (action == "volume" and details["percent"] is None)
    request = {"command": "state"} if only_asks else {"command": action, **details}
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
    if action in PRINTED_KEYS:
        print(json.dumps(answer[PRINTED_KEYS[action]]))
    elif action == "state":
        print(line.strip())
    return 0
