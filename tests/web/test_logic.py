"""Cutting at pauses, subtitles, and putting turns together."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.core.audio.speech import FRAME_S, FRAME_SAMPLES
from nookvox.core.errors import RequestError
from nookvox.core.ipc import reports
from nookvox.core.ipc.reports import Spoken, Transcribed, Turn
from nookvox.core.settings.schema import Settings
from nookvox.web.api.segmentation import PauseSplitter
from nookvox.web.api.subtitles import Segment, srt, vtt
from nookvox.web.dashboard.history import History
from nookvox.web.dashboard.turns import MAX_TURNS, Turns

HASS = "the client 192.168.1.2"


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(3, 900)), max_size=4), st.integers(1, 200))
def test_all_speech_is_in_exactly_one_piece_that_fits_whispers_window(runs, frames_at_once):
    verdicts = [is_speech for pause, speech in runs for is_speech in [False] * pause + [True] * speech]
    samples = np.repeat(np.arange(len(verdicts), dtype=np.float32), FRAME_SAMPLES)
    cutter, pieces = PauseSplitter(), []
    for at in range(0, len(verdicts), frames_at_once):
        chunk = samples[at * FRAME_SAMPLES : (at + frames_at_once) * FRAME_SAMPLES]
        pieces += cutter.add(chunk, verdicts[at : at + frames_at_once])
    pieces += cutter.finish()

    frames = [int(frame) for piece in pieces for frame in piece.samples[::FRAME_SAMPLES]]
    assert frames == sorted(set(frames))
    assert set(np.flatnonzero(verdicts)) <= set(frames)
    for piece in pieces:
        assert len(piece.samples) / FRAME_SAMPLES * FRAME_S < 26
        assert (
            piece.samples[0] <= round(piece.start_s / FRAME_S) < round(piece.end_s / FRAME_S) <= piece.samples[-1] + 1
        )


def test_words_stay_words_in_subtitles():
    segments = [Segment(0.5, 3661.0004, "a <b>\n\n--> c")]
    assert srt(segments) == "1\n00:00:00,500 --> 01:01:01,000\na <b> -> c\n\n"
    assert vtt(segments) == "WEBVTT\n\n00:00:00.500 --> 01:01:01.000\na &lt;b&gt; --&gt; c\n\n"


def test_a_repair_on_the_direct_link_joins_its_turn_by_id():
    turns = Turns()
    for key in "ab":
        turns.add(Turn(key, 0, "Okay Nabu"), 0)
    turns.add(Transcribed(HASS, "lamp on", "lamb on", 2, 0.2, True, "a"), 2.2)
    for key in "ba":
        turns.add(Turn(key, 0, "Okay Nabu", "lamp on"), 30)
    assert [(turn.id, turn.unrepaired) for turn in turns.latest()] == [("b", None), ("a", "lamb on")]


def test_a_repair_joins_a_turn_that_home_assistant_ran():
    turns = Turns()
    turns.add(Turn("a", 0, "Okay Nabu"), 0)
    turns.add(Transcribed(HASS, "play on Sonos", "play on sonars", 2, 0.2, True), 2.2)
    turns.add(Turn("a", 0, "Okay Nabu", "play on Sonos"), 2.3)
    turns.add(Spoken(HASS, "Playing", 0.1, 0.2), 3)
    turns.add(Turn("a", 0, "Okay Nabu", "play on Sonos", reply="Playing", ended=True), 4)
    assert turns.latest() == [Turn("a", 0, "Okay Nabu", "play on Sonos", "play on sonars", "Playing", ended=True)]


def test_without_a_satellite_a_reply_is_the_same_clients_next_text():
    turns = Turns()
    turns.add(Transcribed(HASS, "", None, 1, 0.2, False), 5)
    turns.add(Transcribed(HASS, "lamp on", None, 2, 0.2, True), 10)
    turns.add(Spoken("the client 192.168.1.3", "Not for it", 0.1, 0.2), 10.5)
    turns.add(Spoken(HASS, "Turned on", 0.1, 0.4), 11)
    turns.add(Spoken(HASS, "An announcement", 0.1, 0.4), 12)
    turns.add(Transcribed(HASS, "lamp off", None, 2, 0.2, True), 20)
    turns.add(Spoken(HASS, "Much later", 0.1, 0.4), 60)
    later, first = turns.latest()
    assert (first.source, first.reply, later.reply) == ("Client 192.168.1.2", "Turned on", None)
    assert first.stages_s == pytest.approx({"listen": 2, "asr": 0.2, "handle": 0.6, "tts": 0.1})


def test_only_the_latest_turns_are_kept():
    turns = Turns()
    for number in range(50):
        turns.add(Turn(str(number), number, "Okay Nabu"), number)
    assert [turn.began_at for turn in turns.latest()] == list(range(49, 49 - MAX_TURNS, -1))


async def test_with_turns_off_in_the_settings_none_is_kept_and_the_page_cannot_change_that(tmp_path):
    history = History(Settings(data_dir=tmp_path, web={"recent_turns": False}))
    with pytest.raises(RequestError, match="recent_turns"):
        history.keep(True)
    history.add(Transcribed(HASS, "lamp on", None, 2, 0.2, True))
    assert await anext(history.follow()) == {"type": "turns", "allowed": False, "on": False, "turns": []}


def test_any_text_fits_a_report_and_a_web_role_that_never_reads_holds_nobody_up(tmp_path):
    text = reports.clipped("\ud800" + "\0" * 10**6)
    turn = Turn("a", 0, text, text, text, text, text)
    reports.send(tmp_path, turn)
    with reports.inbox(tmp_path) as one, reports.inbox(tmp_path) as other:
        for _ in range(600):
            reports.send(tmp_path, turn)
        assert [reports.FORMAT.validate_json(each.recv(reports.MAX_BYTES)) for each in (one, other)] == [turn, turn]
    assert not list((tmp_path / "web").iterdir())
