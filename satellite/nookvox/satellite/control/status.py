"""The satellite's state as JSON, as the control socket gives it."""

from dataclasses import asdict
from typing import Any

from nookvox.satellite.control.protocol import Control


def status_json(control: Control) -> dict[str, Any]:
    status, preferences = control.status(), control.preferences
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
        "volume": preferences.volume_percent,
        "music": control.music.state.value,
        "music_volume": preferences.music_volume_percent,
        "music_muted": preferences.music_muted,
        "wake_words": control.wake_words.active,
        "sensitivity": control.wake_words.sensitivity_percent,
        "wake_sound": preferences.wake_sound,
        "end_silence_seconds": preferences.end_silence_s,
        "home_assistant": status.integration is not None,
        "link": status.integration,
        "has_key": status.has_key,
        "timers": [timer["seconds_left"] for timer in timers if not timer["paused"]],
        "timer_details": timers,
        "problem": status.hearing_problem,
        "playback_problem": status.playback_problem,
        "problems": [asdict(problem) for problem in status.problems],
        "last_failure": status.last_failure,
        "services": status.service_uris,
    }
