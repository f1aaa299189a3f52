"""Finds the locale data for a voice's language."""

import re

from babel import Locale, localedata
from babel.core import get_global


def territory_of(locale: Locale) -> str:
    """A locale's country, or its language's likeliest one. CLDR has no locale zh_CN, for example, but only zh."""
    likely = get_global("likely_subtags").get(locale.language, "")
    return locale.territory or str(likely).rpartition("_")[2]


def locale_for(language: str) -> Locale | None:
    """The locale for a code such as en_GB, or for eSpeak's name of a language, such as en-gb-x-rp or cmn."""
    code, region, *_ = *re.findall("[a-z0-9]+", language.lower()), "", ""
    names = [f"{code}_{region.upper()}", code, get_global("language_aliases").get(code, "")] if code else []
    return next((Locale.parse(name) for name in names if name and localedata.exists(name)), None)
