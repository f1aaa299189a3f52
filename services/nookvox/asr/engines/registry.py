"""The list of speech-to-text engines. The first whose descriptor finds itself chosen by the settings runs."""

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.parakeet.descriptor import Parakeet
from nookvox.asr.engines.whisper.descriptor import Whisper
from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import first_chosen

ENGINES: list[type[AsrDescriptor]] = [Parakeet, Whisper]
SMALL_GUIDE = "base"


def asr_engine(settings: Settings) -> AsrDescriptor:
    """The descriptor of the engine that runs with these settings."""
    return first_chosen(ENGINES, settings)


def separate_guide(settings: Settings, engine: AsrDescriptor) -> AsrDescriptor | None:
    """The Whisper that searches for the home's commands beside the engine. None if the engine does that itself."""
    asr, is_auto = settings.asr, settings.asr.guide_model.lower() == "auto"
    if not asr.knows_home or (is_auto and engine.can_search):
        return None
    own = {"model": SMALL_GUIDE if is_auto else asr.guide_model, "guide_model": "auto", "initial_prompt": None}
    return Whisper(settings.model_copy(update={"asr": asr.model_copy(update=own)}))
