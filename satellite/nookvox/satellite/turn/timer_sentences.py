"""Home Assistant's own sentences for asking about timers and cancelling them, and its replies, in each language.

Loading them takes a moment and some memory, so this module is imported only when a timer needs it.
"""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

from hassil import Intents, TextSlotList, recognize_best
from home_assistant_intents import get_intents, get_languages
from jinja2.sandbox import SandboxedEnvironment

from nookvox.core.languages import home_assistant_language
from nookvox.satellite.turn.timers import Timer

MAX_COMMAND_CHARACTERS = 200
UNIT_SECONDS = {"hours": 3600, "minutes": 60, "seconds": 1}


class Intent(Enum):
    CANCEL = "HassCancelTimer"
    CANCEL_ALL = "HassCancelAllTimers"
    STATUS = "HassTimerStatus"


@dataclass(frozen=True)
class TimerRequest:
    """What a sentence asks for, and of which timers."""

    intent: Intent
    name: str | None
    length_s: int | None
    response: str  # the name of the reply's template

    @property
    def names_a_timer(self) -> bool:
        return self.name is not None or self.length_s is not None

    def fits(self, timer: Timer) -> bool:
        same_name = self.name is None or self.name.casefold() == (timer.name or "").strip().casefold()
        return same_name and self.length_s in (None, timer.length_s)


class TimerSentences:
    """The sentences and replies of one language."""

    def __init__(self, language: str, data: dict[str, Any]) -> None:
        self.language = language
        ours = {intent.value: data["intents"][intent.value] for intent in Intent if intent.value in data["intents"]}
        self._intents = Intents.from_dict(data | {"intents": ours})
        self._replies = {name: data["responses"]["intents"].get(name, {}) for name in ours}
        self._errors = data["responses"]["errors"]

    def recognize(self, command: str) -> TimerRequest | None:
        # Only Home Assistant knows the areas, so a sentence that names one fits no timer here.
        lists = {name: TextSlotList(name, []) for name in ("area", "floor", "name")}
        result = recognize_best(command[:MAX_COMMAND_CHARACTERS], self._intents, dict(lists))
        if result is None:
            return None
        slots = {name: entity.value for name, entity in result.entities.items()}
        length_s = sum(int(slots.get(f"start_{unit}", 0)) * seconds for unit, seconds in UNIT_SECONDS.items())
        name = str(slots["name"]).strip() if "name" in slots else None
        return TimerRequest(Intent(result.intent.name), name, length_s or None, result.response or "default")

    def reply(self, request: TimerRequest, timers: list[Timer]) -> str:
        """What to say, once these timers have been looked up or cancelled."""
        slots = {"timers": [_template_fields(timer) for timer in timers], "canceled": len(timers)}
        slots |= {"name": request.name} if request.name else {}
        return _render(self._replies.get(request.intent.value, {}).get(request.response, ""), slots)

    def several_timers_fit(self) -> str:
        return _render(self._errors.get("multiple_timers_matched", ""), {})


@lru_cache(maxsize=2)
def sentences_for(tag: str) -> TimerSentences | None:
    """None for a language that Home Assistant does not have."""
    language = home_assistant_language(tag, get_languages())
    data = get_intents(language) if language in get_languages() else None
    return TimerSentences(language, data) if data else None


def _render(template: str, slots: dict[str, Any]) -> str:
    return " ".join(SandboxedEnvironment().from_string(template).render(slots=slots).split())


def _template_fields(timer: Timer) -> dict[str, Any]:
    left_s = max(1, round(timer.left_s))
    # Nobody wants to hear the seconds of an hour.
    rounded_s = round(left_s / 60) * 60 if left_s >= 3600 else left_s
    fields: dict[str, Any] = {"name": timer.name or "", "is_active": timer.is_active, "total_seconds_left": left_s}
    for pattern, seconds in (("start_{}", timer.length_s or 0), ("{}_left", left_s), ("rounded_{}_left", rounded_s)):
        for unit, unit_s in UNIT_SECONDS.items():
            fields[pattern.format(unit)], seconds = divmod(seconds, unit_s)
    return fields
