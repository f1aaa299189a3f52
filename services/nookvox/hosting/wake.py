"""Builds the wake service, and chooses who gives it a second opinion."""

from collections.abc import Collection
from functools import partial

from nookvox.core.net.addresses import is_on_this_host
from nookvox.core.net.uri import from_this_host
from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.client import Connector
from nookvox.core.wyoming.wire import connect
from nookvox.models.wake_words import STOP_ROLE, stop_words
from nookvox.wake.engines.registry import wake_engine
from nookvox.wake.second_opinion import SecondOpinion
from nookvox.wake.service import WakeService


def wake_service(settings: Settings, roles: Collection[str], asr_in_process: Connector | None) -> WakeService:
    second_opinion = _second_opinion(settings, roles, asr_in_process)
    if "wake" in roles:
        return WakeService(settings, wake_engine(settings), second_opinion)
    # The settings' other words may exist only where the wake word is detected.
    names = stop_words(settings.satellite.stop_word, wake_engine(settings).words())
    thresholds = {name: level for name, level in settings.wake.word_threshold.items() if name in names}
    only_stop = settings.wake.model_copy(update={"wake_word_name": names, "word_threshold": thresholds})
    settings = settings.model_copy(update={"wake": only_stop})
    service = WakeService(settings, wake_engine(settings), second_opinion)
    service.role = STOP_ROLE
    return service


def _second_opinion(
    settings: Settings, roles: Collection[str], asr_in_process: Connector | None
) -> SecondOpinion | None:
    """Sound from before a wake word leaves this host only for a service that the user has named for that."""
    if not settings.wake.second_opinion:
        return None
    if chosen := settings.wake.second_opinion_uri:
        return SecondOpinion(partial(connect, chosen, "the asr service"), has_chosen=True)
    if asr_in_process:
        return SecondOpinion(asr_in_process, has_chosen=False)
    uri = (settings.satellite.asr_uri if "satellite" in roles else None) or str(from_this_host(settings.asr.uri))
    return SecondOpinion(partial(connect, uri, "the asr service"), has_chosen=False) if is_on_this_host(uri) else None
