"""From a free transcript to this home's sentence, where the audio agrees."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from nookvox.asr.contract import Ending, Heard
from nookvox.asr.home.grammar_cache import Keeper
from nookvox.asr.home.matcher import MAX_TEXT_CHARS
from nookvox.asr.home.rescoring import Offer, favourite, hint_for, is_supported, needs_second_opinion
from nookvox.core.audio.pcm import Samples
from nookvox.core.errors import NookvoxError
from nookvox.core.settings.schema import AsrSettings
from nookvox.core.tasks import in_thread
from nookvox.core.workers.supervisor import Supervisor

_log = logging.getLogger(__name__)

TONAL = ("vi",)  # where another accent makes another word


class HomeListener:
    def __init__(self, settings: AsrSettings, data_dir: Path, engine: Supervisor) -> None:
        self.keeper = Keeper(settings, data_dir)
        self._engine = engine
        self._last_failure = ""

    async def understand(self, dialect: str | None, heard: Heard, clip: Samples) -> Heard:
        """`dialect` is the language as the client gave it, which may name a region."""
        try:
            return await self._understand(dialect, heard, clip)
        except Exception as error:  # whatever it is, the words as heard are better than none
            if str(error) != self._last_failure:
                unexpected = not isinstance(error, NookvoxError)
                _log.warning("asr: no repair was possible: %s", error, exc_info=unexpected)
            self._last_failure = str(error)
            return heard

    async def _understand(self, dialect: str | None, heard: Heard, clip: Samples) -> Heard:
        # What was taken for noise may yet be a short command.
        text = heard.text or next((beam for beam, _ in heard.rivals), "")
        if not heard.language or not 0 < len(text) <= MAX_TEXT_CHARS:
            return heard
        if not (sayable := await self.keeper.sayable(dialect or heard.language)):
            return heard
        reading = sayable.reader.read(text)
        if reading.is_sentence and not reading.may_be_swallowed:
            return replace(heard, ending=reading.ending) if heard.text else heard
        offers = await in_thread(partial(sayable.offers, text, heard.rivals, is_free=reading.is_sentence))
        if not heard.text:
            offers = [replace(offer, is_delicate=True) for offer in offers if not offer.opens]
        chosen = await self._choose(offers, text, heard.language, clip) if offers else None
        if not chosen or chosen.text == heard.text:
            return replace(heard, ending=reading.ending)
        # A guess must not cut off a speaker who may be in the middle of another sentence.
        ending = reading.ending if reading.ending == Ending.UNFINISHED else sayable.reader.read(chosen.text).ending
        return Heard(chosen.text, heard.language, unrepaired=text, ending=ending)

    async def _choose(self, offers: list[Offer], text: str, language: str, clip: Samples) -> Offer | None:
        async def losses(texts: list[str], hint: str) -> list[float]:
            # The closing mark is what makes a sentence pay for stopping short of the speech.
            closed = [each if not each[-1].isalnum() else f"{each}." for each in (text, *texts)]
            own, *others = await self._engine.call("score", clip, language, closed, hint)
            return [own - other for other in others]

        if offers[0].same_letters and not (offers[0].opens or offers[0].is_delicate or language in TONAL):
            return offers[0]
        hint = hint_for(offers)
        if not (found := favourite(offers, await losses([offer.text for offer in offers], hint))):
            return None
        offer, loss = found
        (unaided,) = await losses([offer.unaided_text], "") if hint and needs_second_opinion(offer, loss) else (loss,)
        return offer if is_supported(offer, loss, unaided) else None
