"""`nookvox doctor`: print every check, in a form that is safe to paste into a bug report."""

import platform
import textwrap
from collections.abc import Sequence

from nookvox.core.settings.schema import Settings
from nookvox.core.terminal import printable
from nookvox.core.wyoming.info import VERSION
from nookvox.doctor import checks
from nookvox.doctor.privacy import redacted
from nookvox.hardware.probe import probe
from nookvox.hardware.probe_text import report_lines
from nookvox.hosting.engines import chosen_engines


async def doctor(settings: Settings, roles: Sequence[str], try_turn: bool = False) -> int:
    """Print the hardware report and each check. Return 1 if any failed."""

    def show(text: str) -> None:
        print(redacted(printable(text), settings), flush=True)

    report = probe(settings, chosen_engines(settings), install=False)
    show(f"nookvox {VERSION}, Python {platform.python_version()}, {platform.system()} {platform.release()}")
    for line in report_lines(report):
        show(line)
    show("")
    failures = 0
    async for finding in checks.examine(settings, report, roles, try_turn):
        failures += finding.verdict == "FAIL"
        show(f"{finding.verdict:<5} {finding.subject:<15} {textwrap.shorten(finding.text, 1000)}")
    show("")
    show(f"Problems found: {failures}." if failures else "No problems found.")
    return 1 if failures else 0
