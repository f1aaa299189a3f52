"""What a speech-to-text engine's descriptor adds to the common one."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.hardware.planning.plan import Plan


class AsrDescriptor(EngineDescriptor):
    """Describes an engine whose class implements `contract.AsrEngine`. The loaded model lists its own languages."""

    extra = "asr"
    memory_advice = "Choose a smaller --model, such as base or tiny, or stop other programs"
    language_codes: ClassVar[Mapping[str, str]] = {}  # from the usual code to the engine's, where the two differ
    can_search: ClassVar[bool] = False  # whether the engine has `search`

    @abstractmethod
    def config(self, plan: Plan) -> object:
        """The argument of the engine's constructor. This blocks while the plan's model downloads."""
