"""The picture of a turn: where the time goes between the end of speech and the reply's first sound."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

STAGES = {
    "Making sure that the speaker has finished": "#c9ced3",
    "Speech to text": "#e8a33d",
    "Both of those at once": "#0b6fb8",
    "Home Assistant": "#2f3b46",
    "Speech synthesis and the speaker": "#5bb381",
}
# Text stays text, and the same results give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "nookvox", "font.size": 10}

Timeline = Sequence[float]  # when each of the stages ends, in seconds. One that is left out ends with the one before


def draw(timelines: Mapping[str, Timeline], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 1.5 + 0.5 * len(timelines)), layout="constrained")
        axes = figure.subplots()
        spans = [list(pairwise([0, *ends])) for ends in timelines.values()]
        for (stage, colour), column in zip(STAGES.items(), zip(*spans, strict=True), strict=True):
            widths, starts = [end - start for start, end in column], [start for start, _ in column]
            axes.barh(list(timelines), widths, left=starts, height=0.65, color=colour, label=stage)
        for row, ends in enumerate(timelines.values()):
            axes.annotate(f"{ends[-1]:.2f} s", (ends[-1], row), (4, 0), textcoords="offset points", va="center")
        longest_s = max(ends[-1] for ends in timelines.values())
        axes.set(xlim=(0, 1.1 * longest_s), xlabel="Seconds from the end of speech to the reply's first sound")
        axes.invert_yaxis()
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
        figure.savefig(path, metadata={"Date": None})
