"""What a text-to-speech engine's descriptor adds to the common one."""

from abc import abstractmethod

from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.hardware.planning.plan import Plan
from nookvox.models.voices import VoiceCatalogue
from nookvox.tts.contract import Speaker


class TtsDescriptor(EngineDescriptor):
    """Describes an engine whose class implements `contract.TtsEngine`."""

    extra = "tts"
    memory_advice = "Choose a smaller voice, such as one whose name ends in low, or stop other programs"

    @abstractmethod
    def catalogue(self) -> VoiceCatalogue:
        """The engine's voices, each with its language."""

    @abstractmethod
    def config(self, plan: Plan, default_speaker: Speaker) -> object:
        """The argument of the engine's constructor. The default speaker's file is already on the disk."""
