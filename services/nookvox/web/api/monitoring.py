"""The routes /healthz and /metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from nookvox.core.health import failures
from nookvox.core.ipc.reports import Report, Spoken, Transcribed, Turn
from nookvox.web.roles import Roles, Status

BUCKETS_S = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(eq=False)
class _StatusCollector(Collector):
    """The roles' present statuses as Prometheus metrics."""

    statuses: Sequence[Status]

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("nookvox_up", "Whether the role works.", labels=["role"])
        queue = GaugeMetricFamily("nookvox_queue_length", "Engine calls that run or wait.", labels=["role"])
        restarts = CounterMetricFamily("nookvox_restarts", "Times that the engine was lost.", labels=["role"])
        plan = InfoMetricFamily("nookvox_plan", "The active plan.", labels=["role"])
        for status in self.statuses:
            role, health = [status.role], status.health
            if status.state != "absent":
                up.add_metric(role, health.healthy)
            if now := health.plan:
                queue.add_metric(role, health.queue)
                restarts.add_metric(role, health.restarts)
                plan.add_metric(role, {"model": now.model, "device": now.device, "compute_type": now.compute_type})
        yield from (up, queue, restarts, plan)


class Monitoring:
    """Serves health and metrics, and keeps the histogram of stage times."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._registry = CollectorRegistry()
        self._stages = Histogram(
            "nookvox_stage_seconds", "Time per stage.", ["role", "stage"], buckets=BUCKETS_S, registry=self._registry
        )

    def add(self, report: Report) -> None:
        """Count the stage times in a role's report."""
        match report:
            case Transcribed():
                self._stages.labels("asr", "asr").observe(report.asr_s)
            case Spoken():
                self._stages.labels("tts", "tts").observe(report.tts_s)
            case Turn(ended=True):
                for stage, seconds in report.stages_s.items():
                    self._stages.labels("satellite", stage).observe(seconds)

    async def healthz(self, _: web.Request) -> web.Response:
        """Give the state of each role in this process or named under [web]. Anyone may ask, so it gives no causes."""
        statuses = await self._roles.statuses(only_required=True)
        states = {status.role: status.state for status in statuses}
        failing = list(dict.fromkeys(problem.part for each in statuses for problem in failures(each.problems)))
        healthy = all(state == "ok" for state in states.values())
        return web.json_response(
            {"healthy": healthy, "roles": states, "failing": failing}, status=200 if healthy else 503
        )

    async def metrics(self, _: web.Request) -> web.Response:
        registry = CollectorRegistry()
        registry.register(_StatusCollector(await self._roles.statuses()))
        body = generate_latest(registry) + generate_latest(self._registry)
        return web.Response(body=body, headers={"Content-Type": TEXT_FORMAT})
