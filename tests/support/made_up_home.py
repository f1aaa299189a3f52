"""A home and some sentences of its own, for the tests of the grammar and of the decision."""

from nookvox.asr.home.names import Home
from nookvox.asr.home.sentences import Sentences

ODD_NAMES = [
    "Movie - Night",
    "Kids' Room",
    "garden_pump",
    "🎄 Christmas Tree",
    "Ceiling Light (Left)",
    "Plug #3",
    "Washer & Dryer",
    "1st Floor",
    "Toniebox",
]
ENTITIES = {
    "light": ["Bed Light", "Lamp 2", "Spot", "Spot", "Desk", "Desk Top", *ODD_NAMES],
    "climate": ["EcoBee"],
    "lock": ["Front Door"],
    "cover": ["Gate"],
    "scene": ["Mood Lighting"],
    "script": ["Open Sesame"],
    "todo": ["Groceries"],
}
HOME = Home(
    areas=["Kitchen", ["Living Room", "Lounge"]],
    entities=[{"name": name, "domain": domain} for domain, names in ENTITIES.items() for name in names],
    triggers=["good night", "tell {person} that dinner is ready", "broken (trigger"],
)
WORDS = ["amber", "basil", "cedar", "dahlia", "elder", "fennel", "ginger", "hazel", "indigo", "juniper"]
OWN = Sentences.model_validate(
    {
        "source": "mine.yaml",
        "lists": {
            "herb": {"values": WORDS},
            "grams": {"range": {"from": 1, "to": 1_000_000}},
            "step": {"range": {"from": -9, "to": 9}},
        },
        "intents": {
            "Mix": {"data": [{"sentences": ["mix " + " and ".join(["{herb}"] * 10), "weigh {grams} grams"]}]},
            "Vault": {"data": [{"sentences": ["(unlock|polish) the vault", "offset {step}", "[hush] [now]"]}]},
        },
    }
)
