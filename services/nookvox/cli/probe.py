"""`nookvox probe`: the hardware, and the plans for each engine."""

import json

from pydantic import TypeAdapter

from nookvox.core.settings.schema import Settings
from nookvox.hardware.machine_file import FORMAT_VERSION
from nookvox.hardware.planning.plan import Report
from nookvox.hardware.probe import probe
from nookvox.hardware.probe_text import report_lines
from nookvox.hosting.engines import chosen_engines


def show_probe(settings: Settings, as_json: bool) -> int:
    """Print the report. The exit status is 1 if an engine has no plan, as when a pinned device is impossible."""
    report = probe(settings, chosen_engines(settings), install=False)
    print(report_json(report) if as_json else "\n".join(report_lines(report)))
    return 0 if all(ranking.plans for ranking in report.rankings.values()) else 1


def report_json(report: Report) -> str:
    """The report in its public JSON form, which NOOKVOX_MACHINE can read back."""
    document = TypeAdapter(Report).dump_python(report, mode="json")
    for build in document["builds"]:
        build["piper_problem"] = build.pop("onnxruntime_problem")  # the key is named after the flag --piper
    return json.dumps({"version": FORMAT_VERSION, **document}, indent=2)
