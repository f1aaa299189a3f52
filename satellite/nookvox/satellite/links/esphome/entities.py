"""The entities on the satellite's device page. Each reads and sets what the control socket does, so they agree.

Home Assistant makes an entity's unique id from its name, so a name must never change.
"""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from nookvox.core.errors import RequestError
from nookvox.core.health import Part, Problem
from nookvox.core.settings.schema import MAX_END_SILENCE_S, MIN_END_SILENCE_S
from nookvox.satellite.control.protocol import Control
from nookvox.satellite.links.esphome.messages import Message, api
from nookvox.satellite.playback.media.player import MediaState
from nookvox.satellite.turn.machine import Phase
from nookvox.satellite.turn.timers import Timer
from nookvox.satellite.wakeword.words import MAX_SENSITIVITY

MAX_STATE_CHARACTERS = 255  # Home Assistant's limit
VOLUME_STEP_PERCENT = 10

CONFIG = {"entity_category": api.ENTITY_CATEGORY_CONFIG}
DIAGNOSTIC = {"entity_category": api.ENTITY_CATEGORY_DIAGNOSTIC}
PERCENT = {"step": 1, "unit_of_measurement": "%", "mode": api.NUMBER_MODE_SLIDER}
SECONDS = {"min_value": MIN_END_SILENCE_S, "max_value": MAX_END_SILENCE_S, "step": 0.1, "unit_of_measurement": "s"}
MEDIA_STATES = {
    MediaState.IDLE: api.MEDIA_PLAYER_STATE_IDLE,
    MediaState.PLAYING: api.MEDIA_PLAYER_STATE_PLAYING,
    MediaState.PAUSED: api.MEDIA_PLAYER_STATE_PAUSED,
}
# With no rate or channels, Home Assistant passes a voice's WAV on as it is, and saves the start of FFmpeg. With no
# format for music, it passes on the music's own URL, and so we can tell a broken stream from its end.
SPEECH_FORMAT = api.MediaPlayerSupportedFormat(format="wav", purpose=api.MEDIA_PLAYER_FORMAT_PURPOSE_ANNOUNCEMENT)
# Home Assistant uses only the first format of a purpose. Music Assistant looks further, for a rate to send.
MUSIC_ASSISTANT_FORMAT = api.MediaPlayerSupportedFormat(
    format="flac", sample_rate=48_000, num_channels=2, sample_bytes=2, purpose=SPEECH_FORMAT.purpose
)


@dataclass(frozen=True)
class Entity:
    kind: str  # as in the names of its messages, such as "Switch"
    name: str
    details: dict[str, Any] = field(default_factory=dict)  # the other fields of its listing
    read: Callable[[Control], dict[str, Any]] | None = None  # the fields of its state
    obey: Callable[[Control, Message], None] | None = None

    @property
    def key(self) -> int:
        return zlib.crc32(self.name.encode())

    def listing(self) -> Message:
        object_id = self.name.lower().replace(" ", "_")
        message = getattr(api, f"ListEntities{self.kind}Response")
        return message(key=self.key, name=self.name, object_id=object_id, **self.details)

    def state(self, control: Control) -> Message | None:
        return getattr(api, f"{self.kind}StateResponse")(key=self.key, **self.read(control)) if self.read else None

    def takes(self, command: Message) -> bool:
        return type(command).__name__ == f"{self.kind}CommandRequest" and command.key == self.key


def _state(value: object) -> dict[str, Any]:
    if value is None:
        return {"missing_state": True}
    return {"state": value[:MAX_STATE_CHARACTERS] if isinstance(value, str) else value}


def _whole(number: float) -> int:
    if not math.isfinite(number):
        raise RequestError(f"{number} is no value for a setting. Give a number.")
    return round(number)


def _next_timer(control: Control) -> Timer | None:
    return next((timer for timer in control.timers.all() if timer.is_active), None)


def _next_timer_name(control: Control) -> dict[str, Any]:
    timer = _next_timer(control)
    return _state(timer and (timer.name or ""))


def _next_timer_end(control: Control) -> dict[str, Any]:
    timer = _next_timer(control)
    return _state(timer and datetime.fromtimestamp(round(timer.ends_at or 0), UTC).isoformat())


def _failures(control: Control) -> list[Problem]:
    """A broken link shows as an unavailable device. Sending that too would only leave a blip at each reconnection."""
    shown = (each for each in control.status().problems if not each.is_warning or each.part == Part.MUSIC)
    return [problem for problem in shown if problem.part != Part.LINK]


def _music(control: Control) -> dict[str, Any]:
    volume = control.preferences.music_volume_percent / 100
    return {"state": MEDIA_STATES[control.music.state], "volume": volume, "muted": control.preferences.music_muted}


def _obey_music(control: Control, request: Message) -> None:
    music, preferences = control.music, control.preferences
    if request.has_volume:
        preferences.set_music_volume(_whole(100 * request.volume))
    if request.has_media_url and not request.announcement:
        music.play(request.media_url)
    match request.command if request.has_command else None:
        case api.MEDIA_PLAYER_COMMAND_TOGGLE if music.state is MediaState.PLAYING:
            music.pause()
        case api.MEDIA_PLAYER_COMMAND_PLAY | api.MEDIA_PLAYER_COMMAND_TOGGLE:
            music.resume()
        case api.MEDIA_PLAYER_COMMAND_PAUSE:
            music.pause()
        case api.MEDIA_PLAYER_COMMAND_STOP:
            music.stop()
        case api.MEDIA_PLAYER_COMMAND_MUTE | api.MEDIA_PLAYER_COMMAND_UNMUTE:
            preferences.set_music_muted(request.command == api.MEDIA_PLAYER_COMMAND_MUTE)
        case api.MEDIA_PLAYER_COMMAND_VOLUME_UP:
            preferences.set_music_volume(min(100, preferences.music_volume_percent + VOLUME_STEP_PERCENT))
        case api.MEDIA_PLAYER_COMMAND_VOLUME_DOWN:
            preferences.set_music_volume(max(0, preferences.music_volume_percent - VOLUME_STEP_PERCENT))


ENTITIES = (
    Entity(
        "MediaPlayer",
        "Media player",
        {"supports_pause": True, "supported_formats": [SPEECH_FORMAT, MUSIC_ASSISTANT_FORMAT]},
        _music,
        _obey_music,
    ),
    # The set-up wizard takes the switch with "mute" in its id for the microphone's.
    Entity(
        "Switch",
        "Mute",
        {"icon": "mdi:microphone-off"},
        lambda control: _state(control.status().muted),
        lambda control, command: control.set_muted(command.state),
    ),
    Entity(
        "Number",
        "Voice volume",
        {"icon": "mdi:account-voice", "max_value": 100, **PERCENT},
        lambda control: _state(control.preferences.volume_percent),
        lambda control, command: control.preferences.set_volume(_whole(command.state)),
    ),
    Entity("Button", "Stop", {"icon": "mdi:stop"}, obey=lambda control, _: control.stop_turn()),
    Entity(
        "Number",
        "Wake word sensitivity",
        {"icon": "mdi:ear-hearing", "max_value": MAX_SENSITIVITY, **PERCENT, **CONFIG},
        lambda control: _state(control.wake_words.sensitivity_percent),
        lambda control, command: control.wake_words.set_sensitivity(_whole(command.state)),
    ),
    Entity(
        "Switch",
        "Wake sound",
        {"icon": "mdi:bell-ring", **CONFIG},
        lambda control: _state(control.preferences.wake_sound),
        lambda control, command: control.preferences.set_wake_sound(command.state),
    ),
    Entity(
        "Number",
        "End of speech wait",
        {"icon": "mdi:timer-sand", "mode": api.NUMBER_MODE_BOX, **SECONDS, **CONFIG},
        lambda control: _state(control.preferences.end_silence_s),
        lambda control, command: control.preferences.set_end_silence(round(command.state, 2)),
    ),
    Entity("TextSensor", "Next timer name", {"icon": "mdi:timer-outline"}, _next_timer_name),
    Entity("TextSensor", "Next timer end", {"device_class": "timestamp"}, _next_timer_end),
    Entity(
        "BinarySensor",
        "Timer ringing",
        {"icon": "mdi:alarm"},
        lambda control: _state(control.status().phase is Phase.RINGING),
    ),
    Entity(
        "BinarySensor",
        "Problem",
        {"device_class": "problem", **DIAGNOSTIC},
        lambda control: _state(bool(_failures(control))),
    ),
    Entity(
        "TextSensor",
        "Problem cause",
        {"icon": "mdi:alert-circle-outline", **DIAGNOSTIC},
        lambda control: _state(" ".join(problem.cause for problem in _failures(control))),
    ),
)
