"""The sizes of a reply's slices, played out on a clock that the test keeps."""

import pytest

from nookvox.tts.contract import VoiceInfo
from nookvox.tts.pacing import SlicePacer

FRAME_S, OVERHEAD_FRAMES = 256 / 22050, 14
TAKEN_AT_ONCE_S = 0.12  # by a satellite's resampler, and by a speaker that starts from rest


@pytest.mark.parametrize("seconds_per_frame", [0.0003, 0.0006, 0.001])
def test_a_satellite_has_sound_left_if_a_slice_comes_30_ms_late(seconds_per_frame):
    info = VoiceInfo(
        rate_hz=22050,
        frame_s=FRAME_S,
        context_frames=OVERHEAD_FRAMES,
        overhead_frames=OVERHEAD_FRAMES,
        seconds_per_frame=seconds_per_frame,
    )
    pacer, remaining = SlicePacer(info), 400
    remaining -= (frames := pacer.next_frames(remaining, 0))
    buffered_s = frames * FRAME_S
    while remaining:
        remaining -= (frames := pacer.next_frames(remaining, buffered_s))
        buffered_s -= (frames + OVERHEAD_FRAMES) * seconds_per_frame
        assert buffered_s - 0.03 > TAKEN_AT_ONCE_S
        buffered_s += frames * FRAME_S
