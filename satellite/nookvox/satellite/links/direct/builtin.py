"""The few English commands that work with no Home Assistant at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

UNIT_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
MAX_TIMER_S = 24 * 3600
MAX_TIMERS = 20

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: value for value, word in enumerate(f"{_SMALL} {_TEENS}".split())}
NUMBERS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
FRACTIONS = {"half": 0.5, "quarter": 0.25, "quarters": 0.25}


@dataclass(frozen=True)
class Outcome:
    """What to say, and what to do to the timers."""

    speech: str
    start_timer_s: int | None = None
    cancel_timers: bool = False


def respond(command: str, now: datetime, timers_left_s: Sequence[float]) -> Outcome:
    if match := re.search(r"repeat after me\W*(.*)", command, re.IGNORECASE | re.DOTALL):
        return Outcome(match[1].strip() or "Say repeat after me, and then some words.")
    words = re.findall(r"[0-9]{1,9}(?:\.[0-9]{1,9})?|[a-z]+", command[:500].lower())
    said = set(words)
    if said & {"timer", "timers"} or {"time", "left"} <= said:
        return _timer(words, timers_left_s)
    if "time" in said and said & {"what", "tell"}:
        return Outcome(f"It is {_clock(now)}.")
    if said & {"date", "day"} and said & {"what", "which", "tell"}:
        return Outcome(f"It is {now:%A, %B} {now.day}{_ordinal(now.day)}.")
    if " ".join(words) in ("stop", "cancel", "never mind", "nevermind"):
        return Outcome("")
    return Outcome("Without Home Assistant, I can only tell the time and the date, keep timers, and repeat after you.")


def _timer(words: list[str], left_s: Sequence[float]) -> Outcome:
    if {"cancel", "stop", "delete", "clear"}.intersection(words):
        if not left_s:
            return Outcome("No timer is running.")
        if len(left_s) > 1 and "all" not in words and "timers" not in words:
            return Outcome(f"{len(left_s)} timers are running. Say cancel all timers to stop them.")
        return Outcome("Timer cancelled." if len(left_s) == 1 else "All timers cancelled.", cancel_timers=True)
    if {"add", "remove", "pause", "resume", "increase", "decrease"}.intersection(words):
        return Outcome("Without Home Assistant, I can only start and cancel timers.")
    seconds = duration_s(words)
    if {"status", "left", "remaining", "long"}.intersection(words) or not (seconds or {"set", "start"} & set(words)):
        if not left_s:
            return Outcome("No timer is running.")
        return Outcome(" ".join(f"A timer has {_spoken(max(1, round(left)))} left." for left in sorted(left_s)))
    if not 0 < seconds <= MAX_TIMER_S:
        return Outcome("Give me a time of up to 24 hours, such as: set a timer for five minutes.")
    if len(left_s) >= MAX_TIMERS:
        return Outcome(f"I already keep {MAX_TIMERS} timers.")
    return Outcome(f"Timer set for {_spoken(seconds)}.", start_timer_s=seconds)


def duration_s(words: Sequence[str]) -> int:
    """The seconds in words such as "1.5 hours", "two and a half minutes", "an hour and a half"."""
    total_s = amount = 0.0
    unit_s, before = 0, ""
    for word in words:
        if word.removesuffix("s") in UNIT_SECONDS:
            unit_s = UNIT_SECONDS[word.removesuffix("s")]
            total_s += (amount or before in ("a", "an")) * unit_s
            amount = 0
        elif word in FRACTIONS:
            amount = amount * FRACTIONS[word] if amount and before not in ("a", "and") else amount + FRACTIONS[word]
        elif word == "hundred":
            amount = 100 * (amount or 1)
        elif word in NUMBERS or word[0].isdigit():
            amount += NUMBERS[word] if word in NUMBERS else float(word)
        elif word not in ("a", "an", "and", "of"):
            total_s += amount * unit_s * (amount < 1)
            amount = 0
        before = word
    # A fraction after the last unit belongs to it.
    return round(min(total_s + amount * unit_s * (amount < 1), 2 * MAX_TIMER_S))


def _spoken(seconds: int) -> str:
    parts = []
    for unit, unit_s in UNIT_SECONDS.items():
        count, seconds = divmod(seconds, unit_s)
        if count:
            parts.append(f"{count} {unit}{'s' * (count != 1)}")
    return " and ".join(parts)


def _clock(now: datetime) -> str:
    minutes = "" if now.minute == 0 else f" oh {now.minute}" if now.minute < 10 else f" {now.minute}"
    return f"{now.hour % 12 or 12}{minutes} {'AM' if now.hour < 12 else 'PM'}"


def _ordinal(day: int) -> str:
    return "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
