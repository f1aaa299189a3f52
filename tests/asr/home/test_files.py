"""Home and sentence files, as people save and type them."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nookvox.asr.home.files import read_home, read_sentences
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.asr.home.names import Home
from nookvox.core.errors import SettingsError
from rig.tools import ROOT
from support.command import nookvox

HOME = """\
areas:
  - Küche
floors: []
entities:
  - name: Off
    domain: light
    aliases:
      - 101
    area: Küche
"""
SENTENCES = """\
language: en
intents:
  Brew:
    data:
      - sentences:
          - brew {drink} [{switch}]
lists:
  drink:
    values: [café crème, 7]
  switch:
    values: [on, off]
"""
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "untidy": lambda text: ("---\n# mine\n\n" + text.replace("\n", "  \n").rstrip()).encode(),
}


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sayable(folder):
    return CommandMatcher("haw", read_sentences([folder])["en"], Home())


@pytest.mark.parametrize("saved", SAVED)
def test_however_it_was_saved(tmp_path, saved):
    home = read_home(write(tmp_path / "home.yaml", SAVED[saved](HOME)))
    assert (home.areas, home.entities[0].name, home.entities[0].aliases) == ([["Küche"]], "Off", ["101"])
    write(tmp_path / "mine" / "x", "")
    write(tmp_path / "mine" / "EN_us" / "Brew.YML", SAVED[saved](SENTENCES))
    write(tmp_path / "mine" / "EN_us" / "._Brew.yaml", b"\0\5")
    matcher = sayable(tmp_path / "mine")
    assert matcher.command("Brew café crème off.")
    assert matcher.command("brew 7")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("domain: light", "domain: Light"),
        ("floors: []", "floors:"),
        ("floors: []\n", ""),
        ("aliases:\n      - 101", "aliases: 101"),
        ("areas:\n  - Küche", "areas: Küche"),
        ("  - Küche", "  - name: Küche"),
        ("  - Küche", "  - Küche\n  -"),
        ("name: Off", "name: ' Off '"),
    ],
)
def test_however_it_was_typed(tmp_path, old, new):
    clean = read_home(write(tmp_path / "clean.yaml", HOME))
    assert read_home(write(tmp_path / "typed.yaml", HOME.replace(old, new))) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HOME.encode("cp1252"), "not UTF-8"),
        (HOME.replace("    domain", "\tdomain"), "line 6.*tabs"),
        (HOME.replace("entities", "entites"), "entites: there is no such key"),
        (HOME.replace("    domain: light\n", ""), "item 1 > domain: this key is missing"),
        (HOME.replace("domain: light", "domain: light.bed"), "one word"),
        (HOME + "areas: [Hall]\n", 'line 10: "areas" is given twice'),
        (HOME.replace("domain: ", "domain:\xa0"), "no-break space"),
        ("", "empty"),
        ("Kitchen", "YAML with keys"),
        ("[" * 600, "nested"),
        ("#" * 5_000_000, "limit of 4 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_a_mistake_in_a_home_is_named(tmp_path, content, cause):
    with pytest.raises(SettingsError, match=f"home.yaml.*{cause}"):
        read_home(write(tmp_path / "home.yaml", content))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{drink}", "{drinks}", "{drinks} is not among the lists"),
        ("[{switch}]", "[{switch}", "brackets do not match"),
        ("[{switch}]", "{switch}]", "brackets do not match"),
        ("brew {", "[please] brew {", "quotes"),
        ("intents", "intent", '"intent" is not a key'),
        ("- sentences", "- sentence", "sentences: this key is missing"),
        ("values: [on, off]", "range: {from: 9, to: 1}", "from is more than to"),
        ("values: [on, off]", "value: [on, off]", "a list needs values"),
        ("values: [on, off]", "values: ['a {switch}']", "refers to itself"),
    ],
)
def test_a_mistake_in_sentences_is_named(tmp_path, old, new, cause):
    write(tmp_path / "en" / "brew.yaml", SENTENCES.replace(old, new))
    with pytest.raises(SettingsError, match=f"brew.yaml.*{re.escape(cause)}"):
        sayable(tmp_path)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(SENTENCES)), st.integers(0, 9), st.text("[]{}()<>|;:,-'\"&*\\ \n\ta1.", max_size=4))
def test_no_slip_of_the_hand_gives_anything_but_a_message(tmp_path, at, cut, typed):
    write(tmp_path / "en" / "brew.yaml", SENTENCES[:at] + typed + SENTENCES[at + cut :])
    try:
        assert not sayable(tmp_path).command("something else")
    except SettingsError as error:
        assert "brew.yaml" in str(error)


def test_sentences_with_a_rule_that_home_assistant_removed_are_left_out_with_the_cure(tmp_path):
    write(
        tmp_path / "en" / "air.yaml",
        "intents: {Air: {data: [{sentences: [air <area>, air out <area>, air the house]}]}}",
    )
    matcher = CommandMatcher("en", read_sentences([tmp_path])["en"], Home(areas=["Kitchen"]))
    (warning,) = set(matcher.grammar.left_out.values())
    assert re.search(r"air\.yaml: left out.*<area>.*Write \{area\}", warning)
    assert (matcher.command("Air the house").intent, matcher.command("Air kitchen")) == ("Air", None)


@pytest.mark.parametrize(
    "text",
    [
        "expansion_rules: {here: (here|in <area>)}",
        "expansion_rules: {x: '(a|b'}",
        "lists: {x: {values: ['Smiley :(']}}",
    ],
)
def test_a_rule_or_value_that_cannot_be_used_costs_only_itself(tmp_path, text):
    write(tmp_path / "en" / "a.yaml", text)
    matcher = CommandMatcher("en", read_sentences([tmp_path])["en"], Home(triggers=["<turn> on party mode"]))
    assert matcher.command("What time is it?")
    assert not matcher.command("Turn on party mode")


def test_what_home_assistant_tolerates_in_a_linked_folder(tmp_path):
    text = "common: &common {sentences: ['dim to {brightness}']}\nlists: {brightness: {range: {to: 255}}}\n"
    write(tmp_path / "real" / "a.yaml", text + "intents: {Unused: {}, Dim: {data: [{<<: [*common]}]}}")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "en").symlink_to(tmp_path / "real")
    assert CommandMatcher("en", read_sentences([tmp_path / "mine"])["en"], Home()).command("Dim to 200")


def test_the_manuals_examples_work(tmp_path):
    home, tea = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/reference/your-home.md").read_text())
    write(tmp_path / "en" / "tea.yaml", tea)
    matcher = CommandMatcher("en", read_sentences([tmp_path])["en"], read_home(write(tmp_path / "home.txt", home)))
    assert matcher.command("Brew two cups of rooibos for the plumber")
    assert matcher.command("Turn on the night light in the bedroom")


@pytest.mark.parametrize(
    ("flag", "name", "cause"),
    [
        ("--home", "none.yaml", "No such file"),
        ("--sentences-dir", "none", "no such folder"),
        ("--sentences-dir", ".", "not in a language's folder"),
        ("--hass-token-file", "loose.yaml", "and nothing else"),
        ("--hass-token-file", "eyJ.a.b", "was given a token"),
    ],
)
def test_the_service_does_not_start_over_a_mistake(tmp_path, flag, name, cause):
    write(tmp_path / "loose.yaml", SENTENCES)
    result = nookvox("asr", "--no-zeroconf", "--uri", "127.0.0.1:0", flag, tmp_path / name)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
