"""Decides how much of a sentence to render next.

Each slice also pays for its context. So the first is small, for a quick start, and the later ones are as large as can
be ready before the listener runs out of sound.
"""

import math

from nookvox.tts.contract import VoiceInfo

MIN_FRAMES = 16
MAX_SLICE_S = 0.25  # of work: another client's reply waits for one slice at most
SAFETY = 0.6  # share of the buffered sound that the next slice may take to render
HELD_BACK_S = 0.12  # of the buffered sound is no reserve: a satellite needs it to fill its resampler and its device
LATE_S = 0.03  # a slice may come this much later than planned, while Home Assistant and the satellite take the cores
SMOOTHING = 0.3


class SlicePacer:
    """Sizes one speaker's slices from a running estimate of how fast they render."""

    def __init__(self, info: VoiceInfo) -> None:
        self.info = info
        self._seconds_per_frame = info.seconds_per_frame

    def next_frames(self, remaining_frames: int, buffered_s: float) -> int:
        """The length of the next slice, for a client with `buffered_s` of sound left to play."""
        cost_s, overhead = max(self._seconds_per_frame, 1e-9), self.info.overhead_frames
        spare_s = SAFETY * self.info.frame_s - cost_s
        if spare_s <= 0:
            # Too slow to stay ahead of playback: better one wait than a stutter.
            return remaining_frames
        reserve_s = SAFETY * (buffered_s - HELD_BACK_S)
        sustainable = max(MIN_FRAMES, math.ceil((cost_s * overhead - min(0, reserve_s)) / spare_s))
        affordable = int(min(reserve_s - LATE_S, MAX_SLICE_S) / cost_s - overhead)
        frames = max(sustainable, affordable)
        return remaining_frames if remaining_frames < frames + MIN_FRAMES else frames

    def record(self, frames: int, took_s: float) -> None:
        measured = took_s / (frames + self.info.overhead_frames)
        self._seconds_per_frame += SMOOTHING * (measured - self._seconds_per_frame)
