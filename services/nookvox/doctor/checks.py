"""The checks of `nookvox doctor`. They download nothing and change no settings."""

import asyncio
import math
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

import numpy as np

from nookvox.core.audio.pcm import Decoder, Samples
from nookvox.core.data_folder import nearest_folder, set_aside_lately, write_problem
from nookvox.core.errors import EngineError, NookvoxError, PeerError
from nookvox.core.health import PART_OF_SERVICE
from nookvox.core.net.addresses import reachable_addresses
from nookvox.core.net.discover import discover, home_assistants
from nookvox.core.net.listening import listen_problem
from nookvox.core.net.uri import from_this_host
from nookvox.core.settings.schema import AsrSettings, SatelliteSettings, Settings
from nookvox.core.wyoming.health_check import health_of
from nookvox.doctor import live_path
from nookvox.doctor.finding import Finding
from nookvox.hardware.planning.obstacles import install_command
from nookvox.hardware.planning.plan import Report
from nookvox.hosting.engines import catalogues, chosen_engines
from nookvox.hosting.services import build_servers, hosted, needs_extra
from nookvox.satellite.devices.sound_program import SoundProgram, list_devices, microphone_command, speaker_command
from nookvox.satellite.links.direct.handlers import check_token

MIN_FREE_MB = 1500  # enough to download and convert the largest model that `auto` picks for a CPU
LISTEN_S = 1.5
NAMES_S = 15
CLIPPING_DB = -0.5
QUIET_DB = -65


async def examine(
    settings: Settings, report: Report, roles: Sequence[str], try_turn: bool = False
) -> AsyncIterator[Finding]:
    """Run every check that applies to these roles, and yield each finding as soon as it is known."""
    for finding in _files(settings, report):
        yield finding
    running = set()
    for role in roles:
        if role == "web":
            yield await _web(settings)
            continue
        finding, answers = await _port(role, getattr(settings, role).uri)
        yield finding
        if answers:
            running.add(role)
        elif role != "satellite":
            yield await _engine(settings, report, role)
    if "satellite" in roles:
        async for finding in _satellite(settings, is_running="satellite" in running):
            yield finding
    if "satellite" in running and not await live_path.is_offered_over_wyoming(settings):
        running.remove("satellite")
    async for finding in _network(settings, running):
        yield finding
    if "asr" in roles and (settings.asr.hass_token or settings.asr.hass_token_file):
        yield await _names(settings.asr)
    for finding in await live_path.trial(settings) if try_turn else ():
        yield finding


async def _satellite(settings: Settings, is_running: bool) -> AsyncIterator[Finding]:
    """A running satellite knows the state of its path. What it has found wrong is not checked a second time."""
    known = [*await live_path.problems(settings), *await live_path.last_failure(settings)] if is_running else []
    for finding in known:
        yield finding
    failed = {finding.subject for finding in known if finding.verdict == "FAIL"}
    async for finding in _sound(settings.satellite, in_use=is_running):
        if finding.subject not in failed:
            yield finding
    for kind, part in PART_OF_SERVICE.items():
        if (uri := getattr(settings.satellite, f"{kind}_uri")) and part not in failed:
            yield await _service(f"{kind}_uri", uri)


def _files(settings: Settings, report: Report) -> list[Finding]:
    """Check the data folder, the builds and the downloaded models."""
    free_mb = shutil.disk_usage(nearest_folder(settings.data_dir)).free // 10**6
    if problem := write_problem(settings.data_dir):
        findings = [Finding("FAIL", "data folder", problem)]
    elif free_mb < MIN_FREE_MB:
        findings = [Finding("note", "data folder", f"only {free_mb} MB free. Make room before downloading a model.")]
    else:
        findings = [Finding("ok", "data folder", f"{settings.data_dir}, {free_mb} MB free")]
    findings += [Finding("note", "data folder", sentence) for sentence in set_aside_lately(settings.data_dir)]
    for build in report.builds:
        if problem := build.any_problem:
            fix = install_command(build.name, onnxruntime=build.has_onnxruntime)
            findings.append(Finding("FAIL", f"{build.name} build", f"{problem}. {fix}."))
        else:
            findings.append(Finding("ok", f"{build.name} build", ", ".join(build.packages)))
    for model in (model for catalogue in catalogues(settings) for model in catalogue.installed()):
        if damage := model.problem(thorough=True):
            findings.append(Finding("FAIL", "model", f"{model.name}: {damage}. Run `{model.remedy}`."))
        else:
            findings.append(Finding("ok", "model", f"{model.name} matches its checksums"))
    return findings


async def _port(role: str, uri: str) -> tuple[Finding, bool]:
    """Check a role's address. The flag says whether a Wyoming service already answers there."""
    problem = await listen_problem(role, uri)
    if problem is None:
        return Finding("ok", f"{role} port", f"{uri} is free; the role is not running"), False
    address = from_this_host(uri)
    try:
        return Finding("ok", f"{role} port", f"running: {await health_of(str(address))}"), True
    except EngineError as error:
        if role == "satellite":  # its problems follow, each on a line of its own
            return Finding("ok", f"{role} port", "running"), True
        return Finding("FAIL", f"{role} port", str(error)), True
    except PeerError:
        return Finding("FAIL", f"{role} port", problem), False


async def _web(settings: Settings) -> Finding:
    uri = settings.web.uri
    try:
        with needs_extra("web"):
            from nookvox.web.access import AccessControl
            from nookvox.web.listener import is_running
        AccessControl(settings)
    except NookvoxError as error:
        return Finding("note" if isinstance(error, EngineError) else "FAIL", "web port", str(error))
    problem = await listen_problem("web", uri)
    if problem is None:
        return Finding("ok", "web port", f"{uri} is free; the role is not running")
    return (
        Finding("ok", "web port", f"running on {uri}")
        if await is_running(uri)
        else Finding("FAIL", "web port", problem)
    )


async def _service(subject: str, uri: str) -> Finding:
    try:
        return Finding("ok", subject, f"{uri}: {await health_of(uri)}")
    except NookvoxError as error:
        return Finding("FAIL", subject, str(error))


async def _engine(settings: Settings, report: Report, role: str) -> Finding:
    """Start a role's engine for its self-test, unless that would need a download."""
    subject = f"{role} engine"
    try:
        quiet = settings.model_copy(update={"auto_install_builds": False})
        server = (await build_servers(quiet, [role]))[role]
        if missing := _not_downloaded(settings, report, role):
            return Finding("note", subject, f"not tried. Run `nookvox models pull {missing}`, and then this again.")
        async with hosted([server], {}):
            health = server.service.health()
            if not health.healthy:
                return Finding("FAIL", subject, health.detail)
            if role == "wake" and health.notes:  # it has started without one of its words
                return Finding("FAIL", subject, " ".join(health.notes))
            return Finding("ok", subject, f"{health.detail} passes its self-test")
    except NookvoxError as error:
        return Finding("FAIL", subject, str(error))


def _not_downloaded(settings: Settings, report: Report, role: str) -> str | None:
    """The name of the role's model, if starting its engine would have to download it."""
    catalogue = chosen_engines(settings)[role].catalogue()
    if catalogue is None:
        return None
    name = catalogue.stored_name(report.rankings[role].plans[0].model)
    return name if name and catalogue.stored(name).problem() else None


async def _sound(settings: SatelliteSettings, in_use: bool) -> AsyncIterator[Finding]:
    """Check the microphone and the speaker. `in_use` means that a running satellite may be holding them."""
    if not (settings.mic_command and settings.snd_command):
        for noun, names in (await list_devices()).items():
            yield Finding("note", f"{noun}s", "; ".join(f"{index} = {name}" for index, name in names.items()) or "none")
    for subject, check in (("microphone", _microphone), ("speaker", _speaker)):
        try:
            yield await check(settings)
        except NookvoxError as error:
            held = " The running satellite may be holding it." * in_use
            yield Finding("note" if in_use else "FAIL", subject, str(error).removeprefix(f"{subject}: ") + held)


async def record(settings: SatelliteSettings, seconds: float) -> tuple[str, Samples]:
    """Record from the microphone, and return its name and the samples."""
    program = await SoundProgram.start(microphone_command(settings))
    try:
        async with asyncio.timeout(3 * seconds):
            pcm = await program.output.readexactly(round(seconds * program.audio_format.bytes_per_second))
    except TimeoutError:
        raise program.error(f'"{program.name}" sends no audio. Check the device and the sound server.') from None
    except asyncio.IncompleteReadError:
        raise await program.why_ended() from None
    finally:
        await program.stop()
    return program.name, Decoder(program.audio_format).decode(pcm)


async def _microphone(settings: SatelliteSettings) -> Finding:
    name, heard = await record(settings, LISTEN_S)
    peak = float(np.abs(heard).max())
    if not peak:
        return Finding("FAIL", "microphone", f'"{name}" sends only zeros. Unmute it, or try another --mic-device.')
    level_db = 20 * math.log10(peak)
    text = f'"{name}" peaks at {level_db:.0f} dB'
    if level_db > CLIPPING_DB:
        return Finding("FAIL", "microphone", f"{text}, which distorts. Lower its gain in alsamixer or pavucontrol.")
    if level_db < QUIET_DB:
        return Finding("note", "microphone", f"{text}. Speak while this runs; if it stays so low, raise the gain.")
    return Finding("ok", "microphone", text)


async def _speaker(settings: SatelliteSettings) -> Finding:
    program = await SoundProgram.start(speaker_command(settings))
    await program.stop()
    text = f'"{program.name}" at {program.audio_format.rate} Hz. `nookvox ctl trigger` plays the chime on it.'
    return Finding("ok", "speaker", text)


async def _network(settings: Settings, running: set[str]) -> AsyncIterator[Finding]:
    if not settings.zeroconf:
        yield Finding("note", "discovery", "off. Add the services to Home Assistant by address.")
    elif not reachable_addresses():
        yield Finding("FAIL", "discovery", "this host has no network address. Connect it, or use --no-zeroconf.")
    else:
        async for finding in _zeroconf(running):
            yield finding
    ours = settings.satellite
    if ours.hass_token:
        try:
            with needs_extra("satellite"):
                await check_token(ours.hass_api, ours.hass_token)
            yield Finding("ok", "Home Assistant", f"{ours.hass_api} accepts the token")
        except NookvoxError as error:
            yield Finding("FAIL", "Home Assistant", str(error))


async def _names(settings: AsrSettings) -> Finding:
    """Fetch the home's names, as the speech-to-text service does."""
    subject, where = "home's names", f"Home Assistant at {settings.hass_api}"
    try:
        with needs_extra("asr"):
            from nookvox.asr.home import hass
        async with asyncio.timeout(NAMES_S), aclosing(hass.watch(settings.hass_api, hass.token_of(settings))) as news:
            home, _ = await anext(news)
    except TimeoutError:
        return Finding("FAIL", subject, f"{where} gave none within {NAMES_S} s. It may be starting.")
    except NookvoxError as error:
        return Finding("FAIL", subject, f"{where}: {error}" if isinstance(error, PeerError) else str(error))
    return Finding("ok", subject, f"{where} gives {len(home.entities)} entities and {len(home.areas)} areas")


async def _zeroconf(running: set[str]) -> AsyncIterator[Finding]:
    try:
        services, homes = await asyncio.gather(discover(), home_assistants())
    except PeerError as error:
        yield Finding("FAIL", "discovery", str(error))
        return
    for found in services:
        text = f"{found.name} at {found.uri}: {found.problem or ', '.join(found.kinds)}"
        yield Finding("note" if found.problem else "ok", "discovery", text)
    for role in sorted(running.difference(*(found.kinds for found in services))):
        fix = "Bind it to 0.0.0.0, let UDP port 5353 through the firewall, and in Docker use the host's network."
        yield Finding("FAIL", "discovery", f"{role} is running, but cannot be found. {fix}")
    if not services and not running:
        yield Finding("note", "discovery", "no Wyoming service is on this network yet.")
    for uri, problem in homes.items():
        yield Finding("FAIL" if problem else "ok", "Home Assistant", problem or f"answers at {uri}")
    if not homes:
        fix = "If it is on another subnet, add the services there by address."
        yield Finding("note", "Home Assistant", f"none is advertised on this network. {fix}")
