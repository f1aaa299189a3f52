"""The few things that CLDR or eSpeak lacks, without which a number would lose its meaning. Model-written."""

# For the languages that CLDR has no spell-out rules for.
MINUS_WORD = "minus"

# CLDR has no word here and eSpeak passes over the comma (ku, uz), or CLDR has a symbol (ja) or a misprint (hy).
DECIMAL_WORDS = {"hy": "ստորակետ", "ja": "点", "ku": "xal", "uz": "butun"}

# CLDR has only the symbol, and eSpeak says "percent" in English.
PERCENT_PATTERNS = {"lb": "{0} Prozent", "zh": "百分之{0}"}

# From how many digits eSpeak misreads a number: 45 as five (lb), all in English (ne), a million as a thousand (uk).
MISREAD_FROM_DIGITS = {"lb": 1, "ne": 1, "uk": 7}
