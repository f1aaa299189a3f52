"""Rewords messages for an add-on, whose users have options, a settings file and the page, but no command line.

A flag becomes the option or setting that does the same. Advice that cannot be followed in an add-on is left out.
"""

import re
from collections.abc import Mapping

from nookvox.core.settings.loader import flag_name
from nookvox.core.settings.schema import SECTIONS, Settings
from nookvox.hosting.addon_settings import OPTION_SECTIONS, SETTINGS_FILE

FIXED = ("uri", "data_dir", "zeroconf", "engine", "ingress")  # settings that an add-on decides by itself
SECTIONS_IN_USE = {"services": ("asr", "tts", "wake", "web"), "satellite": ("satellite", "wake", "web")}

# Quoted text is matched so that it is passed over: it may be the user's own command, or what somebody said.
_TERM = re.compile(r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|(?<!\S)--[a-z][a-z-]*""")
_MODEL_LIST = re.compile(r"`nookvox models list( --all)?`")
_SENTENCE_GAP = re.compile(r"(?<=\.) (?=[A-Z`-])")
_ALTERNATIVE = re.compile(r"(, or |; or |; )")


class AddonMessages:
    """The rewording for one add-on. `fixed` names more settings that its present options decide."""

    def __init__(self, addon: str, fixed: tuple[str, ...] = ()) -> None:
        self._equivalents = _equivalents(addon, (*FIXED, *fixed))

    def reword(self, message: str) -> str:
        if "--" not in message and "`nookvox " not in message:
            return message
        cause, *advice = _SENTENCE_GAP.split(message)
        return " ".join([self._renamed(cause), *filter(None, map(self._advice, advice))])

    def _advice(self, sentence: str) -> str:
        """One sentence, with only those of its alternatives that an add-on's user has."""
        body = sentence.removesuffix(".")
        parts = ["", *_ALTERNATIVE.split(_MODEL_LIST.sub("the web UI", body))]
        kept = [pair for pair in zip(parts[::2], parts[1::2], strict=True) if self._is_possible(pair[1])]
        if not kept:
            return ""
        text = kept[0][1] + "".join(joint + part for joint, part in kept[1:])
        return self._renamed(text[:1].upper() + text[1:]) + sentence[len(body) :]

    def _is_possible(self, advice: str) -> bool:
        others = (term for term in _TERM.findall(advice) if term not in self._equivalents)
        return not any(term.startswith(("--", "`--", "`nookvox ")) for term in others)

    def _renamed(self, text: str) -> str:
        return _TERM.sub(lambda term: self._equivalents.get(term[0], term[0]), text)


def _equivalents(addon: str, fixed: tuple[str, ...]) -> Mapping[str, str]:
    """For each flag, the setting's name and where it is set. Of two sections that have it, the first counts."""
    in_file = f"in /share/{SETTINGS_FILE}"
    places = {name: in_file for name in Settings.model_fields if name not in SECTIONS}
    for section in reversed(SECTIONS_IN_USE[addon]):
        places |= dict.fromkeys(SECTIONS[section].model_fields, f"under [{section}] {in_file}")
    places |= dict.fromkeys([*OPTION_SECTIONS[addon], "debug"], "on the add-on's Configuration tab")
    places = {name: place for name, place in places.items() if name not in fixed}
    named = {flag_name([name]): f"{name} ({place})" for name, place in places.items()}
    return named | {flag_name([f"no_{name}"]): f"{name} = false ({place})" for name, place in places.items()}
