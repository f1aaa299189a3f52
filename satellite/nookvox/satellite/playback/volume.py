"""Sets the level of the mixer's two channels, from the user's volumes, the quiet hours and what the satellite does."""

from datetime import datetime

from nookvox.core.settings.schema import SatelliteSettings
from nookvox.core.settings.types import is_within
from nookvox.satellite.playback.mixer import QUICK_FADE_S, Channel, SetLevel
from nookvox.satellite.playback.speaker import Speaker
from nookvox.satellite.state_store import StateStore
from nookvox.satellite.turn.machine import Phase

FADE_DOWN_S, FADE_UP_S = 0.1, 0.5


class Volume:
    """The levels follow the phase alone, so music comes back up however a turn ends."""

    def __init__(self, settings: SatelliteSettings, store: StateStore, speaker: Speaker) -> None:
        self._settings = settings
        self._store = store
        self._speaker = speaker
        self._phase = Phase.IDLE
        self._music_paused = False
        self._levels: dict[Channel, tuple[float, bool]] = {}

    @property
    def voice_gain(self) -> float:
        percent, quiet_hours = self._store.current.volume_percent, self._settings.quiet_hours
        # Whoever sets a timer at night wants to hear it.
        if quiet_hours and self._phase is not Phase.RINGING and is_within(quiet_hours, datetime.now().time()):
            percent = min(percent, self._settings.quiet_volume)
        return self._gain(percent)

    def follow(self, phase: Phase) -> None:
        self._phase = phase
        self.update(FADE_UP_S if phase is Phase.IDLE else FADE_DOWN_S)

    def pause_music(self, paused: bool) -> None:
        self._music_paused = paused
        self.update()

    def update(self, music_fade_s: float = QUICK_FADE_S) -> None:
        stored = self._store.current
        ducking = 1 if self._phase is Phase.IDLE else self._settings.music_duck_volume
        music_gain = 0 if stored.music_muted else ducking * self._gain(stored.music_volume_percent)
        for level in (
            SetLevel(Channel.VOICE, self.voice_gain),
            SetLevel(Channel.MUSIC, music_gain, music_fade_s, self._music_paused),
        ):
            if self._levels.get(level.channel) != (level.gain, level.paused):
                self._levels[level.channel] = level.gain, level.paused
                self._speaker.set_level(level)

    def _gain(self, percent: int) -> float:
        return (percent / 100) ** 2 * self._settings.snd_volume_multiplier  # squared, so that steps sound about equal
