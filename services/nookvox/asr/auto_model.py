"""Tunes `--model auto`: it times the running plan, and moves to a better model or thread count while serving."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from nookvox.asr.contract import AsrEngine
from nookvox.core.errors import NookvoxError
from nookvox.core.workers.launch import Candidate
from nookvox.core.workers.supervisor import Supervisor
from nookvox.hardware.planning.plan import Plan
from nookvox.hardware.speed_record import SpeedRecord

_log = logging.getLogger(__name__)

START_DELAY_S = 15  # for the other engines to finish loading
TRIALS = 3
BETWEEN_TRIALS_S = 1


async def tune_model(
    engine: Supervisor[AsrEngine], record: SpeedRecord, candidate_for: Callable[[Plan], Candidate]
) -> None:
    """Time plans and switch between them until the best one has been timed, then store the times."""
    await asyncio.sleep(START_DELAY_S)
    try:
        while not record.is_settled and engine.label == str(running := record.plan):
            record.add(running, await _command_s(engine))
            if ((better := record.plan).model, better.threads) != (running.model, running.threads):
                _log.info("asr: by measured speed, moving to %s with %d thread(s)", better.model, better.threads)
                if better.model != running.model and better.threads != running.threads:
                    # The other model may have to be downloaded first, and that can fail.
                    await engine.switch_to(candidate_for(replace(running, threads=better.threads)))
                await engine.switch_to(candidate_for(better))
        if record.is_settled:
            record.save()
            _log.info("asr: auto means %s from now on: %s", record.plan.model, record.plan.reason)
    except (NookvoxError, OSError) as error:
        _log.warning("asr: staying with %s until the next start: %s", engine.label, error)


async def _command_s(engine: Supervisor[AsrEngine]) -> float:
    """The shortest of a few timings, so that a moment's other work on the host does not decide for good."""
    times_s: list[float] = []
    for _ in range(TRIALS):
        times_s.append(await engine.call_when_free(AsrEngine.time_command))
        await asyncio.sleep(BETWEEN_TRIALS_S)
    return min(times_s)
