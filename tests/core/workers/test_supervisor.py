"""Plans, retries and stepping down, with real worker processes around a fake engine."""

import asyncio
from dataclasses import replace
from functools import partial

import pytest

from nookvox.core.errors import EngineError
from nookvox.core.workers import supervisor as supervisor_module
from nookvox.core.workers.launch import Candidate, Launch
from nookvox.core.workers.process import WorkerProcess
from nookvox.core.workers.supervisor import Supervisor
from rig.tools import ROOT
from support.fake_engine import FakeEngine


def plan(name, fault=None):
    engine, environment = "support.fake_engine:FakeEngine", {"PYTHONPATH": str(ROOT / "tests")}
    limit_s = 1 if fault == "hang" else 60
    return Candidate(name, partial(Launch, name, engine, (name, fault), "asr", environment, limit_s))


@pytest.fixture
async def start():
    started = []

    async def start(*plans):
        started.append(Supervisor("asr", plans))
        await started[-1].start()
        return started[-1]

    yield start
    for supervisor in started:
        await supervisor.stop()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("build", "RuntimeError: unsupported operator Foo"),
        ("abort", "after saying: memory access fault"),
        ("hang", "the engine hung"),
        ("nonsense", "the answer is wrong"),
        ("import", "cannot import a_module_that_moved"),
    ],
)
async def test_a_failed_plan_gives_one_line_with_its_first_cause_and_the_next_serves(start, caplog, fault, cause):
    supervisor = await start(plan("gpu", fault), plan("cpu"))
    assert await supervisor.call(FakeEngine.name) == "cpu"
    (line,) = caplog.messages
    assert line.startswith("asr: gpu failed")
    assert cause in line
    (note,) = supervisor.health().notes
    assert note.startswith("gpu failed")
    assert cause in note


async def test_when_no_plan_passes_the_first_cause_comes_first(start):
    with pytest.raises(EngineError, match=r"^asr: gpu: RuntimeError: unsupported .* cpu: .*pip install \"\.\[asr\]\""):
        await start(plan("gpu", "build"), plan("cpu", "import"))


@pytest.mark.parametrize(
    ("how", "sign"), [("python", "MemoryError"), ("c++", "bad_alloc"), ("onnx", "alloc"), ("rust", "4096")]
)
async def test_too_little_memory_is_told_with_what_to_choose(start, how, sign):
    launch = replace(plan("cpu").prepare(), memory_advice="Choose a smaller model")
    supervisor = await start(Candidate("cpu", lambda: launch))
    with pytest.raises(EngineError, match=rf"^there is too little memory \(.*{sign}.*\)\. Choose a smaller model$"):
        await supervisor.call(FakeEngine.use_too_much_memory, how)
    assert await supervisor.call(FakeEngine.name) == "cpu"


async def test_a_lack_of_memory_that_the_engine_survived_is_not_blamed_for_a_later_crash():
    worker = await WorkerProcess.start(plan("cpu").prepare())
    await worker.call("say", "failed to allocate a cache, so there is none")
    with pytest.raises(EngineError, match=r"crashed .* after saying: a bad pointer$"):
        await worker.call("say", "a bad pointer", True)
    await worker.stop()


async def test_a_fatal_request_is_tried_twice_and_repeated_crashes_step_down(start, tmp_path):
    supervisor, tally = await start(plan("gpu"), plan("cpu")), tmp_path / "tally"
    with pytest.raises(EngineError, match="exited with status 3"):
        await supervisor.call(FakeEngine.crash, tally)
    assert tally.read_text() == "xx"
    assert await supervisor.call(FakeEngine.name) == "gpu"

    with pytest.raises(EngineError):
        await supervisor.call(FakeEngine.crash, tally)
    assert await supervisor.call(FakeEngine.name) == "cpu"
    assert supervisor.health().notes == ("gpu failed: the engine exited with status 3.",)


async def test_an_exception_costs_the_worker_only_if_the_self_test_then_fails(start):
    supervisor = await start(plan("gpu"), plan("cpu"))
    with pytest.raises(EngineError, match="IndexError: an odd request"):
        await supervisor.call(FakeEngine.stumble)
    assert supervisor.health().restarts == 0

    with pytest.raises(EngineError, match="fallen off the bus"):
        await supervisor.call(FakeEngine.lose_gpu)
    assert await supervisor.call(FakeEngine.lose_gpu) == "cpu"


async def test_a_caller_that_leaves_gives_up_its_place_and_its_answer(start, tmp_path):
    supervisor = await start(plan("cpu"))
    running = asyncio.create_task(supervisor.call(FakeEngine.stumble))
    waiting = asyncio.create_task(supervisor.call(FakeEngine.crash, tmp_path / "tally"))
    await asyncio.sleep(0)
    running.cancel()
    waiting.cancel()
    assert await supervisor.call(FakeEngine.name) == "cpu"
    assert not (tmp_path / "tally").exists()


async def until_begun(tally, tries=1):
    async with asyncio.timeout(30):
        while not (tally.exists() and tally.stat().st_size >= tries):
            await asyncio.sleep(0.01)


async def test_a_person_interrupts_a_file_which_then_begins_again(start, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor_module, "AFTER_PERSON_S", 0.05)
    supervisor, first, second = await start(plan("cpu")), tmp_path / "first", tmp_path / "second"
    files = asyncio.gather(
        *(supervisor.call_when_free(FakeEngine.long_work, *each) for each in ((first, 2), (second, 1)))
    )
    await until_begun(first)
    assert await supervisor.call(FakeEngine.name) == "cpu"
    assert not second.exists()
    assert await files == ["done", "done"]
    assert (first.read_text(), supervisor.health().restarts) == ("xx", 0)


async def test_work_whose_caller_has_left_is_given_up(start, tmp_path):
    supervisor, tally = await start(plan("cpu")), tmp_path / "tally"
    running = asyncio.create_task(supervisor.call(FakeEngine.long_work, tally, 2))
    await until_begun(tally)
    running.cancel()
    assert await supervisor.call(FakeEngine.name) == "cpu"
    assert (tally.read_text(), supervisor.health().restarts) == ("x", 0)


async def test_a_file_whose_call_has_not_reached_the_worker_gives_way_too(start, tmp_path):
    supervisor, tally = await start(plan("cpu")), tmp_path / "tally"
    file = asyncio.create_task(supervisor.call_when_free(FakeEngine.long_work, tally, 2))
    await asyncio.sleep(0)
    assert await supervisor.call(FakeEngine.name) == "cpu"
    file.cancel()
    assert not tally.exists()


async def test_people_who_never_stop_let_one_file_at_a_time_through(start, monkeypatch):
    monkeypatch.setattr(supervisor_module, "MAX_GIVING_WAY_S", 0.1)
    monkeypatch.setattr(supervisor_module, "AFTER_PERSON_S", 0.05)
    supervisor, order = await start(plan("cpu")), []

    async def person():
        while order.count("file") < 3:
            await supervisor.call(FakeEngine.name)
            order.append("person")

    async def file():
        await supervisor.call_when_free(FakeEngine.name)
        order.append("file")

    async with asyncio.timeout(30):
        await asyncio.gather(person(), person(), file(), file(), file())
    assert "file file" not in " ".join(order)
