"""The microphone's side of one turn: audio for the link, and the moment when the speaker has finished."""

from nookvox.core.audio import Samples
from nookvox.core.speech import SpeechTracker
from nookvox.core.vad import VoiceDetector
from nookvox.satellite.events import Event, SpeechEnded, TurnEnded
from nookvox.satellite.streams import Feed

NO_SPEECH_S = 5


class Command:
    def __init__(self, end_silence_s: float) -> None:
        self.audio: Feed[Samples] = Feed()
        self._end_silence_s = end_silence_s
        self._detector = VoiceDetector()
        self._speech = SpeechTracker()

    def hear(self, samples: Samples) -> Event | None:
        if self.audio.ended:
            return None
        self.audio.put(samples)
        self._speech.add(self._detector.hear(samples))
        if self._speech.pause_s >= self._end_silence_s:
            return SpeechEnded()
        if not self._speech.has_spoken and self._speech.seconds >= NO_SPEECH_S:
            return TurnEnded()
        return None
