"""The satellite's state as JSON, as the control socket gives it."""

from typing import Any

from nookvox.satellite.control.protocol import Control


def status_json(control: Control) -> dict[str, Any]:
    status = control.status()
    timers = [
        {
            "id": timer.id,
            "name": timer.name,
            "length_seconds": timer.length_s,
            "seconds_left": max(0, round(timer.left_s)),
            "paused": not timer.is_active,
        }
        for timer in control.timers.all()
    ]
    return {
        "phase": status.phase.value,
        "turn": status.turn,
        "muted": status.muted,
        "volume": status.volume_percent,
        "home_assistant": status.home_assistant,
        "timers": [timer["seconds_left"] for timer in timers if not timer["paused"]],
        "timer_details": timers,
        "problem": status.problem,
    }
