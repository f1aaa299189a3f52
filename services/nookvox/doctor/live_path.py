"""Asks the running satellite about the path of a turn. It gives the same problems as it does to the page."""

from contextlib import suppress

from nookvox.core.errors import NookvoxError
from nookvox.core.health import Part, Problem
from nookvox.core.ipc.satellite_client import SatelliteClient
from nookvox.core.net.uri import from_this_host
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.client import DESCRIBE_S
from nookvox.core.wyoming.health_check import ask_health
from nookvox.core.wyoming.wire import connect
from nookvox.doctor.finding import Finding
from nookvox.doctor.privacy import without_hosts

CHECK_S, TRIAL_S = 15, 120


async def problems(settings: Settings) -> list[Finding]:
    # Only the satellite's own account can have it try the assistant and the speaker. Anyone can ask what it knows.
    with suppress(NookvoxError):
        await SatelliteClient(settings, in_this_process=False).ask({"command": "check"}, CHECK_S)
    try:
        with await connect(str(from_this_host(settings.satellite.uri)), "the satellite") as connection:
            health = await ask_health(connection, "satellite", DESCRIBE_S, is_brief=True)
    except NookvoxError as error:
        return [Finding("FAIL", "satellite", str(error))]
    if health is None:
        return [Finding("note", "satellite", "another program answers on its port.")]
    if not health.healthy and not health.problems:  # an earlier release is still running
        return [Finding("FAIL", "satellite", health.detail)]
    well = Finding("ok", "turn", f"no problem is known from the {Part.MICROPHONE} to the {Part.SPEAKER}")
    return [_finding(each) for each in health.problems] or [well]


def _finding(problem: Problem) -> Finding:
    cause = without_hosts(problem.cause) if problem.part == Part.MUSIC else problem.cause
    return Finding("note" if problem.is_warning else "FAIL", problem.part, cause.removeprefix(f"{problem.part}: "))


async def last_failure(settings: Settings) -> list[Finding]:
    """A note of why the latest turn failed, if it did. Its cause may be one that only a spoken command shows."""
    with suppress(NookvoxError):
        state = await SatelliteClient(settings, in_this_process=False).ask({"command": "state"})
        if cause := state.get("last_failure"):
            return [Finding("note", "latest turn", f"it failed: {without_hosts(cause)}")]
    return []


async def is_offered_over_wyoming(settings: Settings) -> bool:
    """Whether the satellite is known to advertise its Wyoming port. It stops once it has been added over ESPHome."""
    with suppress(NookvoxError):
        state = await SatelliteClient(settings, in_this_process=False).ask({"command": "state"})
        return not (state["has_key"] or "esphome" in (state["link"], settings.satellite.home_assistant_link))
    return False


async def trial(settings: Settings) -> list[Finding]:
    try:
        answer = await SatelliteClient(settings, in_this_process=False).ask({"command": "trial"}, TRIAL_S)
    except NookvoxError as error:
        return [Finding("FAIL", "test turn", str(error))]
    return [
        Finding(stage["verdict"], "test turn", f"{stage['part']}: {stage['text'].removeprefix(stage['part'] + ': ')}")
        for stage in answer["stages"]
    ]
