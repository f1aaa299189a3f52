"""The docs say what the code does."""

import re
import tomllib

import pytest

from nookvox.core.settings.loader import load_settings
from rig.tools import ROOT
from support.generated_docs import current_files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_generated_parts_are_current():
    stale = [path.name for path, text in current_files().items() if path.read_text() != text]
    assert not stale, "run script/update-docs"


def test_every_line_of_the_example_settings_can_be_switched_on(tmp_path):
    file = tmp_path / "nookvox.toml"
    file.write_text(re.sub(r"(?m)^#(?=\w)", "", (ROOT / "config/nookvox.toml").read_text()))
    settings = load_settings(file)
    assert settings.wake.word_threshold == {"alexa": 0.7}
    assert settings.satellite.awake_wav == tmp_path / "sounds/mine.wav"


def test_every_dependency_has_its_reason_and_licence():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    names = {re.match(r"[\w-]+", requirement)[0] for each in lists for requirement in each} - {"nookvox"}
    first_cells = re.findall(r"(?m)^\| ([^|]+) \|", (ROOT / "docs/dependencies.md").read_text())
    assert names <= set(", ".join(first_cells).split(", "))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
