"""The engines of all roles: the ones that the settings and the page choose, and the catalogues of their models."""

from nookvox.asr.engines import registry as asr
from nookvox.core.errors import ModelError
from nookvox.core.settings.schema import Settings
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.models.catalogue import Catalogue
from nookvox.models.choices import ChoiceFile
from nookvox.tts.engines import registry as tts
from nookvox.wake.engines import registry as wake

MODEL_SETTINGS = {"asr": "model", "tts": "voice"}  # by role: the setting that a choice on the page fills


def engines_for(settings: Settings) -> dict[str, EngineDescriptor]:
    """The descriptor of each role's engine, by role, going by these settings alone."""
    return {"asr": asr.asr_engine(settings), "tts": tts.tts_engine(settings), "wake": wake.wake_engine(settings)}


def chosen_engines(settings: Settings) -> dict[str, EngineDescriptor]:
    """The descriptor of each role's engine, by role, with what was chosen on the page."""
    return engines_for(with_choices(settings))


def catalogues(settings: Settings) -> list[Catalogue]:
    """The catalogue of every engine that has models to download, whether or not it is chosen."""
    registered: list[type[EngineDescriptor]] = [*asr.ENGINES, *tts.ENGINES, *wake.ENGINES]
    return [catalogue for describe in registered if (catalogue := describe(settings).catalogue())]


def overriding_setting(settings: Settings, role: str) -> str | None:
    """The setting that names the role's model, and so goes before a choice on the page. "auto" names none."""
    is_auto = role == "asr" and settings.asr.model.lower() == "auto"
    return None if is_auto else settings.source_of(role, MODEL_SETTINGS[role])


def with_choices(settings: Settings, *, but_for: str | None = None) -> Settings:
    """The settings, with each role's stored choice unless a setting overrides it or its model is gone."""
    for role in MODEL_SETTINGS:
        if role != but_for and not overriding_setting(settings, role):
            name = ChoiceFile(settings.data_dir, role).read().name
            if name and _can_be_chosen(settings, role, name):
                settings = with_model(settings, role, name)
    return settings


def with_model(settings: Settings, role: str, name: str) -> Settings:
    """The settings, with this model for the role. The name never becomes a path, or a repository to download."""
    if not _can_be_chosen(settings, role, name):
        raise ModelError(f'"{name[:100]}" is not among the models that the service has. Restore it, or choose another.')
    section = getattr(settings, role).model_copy(update={MODEL_SETTINGS[role]: name})
    return settings.model_copy(update={role: section})


def _can_be_chosen(settings: Settings, role: str, name: str) -> bool:
    return any(name in catalogue.choosable() for catalogue in catalogues(settings) if catalogue.role == role)
