"""The list of text-to-speech engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.tts.descriptor import TtsDescriptor
from nookvox.tts.engines.piper.descriptor import Piper

ENGINES: list[type[TtsDescriptor]] = [Piper]
