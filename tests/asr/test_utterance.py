"""When the service ends an utterance itself, on a clock that the test moves."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from nookvox.asr import utterance
from nookvox.asr.contract import Completeness, Transcription

STEP_S = 0.128  # four frames


@pytest.fixture
def ends_after(monkeypatch):
    """The seconds of audio after which it ends, for a stream of (is speech, seconds)."""
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(utterance, "time", SimpleNamespace(monotonic=lambda: now.s))
    detector = SimpleNamespace(hear=lambda samples, **_: [bool(samples[0])] * 4, hints=[False] * 4)
    monkeypatch.setattr(utterance, "VoiceDetector", lambda _: detector)

    async def slow_engine(*_):
        now.s += 10
        return [Transcription("words", "en")]

    async def run(*parts, live=True, end_silence_s=0.7, completeness=None, by_meaning=True):
        async def with_home(*_):
            return Transcription("words", "en", completeness=completeness)

        engine = SimpleNamespace(call=slow_engine, call_when_free=slow_engine)
        meaning = {"with_home": with_home, "end_by_meaning": by_meaning} if completeness else {}
        request = utterance.Utterance(engine, "en", end_silence_s, **meaning)
        steps = [value for value, seconds in parts for _ in range(round(seconds / STEP_S))]
        try:
            for number, value in enumerate(steps, 1):
                now.s += STEP_S * live
                request.add_audio(np.full(2048, value, np.float32))
                if completeness:
                    await asyncio.sleep(0)
                if request.has_backlog:
                    await request.transcribe_backlog()
                if request.speaker_has_finished:
                    return number * STEP_S
        finally:
            request.cancel_early_decode()

    return run


@pytest.mark.parametrize(
    ("parts", "seconds"),
    [([(1, 1), (0, 0.5)] * 4 + [(0, 5)], 6.4), ([(0, 20)], 8), ([(1, 40)], 25)],
    ids=["short pauses do not add up", "nobody speaks", "nobody stops"],
)
async def test_a_live_stream_ends(ends_after, parts, seconds):
    assert await ends_after(*parts) == pytest.approx(seconds, abs=0.2)


@pytest.mark.parametrize(
    ("completeness", "by_meaning", "pause_s"),
    [
        (Completeness.COMPLETE, True, 0.25),
        (Completeness.UNSURE, True, 0.7),
        (Completeness.UNFINISHED, True, 2),
        (Completeness.COMPLETE, False, 0.7),
        (Completeness.UNFINISHED, False, 0.7),
    ],
)
async def test_the_words_decide_how_long_a_pause_may_be(ends_after, completeness, by_meaning, pause_s):
    ended_s = await ends_after((1, 8 * STEP_S), (0, 5), completeness=completeness, by_meaning=by_meaning)
    assert 0 <= ended_s - 8 * STEP_S - pause_s < STEP_S


async def test_the_end_can_be_left_to_the_client(ends_after):
    assert await ends_after((1, 1), (0, 10), end_silence_s=0) is None


async def test_waiting_for_a_slow_engine_does_not_make_a_file_look_live(ends_after):
    assert await ends_after(*[(1, 5), (0, 2)] * 10, live=False) is None


@pytest.mark.parametrize(("silent_s", "spoken_s", "way"), [(0, 3, "home"), (15, 3, "home"), (0, 20, "file")])
async def test_long_speech_that_is_sent_at_once_gives_way_even_with_a_home(ends_after, silent_s, spoken_s, way):
    async def with_home(*_):
        return Transcription("home", "en")

    async def when_free(*_):
        return [Transcription("file", "en")]

    request = utterance.Utterance(SimpleNamespace(call_when_free=when_free), "en", 0.7, with_home=with_home)
    for value in [0] * round(silent_s / STEP_S) + [1] * round(spoken_s / STEP_S):
        request.add_audio(np.full(2048, value, np.float32))
    assert (await request.finish()).text == way
