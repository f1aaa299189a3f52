"""Builds services from the settings, starts them together, and stops them in order."""

import logging
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from functools import partial

from nookvox.core.errors import EngineError, missing_module
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import all_of, in_thread
from nookvox.core.wyoming.replaceable import RequestService
from nookvox.core.wyoming.server import Drain, Server, Service
from nookvox.core.wyoming.shared_endpoint import SharedEndpoint, members
from nookvox.hardware.planning.plan import Plan, Report
from nookvox.models.training import Trainer
from nookvox.models.wake_words import STOP_ROLE

_log = logging.getLogger(__name__)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise EngineError(f"{extra}: {missing_module(error, extra)}") from None


async def build_servers(settings: Settings, roles: Collection[str], *, lasting: bool = False) -> dict[str, Server]:
    """A server for each of wake, asr and tts that is among the roles, or for STOP_ROLE in place of wake.

    `lasting` means that they will run for long. They then follow the choices on the page, and speech to text may time
    its model and move to a better one.
    """
    services = await _heavy_services(settings, roles, lasting)
    servers = {role: Server(service, settings.allow_from) for role, service in services.items()}
    if "wake" in roles or STOP_ROLE in roles:
        with needs_extra("wake"):
            from nookvox.hosting.wake import wake_service
        wake = wake_service(settings, roles, servers["asr"].connect_inside if "asr" in servers else None)
        servers = {wake.role: Server(wake, settings.allow_from)} | servers
    return servers


def word_trainer(settings: Settings) -> Trainer:
    with needs_extra("train"):
        from nookvox.hardware.detection.observe import observe
        from nookvox.wake.training.trainer import WordTrainer
    return WordTrainer(settings, observe().whole_cores)


async def _heavy_services(settings: Settings, roles: Collection[str], lasting: bool) -> dict[str, Service]:
    """Build those of asr and tts that are among the roles, after probing the hardware."""
    if not (heavy := [role for role in ("asr", "tts") if role in roles]):
        return {}
    from nookvox.hardware.probe import probe
    from nookvox.hosting.chosen_service import ChosenService
    from nookvox.hosting.engines import engines_for, overriding_setting, with_choices

    # A lasting service tries the stored choice as it starts, and falls back on what is built here.
    first = settings if lasting else with_choices(settings)
    report = await in_thread(lambda: probe(first, engines_for(first)))
    for warning in report.warnings:
        _log.warning("Note: %s", warning)
    services: dict[str, Service] = {}
    for role in heavy:
        services[role] = service = _heavy_service(first, role, report, lasting)
        if lasting:
            build = partial(_service_with_model, settings, role)
            services[role] = ChosenService(service, build, settings.data_dir, overriding_setting(settings, role))
    return services


async def _service_with_model(settings: Settings, role: str, name: str | None) -> RequestService:
    """Plan and build the role's service for a model that was chosen on the page, or for the settings' own."""
    from nookvox.hardware.probe import probe
    from nookvox.hosting.engines import engines_for, with_choices, with_model

    others = await in_thread(lambda: with_choices(settings, but_for=role))  # the engines share a GPU
    chosen = await in_thread(lambda: with_model(others, role, name)) if name else others
    report = await in_thread(lambda: probe(chosen, engines_for(chosen), install=False))
    return _heavy_service(chosen, role, report, lasting=True)


def _heavy_service(settings: Settings, role: str, report: Report, lasting: bool) -> RequestService:
    if role == "tts":
        with needs_extra("tts"):
            from nookvox.tts.engines.registry import tts_engine
            from nookvox.tts.service import TtsService
        return TtsService(settings, tts_engine(settings), _plans(report, "tts"), tuple(map(str, report.tts.ruled_out)))
    with needs_extra("asr"):
        from nookvox.asr.engines.registry import asr_engine, separate_guide
        from nookvox.asr.service import AsrService
        from nookvox.hardware.probe import speed_record
    engine = asr_engine(settings)
    return AsrService(
        settings,
        engine,
        _plans(report, "asr"),
        speed_record(engine, report) if lasting else None,
        (*map(str, report.asr.ruled_out), *report.warnings),
        separate_guide(settings, engine),
    )


def _plans(report: Report, role: str) -> tuple[Plan, ...]:
    """The role's plans, after logging what was ruled out. Having none is an error."""
    ranking = report.rankings[role]
    if not ranking.plans:
        raise EngineError(f"{role}: " + " ".join(map(str, ranking.ruled_out)))
    for reason in ranking.ruled_out:
        _log.info("%s: ruled out %s", role, reason)
    return ranking.plans


def web_beside(
    settings: Settings, roles: Collection[str], servers: Collection[Server]
) -> AbstractAsyncContextManager[Drain | None]:
    """The web role, if it is among the roles. Enter it before the others start, so that the page can show them."""
    if "web" not in roles:
        return nullcontext()
    with needs_extra("web"):
        from nookvox.hosting.engines import catalogues
        from nookvox.web.service import serving
    in_process = {server.service.role: server.connect_inside for server in servers}
    return serving(settings, in_process, catalogues(settings), partial(word_trainer, settings))


@asynccontextmanager
async def hosted(servers: Collection[Server], uris: Mapping[str, str]) -> AsyncIterator[None]:
    """Run the servers for the length of the block. One without a URI is reached only from within this process."""
    # The satellite starts last and stops first, as it uses the others.
    satellites = [server for server in servers if server.service.role == "satellite"]
    shared = [server for server in servers if isinstance(server.service, SharedEndpoint)]
    engines = [server for server in servers if server not in satellites + shared]
    async with AsyncExitStack() as stack:
        await _claim(stack, engines + shared, uris)
        stack.push_async_callback(lambda: all_of(*(server.drain() for server in engines + shared)))
        await _claim(stack, satellites, uris)
        for group in (engines, shared, satellites):
            await all_of(*map(_start, group))
        yield


async def _claim(stack: AsyncExitStack, servers: Collection[Server], uris: Mapping[str, str]) -> None:
    """Bind the servers' addresses, so that a port in use is found before any model loads."""
    for server in servers:
        stack.push_async_callback(server.service.stop)
        stack.push_async_callback(server.close)
        if uri := uris.get(server.service.role):
            await server.bind(uri)


async def _start(server: Server) -> None:
    await server.service.start()
    if server.address:
        await server.open()
        for service in members(server.service):
            detail = "" if service.role == "satellite" else f" ({service.health().detail})"
            _log.info("%s: ready on %s%s", service.role, server.address, detail)
