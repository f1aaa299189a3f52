"""How the satellite describes itself to Home Assistant."""

from wyoming.info import Info, Satellite, WakeModel, WakeProgram

from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.info import artifact
from nookvox.models.wake_words import phrase_of

__all__ = ["Info", "satellite_info"]


def satellite_info(name: str, settings: Settings, wake_words: list[str]) -> Info:
    satellite = Satellite(**artifact(name, "nookvox satellite"), area=settings.satellite.area)
    # Home Assistant looks up the phrase here, to let only one satellite answer to it.
    models = [WakeModel(**artifact(word, phrase_of(word)), languages=[], phrase=phrase_of(word)) for word in wake_words]
    wake = WakeProgram(**artifact("nookvox-wake", "The satellite's wake words"), models=models)
    return Info(satellite=satellite, wake=[] if settings.satellite.wake_on == "home-assistant" else [wake])
