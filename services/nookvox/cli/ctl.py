"""`nookvox ctl`: sends one command to the control socket of the satellite on this host."""

import argparse
import json
from contextlib import ExitStack

from nookvox.core.errors import PeerError, RequestError
from nookvox.core.ipc.control_socket import connect_to_satellite, satellite_folder
from nookvox.core.settings.schema import Settings

ANSWER_S = 5
# The commands that print one key of the state. Given no value, they only ask for it.
PRINTED_KEYS = {
    "volume": "volume",
    "music-volume": "music_volume",
    "sensitivity": "sensitivity",
    "wake-words": "wake_words",
    "wake-sound": "wake_sound",
    "end-silence": "end_silence_seconds",
    "timers": "timer_details",
}


def _request(arguments: argparse.Namespace) -> dict[str, object]:
    given = vars(arguments)
    fields = {name: given.get(name) for name in ("percent", "seconds", "timer", "all")}
    fields |= {"action": given.get("music_action"), "on": {"on": True, "off": False}.get(given.get("switch", ""))}
    fields["words"] = given.get("words") or None
    details = {name: value for name, value in fields.items() if value is not None}
    only_asks = arguments.action in PRINTED_KEYS and not details
    return {"command": "state" if only_asks else arguments.action, **details}


def control(settings: Settings, arguments: argparse.Namespace) -> int:
    action, request = arguments.action, _request(arguments)
    if uri := arguments.uri:
        settings = settings.model_copy(update={"satellite": settings.satellite.model_copy(update={"uri": uri})})
    folder = satellite_folder(settings)
    with ExitStack() as stack:
        try:
            channel = stack.enter_context(connect_to_satellite(folder))
            channel.settimeout(ANSWER_S)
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
