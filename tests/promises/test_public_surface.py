"""Everything that a release made public is still there."""

import pytest

from promises import facts, live_surface, static_surface
from promises.installation import RELEASES, TODAY
from rig.network import Network

STATIC = ("command-line", "settings", "probe", "installing")
LIVE = ("satellite", "wyoming", "http")

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return static_surface.observe(TODAY, tmp_path_factory.mktemp("static"))


@pytest.fixture(scope="module")
def live(models, tmp_path_factory):
    with Network() as network:
        return live_surface.observe(TODAY, network.add_host("kitchen"), tmp_path_factory.mktemp("live"))


def assert_kept(release, subject, today):
    promised = facts.read(release / f"surface/{subject}.txt")
    assert promised
    lost = sorted(promised - today[subject])
    assert not lost, "\n".join([f"true of {release.name}, and no longer:", *lost])


@pytest.mark.parametrize("subject", STATIC)
def test_the_installed_product(release, subject, static):
    assert_kept(release, subject, static)


@pytest.mark.parametrize("subject", LIVE)
def test_the_running_roles(release, subject, live):
    assert_kept(release, subject, live)
