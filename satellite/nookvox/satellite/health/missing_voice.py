"""Finds out whether the assistant's voice is one that the text-to-speech service cannot get.

The service tells why it last refused a voice, but any client may have asked for that one. So a refusal counts only if
it is found while this satellite's latest answer has had no sound. It then counts until the service drops it.
"""

from collections.abc import Callable

from nookvox.core.health import Part, Problem
from nookvox.satellite.links.protocol import AssistantError
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn import events as on
from nookvox.satellite.turn.machine import Phase, Transition

OTHER_VOICE = "Or choose another voice for the assistant, and press Try voice."


class MissingVoice:
    """Follows the satellite's turns, and the refusals of one service."""

    def __init__(self) -> None:
        self._cause: str | None = None
        self._lacks_sound = False
        self._is_waiting = False  # for the sound. Over Wyoming, Home Assistant does not say that none will come

    def problem(self, has_home_assistant: bool) -> Problem | None:
        if self._cause is None:
            return None
        return Problem(Part.TEXT_TO_SPEECH, self._cause + f" {OTHER_VOICE}" * has_home_assistant)

    def follow(self, step: Transition) -> None:
        self._is_waiting = step.after.phase is Phase.THINKING
        outcomes = {effect.outcome for effect in step.effects if isinstance(effect, do.EndTurn)}
        match step.event:
            case on.Answered() if self._is_waiting:
                self._lacks_sound = True
            case on.Failed(error=error) if do.Outcome.FAILED in outcomes:
                self._lacks_sound |= not isinstance(error, AssistantError) or error.part is Part.TEXT_TO_SPEECH
            case event if isinstance(event, on.ReplyBegan) or do.Outcome.DONE in outcomes:
                self._lacks_sound = False

    def asking(self) -> Callable[[str | None], None]:
        """Call this before asking the service, and its result with the refusal that the service then gives."""
        lacked_sound, was_waiting = self._lacks_sound, self._is_waiting

        def note(refusal: str | None) -> None:
            if refusal != self._cause:
                self._cause = refusal if lacked_sound and self._lacks_sound else None
            if lacked_sound and not (refusal or was_waiting or self._is_waiting):
                self._lacks_sound = False

        return note
