"""Keeps the recent turns, unless that is switched off, and tells the open pages of changes."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.ipc.reports import Report
from nookvox.core.settings.schema import Settings
from nookvox.core.stored import Stored, StoredFile
from nookvox.web.dashboard.turns import Turns


class PagePreferences(Stored):
    """web.json: what the user has chosen on the page."""

    keep_turns: bool = True


class History:
    """The recent turns, with the switch that decides whether they are kept."""

    def __init__(self, settings: Settings) -> None:
        if_lost = "No turns are kept until you switch that on again on the page."
        self._file = StoredFile(PagePreferences, settings.data_dir / "web.json", if_lost)
        self._is_allowed = settings.web.recent_turns
        stored = self._file.read(stand_in=PagePreferences(keep_turns=False))
        self._is_on = self._is_allowed and (stored or PagePreferences()).keep_turns
        self._turns = Turns()
        self._changed = asyncio.Event()

    def add(self, report: Report) -> None:
        if self._is_on:
            self._turns.add(report, time.time())
            self._notify()

    def keep(self, on: bool) -> None:
        """Set the switch, and store it. Switching it off forgets the turns."""
        if not self._is_allowed:
            raise RequestError("the settings turn recent turns off. Change recent_turns under [web].")
        self._is_on = on
        if not on:
            self._turns.clear()
        self._notify()
        try:
            self._file.write(PagePreferences(keep_turns=on))
        except OSError as error:
            raise NookvoxError(f"cannot write {self._file.path}: {error.strerror}. A restart will undo this.") from None

    async def follow(self) -> AsyncIterator[dict[str, Any]]:
        """Yield a message for the page now, and another after each change."""
        while True:
            changed, turns = self._changed, [asdict(turn) for turn in self._turns.latest()]
            yield {"type": "turns", "allowed": self._is_allowed, "on": self._is_on, "turns": turns}
            await changed.wait()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
