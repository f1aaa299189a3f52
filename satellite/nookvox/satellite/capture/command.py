"""Records one command: decides which of the microphone's audio the link gets, and when the person has finished.

Nothing is passed on until somebody speaks, because a speech-to-text engine would make a command of the wake word's last
syllable, or of the end of a reply. So the recorder finds the end of the wake word, passes over whatever sound belongs
to that or to the reply's echo, and starts a little before the first speech after it.

A speech-to-text service may end the command at a pause of its own choosing. If the user wants a longer one, the
recorder shortens each pause that it passes on, so that the service never hears one long enough.

If there was talk in the background before the wake word, only what is as loud as the talker counts as speech. The link
gets silence in place of the rest, so that any service finds the end, and transcribes nobody else.
"""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.audio.speech import FRAME_SAMPLES, LEAD_FRAMES, SpeechTracker
from nookvox.core.audio.talker_level import HEAD_FRAMES
from nookvox.core.audio.vad import VoiceDetector
from nookvox.models.wake_words import phrase_of
from nookvox.satellite.capture.command_start import LOOK_AHEAD_S, LOOK_BACK_S, find_word_end
from nookvox.satellite.capture.history import KEPT_SAMPLES, AudioHistory, MicFrame
from nookvox.satellite.capture.talker_gate import PROGRAMME_PAUSE_FRAMES, TalkerGate, Voices
from nookvox.satellite.feed import ReplayableFeed
from nookvox.satellite.turn.events import Woke

NO_SPEECH_S = 5
WORD_TAIL_S = 0.35  # speech that ends this soon after the wake word is the rest of it, or its reverberation
REPLY_TAIL_S = 0.3  # the same for a reply, in a turn with no wake word
GAP_FRAMES = 8  # speech after a pause this long is no longer part of such a tail
# What is kept of each end of a shortened pause. The start is enough for a service to answer a complete command at once.
PAUSE_START_S, PAUSE_END_S = 0.3, 0.2
# The gate closes about where the talker stops, and opens later than the voice detector.
GATED_PAUSE_START_S, GATED_PAUSE_END_S = 0.05, 0.5
SOFT_WORD_S = 0.3  # which may go on below the gate
ECHO_SHARE = 10 ** (-15 / 10)  # a frame of which cancelling leaves less than this is the reply's echo


class Progress(Enum):
    BEGAN = auto()
    ENDED = auto()
    NO_SPEECH = auto()


class CommandRecorder:
    """Fills `audio` with the command. `end_silence_s` gives the pause that ends it.

    A follow-up is given the `voices` of the turn before.
    """

    def __init__(
        self,
        history: AudioHistory,
        woke: Woke,
        end_silence_s: Callable[[], float],
        *,
        shortens_pauses: bool = False,
        voices: Voices | None = None,
    ) -> None:
        self.voices = voices
        self._gate = TalkerGate(voices, is_follow_up=True) if voices else None
        self.audio: ReplayableFeed[Samples] = ReplayableFeed()
        self._history = history
        self._woke = woke
        self._end_silence_s = end_silence_s
        self._shortens_pauses = shortens_pauses
        self._sent_until = self._silenced_until = 0
        self._detector = VoiceDetector()
        self._opening_s = REPLY_TAIL_S
        self._speech = SpeechTracker(opening_s=self._opening_s)
        # Where the search for speech starts in the microphone's stream. After a wake word, that is not known yet.
        self._start = history.end if woke.position is None else None
        self._first_frame = 0  # of the command, counted from there

    def hear(self, frame: MicFrame) -> Progress | None:
        """Take the next frame, which is already in the history."""
        if self.audio.ended:
            return None
        if self._speech.has_spoken:
            pause_before_s = self._speech.pause_s
            self._speech.add(self._verdicts(frame.room, under_way=True))
            if self._gate:
                self._pass_on_talker(frame)
            elif min(pause_before_s, self._speech.pause_s) < PAUSE_START_S or not self._shortens_pauses:
                self._send_since_pause(frame, PAUSE_END_S, frame.end)
            unsure_s = SOFT_WORD_S if self._gate else 0
            return Progress.ENDED if self._speech.pause_s >= self._end_silence_s() + unsure_s else None
        position = frame.position
        if self._start is None:
            if (start := self._find_start()) is None:
                return None
            position = self._start = start
        for each in self._history.frames(position, frame.end):
            self._look_for_speech(each, max(0, position - each.position))
        if self._was_own_talk():
            self.voices = self._gate = None
            self._detector, self._speech = VoiceDetector(), SpeechTracker(opening_s=self._opening_s)
            for each in self._history.frames(self._start, frame.end):
                self._look_for_speech(each, max(0, self._start - each.position))
        if self._speech.has_spoken:
            self._send(self._start + self._first_frame * FRAME_SAMPLES, frame.end)
            return Progress.BEGAN
        return Progress.NO_SPEECH if self._speech.seconds >= NO_SPEECH_S else None

    @property
    def silence_s(self) -> float:
        """The time since the person last spoke, if they have."""
        return self._speech.pause_s if self._speech.has_spoken else 0

    def close(self) -> None:
        """Give the voice detector back. It holds 5 MB, and a turn that is over can wait long for garbage collection."""
        del self._detector

    def _was_own_talk(self) -> bool:
        """Whether the talk before the wake word has not gone on, and so was no programme."""
        is_waiting = self._woke.position is not None and not self._speech.has_spoken
        return is_waiting and self._gate is not None and self._gate.silent_frames >= PROGRAMME_PAUSE_FRAMES

    def _verdicts(self, samples: Samples, *, under_way: bool = False) -> list[bool]:
        verdicts = self._detector.hear(samples, under_way=under_way)
        return self._gate.hear(samples, verdicts, under_way=under_way) if self._gate else verdicts

    def _pass_on_talker(self, frame: MicFrame) -> None:
        """Send the frame, hold it back until it is known whether the talker goes on, or send silence for it."""
        past_s = self._speech.pause_s - GATED_PAUSE_START_S
        if (end := frame.end - round(max(0, past_s) * SPEECH_RATE_HZ)) > frame.position:
            self._send_since_pause(frame, GATED_PAUSE_END_S, end)
        elif past_s >= GATED_PAUSE_END_S and not self._shortens_pauses:
            self.audio.put(np.zeros(frame.end - max(self._sent_until, self._silenced_until), np.float32))
            self._silenced_until = frame.end

    def _send_since_pause(self, frame: MicFrame, lead_s: float, end: int) -> None:
        """Send up to `end`, with at most `lead_s` of what was held back before this frame."""
        self._send(max(self._sent_until, frame.position - round(lead_s * SPEECH_RATE_HZ)), end)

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
        self._opening_s = early_s + WORD_TAIL_S
        self._speech = SpeechTracker(opening_s=self._opening_s)
        start = offset + word_end.likeliest
        self.voices = Voices.before(self._history.samples(start - KEPT_SAMPLES, start))
        self._gate = TalkerGate(self.voices, is_follow_up=False) if self.voices else None
        return start

    def _look_for_speech(self, frame: MicFrame, skipped_samples: int) -> None:
        is_echo = frame.energy_after < ECHO_SHARE * frame.energy_before
        for sounds_like_speech in self._verdicts(frame.room[skipped_samples:]):
            is_speech = sounds_like_speech and not is_echo
            gap = self._speech.frames - self._speech.end
            if is_speech and gap >= GAP_FRAMES and not self._speech.has_spoken:
                lead_frames = HEAD_FRAMES + self._gate.rising_frames if self._gate else LEAD_FRAMES
                self._first_frame = self._speech.frames - min(LEAD_FRAMES, lead_frames, gap - 2)
            self._speech.add([is_speech])
