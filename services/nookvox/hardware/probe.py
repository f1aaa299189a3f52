"""The probe, which runs at every start: it detects the hardware, may install a build, and plans the engines."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from nookvox.core.settings.schema import Settings
from nookvox.hardware.builds import installer
from nookvox.hardware.builds.installed import installed_builds
from nookvox.hardware.builds.wheels import BuildError
from nookvox.hardware.descriptor import EngineDescriptor
from nookvox.hardware.detection.observe import observe
from nookvox.hardware.machine import MACHINE_VARIABLE, GpuKind
from nookvox.hardware.machine_file import read_machine
from nookvox.hardware.planning.plan import Report
from nookvox.hardware.planning.planner import Engines, make_report
from nookvox.hardware.speed_record import SpeedRecord

logger = logging.getLogger(__name__)


def probe(settings: Settings, engines: Engines, *, install: bool = True) -> Report:
    """Plan these engines for this machine. It blocks, for minutes if it installs a build.

    With `install` off it changes nothing, whatever the settings.
    """
    described = os.environ.get(MACHINE_VARIABLE)
    machine = read_machine(Path(described)) if described else observe()
    warnings = [f"planning for the machine in {described}, because {MACHINE_VARIABLE} is set."] if described else []
    report = make_report(machine, settings, engines, installed_builds(settings.data_dir), os.environ)
    if install and settings.auto_install_builds and (name := _helpful_build(report)):
        logger.info("Installing the %s build, because auto_install_builds is on. This can take minutes", name)
        onnxruntime = any(build.name == name and build.has_onnxruntime for build in report.builds)
        try:
            installer.install(settings.data_dir, name, onnxruntime=onnxruntime, keep_working=True)
        except BuildError as error:
            warnings.append(f"the {name} build was not installed: {error}")
        report = make_report(machine, settings, engines, installed_builds(settings.data_dir), os.environ)
    if record := speed_record(engines["asr"], report):
        report = replace(report, asr=replace(report.asr, plans=(*report.asr.plans[:-1], record.plan)))
    return replace(report, warnings=(*warnings, *report.warnings))


def speed_record(engine: EngineDescriptor, report: Report) -> SpeedRecord | None:
    """The record for the speech-to-text plan on the CPU. None if there is no such plan, or its model is named."""
    plans = report.asr.plans
    if not engine.relative_costs() or not plans or plans[-1].device != "cpu":
        return None
    return SpeedRecord(engine.settings.data_dir, report.machine, engine, plans[-1])


def _helpful_build(report: Report) -> GpuKind | None:
    """The build whose installation is all that some engine lacks for a GPU."""
    return next((reason.install for reason in report.asr.ruled_out + report.tts.ruled_out if reason.install), None)
