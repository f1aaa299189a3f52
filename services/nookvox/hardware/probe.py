"""The probe that runs at every start."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from nookvox.core.settings.schema import Settings
from nookvox.hardware.builds import installer
from nookvox.hardware.builds.installed import installed_builds
from nookvox.hardware.builds.wheels import BuildError
from nookvox.hardware.detection.observe import observe
from nookvox.hardware.machine import MACHINE_VARIABLE, GpuKind
from nookvox.hardware.machine_file import read_machine
from nookvox.hardware.planning.plan import Report
from nookvox.hardware.planning.planner import make_report
from nookvox.hardware.speed_record import SpeedRecord

logger = logging.getLogger(__name__)


def probe(settings: Settings, *, install: bool = True) -> Report:
    """Blocks, for minutes if it installs a build. With `install` off it changes nothing, whatever the settings."""
    described = os.environ.get(MACHINE_VARIABLE)
    machine = read_machine(Path(described)) if described else observe()
    warnings = [f"planning for the machine in {described}, because {MACHINE_VARIABLE} is set."] if described else []
    report = make_report(machine, settings, installed_builds(settings.data_dir), os.environ)
    if install and settings.auto_install_builds and (name := _helpful_build(report)):
        logger.info("Installing the %s build, because auto_install_builds is on. This can take minutes", name)
        piper = any(build.name == name and build.tts_modules for build in report.builds)
        try:
            installer.install(settings.data_dir, name, piper=piper, keep_working=True)
        except BuildError as error:
            warnings.append(f"the {name} build was not installed: {error}")
        report = make_report(machine, settings, installed_builds(settings.data_dir), os.environ)
    if record := speed_record(settings, report):
        report = replace(report, asr=replace(report.asr, plans=(*report.asr.plans[:-1], record.plan)))
    return replace(report, warnings=(*warnings, *report.warnings))


def speed_record(settings: Settings, report: Report) -> SpeedRecord | None:
    """For Whisper's plan on the CPU, if its model is `auto`."""
    plans = report.asr.plans
    if settings.asr.model.lower() != "auto" or not plans or plans[-1].device != "cpu":
        return None
    return SpeedRecord(settings.data_dir, report.machine, plans[-1])


def _helpful_build(report: Report) -> GpuKind | None:
    return next((reason.install for reason in report.asr.ruled_out + report.tts.ruled_out if reason.install), None)
