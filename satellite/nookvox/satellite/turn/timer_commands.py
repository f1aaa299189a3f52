"""The commands about timers that the satellite must answer itself, because the assistant would get them wrong.

The assistant does not know that a timer is ringing, so it takes "stop the timer" for another one that is still
running. Nor can it look up or cancel a timer that it has forgotten.
"""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nookvox.satellite.turn.phrases import dismisses_ring
from nookvox.satellite.turn.timers import Timers

if TYPE_CHECKING:
    from nookvox.satellite.turn.timer_sentences import TimerRequest, TimerSentences


@dataclass(frozen=True)
class LocalAnswer:
    """The satellite's own reply to a command. With no text, there is nothing to say."""

    text: str = ""
    language: str | None = None
    is_lookup: bool = False  # it only reports, and has changed nothing


async def answer_timer_command(
    timers: Timers, command: str, language: str | None, *, over_ring: bool
) -> LocalAnswer | None:
    """Carry out the command if it is for the satellite. None leaves it to the assistant."""
    if over_ring and dismisses_ring(command):
        return LocalAnswer()
    recognized = await asyncio.to_thread(_recognize, command, language or "en")
    if recognized is None:
        return None
    from nookvox.satellite.turn.timer_sentences import Intent

    sentences, request = recognized
    fitting = [timer for timer in timers.all() if request.fits(timer)]
    if over_ring and request.intent is Intent.CANCEL and not (request.names_a_timer and fitting):
        return LocalAnswer()
    # A timer that is not here may be another room's.
    is_elsewhere = not fitting and (request.names_a_timer or request.intent is not Intent.STATUS)
    if timers.assistant_knows_all or is_elsewhere:
        return None
    if request.intent is Intent.CANCEL and len(fitting) > 1:
        return LocalAnswer(sentences.several_timers_fit(), sentences.language)
    if request.intent is not Intent.STATUS:
        for timer in fitting:
            timers.cancel(timer)
    return LocalAnswer(sentences.reply(request, fitting), sentences.language, request.intent is Intent.STATUS)


def _recognize(command: str, language: str) -> "tuple[TimerSentences, TimerRequest] | None":
    from nookvox.satellite.turn.timer_sentences import sentences_for

    sentences = sentences_for(language)
    request = sentences.recognize(command) if sentences else None
    return (sentences, request) if sentences and request else None
