"""A change of model that never finishes: it is cancelled, cut short by a stop, or taken up by no service."""

import asyncio
from types import SimpleNamespace

import pytest

from nookvox.core.health import Health
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background, forever
from nookvox.core.workers.launch import ActivePlan
from nookvox.hosting import chosen_service
from nookvox.hosting.chosen_service import ChosenService
from nookvox.hosting.engines import catalogues
from nookvox.models.choices import ChoiceFile, Request
from nookvox.web.dashboard import model_manager
from nookvox.web.roles import Status


class Named:
    """A service whose model loads at once, unless it is called "endless"."""

    role, openers = "asr", ()

    def __init__(self, name):
        self.name, self.is_running = name or "usual", False

    async def start(self):
        self.is_running = True
        if self.name == "endless":
            await forever()

    async def stop(self):
        self.is_running = False

    def health(self):
        return Health(True, self.name, plan=ActivePlan(self.name, "cpu"))


@pytest.fixture
def file(tmp_path):
    return ChoiceFile(tmp_path, "asr")


@pytest.fixture
async def start(tmp_path, monkeypatch):
    """Starts a service. Its `built` has all that it has built."""
    monkeypatch.setattr(chosen_service, "CHECK_S", 0.01)
    services = []

    async def start():
        built = [Named(None)]

        async def build(name):
            built.append(Named(name))
            return built[-1]

        services.append(service := ChosenService(built[0], build, tmp_path, None))
        service.built = built
        await service.start()
        return service

    yield start
    for service in services:
        await service.stop()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def running(service):
    return [each.name for each in service.built if each.is_running]


async def test_a_change_is_cancelled_or_overtaken_and_a_second_service_follows(start, file):
    service = await start()
    for instead, result in ((None, "usual"), (Request(name="small"), "small")):
        file.put_request(Request(name="endless"))
        await until(lambda: "endless" in running(service))
        assert service.health().detail == "usual"
        file.put_request(instead)
        await until(lambda result=result: running(service) == [result])
    await until(lambda: file.read().name == "small")
    second = await start()
    assert running(second) == ["small"]
    file.path.unlink()
    await until(lambda: running(service) == running(second) == ["usual"])


async def test_a_model_that_was_loading_when_the_service_ended_is_not_tried_again(start, file):
    file.put_request(Request(name="endless", state="loading"))
    service = await start()
    await until(lambda: file.read().request.state == "failed")
    assert "stopped while it loaded" in file.read().request.error
    assert [each.name for each in service.built] == ["usual"]


async def test_a_request_that_no_service_takes_up_fails_and_says_why(file, tmp_path, monkeypatch):
    async def status(role):
        return Status(role, "ok", Named(None).health())

    monkeypatch.setattr(model_manager, "PICK_UP_S", 0)
    roles, background = SimpleNamespace(status=status), Background()
    await model_manager.ModelManager(tmp_path, catalogues(Settings()), roles, background).use("asr", "small")
    await until(lambda: file.read().request.state == "failed")
    await background.stop()
    assert "Give it the same data folder" in file.read().request.error
