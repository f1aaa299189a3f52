"""The ESPHome API's messages, which are aioesphomeapi's generated protobuf classes."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

Message = Any


def _generated(module: str) -> Any:
    """Import one module of aioesphomeapi without its client, which costs 5 MB, and two seconds on a Raspberry Pi."""
    alias = f"{__name__}_of_aioesphomeapi"
    if alias not in sys.modules:
        spec = find_spec("aioesphomeapi")
        if spec is None:
            raise ImportError("it is not installed", name="aioesphomeapi")
        package = sys.modules[alias] = ModuleType(alias)
        package.__path__ = list(spec.submodule_search_locations or ())
    return import_module(f"{alias}.{module}")


api = _generated("api_pb2")

_NUMBER_OPTION = _generated("api_options_pb2").id
NUMBERS: dict[type, int] = {
    getattr(api, name): number
    for name, descriptor in api.DESCRIPTOR.message_types_by_name.items()
    if (number := descriptor.GetOptions().Extensions[_NUMBER_OPTION])
}
TYPES = {number: kind for kind, number in NUMBERS.items()}
