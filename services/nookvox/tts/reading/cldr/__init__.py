"""Reads numbers, units and money in any language, with the words of the Unicode locale data (CLDR)."""
