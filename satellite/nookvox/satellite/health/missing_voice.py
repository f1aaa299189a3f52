"""Finds out whether the assistant's voice is one that the text-to-speech service cannot get.

The service tells why it last refused a voice, but any client may have asked for that one. So a refusal counts only if
it came while this satellite waited for a reply that had no sound. Over Wyoming, Home Assistant reports no error then.
"""

from collections.abc import Callable

from nookvox.core.health import Part, Problem, Refusal
from nookvox.satellite.turn import effects as do
from nookvox.satellite.turn.machine import Phase, Transition

OTHER_VOICE = "Or choose another voice for the assistant, and press Try voice."


class MissingVoice:
    """Keeps such a refusal until the service drops it, or a reply has sound."""

    def __init__(self) -> None:
        self._latest: Refusal | None = None
        self._ours: Refusal | None = None
        self._is_waiting = False
        self._lacks_sound = False  # from the start of a wait until the service has been asked once after its end

    def problem(self, has_home_assistant: bool) -> Problem | None:
        if self._ours is None:
            return None
        return Problem(Part.TEXT_TO_SPEECH, self._ours.cause + f" {OTHER_VOICE}" * has_home_assistant)

    def follow(self, step: Transition) -> None:
        self._is_waiting = step.after.phase is Phase.THINKING
        if self._is_waiting:
            self._lacks_sound = True
        elif step.before.phase is Phase.THINKING:
            if step.after.phase is Phase.SPEAKING:
                self._lacks_sound, self._ours = False, None
            elif any(isinstance(each, do.EndTurn) and each.outcome is do.Outcome.DONE for each in step.effects):
                self._lacks_sound = False

    def asking(self) -> Callable[[Refusal | None], None]:
        """Call this before asking the service, and its result with the refusal that the service then gives."""
        has_waited_in_vain = self._lacks_sound and not self._is_waiting

        def note(refusal: Refusal | None) -> None:
            if refusal != self._latest:
                # Another room with the same assistant is refused for the same cause.
                is_same = refusal and self._ours and refusal.cause == self._ours.cause
                self._latest, self._ours = refusal, refusal if self._lacks_sound or is_same else None
            if has_waited_in_vain and not self._is_waiting:
                self._lacks_sound = False

        return note
