"""When the satellite asks Home Assistant whether its assistant works."""

import asyncio
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from nookvox.core.errors import PeerError
from nookvox.core.tasks import cancel, forever
from nookvox.satellite.health import assistant_watch
from nookvox.satellite.health.assistant_watch import AssistantWatch
from nookvox.satellite.links.protocol import AssistantError
from nookvox.satellite.turn.events import Announced

STEP_S = 0.01


class Satellite:
    """As much of one as the watch uses."""

    def __init__(self):
        self.muted, self.integration, self.problems = False, "esphome", []
        self.is_busy, self.runs = False, 0
        self.refusal = AssistantError("the agent is missing", "intent-agent-not-found")
        self.watch = AssistantWatch(self.run_turn, [])

    def status(self):
        return self

    @contextmanager
    def subscribe(self, callback):
        self.tell = lambda event: callback(SimpleNamespace(event=event, effects=[]))
        yield

    async def run_turn(self, turn):
        if self.is_busy:
            raise PeerError("the satellite is in a turn")
        self.runs += 1
        if self.refusal:
            raise self.refusal
        await forever()

    async def until_problem_is(self, expected):
        async with asyncio.timeout(10):
            while bool(self.watch.problem(True)) != expected:
                await asyncio.sleep(STEP_S)


@pytest.fixture
async def satellite(monkeypatch):
    for name in ("RECHECK_S", "REFUSAL_S"):
        monkeypatch.setattr(assistant_watch, name, STEP_S)
    satellite = Satellite()
    running = asyncio.create_task(satellite.watch.run(satellite))
    await asyncio.sleep(0)
    yield satellite
    await cancel(running)


@pytest.mark.parametrize(("obstacle", "value"), [("muted", True), ("is_busy", True), ("integration", None)])
async def test_a_change_that_cannot_be_checked_at_once_is_checked_later(satellite, obstacle, value):
    before = getattr(satellite, obstacle)
    setattr(satellite, obstacle, value)
    satellite.watch.settings_changed()
    await asyncio.sleep(5 * STEP_S)
    assert satellite.runs == 0
    setattr(satellite, obstacle, before)
    await satellite.until_problem_is(True)


async def test_a_change_waits_until_the_wizard_can_be_over(satellite, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(assistant_watch, "time", SimpleNamespace(monotonic=lambda: now[0]))
    satellite.tell(Announced(None))
    satellite.watch.settings_changed()
    await asyncio.sleep(5 * STEP_S)
    assert satellite.runs == 0
    now[0] += assistant_watch.WIZARD_S + 1
    await satellite.until_problem_is(True)


async def test_no_more_runs_are_made_once_the_assistant_works(satellite):
    satellite.watch.settings_changed()
    await satellite.until_problem_is(True)
    satellite.refusal = None
    await satellite.until_problem_is(False)
    runs = satellite.runs
    await asyncio.sleep(10 * STEP_S)
    assert satellite.runs == runs
