"""The interface between the runtime and a watch."""

from typing import Protocol

from nookvox.core.health import Problem
from nookvox.satellite.control.protocol import Control


class Watch(Protocol):
    """Follows one part of a turn's path, so that its state is known while nobody speaks."""

    def problem(self, has_home_assistant: bool) -> Problem | None:
        """What is wrong now. `has_home_assistant` says whether its pipeline would run the next turn."""

    def service_uris(self) -> dict[str, str]:
        """Where the services that it watches were last reached, by kind."""
        return {}

    async def run(self, control: Control) -> None:
        """Watch until cancelled."""
