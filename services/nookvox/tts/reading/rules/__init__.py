"""The rules that spell out numbers, dates, times, money, units and abbreviations, and their data by language."""
