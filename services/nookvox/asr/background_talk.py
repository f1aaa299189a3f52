"""Finds the talker in a live request that also holds other talk, such as a television's.

The voice detector takes that talk for speech, so the request would never end. The talker is the loudest voice. But one
person's own words also differ in level, and a soft ending must not be cut off in a quiet room. So the level counts only
once the softer talk has shown itself to be somebody else's: it was there before the talker too, or it runs on and on.
"""

import numpy as np
from numpy.typing import NDArray

from nookvox.core.audio.pcm import Samples
from nookvox.core.audio.talker_level import SmoothedLevel

Column = NDArray[np.float64]

TALKER_RANGE_DB = 8.5  # below the peak; a programme 10 dB softer than the talker seldom gets as close
SOFT_START_FRAMES, REVERBERATION_FRAMES = 12, 6  # beside the talker, and so no sign of anybody else
MIN_TALKER_FRAMES = 24  # a cough or a slammed door spans fewer, and must not turn the talker into background
MIN_TALK_FRAMES = 6
# A lead that begins in silence may be the talker's own soft start. The talk after them must then outlast a soft ending.
FIRST_FRAMES, SILENT_DB, SOFT_ENDING_FRAMES = 6, 20, 40
RUN_ON_FRAMES = 64  # 2 s of speech; people who read aloud do not stay that soft for longer
MIN_LEAD_FRAMES, MIN_LEAD_TALK_SHARE = 3, 0.2
# How much softer the same programme can be before the talker than after: if it sounded like talk there, and if not.
TALK_RANGE_DB, SOUND_RANGE_DB = 18, 6


class BackgroundTalkDetector:
    """Follows one request. Positions are in the voice detector's frames."""

    def __init__(self) -> None:
        self.talker: range | None = None  # the talker's frames, once other talk has been found
        self._level = SmoothedLevel()
        self._frames = np.zeros((0, 4))

    def add(self, samples: Samples, verdicts: list[bool], hints: list[bool], *, is_live: bool) -> None:
        """Add audio, with the voice detector's findings. A recording may have several speakers, and is left whole."""
        if levels := self._level.hear(samples):
            self._frames = np.concatenate([self._frames, np.column_stack([levels, verdicts, hints])])
        level_db, smoothed_db, is_speech, is_hint = self._frames.T
        if not is_speech.any() or not (is_live or self.talker):
            return
        loud = np.flatnonzero(is_speech * (smoothed_db >= smoothed_db[is_speech > 0].max() - TALKER_RANGE_DB))
        talker = range(loud[0], loud[-1] + 1)
        before = slice(max(talker.start - SOFT_START_FRAMES, talker.start // 2))
        after = slice(talker.stop + REVERBERATION_FRAMES, None)
        talk_db = level_db[after][is_speech[after] > 0]
        is_found = (
            self.talker or len(talk_db) >= RUN_ON_FRAMES or _is_the_same(level_db[before], is_hint[before], talk_db)
        )
        if is_found and len(talker) >= MIN_TALKER_FRAMES:
            self.talker = talker


def _is_the_same(lead_db: Column, lead_hints: Column, talk_db: Column) -> bool:
    """Whether the talk after the talker is what was heard before them. The voice detector is slow to notice it."""
    if len(lead_db) < MIN_LEAD_FRAMES or len(talk_db) < MIN_TALK_FRAMES:
        return False
    if lead_db[:FIRST_FRAMES].max() < np.median(talk_db) - SILENT_DB and len(talk_db) < SOFT_ENDING_FRAMES:
        return False
    range_db = TALK_RANGE_DB if lead_hints.mean() >= MIN_LEAD_TALK_SHARE else SOUND_RANGE_DB
    return bool(np.median(lead_db) >= np.median(talk_db) - range_db)
