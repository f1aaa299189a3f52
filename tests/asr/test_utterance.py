"""When the service ends an utterance itself, on a clock that the test moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from nookvox.asr import utterance
from nookvox.asr.contract import Heard

STEP_S = 0.128  # four frames


@pytest.fixture
def ends_after(monkeypatch):
    """The seconds of audio after which it ends, for a stream of (is speech, seconds)."""
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(utterance, "time", SimpleNamespace(monotonic=lambda: now.s))
    detector = SimpleNamespace(hear=lambda samples: [bool(samples[0])] * 4)
    monkeypatch.setattr(utterance, "VoiceDetector", lambda: detector)

    async def slow_engine(*_):
        now.s += 10
        return [Heard("words", "en")]

    async def run(*parts, live=True, end_silence_s=0.7):
        request = utterance.Utterance(SimpleNamespace(call=slow_engine), "en", end_silence_s)
        steps = [value for value, seconds in parts for _ in range(round(seconds / STEP_S))]
        try:
            for number, value in enumerate(steps, 1):
                now.s += STEP_S * live
                request.hear(np.full(2048, value, np.float32))
                if request.has_backlog:
                    await request.work_off_backlog()
                if request.speaker_has_finished:
                    return number * STEP_S
        finally:
            request.drop_work()

    return run


@pytest.mark.parametrize(
    ("parts", "seconds"),
    [([(1, 1), (0, 0.5)] * 4 + [(0, 5)], 6.4), ([(0, 20)], 8), ([(1, 40)], 25)],
    ids=["short pauses do not add up", "nobody speaks", "nobody stops"],
)
async def test_a_live_stream_ends(ends_after, parts, seconds):
    assert await ends_after(*parts) == pytest.approx(seconds, abs=0.2)


async def test_the_end_can_be_left_to_the_client(ends_after):
    assert await ends_after((1, 1), (0, 10), end_silence_s=0) is None


async def test_waiting_for_a_slow_engine_does_not_make_a_file_look_live(ends_after):
    assert await ends_after(*[(1, 5), (0, 2)] * 10, live=False) is None
