"""Keeps the first moments of a command that went to the wake service, until the rest of it arrives here."""

import time

from nookvox.core.audio.pcm import NO_SAMPLES, Samples

KEPT_S = 1


class LeadIns:
    """At most one piece of audio for each client."""

    def __init__(self) -> None:
        self._by_client: dict[str, tuple[float, Samples]] = {}

    def keep(self, client: str, audio: Samples) -> None:
        self._drop_old()
        self._by_client[client] = time.monotonic(), audio

    def take(self, client: str) -> Samples:
        self._drop_old()
        return self._by_client.pop(client, (0, NO_SAMPLES))[1]

    def _drop_old(self) -> None:
        oldest = time.monotonic() - KEPT_S
        self._by_client = {client: kept for client, kept in self._by_client.items() if kept[0] > oldest}
