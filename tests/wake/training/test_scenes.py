"""The simulated rooms that takes are put into."""

import numpy as np

from nookvox.wake.training.scenes import in_a_room
from support.speech import RATE


def test_some_scenes_are_exactly_silent_between_words_and_all_keep_the_word():
    rng = np.random.default_rng(1)
    word = rng.normal(size=RATE // 2).astype(np.float32)
    dry = np.pad(word, RATE)
    scenes = [in_a_room(dry, [word], rng) for _ in range(40)]

    gated = [scene for scene in scenes if not scene[:RATE].any()]
    assert 0 < len(gated) < len(scenes) / 2
    assert not any(scene[2 * RATE :].any() for scene in gated)
    assert all(scene[RATE : RATE + len(word)].all() for scene in scenes)
