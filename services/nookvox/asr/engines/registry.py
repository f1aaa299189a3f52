"""The list of speech-to-text engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.whisper.descriptor import Whisper
from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import first_chosen

ENGINES: list[type[AsrDescriptor]] = [Whisper]


def asr_engine(settings: Settings) -> AsrDescriptor:
    """The descriptor of the engine that runs with these settings."""
    return first_chosen(ENGINES, settings)
