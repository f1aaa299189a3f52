"""Arbiters on virtual time, joined by a network that delays and loses packets."""

import asyncio
import random
from collections import deque

import pytest

from nookvox.satellite.wakeword.nearest import arbiter
from nookvox.satellite.wakeword.nearest.arbiter import Arbiter
from nookvox.satellite.wakeword.nearest.contest import Message, Rank, Stance
from support.virtual_time import VirtualTimeLoop

RUNS = 200


class Satellite(Arbiter):
    """An arbiter that is its own socket. Its "audio" is just the clarity."""

    def __init__(self, home, host, allow_from=("private",), **options):
        super().__init__(allow_from, **options)
        self.home, self.address, self.inbox, self._socket = home, (host, 10700), deque(), self
        self.waits_s, self.sent = [], []
        self.latest_audio = lambda: 0
        self.away = (0, 0)  # from and until when it is frozen

    @property
    def is_away(self):
        return self.away[0] <= self.home.loop.time() < self.away[1]

    def hear(self, at_s, clarity, word="okay_nabu"):
        def answer():
            self.waits_s.append(self.home.loop.time() - at_s)

        self.home.loop.call_at(at_s, lambda: self.decide(word, clarity, answer))

    def _advance(self, **more):
        if self.is_away:
            self.home.loop.call_at(self.away[1] + 1e-6, lambda: self._advance(**more))
        else:
            super()._advance(**more)

    def sendto(self, datagram, address):
        self.sent.append(datagram)
        home = self.home
        if (peer := home.satellites.get(address)) and home.chance.random() >= home.loss:
            home.loop.call_later(home.chance.uniform(0.001, 0.015), peer.arrive, datagram, self.address)

    def arrive(self, datagram, sender):
        self.inbox.append((datagram, sender))
        self._advance()

    def recvfrom(self, _):
        if not self.inbox:
            raise BlockingIOError
        return self.inbox.popleft()


class Home:
    def __init__(self, count, seed=0, loss=0, **options):
        self.loop, self.chance, self.loss = VirtualTimeLoop(), random.Random(seed), loss
        self.loop.set_exception_handler(lambda _, context: pytest.fail(str(context)))
        self.all = [Satellite(self, f"192.168.1.{number + 1}", **options) for number in range(count)]
        self.satellites = {each.address: each for each in self.all}
        for each in self.all:
            each.peers = frozenset(self.satellites) - {each.address}

    def run(self):
        """Which satellites answered."""
        self.loop.run_until_complete(asyncio.sleep(10))
        self.loop.close()
        return [index for index, each in enumerate(self.all) if each.waits_s]


@pytest.fixture(autouse=True)
def audio_is_its_clarity(monkeypatch):
    monkeypatch.setattr(arbiter, "clarity_db", float)


def test_the_clearest_of_those_that_hear_it_within_150_ms_answers_alone_and_within_200_ms():
    for seed in range(RUNS):
        home = Home(2 + seed % 4, seed)
        hearing = home.chance.sample(range(len(home.all)), home.chance.randint(1, len(home.all)))
        for clarity, index in enumerate(hearing):
            home.all[index].hear(home.chance.uniform(0, 0.15), clarity)
        assert home.run() == hearing[-1:], seed
        assert home.all[hearing[-1]].waits_s[0] <= 0.2001, seed


@pytest.mark.parametrize(
    ("clarity", "detected_at_s", "answering", "most_s"),
    [(9, 0.33, 1, 0.04), (9, None, 0, 0.39), (0.5, None, 0, 0.2001)],
)
def test_a_peer_that_hears_something_clearer_is_given_longer_to_detect_it(clarity, detected_at_s, answering, most_s):
    far, near = (home := Home(2)).all
    near.latest_audio = lambda: clarity
    far.hear(0, 1)
    if detected_at_s:
        near.hear(detected_at_s, clarity)
    assert home.run() == [answering]
    assert home.all[answering].waits_s[0] <= most_s


def test_exactly_one_answers_however_late_the_others_hear_it():
    for seed in range(RUNS):
        home = Home(3, seed)
        for each in home.all:
            each.hear(home.chance.uniform(0, home.chance.choice([0.25, 1.9])), home.chance.choice([1, 1, 2]))
        assert len(home.run()) == 1, seed


@pytest.mark.parametrize(("loss", "most_doubles"), [(0.2, 2), (0.6, RUNS), (1, RUNS)])
def test_somebody_answers_whatever_is_lost(loss, most_doubles):
    doubles = 0
    for seed in range(RUNS):
        home = Home(3, seed, loss)
        for clarity, each in enumerate(home.all):
            each.hear(home.chance.uniform(0, 0.15), clarity)
        answered = home.run()
        assert answered, seed
        doubles += len(answered) > 1
    assert doubles <= most_doubles


def test_another_answers_if_the_best_freezes_at_any_moment_and_it_stays_silent_when_it_thaws():
    for frozen_ms in range(0, 180, 5):
        best, other, _ = (home := Home(3, frozen_ms)).all
        best.hear(0, 9)
        other.hear(0, 1)
        best.away = frozen_ms / 1000, 3
        assert home.run() == [1], frozen_ms
        assert other.waits_s[0] <= max(0.2001, frozen_ms / 1000 + 0.13)


def test_a_satellite_that_is_alone_answers_at_once_and_sends_nothing():
    (alone,) = (home := Home(1)).all
    alone.hear(0, 1)
    home.run()
    assert (alone.waits_s, alone.sent) == ([0], [])


def test_a_muted_peer_is_not_waited_for():
    hearing, muted = (home := Home(2)).all
    muted.can_answer = lambda: False
    hearing.hear(0, 1)
    assert home.run() == [0]
    assert hearing.waits_s[0] < 0.04


def test_the_best_gives_way_if_it_is_muted_meanwhile():
    best, other, _ = (home := Home(3)).all
    best.can_answer = lambda: home.loop.time() < 0.1
    best.hear(0, 9)
    other.hear(0, 1)
    assert home.run() == [1]


@pytest.mark.parametrize(
    ("standing", "at_s", "answered"),
    [("is_ringing", 0.1, [1]), ("is_ringing", 0.3, [1]), ("is_ringing", 1, [0, 1]), ("has_assistant", 0.1, [1])],
)
def test_one_that_rings_or_alone_has_an_assistant_goes_before_a_nearer_one(standing, at_s, answered):
    near, far = (home := Home(2)).all
    far.standing = lambda: Rank(**{standing: True})
    near.hear(0, 9)
    far.hear(at_s, 1)
    assert home.run() == answered


@pytest.mark.parametrize(
    ("word", "at_s", "answered"), [("ok_nabu_v0.1", 0, [0]), ("alexa", 0, [0, 1]), ("okay_nabu", 3, [0, 1])]
)
def test_only_one_word_at_one_time_is_contested(word, at_s, answered):
    first, second = (home := Home(2)).all
    first.hear(0, 9)
    second.hear(at_s, 1, word)
    assert home.run() == answered


def test_one_that_home_assistant_has_chosen_answers_and_the_others_yield():
    chosen, nearer = (home := Home(2)).all
    chosen._never_yields = True
    nearer.hear(0, 9)
    chosen.hear(0.1, 1)
    chosen.peers |= {("192.168.1.9", 1)}
    nearer.peers |= {("192.168.1.9", 1)}
    assert home.run() == [0]


@pytest.mark.parametrize(
    ("sender", "stance", "most_s"), [("192.168.1.7", Stance.ANSWERS, 0.2001), ("192.168.1.2", Stance.BIDS, 1.02)]
)
def test_a_stranger_is_not_heard_and_a_peer_that_bids_for_ever_costs_a_second(sender, stance, most_s):
    ours, _ = (home := Home(2, allow_from=["192.168.1.2"])).all
    ours.hear(0, 1)

    def meddle():
        word = Message.decode(ours.sent[0]).word
        ours.arrive(Message(stance, word, Rank(True, True, 9999, 0)).encode(), (sender, 10700))

    for at_ms in range(5, 5000, 20):
        home.loop.call_at(at_ms / 1000, meddle)
    assert home.run() == [0]
    assert ours.waits_s[0] <= most_s


def test_any_datagram_is_a_message_that_encodes_the_same_or_is_none():
    chance, good = random.Random(0), Message(Stance.DEFERS, 7, Rank(False, True, -250, 2**32 - 1))
    assert Message.decode(good.encode()) == good
    for _ in range(5000):
        datagram = bytearray(good.encode() + bytes(2))[: chance.choice([19, 19, chance.randrange(22)])]
        for at in chance.sample(range(len(datagram)), min(2, len(datagram))):
            datagram[at] = chance.choice([0, 1, 4, 5, 255])
        if message := Message.decode(bytes(datagram)):
            assert len(datagram) == 19
            assert Message.decode(message.encode()) == message
