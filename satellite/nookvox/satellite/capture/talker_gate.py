"""Tells the person who said the wake word from talk in the background, by level.

The satellite knows two things that the speech-to-text service does not: the room's sound before the wake word, and how
loud that person is. Where the room was quiet, or only hummed, there is no gate and nothing is held back.
"""

from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np

from nookvox.core.audio.pcm import Samples
from nookvox.core.audio.speech import FRAME_SAMPLES
from nookvox.core.audio.talker_level import SmoothedLevel
from nookvox.core.audio.vad import VoiceDetector

WORD_FRAMES = 44  # 1.4 s
MIN_BACKGROUND_FRAMES = 40
HIGH_PERCENTILE, LOW_PERCENTILE = 80, 20
MIN_SWING_DB = 6  # between those two; talk swings by 10 dB or more, and a fan or a tap by 2
MIN_LEAD_DB = 6.5  # of the talker over the background, which may otherwise be the talker's own chat
MIN_SPEECH_SHARE = 0.25  # of the background; dishes and dogs swing too, but do not keep a turn open
PROGRAMME_PAUSE_FRAMES = 38  # 1.2 s; a programme seldom pauses for longer
MAX_FALL_DB = 4  # of the talker's level, from the wake word to the command or from one command to the next
MIN_MARGIN_DB = 1.5  # over the background, whatever else
# Each threshold is this far above the background, and at least this far below the talker.
GOES_ON_DB = 4.5, 7
GOES_ON_SHARE = 0.4  # of the talker's lead, where that is more: a programme has louder moments than any just heard
BEGINS_DB = 9, 7  # not in a follow-up, where there may well be nobody
SYLLABLE_BEGINS_DB, SYLLABLE_FRAMES = (9.5, 3), 6  # a "yes" is over before the smoothed level has risen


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
        if not is_talk or not _is_programme(audio[: -WORD_FRAMES * FRAME_SAMPLES]):
            return None
        return cls(float(talker_db), float(background_db))

    def threshold_db(self, margins_db: tuple[float, float], share: float = 0) -> float:
        lead_db = self.talker_db - self.background_db
        margin_db = min(max(margins_db[0], share * lead_db), lead_db - margins_db[1])
        return self.background_db + max(margin_db, MIN_MARGIN_DB)


def _is_programme(audio: Samples) -> bool:
    """Whether the audio is talk that still goes on at its end, unlike the talker's own last command."""
    detector = VoiceDetector()
    detector.hear(audio)
    return bool(np.mean(detector.hints) >= MIN_SPEECH_SHARE) and any(detector.hints[-PROGRAMME_PAUSE_FRAMES:])


class TalkerGate:
    """Says which frames of one turn are loud enough to be the talker's. It updates `voices` from the command."""

    def __init__(self, voices: Voices, *, is_follow_up: bool) -> None:
        self.rising_frames = 0  # for which the level has been above the background
        self.silent_frames = 0  # for which nobody at all has spoken
        self._voices = voices
        self._begins_db = np.inf if is_follow_up else voices.threshold_db(BEGINS_DB)
        self._syllable_db = voices.threshold_db(SYLLABLE_BEGINS_DB)
        self._least_talker_db = voices.talker_db - MAX_FALL_DB
        self._powers: deque[float] = deque(maxlen=SYLLABLE_FRAMES)
        self._level = SmoothedLevel()
        self._peak_db = -np.inf

    def hear(self, samples: Samples, verdicts: list[bool], *, under_way: bool) -> list[bool]:
        """The voice detector's verdicts on these samples, less the background's frames."""
        passed = []
        for (frame_db, level_db), is_speech in zip(self._level.hear(samples), verdicts, strict=True):
            self.silent_frames = 0 if is_speech else self.silent_frames + 1
            if under_way and is_speech:
                self._peak_db = max(self._peak_db, level_db)
                self._voices.talker_db = max(self._peak_db, self._least_talker_db)
            goes_on = level_db >= self._voices.threshold_db(GOES_ON_DB, GOES_ON_SHARE)
            self.rising_frames = self.rising_frames + 1 if goes_on else 0
            self._powers.append(10 ** (frame_db / 10))
            is_syllable = 10 * np.log10(sum(self._powers) / SYLLABLE_FRAMES) >= self._syllable_db
            passed.append(is_speech and (goes_on if under_way else is_syllable or level_db >= self._begins_db))
        return passed
