"""Formats timed text as SRT and as WebVTT."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    """A piece of a transcript, with its times in seconds. The field names are those of OpenAI's API."""

    start: float
    end: float
    text: str


def srt(segments: Sequence[Segment]) -> str:
    return "".join(
        f"{number}\n{_span(segment, ',')}\n{_one_line(segment.text).replace('-->', '->')}\n\n"
        for number, segment in enumerate(segments, 1)
    )


def vtt(segments: Sequence[Segment]) -> str:
    cues = (f"{_span(segment, '.')}\n{html.escape(_one_line(segment.text), quote=False)}\n\n" for segment in segments)
    return "WEBVTT\n\n" + "".join(cues)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _span(segment: Segment, point: str) -> str:
    ends = (round(1000 * seconds) for seconds in (segment.start, segment.end))
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}" for ms in ends
    )
