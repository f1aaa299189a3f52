"""Tells the person who said the wake word from talk in the background, by level.

The satellite knows two things that the speech-to-text service does not: the room's sound before the wake word, and how
loud that person is. Where the room was quiet, or only hummed, there is no gate and nothing is held back.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.core.audio.talker_level import SmoothedLevel

WORD_FRAMES = 44  # 1.4 s
MIN_BACKGROUND_FRAMES = 40
HIGH_PERCENTILE, LOW_PERCENTILE = 80, 20
MIN_SWING_DB = 6  # between those two; talk swings by 10 dB or more, and a fan or a tap by 2
MIN_LEAD_DB = 6.5  # of the talker over the background, which may otherwise be the talker's own chat
# Each threshold is this far above the background, and at least this far below the talker.
GOES_ON_DB = 4.5, 7
BEGINS_DB = 9, 7
BEGINS_UNASKED_DB = 12, 5.5  # in a follow-up, where there may well be nobody


@dataclass
class Voices:
    """The smoothed levels of one conversation's talker and its background, in decibels."""

    talker_db: float  # the peak of the wake word, and then of the latest command
    background_db: float

    @classmethod
    def before(cls, audio: Samples) -> Self | None:
        """From audio that ends with the wake word. None unless there was talk before it, and clearly softer."""
        levels = np.array(SmoothedLevel().hear(audio))
        if len(levels) < WORD_FRAMES + MIN_BACKGROUND_FRAMES:
            return None
        talker_db = levels[-WORD_FRAMES:, 1].max()
        (low_db, _), (high_db, background_db) = np.percentile(
            levels[:-WORD_FRAMES], [LOW_PERCENTILE, HIGH_PERCENTILE], axis=0
        )
        is_talk = high_db - low_db >= MIN_SWING_DB and talker_db - background_db >= MIN_LEAD_DB
        return cls(float(talker_db), float(background_db)) if is_talk else None

    def threshold_db(self, margins_db: tuple[float, float]) -> float:
        return min(self.background_db + margins_db[0], self.talker_db - margins_db[1])


class TalkerGate:
    """Says which frames of one turn are loud enough to be the talker's. It updates `voices` from the command."""

    def __init__(self, voices: Voices, *, is_follow_up: bool) -> None:
        self.rising_frames = 0  # for which the level has been above the background
        self._voices = voices
        self._begins_db = voices.threshold_db(BEGINS_UNASKED_DB if is_follow_up else BEGINS_DB)
        self._level = SmoothedLevel()
        self._peak_db = -np.inf

    def hear(self, samples: Samples, verdicts: list[bool], *, under_way: bool) -> list[bool]:
        """The voice detector's verdicts on these samples, less the background's frames."""
        passed = []
        for (_, level_db), is_speech in zip(self._level.hear(samples), verdicts, strict=True):
            if under_way and is_speech:
                self._peak_db = max(self._peak_db, level_db)
                self._voices.talker_db = max(self._peak_db, self._begins_db)
            goes_on = level_db >= self._voices.threshold_db(GOES_ON_DB)
            self.rising_frames = self.rising_frames + 1 if goes_on else 0
            passed.append(is_speech and (goes_on if under_way else level_db >= self._begins_db))
        return passed
