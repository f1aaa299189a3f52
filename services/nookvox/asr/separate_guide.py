"""Runs a small model in a worker of its own, to search for the home's commands beside an engine that cannot."""

import logging

from nookvox.asr.contract import AsrEngine
from nookvox.asr.descriptor import AsrDescriptor
from nookvox.core.errors import NookvoxError
from nookvox.core.workers.launch import Candidate
from nookvox.core.workers.supervisor import Supervisor
from nookvox.hardware.planning.plan import Plan

_log = logging.getLogger(__name__)


def guide_supervisor(guide: AsrDescriptor, threads: int) -> Supervisor[AsrEngine]:
    plan = Plan("cpu", "cpu", "int8", threads, guide.settings.asr.model, "it searches for the home's commands")
    return Supervisor("asr guide", [Candidate(str(plan), lambda: guide.launch(str(plan), guide.config(plan), {}))])


async def start_guide(guide: Supervisor[AsrEngine]) -> None:
    """Start it, which may take a download. The service answers meanwhile, and also if this fails."""
    try:
        await guide.start()
        await guide.has_started.wait()
        _log.info("asr: searching for the home's commands with %s", guide.label)
    except NookvoxError as error:
        _log.warning("asr: only spellings are repaired until the next start. Check --guide-model: %s", error)
