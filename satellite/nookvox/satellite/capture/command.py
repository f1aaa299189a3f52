"""Records one command: decides which of the microphone's audio the link gets, and when the person has finished.

Nothing is passed on until somebody speaks, because a speech-to-text engine would make a command of the wake word's last
syllable, or of the end of a reply. So the recorder finds the end of the wake word, passes over whatever sound belongs
to that or to the reply's echo, and starts a little before the first speech after it.

A speech-to-text service may end the command at a pause of its own choosing. If the user wants a longer one, the
recorder shortens each pause that it passes on, so that the service never hears one long enough.
"""

from collections.abc import Callable
from enum import Enum, auto

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.audio.speech import FRAME_SAMPLES, LEAD_FRAMES, SpeechTracker
from nookvox.core.audio.vad import VoiceDetector
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.capture.command_start import LOOK_AHEAD_S, LOOK_BACK_S, find_word_end
from nookvox.satellite.capture.history import AudioHistory, MicFrame
from nookvox.satellite.feed import ReplayableFeed
from nookvox.satellite.turn.events import Woke

NO_SPEECH_S = 5
WORD_TAIL_S = 0.35  # speech that ends this soon after the wake word is the rest of it, or its reverberation
REPLY_TAIL_S = 0.3  # the same for a reply, in a turn with no wake word
GAP_FRAMES = 8  # speech after a pause this long is no longer part of such a tail
# What is kept of each end of a shortened pause. The start is enough for a service to answer a complete command at once.
PAUSE_START_S, PAUSE_END_S = 0.3, 0.2
ECHO_SHARE = 10 ** (-15 / 10)  # a frame of which cancelling leaves less than this is the reply's echo


class Progress(Enum):
    BEGAN = auto()
    ENDED = auto()
    NO_SPEECH = auto()


class CommandRecorder:
    """Fills `audio` with the command. `end_silence_s` gives the pause that ends it."""

    def __init__(
        self, history: AudioHistory, woke: Woke, end_silence_s: Callable[[], float], *, shortens_pauses: bool = False
    ) -> None:
        self.audio: ReplayableFeed[Samples] = ReplayableFeed()
        self._history = history
        self._woke = woke
        self._end_silence_s = end_silence_s
        self._shortens_pauses = shortens_pauses
        self._sent_until = 0
        self._detector = VoiceDetector()
        self._speech = SpeechTracker(opening_s=REPLY_TAIL_S)
        # Where the search for speech starts in the microphone's stream. After a wake word, that is not known yet.
        self._start = history.end if woke.position is None else None
        self._first_frame = 0  # of the command, counted from there

    def hear(self, frame: MicFrame) -> Progress | None:
        """Take the next frame, which is already in the history."""
        if self.audio.ended:
            return None
        if self._speech.has_spoken:
            pause_before_s = self._speech.pause_s
            self._speech.add(self._detector.hear(frame.room, under_way=True))
            if not self._shortens_pauses or min(pause_before_s, self._speech.pause_s) < PAUSE_START_S:
                self._send(max(self._sent_until, frame.position - round(PAUSE_END_S * SPEECH_RATE_HZ)), frame.end)
            return Progress.ENDED if self._speech.pause_s >= self._end_silence_s() else None
        position = frame.position
        if self._start is None:
            if (start := self._find_start()) is None:
                return None
            position = self._start = start
        for each in self._history.frames(position, frame.end):
            self._look_for_speech(each, max(0, position - each.position))
        if self._speech.has_spoken:
            self._send(self._start + self._first_frame * FRAME_SAMPLES, frame.end)
            return Progress.BEGAN
        return Progress.NO_SPEECH if self._speech.seconds >= NO_SPEECH_S else None

    def close(self) -> None:
        """Give the voice detector back. It holds 5 MB, and a turn that is over can wait long for garbage collection."""
        del self._detector

    def _send(self, start: int, end: int) -> None:
        self.audio.put(self._history.samples(start, end))
        self._sent_until = end

    def _find_start(self) -> int | None:
        """The end of the wake word, once enough audio has followed its detection."""
        detected_at, end = self._woke.position or 0, self._history.end
        if end < detected_at + LOOK_AHEAD_S * SPEECH_RATE_HZ:
            return None
        audio = self._history.samples(detected_at - LOOK_BACK_S * SPEECH_RATE_HZ, end)
        offset = end - len(audio)
        word_end = find_word_end(audio, detected_at - offset, phrase_of(self._woke.word or ""))
        early_s = max(0, word_end.expected - word_end.likeliest) / SPEECH_RATE_HZ
        self._speech = SpeechTracker(opening_s=early_s + WORD_TAIL_S)
        return offset + word_end.likeliest

    def _look_for_speech(self, frame: MicFrame, skipped_samples: int) -> None:
        is_echo = frame.energy_after < ECHO_SHARE * frame.energy_before
        for sounds_like_speech in self._detector.hear(frame.room[skipped_samples:]):
            is_speech = sounds_like_speech and not is_echo
            gap = self._speech.frames - self._speech.end
            if is_speech and gap >= GAP_FRAMES and not self._speech.has_spoken:
                self._first_frame = self._speech.frames - min(LEAD_FRAMES, gap - 2)
            self._speech.add([is_speech])
