"""Cutting text into pieces, whole or as it streams in."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from nookvox.tts.reading.splitter import MAX_PIECE_CHARACTERS, Splitter

words = st.sampled_from(
    ["Word ", "word ", "Dr. ", "3.5 ", "done. ", "so, ", "\n\n", "* ", "好。", "long " * 70, "x" * 310]
)
texts = st.lists(words | st.text(max_size=5) | st.just("\ud800\0"), max_size=25).map("".join)


def pieces(text, chunk_length):
    splitter = Splitter()
    chunks = (text[start : start + chunk_length] for start in range(0, len(text), chunk_length))
    return [piece for chunk in chunks for piece in splitter.add(chunk)] + splitter.finish()


@settings(max_examples=50)
@given(texts, st.integers(1, 1000))
def test_pieces_are_short_and_safe_and_no_letter_is_lost(text, chunk_length):
    found = pieces(text, chunk_length)
    assert all(0 < len(piece) <= MAX_PIECE_CHARACTERS and b"\0" not in piece.encode() for piece in found)
    assert list(filter(str.isalnum, "".join(found))) == list(filter(str.isalnum, text))


@given(st.lists(st.sampled_from(["one ", "eleven, ", "Twenty\n", "long " * 40]), max_size=30), st.integers(1, 700))
@example(["long " * 200], 5)
def test_words_are_neither_cut_nor_joined(parts, chunk_length):
    assert " ".join(pieces("".join(parts), chunk_length)).split() == "".join(parts).split()


@given(st.integers(1, 80))
def test_sentences_do_not_depend_on_the_chunks(chunk_length):
    sentences = ["Dr. Lee has 3.5 litres, e.g. of milk.", 'She said "Stop."', "Why?"]
    assert pieces(" ".join(sentences), chunk_length) == sentences


def test_text_without_a_full_stop_is_not_held_back():
    splitter = Splitter()
    assert any(splitter.add("and so on ") for _ in range(3 * MAX_PIECE_CHARACTERS // 10))
