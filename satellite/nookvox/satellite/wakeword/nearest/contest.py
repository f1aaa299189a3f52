"""The rules by which satellites agree on who answers one wake word, and the message that they exchange. It does no I/O.

A satellite that hears the word sends its bid to each peer, again and again, until it has won or lost. A lost packet
therefore costs only a moment, and no clocks are compared.

- One that sees a better bid says that it defers. It has not lost yet: if that bid stops coming, it goes on without it.
- One with the best bid wins once every rival defers. It gives peers that have said nothing `WINDOW_S` to speak up.
- One that has not detected the word yet, but rings or has just heard something clearer, asks for a little longer.
- The winner says so to whoever bids later, and they have lost, unless only they are ringing.

When in doubt a satellite answers. Two answers are better than none, and Home Assistant takes only the first.
"""

import struct
from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

Address = tuple[str, int]

WINDOW_S = 0.19  # two satellites detect one word up to 0.15 s apart
LONG_WINDOW_S = 0.38  # a model now and then fires that much later in the nearest room
STALE_S = 0.1  # a bid that has not been repeated for this long is from a satellite that has gone
LONGEST_S = 1  # whatever the peers say

_MAGIC = b"nkv1"
_FORMAT = struct.Struct("!4sBI??iI")
MESSAGE_BYTES = _FORMAT.size


class Stance(IntEnum):
    """What the sender of a message is doing about the word."""

    BIDS = 1
    DEFERS = 2
    ANSWERS = 3
    PASSES = 4  # it has lost, is muted, or is taking another command
    EXPECTS = 5  # it may be about to bid


class Rank(NamedTuple):
    """A satellite's claim to the turn. The greatest wins."""

    is_ringing: bool = False  # no other satellite could stop its timer
    has_assistant: bool = False  # one that has only the built-in commands would fail most turns
    clarity: int = 0  # in hundredths of a decibel
    lot: int = 0  # drawn at random, to break a tie


@dataclass(frozen=True)
class Message:
    """One datagram between satellites."""

    stance: Stance
    word: int  # a checksum of its name
    rank: Rank

    def encode(self) -> bytes:
        return _FORMAT.pack(_MAGIC, self.stance, self.word, *self.rank)

    @classmethod
    def decode(cls, datagram: bytes) -> Self | None:
        """None if the datagram is anything else."""
        try:
            magic, stance, word, *rank = _FORMAT.unpack(datagram)
            return cls(Stance(stance), word, Rank(*rank)) if magic == _MAGIC else None
        except (struct.error, ValueError):
            return None


class Contest:
    """One satellite's view of one wake word. Times are in seconds, on any steady clock."""

    def __init__(self, word: int, rank: Rank, now_s: float) -> None:
        self.word = word
        self.rank = rank
        self.winner: Address | None = None  # the peer that answers
        self._began_s = now_s
        self._heard: dict[Address, tuple[Message, float]] = {}

    @property
    def senders(self) -> Collection[Address]:
        return self._heard.keys()

    def hear(self, sender: Address, message: Message, now_s: float) -> None:
        self._heard[sender] = message, now_s
        if message.stance is Stance.ANSWERS and message.rank.is_ringing >= self.rank.is_ringing:
            self.winner = sender

    def stance(self, peers: Collection[Address], now_s: float) -> Stance:
        """What this satellite does now. To answer or to pass ends the contest."""
        if self.winner:
            return Stance.PASSES
        if (waited_s := now_s - self._began_s) >= LONGEST_S:
            return Stance.ANSWERS
        fresh = [message for message, at_s in self._heard.values() if now_s - at_s < STALE_S]
        rivals = [message for message in fresh if message.stance in (Stance.BIDS, Stance.DEFERS)]
        if any(rival.rank > self.rank for rival in rivals):
            return Stance.DEFERS
        # A rival that still bids has not seen our bid, and may be about to answer.
        if any(rival.stance is Stance.BIDS for rival in rivals):
            return Stance.BIDS
        if any(message.stance is Stance.EXPECTS for message in fresh) and waited_s < LONG_WINDOW_S:
            return Stance.BIDS
        decided = {peer for peer, (message, _) in self._heard.items() if message.stance is not Stance.EXPECTS}
        return Stance.ANSWERS if waited_s >= WINDOW_S or decided.issuperset(peers) else Stance.BIDS
