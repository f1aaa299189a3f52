"""The phonemes for voices that do without eSpeak: the Hebrew one, and those that read letters."""

import pytest
from piper import PiperConfig, PiperVoice
from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from nookvox.tts.engines.piper.phonemes import phonemes
from support.reading import spoken

UKRAINIAN = "_^$ !',-.:;?абвгґдеєжзиіїйклмнопрстуфхцчшщьюя\u0301\u0306\u0308"


def voice(phoneme_type, id_map):
    config = {"num_symbols": 256, "num_speakers": 1, "audio": {"sample_rate": 22050}, "espeak": {"voice": "he"}}
    return PiperVoice(None, PiperConfig.from_dict(config | {"phoneme_type": phoneme_type, "phoneme_id_map": id_map}))


def said(piper, written, language):
    return "".join(map("".join, phonemes(piper, spoken(written, language), language)))


@pytest.fixture(scope="module")
def hebrew():
    return voice("hebrew", DEFAULT_PHONEME_ID_MAP)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Зараз 21", "зараз двадцять один"),
        ("КИЇВ, Львів", "київ, львів"),
        ("-12.5 °C", "мінус дванадцять кома п'ять градуса цельсія"),
        ("45%", "сорок п'ять відсотків"),
        ("код 007", "код нуль нуль сім"),
        ("п\u2019ять «ламп»", "п'ять ламп "),
    ],
)
def test_a_voice_that_reads_letters_gets_only_its_own(written, expected):
    letters = voice("text", {letter: [number] for number, letter in enumerate(UKRAINIAN)})
    assert said(letters, written, "uk_UA") == "".join(letters.phonemize(expected)[0])


@pytest.mark.parametrize(
    ("written", "in_words"),
    [
        ("21", "עשרים ואחת"),
        ("-5", "מינוס חמש"),
        ("12.5", "שתים עשרה נקודה חמש"),
        ("45%", "ארבעים וחמש אחוז"),
        ("21 °C", "עשרים ואחת מעלות צלזיוס"),
    ],
)
def test_the_hebrew_voice_says_numbers(hebrew, written, in_words):
    assert said(hebrew, written, "he_IL") == "".join(hebrew.phonemize(in_words)[0])


def test_the_hebrew_voice_says_latin_letters_in_english(hebrew):
    english = voice("espeak", DEFAULT_PHONEME_ID_MAP)
    english.config.espeak_voice = "en-us"
    parts = [*hebrew.phonemize("שלום "), *english.phonemize("TV")]
    assert said(hebrew, "שלום TV", "he_IL") == " ".join(map("".join, parts))
