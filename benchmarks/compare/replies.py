"""Replies to speak. No two are the same, so none can come from a cache."""

from collections.abc import Iterator
from itertools import product

OPENINGS = ("Turned on the", "Switched off the", "I checked the", "Here is the", "Nobody touched the", "We found the")
THINGS = ("light", "fan", "heater", "radio", "television", "kettle", "speaker", "lamp", "camera", "printer", "oven")
THINGS += ("screen", "charger", "boiler", "doorbell", "freezer", "sprinkler", "thermostat", "dishwasher")
# One for each length from 4 to 20 words.
ENDINGS = (
    "",
    "upstairs",
    "for you",
    "in the kitchen",
    "in the living room",
    "next to the front door",
    "in the bedroom, as you asked",
    "in the hall a few minutes ago",
    "in the garage, and the door is closed",
    "in the office before the rest of the house",
    "in the attic, where it is now eighteen degrees warm",
    "in the garden, because rain is expected later in the evening",
    "in the bathroom and set a timer for the next twenty minutes",
    "in the cellar, but two other devices there did not answer in time",
    "in the dining room and added milk and fresh bread to your shopping list",
    "on the porch, and I will remind you about it tomorrow morning at seven thirty",
    "in the guest room and left everything else the way it was when you went out",
)


def replies() -> Iterator[str]:
    """Distinct replies, whose lengths cycle from 4 to 20 words."""
    for index, (thing, opening) in enumerate(product(THINGS, OPENINGS)):
        yield f"{opening} {thing} {ENDINGS[index % len(ENDINGS)]}".strip() + "."
