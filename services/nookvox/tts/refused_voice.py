"""Remembers a voice that a client asked for and could not have, such as one whose download failed.

The service is healthy all the same, since it speaks with its other voices. But Home Assistant does not pass the cause
on. So a satellite that got no reply reads it from the service's health.
"""

from collections.abc import Callable
from functools import partial

from nookvox.core.errors import ModelError
from nookvox.core.health import Refusal
from nookvox.core.tasks import in_thread
from nookvox.tts.contract import Speaker
from nookvox.tts.library import VoiceLibrary


class RefusedVoice:
    """Keeps the latest refusal until that voice is on the disk, or a client asks for one that works."""

    def __init__(self, library: VoiceLibrary) -> None:
        self._library = library
        self._count = 0
        self._cause: str | None = None
        self._has_arrived: Callable[[], bool] = lambda: False

    async def speaker(self, name: str | None, language: str | None, speaker: str | None) -> Speaker:
        """The library's speaker for a request. One that names no voice, as the doctor's, clears no refusal."""
        try:
            found = await in_thread(partial(self._library.speaker, name, language, speaker))
        except ModelError as error:
            is_at_hand = partial(self._library.is_at_hand, name, language)
            self._has_arrived = (lambda: False) if is_at_hand() else is_at_hand
            self._cause, self._count = str(error), self._count + 1
            raise
        if name or language:
            self._cause = None
        return found

    def latest(self) -> Refusal | None:
        if self._cause and self._has_arrived():
            self._cause = None
        return Refusal(self._cause, self._count) if self._cause else None
