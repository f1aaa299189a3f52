"""Opens onnxruntime sessions with the options that every engine needs. Only workers import this."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# onnxruntime reports to Microsoft unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import InferenceSession as Session

from nookvox.core.errors import EngineError
from nookvox.core.workers.interruption import interruptible

__all__ = ["CPU", "Session", "open_session", "run_long", "session_options"]

CPU = "CPUExecutionProvider"


def session_options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Threads spin between the operators of a run, since waking one takes longer than many operators, and then sleep.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Without VNNI, x86's fastest int8 product overflows on weights that use their whole range.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def open_session(model: Path | bytes, threads: int = 1, provider: str = CPU, *, keeps_buffers: bool = True) -> Session:
    """A session on exactly this provider. onnxruntime's silent fallback to the CPU is an EngineError.

    A session that `keeps_buffers` stays as large as its largest run has made it.
    """
    options = session_options(threads)
    options.enable_cpu_mem_arena = keeps_buffers
    # The default search benchmarks every convolution again for each new length of input.
    provider_options = {"cudnn_conv_algo_search": "HEURISTIC"} if provider == "CUDAExecutionProvider" else {}
    session = Session(model, options, providers=[(provider, provider_options)], enable_fallback=False)
    if session.get_providers()[0] != provider:
        raise EngineError(f"onnxruntime could not use {provider}, and fell back to {session.get_providers()[0]}")
    session._model_bytes = None  # a second copy of the weights, kept only for the fallback that we turn off
    return session


def run_long(
    session: Session, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
) -> list[NDArray[np.float32]]:
    """Run a graph that may take seconds. The service can interrupt it between any two operators."""
    options = onnxruntime.RunOptions()
    with interruptible(lambda: setattr(options, "terminate", True)):
        return list(session.run(outputs, inputs, options))
