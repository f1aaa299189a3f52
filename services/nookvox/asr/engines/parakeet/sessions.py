"""Wrappers for onnx-asr's two sessions, which add what the library has no option for."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nookvox.core.workers.onnx_session import Session, run_long

OTHER_SCRIPTS = {"CYRILLIC": ("bg", "ru", "uk"), "GREEK": ("el",)}  # any language may have names in Latin letters


class InterruptibleEncoder:
    """The encoder, which takes seconds on a long clip, and so has to give way to a person."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
        return run_long(self._session, inputs, outputs)


class ScriptDecoder:
    """The decoder, held to a language's script. By itself it may write a short Dutch command in Cyrillic."""

    def __init__(self, session: Session, tokens: Mapping[int, str]) -> None:
        self._session = session
        self.get_inputs = session.get_inputs
        self._tokens_of = {
            script: [number for number, token in tokens.items() if _has_script(token, script)]
            for script in OTHER_SCRIPTS
        }
        self._barred = np.empty(0, np.intp)

    def set_language(self, language: str | None) -> None:
        foreign = [script for script, languages in OTHER_SCRIPTS.items() if language and language not in languages]
        self._barred = np.array([number for script in foreign for number in self._tokens_of[script]], np.intp)

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Any]) -> list[Any]:
        scores, *states = self._session.run(outputs, inputs)
        scores[..., self._barred] = scores.min()
        return [scores, *states]


def _has_script(token: str, script: str) -> bool:
    return any(unicodedata.name(letter, "").startswith(script) for letter in token)
