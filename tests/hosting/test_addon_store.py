"""What script/build-addons assembles keeps the Supervisor's rules, as of its release 2026.08."""

import re
import subprocess
import tomllib
from pathlib import PurePath

import pytest
import yaml
from PIL import Image

from nookvox.core import limits
from nookvox.hosting.addon_settings import OPTION_SECTIONS, addon_settings
from rig.process import environment
from rig.tools import ROOT

URL = "https://example.org/someone/nookvox"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
ADDONS = {"services": "nookvox", "satellite": "nookvox-satellite"}

REQUIRED = {"name": str, "version": str, "slug": str, "description": str, "arch": list}
# The Supervisor drops a key that it does not know, in silence. It knows more than these, but most grant a privilege.
OPTIONAL = {
    **dict.fromkeys(("audio", "homeassistant_api", "host_network", "ingress", "ingress_stream"), bool),
    **dict.fromkeys(("backup_exclude", "discovery", "map"), list),
    **dict.fromkeys(("environment", "options", "ports", "schema"), dict),
    **dict.fromkeys(("ingress_port", "timeout"), int),
    **dict.fromkeys(("panel_icon", "url"), str),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    subprocess.run([ROOT / "script/build-addons", folder], env=environment({"STORE_URL": URL}), check=True)
    return folder


@pytest.fixture(params=ADDONS)
def addon(request):
    return request.param


@pytest.fixture
def folder(store, addon):
    return store / ADDONS[addon]


@pytest.fixture
def manifest(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())


def fits(value, kind):
    if isinstance(kind, list):
        return isinstance(value, list) and all(fits(each, kind[0]) for each in value)
    if choices := re.fullmatch(r"list\((.*)\)", kind):
        return value in choices[1].split("|")
    name, low, high = re.fullmatch(r"(bool|str|float)(?:\(([\d.]+),([\d.]+)\))?", kind).groups()
    size = len(value) if isinstance(value, str) else value
    return type(value).__name__ == name and (low is None or float(low) <= size <= float(high))


def test_the_store_holds_two_addons_and_says_where_it_is(store):
    assert yaml.safe_load((store / "repository.yaml").read_text()) == {"name": "nookvox", "url": URL}
    assert sorted(path.parent.name for path in store.rglob("config.*")) == sorted(ADDONS.values())
    assert f"`{URL}#store`" in (store / "README.md").read_text()


def test_a_folder_with_other_files_is_not_replaced(tmp_path):
    (tmp_path / "mine.txt").touch()
    result = subprocess.run([ROOT / "script/build-addons", tmp_path], capture_output=True, text=True)
    assert result.returncode == 1
    assert "holds other files" in result.stderr
    assert (tmp_path / "mine.txt").exists()


def test_the_manifest_keeps_the_rules(manifest, addon):
    assert set(REQUIRED) <= set(manifest)
    assert {key: type(value) for key, value in manifest.items()}.items() <= (REQUIRED | OPTIONAL).items()
    assert re.fullmatch(r"[-_.A-Za-z0-9]+", manifest["slug"])
    assert manifest["slug"].replace("_", "-") == ADDONS[addon]  # the satellite works out the other's host name
    assert manifest["arch"] == ["aarch64", "amd64"]
    assert manifest["discovery"] == ["wyoming"]
    assert manifest["map"] == [{"type": "share"}]
    assert manifest.get("ports", {}) in ({}, {"10300/tcp": None})
    assert (manifest.get("audio"), manifest.get("host_network"), manifest.get("homeassistant_api")) == {
        "services": (None, None, True),
        "satellite": (True, True, None),
    }[addon]
    assert addon == "satellite" or limits.DRAIN_S < manifest["timeout"] <= 300


def test_backups_leave_out_the_models_and_nothing_that_users_chose(manifest):
    def is_left_out(name):
        return any(PurePath("/addons/data/local_nookvox", name).match(glob) for glob in manifest["backup_exclude"])

    assert is_left_out("models") and is_left_out("cache")
    assert not any(map(is_left_out, ["", "options.json", "satellite", "satellite/10700/memory.json"]))


def test_every_option_has_a_type_reaches_its_setting_and_is_explained(manifest, folder, addon, tmp_path):
    options = manifest["options"]
    assert list(options) == list(manifest["schema"])
    assert all(fits(options[name], kind) for name, kind in manifest["schema"].items())
    assert set(options) - {"debug", "learn_home"} == set(OPTION_SECTIONS[addon])
    settings = addon_settings(addon, options, tmp_path, tmp_path, "http://127.0.0.1:1", "token")
    for name, section in OPTION_SECTIONS[addon].items():
        assert getattr(settings, section).model_dump(exclude_unset=name != "voice")[name] == options[name]
    assert settings.web.uri.endswith(f":{manifest['ingress_port']}")
    assert (folder / "translations/en.yaml").exists()
    for file in (folder / "translations").iterdir():
        texts = yaml.safe_load(file.read_text())
        assert list(texts["configuration"]) == list(options), file.name
        assert all(set(text) == {"name", "description"} for text in texts["configuration"].values())
        assert set(texts.get("network", {})) == set(manifest.get("ports", {}))


def test_the_folder_builds_on_its_own(folder):
    dockerfile = (folder / "Dockerfile").read_text()
    for sources in re.findall(r"(?m)^COPY (.+) \S+$", dockerfile):
        assert all(any(folder.glob(source)) for source in sources.split()), sources
    assert "\nHEALTHCHECK " in dockerfile
    assert "BUILD_FROM" not in dockerfile  # it has no default any more
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert (folder / "DOCS.md").exists()
    with Image.open(folder / "icon.png") as icon:
        assert (icon.format, icon.size) == ("PNG", (128, 128))


def test_the_version_has_one_source(manifest, folder):
    assert manifest["version"] == VERSION
    assert [wheel.name for wheel in folder.glob("*.whl")] == [f"nookvox-{VERSION}-py3-none-any.whl"]
    places = ["addon", "config", "docker", "satellite", "script", "services", ".github", "README.md"]
    search = ["git", "grep", "--files-with-matches", "--word-regexp", "--fixed-strings", VERSION, "--", *places]
    result = subprocess.run(search, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize("lock", ["services", "satellite"])
def test_what_is_shipped_has_the_versions_that_were_tested(lock):
    def pins(name):
        return set(re.findall(r"(?m)^[\w.-]+==\S+", (ROOT / f"requirements/{name}.txt").read_text()))

    assert pins(lock) <= pins("test")


def test_the_shipped_locks_together_hold_everything():
    services, satellite, run = (
        set(re.findall(r"(?m)^([\w.-]+)==", (ROOT / f"requirements/{name}.txt").read_text()))
        for name in ("services", "satellite", "run")
    )
    assert services | satellite == run, "run script/lock"
