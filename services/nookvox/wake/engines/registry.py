"""The list of wake word engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import first_chosen
from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.engines.openwakeword.descriptor import OpenWakeWord

ENGINES: list[type[WakeDescriptor]] = [OpenWakeWord]


def wake_engine(settings: Settings) -> WakeDescriptor:
    """The descriptor of the engine that runs with these settings."""
    return first_chosen(ENGINES, settings)
