"""Times one reply, for the web role."""

import time
from collections.abc import AsyncIterator
from pathlib import Path

from nookvox.core.ipc import reports


class ReplyTimer:
    """Times a reply from its first sentence, since waiting for a language model is not the voice's time."""

    def __init__(self) -> None:
        self._written = ""
        self._began = 0.0
        self._first_sound_s: float | None = None

    async def note_text(self, texts: AsyncIterator[str]) -> AsyncIterator[str]:
        """Pass the reply's text through, and keep it for the report."""
        async for text in texts:
            self._written += text
            yield text

    def start(self) -> None:
        self._began = self._began or time.monotonic()

    def note_sound(self) -> None:
        if self._first_sound_s is None:
            self._first_sound_s = time.monotonic() - self._began

    def report(self, data_dir: Path, client: str) -> None:
        if self._first_sound_s is not None:
            text, total_s = reports.clipped(self._written.strip()), time.monotonic() - self._began
            reports.send(data_dir, reports.Spoken(client, text, self._first_sound_s, total_s))
