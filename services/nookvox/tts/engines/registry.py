"""The list of text-to-speech engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import first_chosen
from nookvox.tts.descriptor import TtsDescriptor
from nookvox.tts.engines.piper.descriptor import Piper

ENGINES: list[type[TtsDescriptor]] = [Piper]


def tts_engine(settings: Settings) -> TtsDescriptor:
    """The descriptor of the engine that runs with these settings."""
    return first_chosen(ENGINES, settings)
