"""The engines of all roles: the ones that the settings choose, and the catalogues of their models."""

from collections.abc import Iterable
from typing import TypeVar

from nookvox.asr.descriptor import AsrDescriptor
from nookvox.asr.engines.registry import ENGINES as ASR_ENGINES
from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.models.catalogue import Catalogue
from nookvox.tts.descriptor import TtsDescriptor
from nookvox.tts.engines.registry import ENGINES as TTS_ENGINES
from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.engines.registry import ENGINES as WAKE_ENGINES

D = TypeVar("D", bound=EngineDescriptor)


def asr_engine(settings: Settings) -> AsrDescriptor:
    return _chosen(ASR_ENGINES, settings)


def tts_engine(settings: Settings) -> TtsDescriptor:
    return _chosen(TTS_ENGINES, settings)


def wake_engine(settings: Settings) -> WakeDescriptor:
    return _chosen(WAKE_ENGINES, settings)


def chosen_engines(settings: Settings) -> dict[str, EngineDescriptor]:
    """The descriptor of each role's engine, by role."""
    return {"asr": asr_engine(settings), "tts": tts_engine(settings), "wake": wake_engine(settings)}


def catalogues(settings: Settings) -> list[Catalogue]:
    """The catalogue of every engine that has models to download, whether or not it is chosen."""
    registered: list[type[EngineDescriptor]] = [*ASR_ENGINES, *TTS_ENGINES, *WAKE_ENGINES]
    return [catalogue for describe in registered if (catalogue := describe(settings).catalogue())]


def _chosen(registry: Iterable[type[D]], settings: Settings) -> D:
    return next(engine for engine in (describe(settings) for describe in registry) if engine.is_chosen())
