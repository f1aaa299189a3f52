"""What the user can change while the satellite runs, from Home Assistant, the page or `nookvox ctl`."""

from nookvox.core.errors import RequestError
from nookvox.core.settings.schema import MAX_END_SILENCE_S, MIN_END_SILENCE_S, SatelliteSettings
from nookvox.satellite.state_store import Choice, StateStore, chosen


class Preferences:
    """Checks each change, and stores it."""

    def __init__(self, settings: SatelliteSettings, store: StateStore) -> None:
        self._settings = settings
        self._store = store

    @property
    def volume_percent(self) -> int:
        return self._store.current.volume_percent

    @property
    def music_volume_percent(self) -> int:
        return self._store.current.music_volume_percent

    @property
    def music_muted(self) -> bool:
        return self._store.current.music_muted

    @property
    def wake_sound(self) -> bool:
        return chosen(self._store.current.wake_sound, self._settings.chime)

    @property
    def end_silence_s(self) -> float:
        return chosen(self._store.current.end_silence_s, self._settings.end_silence_seconds)

    @property
    def overrides_end_silence(self) -> bool:
        """Whether the user has chosen another wait than the setting's. It then goes before the service's own."""
        return self.end_silence_s != self._settings.end_silence_seconds

    def set_volume(self, percent: object) -> None:
        self._store.update(volume_percent=_percent(percent))

    def set_music_volume(self, percent: object) -> None:
        self._store.update(music_volume_percent=_percent(percent))

    def set_music_muted(self, muted: bool) -> None:
        self._store.update(music_muted=muted)

    def set_wake_sound(self, on: object) -> None:
        if not isinstance(on, bool):
            raise RequestError(f"the wake sound cannot be {on!r:.20}. Give true or false.")
        self._store.update(wake_sound=Choice[bool](value=on, setting=self._settings.chime))

    def set_end_silence(self, seconds: object) -> None:
        least, most = MIN_END_SILENCE_S, MAX_END_SILENCE_S
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not least <= seconds <= most:
            raise RequestError(f"the wait cannot be {seconds!r:.20}. Give a number of seconds from {least} to {most}.")
        self._store.update(end_silence_s=Choice[float](value=seconds, setting=self._settings.end_silence_seconds))


def _percent(percent: object) -> int:
    if type(percent) is not int or not 0 <= percent <= 100:
        raise RequestError(f"the volume cannot be {percent!r:.20}. Give a whole number from 0 to 100.")
    return percent
