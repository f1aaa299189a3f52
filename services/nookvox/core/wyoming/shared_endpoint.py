"""Serves several services at one address. An add-on can announce only one, and a load balancer then needs only one."""

from collections.abc import Sequence

from wyoming.info import Info

from nookvox.core.errors import RequestError
from nookvox.core.health import Health
from nookvox.core.wyoming.extensions import GetWord, LeadIn
from nookvox.core.wyoming.server import Client, Service

# The role that takes the request which each event begins. Of several, it is the first that this endpoint has.
ROLES_BY_EVENT = {
    "detect": ("wake",),
    GetWord.TYPE: ("wake",),
    "transcribe": ("asr",),
    LeadIn.TYPE: ("asr",),
    "synthesize": ("tts",),
    "synthesize-start": ("tts",),
    "audio-start": ("asr", "wake"),
    "audio-chunk": ("asr", "wake"),
}


class SharedEndpoint(Service):
    """A service that passes each request to wake, asr or tts. Their own servers start and stop them."""

    role = "services"

    def __init__(self, services: Sequence[Service]) -> None:
        self.services = {service.role: service for service in services}

    async def start(self) -> None: ...

    async def stop(self) -> None: ...

    def info(self) -> Info:
        return Info(**{role: getattr(service.info(), role) for role, service in self.services.items()})

    def trained_words(self) -> dict[str, str]:
        return self.services["wake"].trained_words() if "wake" in self.services else {}

    def health(self) -> Health:
        each = {role: service.health() for role, service in self.services.items()}
        failing = {role: health for role, health in each.items() if not health.healthy}
        detail = "; ".join(
            f"{role}: {health.detail.removeprefix(f'{role}: ')}" for role, health in (failing or each).items()
        )
        restarts, queue = (sum(getattr(health, name) for health in each.values()) for name in ("restarts", "queue"))
        return Health(not failing, detail, restarts, queue)

    def health_of(self, role: str | None) -> Health:
        return self.services.get(role or "", self).health()

    async def serve(self, client: Client) -> None:
        """Lend the connection to one service after another. Each returns at an event that is for another."""
        client.other_services_events = ROLES_BY_EVENT.keys()
        while await client.read():
            pass
        while client.pending_event:
            role = next((role for role in ROLES_BY_EVENT[client.pending_event.type] if role in self.services), None)
            if role is None:
                offered = " and ".join(self.services)
                raise RequestError(
                    f"this address serves {offered}, and cannot take {client.pending_event.type}. Use another."
                )
            client.other_services_events = {kind for kind, roles in ROLES_BY_EVENT.items() if role not in roles}
            await self.services[role].serve(client)
            if client.told_to_stop:
                return


def members(service: Service) -> list[Service]:
    """The services behind a shared endpoint, or else the service itself."""
    return list(service.services.values()) if isinstance(service, SharedEndpoint) else [service]
