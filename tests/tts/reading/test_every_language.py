"""Signs, decimals and units reach the phonemes in every language of the catalogue, through Piper's own eSpeak."""

import re

import pytest
from piper.phonemize_espeak import EspeakPhonemizer

from nookvox.models.piper_voices import catalogue
from support.reading import spoken

LANGUAGES = sorted({voice.language for voice in catalogue().values()} - {"he_IL"})  # whose voice does without eSpeak
ESPEAK_VOICES = {"en_GB": "en-gb-x-rp", "en_US": "en-us", "no_NO": "nb", "pt_BR": "pt-br", "zh_CN": "cmn"}


@pytest.fixture(scope="module")
def espeak():
    return EspeakPhonemizer()


@pytest.mark.parametrize("language", LANGUAGES)
def test_signs_decimals_and_units_are_spoken(espeak, language):
    code = language.partition("_")[0]

    def sounds(text, voice=None):
        sentences = espeak.phonemize(voice or ESPEAK_VOICES.get(language, code), text)
        return re.sub(r"[\W\u02c8\u02cc]", "", "".join(map("".join, sentences)))

    def said(written):
        return sounds(spoken(written, language))

    assert len({said(number) for number in ("5", "15", "45", "1000", "1000000")}) == 5
    assert len(said("-5")) > len(said("5")) + 1
    assert said("\u22125") == said("-5")
    assert len(said("12.5")) > len(said("12") + said("5")) + 1
    assert len(said("45%")) > len(said("45")) + 2
    assert len({said("21"), said("21 °C"), said("21 °F")}) == 3
    assert said("21 °C") not in (sounds("21 C"), sounds("21 °"))
    assert len(said("-12.5 °C")) > len(said("12.5 °C")) + 1
    assert said("18.333333333333332 °C") == said("18.33 °C")
    if code not in ("en", "ko"):  # Korean has borrowed the word
        assert not [word for word in ("five", "per cent") if sounds(word, "en-gb-x-rp") in said("5%")]
