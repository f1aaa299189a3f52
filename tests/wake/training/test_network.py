"""The network, its threshold and its file, on made-up embeddings."""

import numpy as np
import pytest
from pyopen_wakeword import OpenWakeWord

from nookvox.models.word_note import WordNote, note_in
from nookvox.wake.training import network, threshold
from nookvox.wake.training.examples import EITHER, NO_TAKE, OTHER, WINDOW_STEPS, WORD, Examples
from nookvox.wake.training.tflite_file import tflite_file

PATTERN = np.random.default_rng(0).normal(0, 5, (6, 96))


def examples(seed, words):
    embeddings = np.random.default_rng(seed).normal(10, 5, (4000, 96))
    labels = np.full(len(embeddings), OTHER, np.int8)
    for end in range(40, 40 * words + 1, 40):
        embeddings[end - 5 : end + 1] += PATTERN
        labels[end - 2 : end + 3], labels[end] = EITHER, WORD
    return Examples(embeddings.astype(np.float16), labels, np.full(len(labels), NO_TAKE, np.int16))


@pytest.fixture(scope="module")
def fitted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "UPDATES_PER_ROUND", 10)
        return network.fit(examples(1, 90), np.random.default_rng(0))


def test_it_learns_a_pattern_and_is_judged_on_other_examples(fitted):
    trial = threshold.choose(fitted, examples(5, 50), examples(2, 50), examples(3, 0)).expectation
    assert trial.heard_in_quiet > 0.5 and trial.heard_in_noise == pytest.approx(0.75, abs=0.02)
    assert trial.false_wakes == 0
    assert trial.talk_minutes == pytest.approx(4000 * 0.08 / 60)


def test_pyopen_wakeword_gives_the_file_the_networks_scores(fitted, tmp_path):
    note, shifted = WordNote(nookvox=1, phrase="Grüß Gott", language="de"), fitted.with_threshold(-2)
    (path := tmp_path / "word.tflite").write_bytes(tflite_file(shifted, note.model_dump_json()))
    embeddings = examples(4, 1).embeddings[:60].astype(np.float32)

    model = OpenWakeWord.from_model(path)
    theirs = [score for row in embeddings for score in model.process_streaming(row[None, None, None])]

    ours = 1 / (1 + np.exp(-shifted.logits(embeddings)[WINDOW_STEPS - 1 :]))
    assert theirs[-len(ours) :] == pytest.approx(ours, abs=1e-4)
    assert ours.min() < 0.5 < ours.max()
    assert note_in(path.read_bytes()) == note


def test_a_sentence_that_holds_the_phrase_is_ignored_for_as_long_as_it_is_in_the_window():
    takes = np.repeat([0, 1, 2], 20).astype(np.int16)
    labels = Examples(np.zeros((60, 96), np.float16), np.full(60, OTHER, np.int8), takes).ignoring([1]).labels
    assert list(np.flatnonzero(labels == EITHER)) == list(range(20, 39 + WINDOW_STEPS))
