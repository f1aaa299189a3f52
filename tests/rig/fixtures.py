"""The rig as a pytest plugin: its fixtures, the logs of failed tests, and the rules on skipping."""

import os
import random
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from rig.home_assistant import HomeAssistant
from rig.network import Network
from rig.process import Argv, Process
from rig.sound_card import SoundCard
from rig.tools import Unavailable

LOG_LINES = 150


@pytest.fixture
def spawn() -> Iterator[Callable[..., Process]]:
    """Starts programs outside any namespace, and ends them after the test."""
    with ExitStack() as stack:

        def start(argv: Argv, **options: Any) -> Process:
            return stack.enter_context(Process(argv, **options))

        yield start


@pytest.fixture
def network() -> Iterator[Network]:
    with Network() as network:
        yield network


@pytest.fixture
def home_assistant(network: Network, tmp_path: Path) -> HomeAssistant:
    return HomeAssistant(network.add_host("homeassistant"), tmp_path / "home-assistant")


@pytest.fixture
def sound_card() -> Iterator[SoundCard]:
    with SoundCard() as card:
        yield card


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--shuffle", type=int, metavar="SEED", help="Run the files, and the tests of each, in random order."
    )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if (seed := config.getoption("--shuffle")) is not None:
        items.sort(key=lambda item: [random.Random(f"{seed} {part}").random() for part in (item.path, item.nodeid)])


def pytest_itemcollected(item: pytest.Item) -> None:
    if "sound_card" in getattr(item, "fixturenames", ()):
        item.add_marker("sound_card")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    Process.recent[:] = [process for process in Process.recent if not process.closed]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo and isinstance(call.excinfo.value, Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, str(call.excinfo.value))
    _forbid_skip_in_ci(report)
    if report.failed:
        for process in Process.recent:
            status = "running" if process.running else f"status {process.returncode}"
            if lines := process.log.splitlines()[-LOG_LINES:]:
                report.sections.append((f"log of {process.name} ({status})", "\n".join(lines)))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _forbid_skip_in_ci(report)
    return report


def pytest_unconfigure() -> None:
    for process in Process.recent:
        process.close()


def _forbid_skip_in_ci(report: pytest.TestReport | pytest.CollectReport) -> None:
    # pytest reports an expected failure as a skip, though that test did run.
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"Under CI no test may skip: {reason}"
