"""What a wake word engine's descriptor adds to the common one."""

from abc import abstractmethod
from collections.abc import Sequence

from nookvox.hardware.descriptor import CpuChoice, EngineDescriptor
from nookvox.hardware.machine import Machine
from nookvox.models.wake_words import WakeWord


class WakeDescriptor(EngineDescriptor):
    """Describes an engine whose class implements `contract.WakeEngine`. It runs on one CPU thread, with no probe."""

    extra = "wake"
    call_limit_s = 10

    @abstractmethod
    def words(self) -> dict[str, WakeWord]:
        """The installed words, by name. The user's folders are read anew, so that a new word needs no restart."""

    @abstractmethod
    def config(self, default_words: Sequence[WakeWord]) -> object:
        """The argument of the engine's constructor."""

    def cpu_choice(self, machine: Machine) -> CpuChoice:
        return CpuChoice(", ".join(self.settings.wake.wake_word_name), 1, "too little work to share out")
