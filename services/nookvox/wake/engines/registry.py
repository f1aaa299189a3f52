"""The list of wake word engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.engines.openwakeword.descriptor import OpenWakeWord

ENGINES: list[type[WakeDescriptor]] = [OpenWakeWord]
