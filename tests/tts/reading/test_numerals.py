"""Properties of the parsers of numbers."""

import re
from decimal import Decimal

import pytest
from babel import Locale
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.tts.reading.cldr.number_words import number_words
from nookvox.tts.reading.rules.numerals import MAX_DECIMALS_WITH_UNIT, Number, Numerals
from support.reading import spoken

LOCALES = st.sampled_from(["en_US", "de_DE", "de_CH", "fr_FR", "pl_PL", "ru_RU", "hi_IN", "tr_TR", "zh_CN"])
DIGITS = st.text("0123456789", min_size=1, max_size=40)


@given(LOCALES, st.integers(0, 10**12), st.integers(0, 4))
def test_a_number_as_its_locale_writes_it_keeps_its_value(name, digits, decimals):
    numerals, value = Numerals(Locale.parse(name)), Decimal(digits).scaleb(-decimals)
    written = re.sub(r"\s", "\xa0", format_decimal(value, locale=name, decimal_quantization=False))
    assert re.fullmatch(numerals.pattern, written)
    assert numerals.parse(written).value == value


@given(DIGITS, DIGITS)
def test_rounding_changes_a_number_by_a_twentieth_at_most(whole, fraction):
    exact, rounded = Decimal(f"{whole}.{fraction}"), Number(whole, fraction).rounded(MAX_DECIMALS_WITH_UNIT)
    assert abs(Decimal(".".join(rounded)) - exact) <= min(exact / 20, Decimal("0.005"))
    assert len(rounded.fraction.lstrip("0")) <= MAX_DECIMALS_WITH_UNIT


@pytest.mark.parametrize("language", ["en_US", "de_DE", "pl_PL", "ru_RU", "he_IL", "zh_CN"])
@settings(max_examples=40)
@given(
    st.integers(0),
    st.sampled_from(["", ".5", ",25", ".333333333333332"]),
    st.sampled_from(["", " °C", "%", " kWh", " €"]),
)
def test_a_minus_sign_is_never_lost(language, whole, fraction, unit):
    assert number_words(Locale.parse(language)).minus in spoken(f"-{whole}{fraction}{unit}", language)


@settings(max_examples=300)
@given(
    st.sampled_from(["en_US", "de_DE", "fr_FR", "pl_PL", "ru_RU", "kk_KZ", "fa_IR", "zh_CN", "eu_ES"]),
    st.lists(st.sampled_from([*"0019.,:-/ %°½⅐$€CFms\u0665\u066b\u2044²", "000", "9" * 20, "kWh", "II"]), max_size=14),
)
def test_no_mix_of_digits_and_signs_fails_or_loses_its_sentence(language, parts):
    assert spoken(f"Aaa {''.join(parts)} zzz", language).endswith("zzz")
