"""Applies CUDA_VISIBLE_DEVICES and its AMD relatives to a list of GPUs, as the drivers' runtimes do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nookvox.hardware.machine import Gpu


def apply_visibility(gpus: Sequence[Gpu], variable: str, variables: Mapping[str, str]) -> list[Gpu]:
    """Renumber the GPUs in the variable's order. Those that it leaves out follow, marked as hidden."""
    if variable not in variables:
        return list(gpus)
    shown: list[Gpu] = []
    for entry in (part.strip() for part in variables[variable].split(",")):
        if entry.isdecimal():
            matches = [gpu for gpu in gpus if gpu.index == int(entry)]
        else:
            matches = [gpu for gpu in gpus if entry.startswith(("GPU-", "MIG-")) and gpu.selector.startswith(entry)]
        # The list ends at the first entry that does not name one further GPU.
        if len(matches) != 1 or matches[0] in shown:
            break
        shown += matches
    hidden = [
        gpu if gpu.fault else replace(gpu, fault="hidden", fault_detail=variable) for gpu in gpus if gpu not in shown
    ]
    return [replace(gpu, index=index) for index, gpu in enumerate(shown + hidden)]
