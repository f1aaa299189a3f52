"""Each part of a turn's path breaks in turn. The doctor must name it, and nothing once it is mended."""

import re

import pytest

from support.breaks import BREAKS
from support.installed_home import InstalledHome

pytestmark = pytest.mark.sound_card


@pytest.fixture(scope="module")
def home(models, tmp_path_factory):
    with InstalledHome(tmp_path_factory.mktemp("home")) as home:
        yield home


@pytest.mark.parametrize("part", BREAKS)
def test_it_names_the_broken_part(home, part):
    broken, cause = BREAKS[part]
    with broken(home):
        home.wait_until_named(part, cause, by_the_sensor=part != "link")
        status, report = home.doctor()
        assert status == 1
        assert re.search(f"FAIL {part} ", report), report
    home.wait_until_well()
    status, report = home.doctor()
    assert status == 0, report
