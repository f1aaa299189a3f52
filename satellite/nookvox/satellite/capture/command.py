"""The microphone's side of one turn: which audio the link gets, and when the speaker has finished."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nookvox.core.audio.pcm import NO_SAMPLES, SPEECH_RATE_HZ, Samples
from nookvox.core.audio.speech import FRAME_SAMPLES, SpeechTracker
from nookvox.core.audio.vad import VoiceDetector
from nookvox.satellite.capture.command_start import LOOK_AHEAD_S, command_start
from nookvox.satellite.feed import Feed
from nookvox.satellite.turn.events import Event, SpeechBegan, SpeechEnded, TurnEnded

NO_SPEECH_S = 5
WORD_TAIL_S = 0.45  # speech that ends this soon after the detection is the wake word, its reverberation or the chime
REPLY_TAIL_S = 0.3  # the same for a reply's echo, in a turn with no wake word
LEAD_FRAMES = 12  # sent from before the speech, which the detector is late to notice
GAP_FRAMES = 8
# The last of an interrupted reply is still on its way through the speaker, and is no longer cancelled.
ECHO_TAIL_S, ECHO_GAP_FRAMES = 0.6, 4


@dataclass(frozen=True)
class Waking:
    """What the microphone heard around a detection."""

    phrase: str
    audio: Samples
    detected_at: int
    over_echo: bool = False


class Command:
    """Nothing is passed on until somebody speaks: Whisper would make a command of the wake word's last syllable."""

    def __init__(self, end_silence_s: Callable[[], float], waking: Waking | None) -> None:
        self.audio: Feed[Samples] = Feed()
        self._end_silence_s = end_silence_s
        self._waking = waking
        self._held = waking.audio if waking else NO_SAMPLES
        self._detector = VoiceDetector()
        self._speech = SpeechTracker(opening_s=REPLY_TAIL_S)
        self._first_frame = 0
        over_echo = waking is not None and waking.over_echo
        self._tail_s, self._gap_frames = (ECHO_TAIL_S, ECHO_GAP_FRAMES) if over_echo else (WORD_TAIL_S, GAP_FRAMES)
        self._begun = False

    def hear(self, samples: Samples) -> list[Event]:
        if self.audio.ended:
            return []
        if self._begun:
            self.audio.put(samples)
            self._speech.add(self._detector.hear(samples, under_way=True))
            return [SpeechEnded()] if self._speech.pause_s >= self._end_silence_s() else []
        self._held = np.concatenate([self._held, samples])
        if waking := self._waking:
            if len(self._held) < waking.detected_at + LOOK_AHEAD_S * SPEECH_RATE_HZ:
                return []
            start = command_start(self._held, waking.detected_at, waking.phrase, waking.over_echo)
            self._speech = SpeechTracker(opening_s=(waking.detected_at - start) / SPEECH_RATE_HZ + self._tail_s)
            self._waking, self._held = None, self._held[start:]
            samples = self._held
        for is_speech in self._detector.hear(samples):
            gap = self._speech.frames - self._speech.end
            if is_speech and gap >= self._gap_frames and not self._speech.has_spoken:
                self._first_frame = self._speech.frames - min(LEAD_FRAMES, gap - 2)
            self._speech.add([is_speech])
        if self._speech.has_spoken:
            self._begun = True
            self.audio.put(self._held[self._first_frame * FRAME_SAMPLES :])
            return [SpeechBegan()]
        return [TurnEnded()] if self._speech.seconds >= NO_SPEECH_S else []
