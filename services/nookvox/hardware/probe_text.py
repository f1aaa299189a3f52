"""The probe's report as text for people, which `nookvox probe` and `nookvox doctor` print."""

from collections.abc import Iterator, Sequence

from nookvox.hardware.machine import Gpu
from nookvox.hardware.planning.plan import Report

NOTABLE_FLAGS = {"avx": "AVX", "avx2": "AVX2", "avx512f": "AVX-512", "asimd": "NEON", "asimddp": "int8 dot products"}


def report_lines(report: Report) -> Iterator[str]:
    """The report for people: a table of the hardware, a table of the plans, and then the notes."""
    yield from _aligned(list(_hardware_rows(report)))
    rows = [("Engine", "Rank", "Device", "Model", "Type", "Threads", "Why")]
    for engine, ranking in report.rankings.items():
        for rank, plan in enumerate(ranking.plans, 1):
            rows.append((engine, str(rank), plan.device, plan.model, plan.compute_type, str(plan.threads), plan.reason))
        if not ranking.plans:
            rows.append((engine, "-", "none", "-", "-", "-", "a named GPU never falls back"))
    yield ""
    yield from _aligned(rows)

    engines_by_reason: dict[str, list[str]] = {}
    for engine, ranking in report.rankings.items():
        for reason in ranking.ruled_out:
            engines_by_reason.setdefault(str(reason), []).append(engine)
    notes = [f"Ruled out for {' and '.join(engines)}: {reason}" for reason, engines in engines_by_reason.items()]
    notes += [f"Warning: {warning}" for warning in report.warnings]
    if notes:
        yield ""
        yield from notes


def _hardware_rows(report: Report) -> Iterator[tuple[str, str]]:
    machine = report.machine
    if machine.board:
        yield "Board", machine.board
    cores = f"{machine.cores:g} core{'' if machine.cores == 1 else 's'}"
    flags = [name for flag, name in NOTABLE_FLAGS.items() if flag in machine.cpu_flags]
    yield "CPU", ", ".join(filter(None, [machine.cpu_name, machine.architecture, cores, *flags]))
    yield "Memory", f"{machine.memory_mb} MB{', in a container' if machine.container else ''}"
    for text in [_gpu_text(gpu) for gpu in machine.gpus] or ["none"]:
        yield "GPU", text
    builds = [
        build.name + (" with its onnxruntime provider" if build.has_onnxruntime else "") for build in report.builds
    ]
    yield "Builds", ", ".join(builds) or "none"


def _gpu_text(gpu: Gpu) -> str:
    facts = [
        str(gpu),
        f"{gpu.free_mb} of {gpu.memory_mb} MB free" if gpu.memory_mb else "",
        "compute capability {}.{}".format(*gpu.capability) if gpu.capability else "",
        f"driver {gpu.driver}" if gpu.driver else "",
        gpu.gfx if gpu.gfx not in gpu.name else "",
        "out of reach" if gpu.fault else "",
    ]
    return ", ".join(filter(None, facts))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
