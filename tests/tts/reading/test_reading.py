"""Written text to spoken text, short of the voice."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.core.errors import SettingsError
from nookvox.core.settings.loader import load_settings
from nookvox.tts.reading.splitter import MAX_PIECE_CHARACTERS
from support.reading import pieces, reader, spoken

LANGUAGES = ["en_US", "de_DE", "fr_FR", "es_ES", "nl_NL"]
HOME_ASSISTANT_UNITS = """
    mVA VA kVA mW W kW MW GW TW BTU/h mvar var kvar J kJ MJ GJ mWh Wh kWh MWh GWh TWh cal kcal Mcal Gcal thm varh kvarh
    kWh/100km Wh/km mi/kWh km/kWh μA mA A μV mV V kV MV ° € $ ¢ °C °F K μs ms s min h d w y mm cm m km in ft yd mi nmi
    mHz Hz kHz MHz GHz mPa Pa hPa kPa bar cbar mbar mmHg inHg inH₂O psi atm dB dBA dBm ft³ CCF MCF m³ L mL gal fl.oz.
    m³/h m³/min m³/s ft³/min L/h L/min L/s gal/h gal/min gal/d mL/s m² cm² km² mm² in² ft² yd² mi² ac ha g kg mg μg oz
    lb st S/cm μS/cm mS/cm lx rpm W/m² BTU/(h⋅ft²) in/d in/h mm/d mm/h g/m³ mg/m³ μg/m³ μg/ft³ p/m³ ppm ppb % mg/dL
    mmol/L Bq/m³ pCi/L ft/s in/s m/min m/s km/h kn mph mm/s bit kbit Mbit Gbit B kB MB GB TB PB EB ZB YB KiB MiB GiB
    TiB PiB EiB ZiB YiB bit/s kbit/s Mbit/s Gbit/s B/s kB/s MB/s GB/s KiB/s MiB/s GiB/s
"""


def readings():
    for line in Path(__file__).with_name("readings.txt").read_text("utf-8").splitlines():
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            language = heading[1]
        elif line and not line.startswith("#"):
            written, _, expected = line.partition(" => ")
            yield language, written.replace("\\n", "\n").replace("\\r", "\r"), expected or written


READINGS = list(readings())


@pytest.mark.parametrize(("language", "written", "expected"), READINGS, ids=[ascii(row[:2]) for row in READINGS])
def test_reading_whole_and_letter_by_letter(language, written, expected):
    assert spoken(written, language) == expected
    assert spoken(list(written), language) == expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_of_home_assistants_units_has_its_own_name(language):
    units = [unit.replace("fl.", "fl. ") for unit in HOME_ASSISTANT_UNITS.split()]
    names = {unit: spoken(f"2.5 {unit}", language).rstrip(".") for unit in units}
    assert [name for name in names.values() if not re.fullmatch(r"[a-zA-Zß-ÿœ' -]+", name)] == []
    unchanged = {unit for unit, name in names.items() if name == f"{spoken('2.5 x', language)[:-2]} {unit}"}
    assert unchanged <= {"bar", "bit", "psi"}
    assert len(set(names.values())) == len(units)


def test_espeaks_names_for_languages_are_understood():
    assert spoken("-5%", "cmn") == spoken("-5%", "zh_CN")
    assert spoken("1 km", "en-gb-x-rp") == "one kilometre"
    assert spoken("1 km", "es-419") == "un kilómetro"


MARKS = [
    *'*_`~#|[]()<>&;:/.,!?-\\"\n\r \xa0$€%°01😀\u200d\0\ud800好。',
    "```",
    "\n\n",
    "1. ",
    "://",
    "www.",
    "](",
    "word " * 70,
    "<think>",
    "</think>",
    "<break",
    "[[",
    "]]",
]
fragments = st.sampled_from([row[1] for row in READINGS]) | st.sampled_from(MARKS) | st.text(max_size=3)


@settings(max_examples=150)
@given(
    st.lists(fragments, max_size=25).map("".join),
    st.sampled_from([*LANGUAGES, "pl_PL", "zh_CN"]),
    st.randoms(use_true_random=True),
)
def test_any_chunking_gives_the_same_speech(text, language, random):
    cuts = sorted(random.choices(range(len(text) + 1), k=random.choice([1, 10, len(text)])))
    chunks = [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    own = {"the kitchen": "the galley"}
    assert pieces(chunks, language, own) == pieces(text, language, own)


@pytest.mark.parametrize(
    "text",
    ["It is on. A", "**It is on.** 😀 **A", "It is 21 °C. A", "# Today\n", "- Milk\n", "[It is on. A", "On\n\nA"],
)
def test_a_piece_is_ready_as_soon_as_its_end_is_certain(text):
    assert len(reader().add(text)) == 1


def test_a_text_without_full_stops_is_not_cut_between_a_number_and_its_unit():
    for padding in range(12):
        assert spoken("x" * padding + " and then it was 5 kWh" * 30).count("five kilowatt hours") == 30


@pytest.mark.parametrize("seed", ["1", "1.000", "*", "[[", "](a", "<b ", "<think ", "a://", ". "])
def test_hostile_text_is_never_held_for_long(seed):
    """The patterns only ever see what is held, which keeps the work linear."""
    one = reader("de_DE")
    assert one.add((seed * 20_000)[:20_000] + " word" * 70)
    assert len("".join(one.finish())) <= MAX_PIECE_CHARACTERS


@pytest.mark.parametrize(
    ("own", "written", "expected"),
    [
        ({"Sonos": "so nos"}, "SONOS, **sonos**, Sonos's, Sonosphere", "so nos, so nos, so nos's, Sonosphere"),
        ({"US": "you ess", "us": "us"}, "US us", "you ess us"),
        ({"Zoé": "zo ay"}, "ZOÉ Zoe\u0301 Zoe Zoéa", "zo ay zo ay Zoe Zoéa"),
        ({"C++": r"see \1", "a.c": "x", "(": "y"}, "C++ abc a.c", r"see \1 abc x"),
        ({"New": "a", "New  York": "b", "b": "c"}, "New York, New\nyork", "b, b"),
        ({"living_room": "lounge", "O'Neil": "oh kneel"}, "living_room O\u2019Neil", "lounge oh kneel"),
        ({"kWh": "units", "°C": "degrees", "TV": ""}, "3 kWh TV 2°C", "3 units 2 degrees"),
        ({"Niamh": "[[ niːv ]]"}, "Hi Niamh", "Hi [[ niːv ]]"),  # noqa: RUF001
        ({"小米": "xiaomi"}, "我的小米灯", "我的 xiaomi 灯"),
    ],
)
def test_pronunciations(own, written, expected):
    assert spoken(written, pronunciations=own) == expected


def test_pronunciations_from_a_file_a_variable_and_flags(tmp_path, monkeypatch):
    file, expected = tmp_path / "nookvox.toml", {"Zoé": "zo, ay", "Node.js": "node"}
    file.write_text('\ufeff[tts.pronunciations]\r\n"Zoé" = "zo, ay"\r\n"Node.js" = "node"\r\n', "utf-8")
    assert load_settings(file).tts.pronunciations == expected
    assert (
        load_settings(None, {"tts": {"pronunciations": ["Zoé=zo, ay", "Node.js = node"]}}).tts.pronunciations
        == expected
    )
    monkeypatch.setenv("NOOKVOX_TTS__PRONUNCIATIONS", "Zoé=zo, ay, Node.js=node")
    assert load_settings().tts.pronunciations == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{Node.js = "node"}', "in quotes"),
        ('"Sonos"', "write WORD=SPOKEN"),
        ("{a = 5}", "valid string"),
        ('{"" = "a"}', "at least 1 character"),
        ('{"😀" = "smile"}', "never read aloud"),
    ],
)
def test_a_bad_pronunciation_is_named(tmp_path, line, cause):
    file = tmp_path / "nookvox.toml"
    file.write_text(f"[tts]\npronunciations = {line}\n", "utf-8")
    with pytest.raises(SettingsError, match=f"pronunciations: .*{cause}"):
        reader(pronunciations=load_settings(file).tts.pronunciations)
