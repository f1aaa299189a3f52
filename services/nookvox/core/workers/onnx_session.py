"""Opens onnxruntime sessions with the options that every engine needs. Only workers import this."""

import os
from pathlib import Path

# onnxruntime reports to Microsoft unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime import InferenceSession as Session

from nookvox.core.errors import EngineError

__all__ = ["CPU", "Session", "open_session"]

CPU = "CPUExecutionProvider"


def open_session(model: Path | bytes, threads: int = 1, provider: str = CPU) -> Session:
    """A session on exactly this provider. onnxruntime's silent fallback to the CPU is an EngineError."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Spinning threads burn a core between calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The default search benchmarks every convolution again for each new length of input.
    provider_options = {"cudnn_conv_algo_search": "HEURISTIC"} if provider == "CUDAExecutionProvider" else {}
    session = Session(model, options, providers=[(provider, provider_options)], enable_fallback=False)
    if session.get_providers()[0] != provider:
        raise EngineError(f"onnxruntime could not use {provider}, and fell back to {session.get_providers()[0]}")
    session._model_bytes = None  # a second copy of the weights, kept only for the fallback that we turn off
    return session
