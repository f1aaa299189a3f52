"""The list of speech-to-text engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.whisper.descriptor import Whisper

ENGINES: list[type[AsrDescriptor]] = [Whisper]
