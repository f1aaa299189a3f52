"""The tags that language models write: their reasoning, and SSML."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nookvox.tts.reading.pauses import MAX_PAUSE_MS, MAX_REPLY_PAUSES_MS, Pause
from nookvox.tts.reading.reasoning import ReasoningFilter
from support.reading import pieces, reader, spoken


def assert_spoken_however_split(written, expected):
    halves = [[written[:at], written[at:]] for at in range(len(written))]
    assert {spoken(chunks) for chunks in [list(written), *halves]} == {expected}


@pytest.mark.parametrize(
    "written",
    [
        "<think>Which lamp? The first.</think>The lamp is on",
        "<think>\n\n</think>\n\nThe lamp is on",
        '<Thinking mode="deep">Is 1 < 2?</THINKING >The lamp is on',
        "The lamp<reasoning>Hm.</reasoning>is <thought>Hm.</thought>on",
        "<model:think>Hm.</model:think>The lamp is on",
        "[THINK]Hm.[/THINK]The lamp is on",
        "<thinking>A <reasoning>B</reasoning> C</thinking>The lamp is on",
        "<think>I write <think> first.</think>The lamp is on",
        "<think>Closed by another name.</thinking>The lamp is on",
        '<think>```\n[[ <break time="1s"/> <b</think>The lamp is on',
        "<think/>The lamp is on",
        "</think>The lamp is on",
        "The lamp is on<think>Never closed. So",
        "The lamp is on<think>Cut short.</thi",
    ],
)
def test_reasoning_is_never_spoken(written):
    assert_spoken_however_split(written, "The lamp is on")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("I think a <thing> is on", "I think a <thing> is on"),
        ("I [think](https://example.com) so", "I think so"),
        ("The `<think>` tag is on", "The <think> tag is on"),
        ("So a <thin", "So a <thin"),
    ],
)
def test_what_only_looks_like_reasoning_is_kept(written, expected):
    assert_spoken_however_split(written, expected)


@given(
    st.lists(
        st.sampled_from([*"<>/[]` a\n", "think", "THINK", "ing", "x:", "<think ", "[THINK]", "<think>", "</think>"]),
        max_size=20,
    )
)
def test_the_reasoning_filter_does_not_depend_on_the_chunks(parts):
    def filtered(chunks):
        one = ReasoningFilter()
        return "".join(map(one.add, chunks)) + one.finish()

    assert filtered(parts) == filtered("".join(parts)) == filtered(["".join(parts)])


@pytest.mark.parametrize(
    ("tag", "length_ms"),
    [
        ('<break time="500ms"/>', 500),
        ("<break time='1.5s' />", 1500),
        ('<break time = ".25 s">', 250),
        ("<BREAK TIME=2S></BREAK>", 2000),
        ('<break\ntime=\\"300ms\\"/>', 300),
        ('<break strength="x-weak"/>', 100),
        ('<break strength="weak" time="3s"/>', 3000),
        ("<break/>", 500),
        ('<break time="-1s"/>', 500),
        ('<break time="soon"/>', 500),
        ('<break time="3600s"/>', MAX_PAUSE_MS),
    ],
)
def test_a_break_is_a_pause(tag, length_ms):
    assert_spoken_however_split(f"Ready{tag}go", f"Ready, | ({length_ms} ms) | go")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('On.<break strength="none"/>Off <break time="0s"/>now', "On. | Off now"),
        ("<break/>On.\n<break/>\nOff.<break/>", "(500 ms) | On. | (500 ms) | Off. | (500 ms)"),
        (
            '<?xml version="1.0"?><speak><prosody rate="slow">It is</prosody> <emphasis>on</emphasis></speak>',
            "It is on",
        ),
        ('Say <say-as interpret-as="characters">ABC</say-as>.', "Say ABC."),
    ],
)
def test_other_ssml(written, expected):
    assert_spoken_however_split(written, expected)


def test_a_replys_pauses_have_a_limit_and_its_words_go_on():
    found = pieces('On <break time="9s"/>' * 100)
    assert sum(piece.length_ms for piece in found if isinstance(piece, Pause)) == MAX_REPLY_PAUSES_MS
    assert found.count("On,") == 100


def test_the_words_before_a_break_are_not_held_back():
    assert reader().add("One moment.<break/> ") == ["One moment.", Pause(500)]
