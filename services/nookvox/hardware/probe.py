"""The probe that runs at every start."""

import os
from dataclasses import replace
from pathlib import Path

from nookvox.core.settings import Settings
from nookvox.hardware.builds import installed_builds
from nookvox.hardware.described import read_machine
from nookvox.hardware.machine import MACHINE_VARIABLE
from nookvox.hardware.observe import observe
from nookvox.hardware.plan import Report
from nookvox.hardware.planner import make_report


def probe(settings: Settings, *, install: bool = True) -> Report:
    """Blocks, for minutes if it installs a build. With `install` off it changes nothing, whatever the settings."""
    described = os.environ.get(MACHINE_VARIABLE)
    machine = read_machine(Path(described)) if described else observe()
    warnings = [f"planning for the machine in {described}, because {MACHINE_VARIABLE} is set."] if described else []
    report = make_report(machine, settings, installed_builds(settings.data_dir), os.environ)
    return replace(report, warnings=(*warnings, *report.warnings))
