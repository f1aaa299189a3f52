"""Turns the language tags that clients send into the codes that a model knows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nookvox.core.errors import RequestError


@dataclass(frozen=True)
class Languages:
    """The languages of the loaded model."""

    known: Sequence[str]
    engine_codes: Mapping[str, str]  # from the usual code to the engine's, where the two differ

    def code_for(self, tag: str) -> str | None:
        """The model's code for a tag such as en-US. None means that the model is to detect the language."""
        code = re.split(r"[-_]", tag.strip().lower())[0]
        if code in ("", "auto"):
            return None
        code = self.engine_codes.get(code, code)
        if code not in self.known:
            known = ", ".join(sorted(self.known))
            raise RequestError(f'the model does not know the language "{tag[:40]}". It knows: {known}.')
        return code

    def offered(self) -> list[str]:
        """The codes that clients are told of: the model's, and the usual ones where those differ."""
        return [*self.known, *(usual for usual, code in self.engine_codes.items() if code in self.known)]
