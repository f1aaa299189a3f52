"""The engines of all roles: the ones that the settings choose, and the catalogues of their models."""

from nookvox.asr.engines import registry as asr
from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.models.catalogue import Catalogue
from nookvox.tts.engines import registry as tts
from nookvox.wake.engines import registry as wake


def chosen_engines(settings: Settings) -> dict[str, EngineDescriptor]:
    """The descriptor of each role's engine, by role."""
    return {"asr": asr.asr_engine(settings), "tts": tts.tts_engine(settings), "wake": wake.wake_engine(settings)}


def catalogues(settings: Settings) -> list[Catalogue]:
    """The catalogue of every engine that has models to download, whether or not it is chosen."""
    registered: list[type[EngineDescriptor]] = [*asr.ENGINES, *tts.ENGINES, *wake.ENGINES]
    return [catalogue for describe in registered if (catalogue := describe(settings).catalogue())]
