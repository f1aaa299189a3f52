"""nookvox on a failing SD card. Here all files are damaged at once; tests/slow takes each in turn."""

import json

import pytest

from support.bad_card import (
    CACHES,
    DAMAGES,
    KEY_FILE,
    MANIFESTS,
    MEMORY,
    MODEL_FILES,
    SET_ASIDE,
    WITH_SPARE,
    WORDS,
    Kitchen,
    copied,
    damage,
    furnish,
)
from support.command import NOOKVOX, nookvox
from support.speech import speak


@pytest.fixture(scope="module")
def furnished(models, tmp_path_factory):
    return furnish(tmp_path_factory.mktemp("card") / "data")


@pytest.fixture
def folder(furnished, tmp_path):
    return copied(furnished, tmp_path / "data")


@pytest.mark.parametrize("how", DAMAGES)
def test_it_runs_says_what_it_set_aside_and_stays_muted(furnished, folder, how):
    has_spares = how != "emptied"
    spares = [] if has_spares else [f"{name}.spare" for name in WITH_SPARE]
    contents = {name: damage(folder, name, how) for name in (*SET_ASIDE, *spares, *MANIFESTS, *WORDS, *CACHES)}

    with Kitchen(folder) as kitchen:
        kitchen.wait_until_it_works()
        state, on_the_page = kitchen.command("stop"), kitchen.page_problems()

    for name in SET_ASIDE:
        assert f"{folder / name} is damaged" in kitchen.process.log
        assert f"set aside as {folder / name}.damaged" in on_the_page
        assert (folder / f"{name}.damaged").read_bytes() == contents[name]
    assert state["muted"]
    assert (state["volume"], state["has_key"]) == ((35, True) if has_spares else (100, False))
    if has_spares:
        for name in ("identity.json", KEY_FILE):
            assert json.loads((folder / name).read_text()) == json.loads((furnished / name).read_text())


def test_a_wrong_letter_in_the_mute_switchs_name_does_not_unmute(folder):
    (folder / f"{MEMORY}.spare").unlink()
    (folder / MEMORY).write_text((folder / MEMORY).read_text().replace("muted_here", "mutgd_here"))
    with Kitchen(folder) as kitchen:
        assert kitchen.command("stop")["muted"]


def test_with_damaged_models_and_no_network_it_runs_and_says_which(folder):
    for name in (MODEL_FILES[0], MODEL_FILES[-1]):
        damage(folder, name, "truncated")
    with Kitchen(folder) as kitchen:
        assert [kitchen.roles[role] for role in ("wake", "asr", "tts")] == ["ok", "failing", "failing"]
        problems = kitchen.page_problems()
    assert "model.bin" in problems
    assert "onnx.json" in problems


READ_ONLY = "mount --bind -o ro {folder} {folder}"
FULL = (
    "mv {folder} {folder}.whole; mkdir {folder}; mount -t tmpfs -o size=16m card {folder};"
    "cp -a {folder}.whole/. {folder}; cat /dev/zero > {folder}/filler 2>/dev/null || true"
)


@pytest.mark.parametrize(("mount", "cause"), [(READ_ONLY, "cannot write to"), (FULL, "is full")], ids=["ro", "full"])
def test_on_a_disk_that_takes_nothing_it_warns_obeys_and_answers(folder, mount, cause):
    (folder / "identity.json").unlink()
    (folder / "identity.json.spare").unlink()
    for pattern in CACHES:
        next(folder.glob(pattern)).unlink()
    with Kitchen(folder, mount.format(folder=folder)) as kitchen:
        kitchen.wait_until_it_works()
        assert cause in kitchen.process.log
        assert cause in kitchen.page_problems()
        assert not kitchen.command("unmute")["muted"]
        kitchen.microphone.say(speak(0.5, "Okay Nabu.", 0.5, "What time is it?"))
        kitchen.process.wait_for_log("Answer: ")
        if mount == READ_ONLY:
            assert kitchen.host.run([NOOKVOX, "ctl", "volume", "20", "--data-dir", folder]).stdout == "20\n"


def test_only_the_users_own_settings_file_stops_it(tmp_path):
    (settings := tmp_path / "nookvox.toml").write_text("[satellite\n")
    result = nookvox("run", "--config", settings)
    assert result.returncode == 1
    assert str(settings) in result.stderr
