"""Holds a contest with the other satellites for each wake word, over UDP."""

import asyncio
import contextlib
import logging
import math
import secrets
import socket
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nookvox.core.audio.pcm import NO_SAMPLES, Samples
from nookvox.core.net.addresses import may_connect
from nookvox.models.wake_words import word_key
from nookvox.satellite.wakeword.nearest.clarity import clarity_db
from nookvox.satellite.wakeword.nearest.contest import MESSAGE_BYTES, Address, Contest, Message, Rank, Stance

_log = logging.getLogger(__name__)

MAX_PEERS = 64
REPEAT_S = 0.01
REMEMBERED_S = 2  # as in Home Assistant; a busy peer detects the same word this late
MEASURE_EVERY_S = 0.08  # at most, however many bids arrive
MAX_DATAGRAMS_AT_ONCE = 4 * MAX_PEERS


@dataclass
class _Pending:
    """A contest that is under way."""

    contest: Contest
    answer: Callable[[], None]
    repeat: asyncio.TimerHandle | None = None


class Arbiter:
    """Decides whether this satellite answers a wake word. With no `peers`, it always does, and at once.

    One that is told of its wake words by Home Assistant has already been chosen there, and `never_yields`.
    """

    def __init__(self, allow_from: Sequence[str] = (), *, never_yields: bool = False) -> None:
        self.peers: frozenset[Address] = frozenset()
        self.can_answer: Callable[[], bool] = lambda: True
        self.standing: Callable[[], Rank] = Rank  # whether it is ringing, and has an assistant
        self.latest_audio: Callable[[], Samples] = lambda: NO_SAMPLES
        self._latest_clarity = 0, -math.inf  # and when it was measured
        self._allow_from = allow_from
        self._never_yields = never_yields
        self._socket: socket.socket | None = None
        self._pending: _Pending | None = None
        self._outcome: tuple[Message, float] | None = None  # of the latest contest, and until when it stands

    def open(self, host: str, port: int) -> int:
        """Listen for peers, and return the port. A failure raises OSError."""
        with contextlib.ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            listener.setblocking(False)
            listener.bind((host, port))
            on_failure.pop_all()
        self._socket = listener
        asyncio.get_running_loop().add_reader(listener, self._advance)
        return int(listener.getsockname()[1])

    def close(self) -> None:
        if self._pending and self._pending.repeat:
            self._pending.repeat.cancel()
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
        self._socket, self._pending, self.peers = None, None, frozenset()

    def decide(self, word: str, audio: Samples, answer: Callable[[], None]) -> None:
        """Call `answer` if the word at the end of this audio is ours to answer."""
        if self._pending:
            return
        began_s = _now()
        rank = self.standing()._replace(clarity=_clarity(audio) if self.peers else 0, lot=secrets.randbits(32))
        self._pending = _Pending(Contest(zlib.crc32(word_key(word).encode()), rank, began_s), answer)
        if self._never_yields:
            self._end(self._pending, Stance.ANSWERS)
        else:
            self._advance(repeats=True)

    def _advance(self, *, repeats: bool = False) -> None:
        """Read all that has arrived, and only then judge: after a stall, the last message may say that we have lost."""
        self._receive()
        if not (pending := self._pending):
            return
        stance = pending.contest.stance(self.peers, _now()) if self.can_answer() else Stance.PASSES
        if stance in (Stance.ANSWERS, Stance.PASSES):
            self._end(pending, stance)
        elif repeats:
            self._tell_all(pending.contest, stance)
            pending.repeat = asyncio.get_running_loop().call_later(REPEAT_S, lambda: self._advance(repeats=True))

    def _end(self, pending: _Pending, stance: Stance) -> None:
        contest, self._pending = pending.contest, None
        if pending.repeat:
            pending.repeat.cancel()
        self._outcome = Message(stance, contest.word, contest.rank), _now() + REMEMBERED_S
        self._tell_all(contest, stance)
        if stance is Stance.ANSWERS:
            pending.answer()
        elif contest.winner:
            _log.info("Heard the wake word, and left it to the satellite at %s, port %d", *contest.winner)

    def _receive(self) -> None:
        for _ in range(MAX_DATAGRAMS_AT_ONCE if self._socket else 0):
            assert self._socket
            try:
                datagram, sender = self._socket.recvfrom(MESSAGE_BYTES + 1)
            except OSError:
                return
            if (message := Message.decode(datagram)) and self._is_allowed(sender):
                self._take(sender, message)

    def _is_allowed(self, sender: Address) -> bool:
        return sender in self.peers or may_connect(sender[0], self._allow_from)

    def _take(self, sender: Address, message: Message) -> None:
        if self._pending and (contest := self._pending.contest).word == message.word:
            if sender in contest.senders or len(contest.senders) < MAX_PEERS:
                contest.hear(sender, message, _now())
        elif message.stance in (Stance.BIDS, Stance.DEFERS):
            if self._outcome and self._outcome[0].word == message.word and _now() < self._outcome[1]:
                self._send(self._outcome[0], sender)
            elif not self.can_answer():
                self._send(Message(Stance.PASSES, message.word, Rank()), sender)
            elif self._may_outbid(message.rank):
                self._send(Message(Stance.EXPECTS, message.word, Rank()), sender)

    def _may_outbid(self, rank: Rank) -> bool:
        if (is_ringing := self.standing().is_ringing) != rank.is_ringing:
            return is_ringing
        if _now() - self._latest_clarity[1] >= MEASURE_EVERY_S:
            self._latest_clarity = _clarity(self.latest_audio()), _now()
        return self._latest_clarity[0] > rank.clarity

    def _tell_all(self, contest: Contest, stance: Stance) -> None:
        for peer in self.peers.union(contest.senders):
            self._send(Message(stance, contest.word, contest.rank), peer)

    def _send(self, message: Message, peer: Address) -> None:
        with contextlib.suppress(OSError):  # the same as a lost packet
            if self._socket:
                self._socket.sendto(message.encode(), peer)


def _clarity(audio: Samples) -> int:
    return round(100 * clarity_db(audio))


def _now() -> float:
    return asyncio.get_running_loop().time()
