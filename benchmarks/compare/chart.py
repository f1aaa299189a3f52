"""The headline rows as pairs of bars, each pair on its own scale from zero."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from compare.report import Row, amount

COLOURS = ("#0b6fb8", "#a6adb4")
# Text stays text, and the same results give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "nookvox", "font.size": 10}


def draw(rows: Sequence[Row], path: Path) -> None:
    rows = [row for row in rows if row.chart]
    if not rows:
        return
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 0.5 + 0.95 * len(rows)), layout="constrained")
        figure.supxlabel("Medians. Shorter is better; each pair has its own scale.", fontsize=9, color="#555555")
        for axes, row in zip(figure.subplots(len(rows), squeeze=False)[:, 0], rows, strict=True):
            title, peer = row.chart
            bars = axes.barh(["nookvox", peer], [row.ours, row.peer], height=0.8, color=COLOURS)
            labels = [f"{amount(row.ours, row.unit)} ({row.outcome})", amount(row.peer, row.unit)]
            axes.bar_label(bars, labels, padding=4)
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            axes.set(xlim=(0, max(1.2 * row.peer, 1.5 * row.ours)), xticks=[])
            axes.invert_yaxis()
            axes.tick_params(length=0)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})
