"""Results as the rows of a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One row of the results' table."""

    work: str
    ours: float
    peer: float | None
    unit: str = ""
    outcome: str = ""
    target: str = ""
    met: bool | None = None
    headline: str | None = None  # its name in the short table for users, if it is in that


def ratio(more: float, less: float) -> float:
    return more / less if less else math.inf


def medians_ms(items: Iterable[Mapping[str, Any]], key: str = "seconds") -> tuple[float, float]:
    """Our median and the peer's, over the items for which both were timed."""
    pairs = [(item["ours"].get(key), item["peer"].get(key)) for item in items]
    ours, peer = zip(*(pair for pair in pairs if None not in pair), strict=True)
    return 1000 * median(ours), 1000 * median(peer)


def faster(work: str, ours: float, peer: float, target: float | None = None, headline: str | None = None) -> Row:
    """A row that compares two times in milliseconds."""
    factor = ratio(peer, ours)
    outcome = f"{factor:.1f}x less" if factor >= 1 else f"{1 / factor:.2f}x as much"
    if target is None:
        return Row(work, ours, peer, "ms", outcome, headline=headline)
    return Row(work, ours, peer, "ms", outcome, f"{target:g}x less", factor >= target, headline)


def never(work: str, ours: int, peer: int | None = None) -> Row:
    return Row(work, ours, peer, target="0", met=ours == 0)


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    decimals = 0 if isinstance(value, int) or value >= 100 else 1 if value >= 1 else 2
    return f"{value:,.{decimals}f}{' ' * (unit not in ('', '%'))}{unit}"


def table(rows: Sequence[Row], *, with_targets: bool = False) -> str:
    lines = [("Work", "nookvox", "Peer", "Result", "Target", "Met"), ("---", "--:", "--:", "---", "---", "---")]
    for row in rows:
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        lines.append((row.work, amount(row.ours, row.unit), amount(row.peer, row.unit), row.outcome, row.target, met))
    return "\n".join(f"| {' | '.join(cells if with_targets else cells[:4])} |" for cells in lines)


def tables_for_users(rows: Sequence[Row]) -> list[str]:
    """The headline rows under their plain names, and then the rest."""
    headlines = [replace(row, work=row.headline) for row in rows if row.headline]
    return [table(headlines), table([row for row in rows if not row.headline])]
