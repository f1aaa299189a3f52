"""The names of nookvox's environment variables, and the warnings for those that are misspelt."""

import difflib
from collections.abc import Mapping, Sequence

from nookvox.core.settings.schema import SECTIONS, Settings

PREFIX = "NOOKVOX_"
# No settings: a described machine for the probe, and what the satellite gives its hooks, which may run nookvox.
OTHERS = ("NOOKVOX_MACHINE", "NOOKVOX_TURN_ID")
KUBERNETES_HOST = "_SERVICE_HOST"


def variable_name(key: Sequence[str]) -> str:
    return PREFIX + "__".join(key).upper()


def nearest_variable(name: str) -> str:
    """The known variable that is most like this name, which may lack its section."""
    typed = name.upper().removeprefix(PREFIX).replace("__", "_")

    def similarity(variable: str) -> tuple[float, float]:
        known = variable.removeprefix(PREFIX)
        whole, own = (
            difflib.SequenceMatcher(None, typed, each).ratio()
            for each in (known.replace("__", "_"), known.rpartition("__")[2])
        )
        return max(whole, own), whole

    return max(_known(), key=similarity)


def unknown_variables(environment: Mapping[str, str]) -> list[str]:
    """A warning for each variable that looks like ours and has no effect. It never shows a value.

    An unknown name within a section, such as NOOKVOX_ASR__MODLE, is left to the loader, for which it is an error.
    """
    names = sorted(name for name, value in environment.items() if value and name.upper().startswith(PREFIX))
    # For each service, such as one called nookvox-asr, Kubernetes sets NOOKVOX_ASR_SERVICE_HOST, NOOKVOX_ASR_PORT etc.
    services = [name.removesuffix(KUBERNETES_HOST) for name in names if name.endswith(KUBERNETES_HOST)]
    passed_over = (
        *(variable_name([section, ""]) for section in SECTIONS),
        *(service + ending for service in services for ending in ("_SERVICE_", "_PORT")),
    )
    known = {*_known(), *(variable_name([section]) for section in SECTIONS)}
    return [
        f"{name} is no setting, and is ignored. The nearest is {nearest_variable(name)}."
        for name in names
        if name.upper() not in known and not name.upper().startswith(passed_over)
    ]


def _known() -> list[str]:
    keys = [[name] for name in Settings.model_fields if name not in SECTIONS]
    keys += [[section, name] for section, schema in SECTIONS.items() for name in schema.model_fields]
    return [*map(variable_name, keys), *OTHERS]
