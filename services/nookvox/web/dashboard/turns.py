"""The latest turns, put together from the roles' reports, and held in memory only."""

import secrets
from dataclasses import dataclass, replace

from nookvox.core.ipc.reports import Report, Spoken, Transcribed, Turn

MAX_TURNS = 20
SAME_TURN_S = 2  # a transcript is back at its satellite within this, also by way of Home Assistant
REPLY_S = 15


@dataclass
class _Entry:
    turn: Turn
    client: str | None = None  # set for a turn that only the services saw
    heard_at: float = 0
    is_matched: bool = False  # with the speech-to-text service's report of it


class Turns:
    """Our satellite reports whole turns. Another satellite's turn is pieced together from the services' reports."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def latest(self) -> list[Turn]:
        return [entry.turn for entry in self._newest_first()]

    def clear(self) -> None:
        self._entries.clear()

    def add(self, report: Report, now: float) -> None:
        """`now` is Unix time."""
        match report:
            case Transcribed(is_turn=True):
                self._transcribed(report, now)
            case Spoken():
                self._spoken(report, now)
            case Turn():
                self._told_by_satellite(report, now)
        for key in list(self._entries)[:-MAX_TURNS]:
            del self._entries[key]

    def _newest_first(self) -> list[_Entry]:
        return list(self._entries.values())[::-1]

    def _transcribed(self, report: Transcribed, now: float) -> None:
        if report.turn in self._entries:
            entry = self._entries[report.turn]
            entry.turn.unrepaired, entry.is_matched = report.unrepaired, True
            return
        source = "Client " + report.client.removeprefix("the client ")
        began_at = now - report.listen_s - report.asr_s
        turn = Turn(secrets.token_hex(8), began_at, source, report.text, report.unrepaired)
        turn.stages_s, turn.ended = {"listen": report.listen_s, "asr": report.asr_s}, True
        self._entries[turn.id] = _Entry(turn, report.client, now)

    def _spoken(self, report: Spoken, now: float) -> None:
        """Wyoming does not link a reply to its command. The same client's next text is taken for it."""
        entry = next((entry for entry in self._newest_first() if entry.client == report.client), None)
        if entry and entry.turn.heard and entry.turn.reply is None:
            handle_s = now - report.total_s - entry.heard_at
            if -report.total_s <= handle_s <= REPLY_S:
                entry.turn.reply = report.text
                entry.turn.stages_s |= {"handle": max(0, handle_s), "tts": report.tts_s}

    def _told_by_satellite(self, turn: Turn, now: float) -> None:
        entry = self._entries.setdefault(turn.id, _Entry(turn))
        entry.turn = replace(turn, unrepaired=entry.turn.unrepaired)
        if entry.is_matched or (turn.heard is None and not turn.ended):
            return
        # Home Assistant passes on no id, so there the service's report is known by its time and its transcript.
        for other in self._newest_first():
            if other.client and now - other.heard_at < SAME_TURN_S and other.turn.heard == (turn.heard or ""):
                entry.turn.unrepaired, entry.is_matched = other.turn.unrepaired, True
                del self._entries[other.turn.id]
                return
