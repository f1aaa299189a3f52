"""Empties, truncates and garbles each stored file in turn."""

import pytest

from support import bad_card
from support.bad_card import DAMAGES, Kitchen, copied, damage, furnish

SPARES = [f"{name}.spare" for name in bad_card.WITH_SPARE]

pytestmark = pytest.mark.parametrize("how", DAMAGES)


@pytest.fixture(scope="module")
def furnished(models, tmp_path_factory):
    return furnish(tmp_path_factory.mktemp("card") / "data")


@pytest.fixture
def folder(furnished, tmp_path):
    return copied(furnished, tmp_path / "data")


@pytest.mark.parametrize("name", [*bad_card.SET_ASIDE, *SPARES, *bad_card.MANIFESTS, *bad_card.WORDS, *bad_card.CACHES])
def test_everything_works_and_nothing_that_matters_is_lost(folder, name, how):
    damage(folder, name, how)
    with Kitchen(folder) as kitchen:
        kitchen.wait_until_it_works()
        state = kitchen.command("stop")
    assert (state["muted"], state["volume"], state["has_key"]) == (True, 35, True)
    assert ("is set aside as" in kitchen.process.log) == (name in bad_card.SET_ASIDE)


@pytest.mark.parametrize("name", bad_card.MODEL_FILES)
def test_a_model_that_cannot_be_fetched_again_stops_only_its_service_and_is_named(folder, name, how):
    damage(folder, name, how)
    with Kitchen(folder) as kitchen:
        failing = [role for role in ("wake", "asr", "tts") if kitchen.roles[role] != "ok"]
        assert failing == ["asr" if "whisper" in name else "tts"]
        assert name.rpartition("/")[2] in kitchen.page_problems()
