"""How a role is doing, as it tells its clients, the page and systemd."""

from dataclasses import dataclass

from nookvox.core.workers.launch import ActivePlan

NOT_STARTED = "not started"


@dataclass(frozen=True)
class Health:
    """The state of one role, or of several that share an address."""

    healthy: bool
    detail: str  # what is running, or why nothing is
    restarts: int = 0
    queue: int = 0  # calls that the engine is working on, or that wait for it
    plan: ActivePlan | None = None
    notes: tuple[str, ...] = ()  # why no better plan is running
