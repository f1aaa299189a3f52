"""One speech-to-text request, from its first audio to its transcript.

Audio passes the voice detector into a clip buffer. Long audio is cut at pauses and transcribed as it comes. When a live
speaker pauses, an early decode of everything so far starts at once, and is cancelled if they go on. So the transcript
is usually ready when the pause has lasted long enough to end the request. With a home, the early decode also says
whether the command is complete, which shortens or lengthens that pause. Where other talk goes on in the background,
only the talker's speech and pauses count.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from nookvox.asr.background_talk import BackgroundTalkDetector
from nookvox.asr.clip_buffer import ClipBuffer
from nookvox.asr.contract import AsrEngine, Completeness, Transcription
from nookvox.asr.liveness import LivenessTracker
from nookvox.core import limits
from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.core.audio.speech import FRAME_S
from nookvox.core.audio.talker_level import TAIL_FRAMES
from nookvox.core.audio.vad import VoiceDetector
from nookvox.core.errors import RequestError
from nookvox.core.transcripts import separator
from nookvox.core.workers.supervisor import Supervisor

EARLY_PAUSE_S = 0.15  # decoding starts this far into a pause, and is thrown away if more speech comes
# The same, when the end of the turn waits for the decode. In one command of ten, the silence in a "t" starts one too.
EAGER_PAUSE_S = 0.06
COMPLETE_PAUSE_S = 0.19
UNFINISHED_PAUSE_S = 2
# Home Assistant leaves the end of the utterance to us, and with it these two limits.
NO_SPEECH_S = 8
MAX_LIVE_S = 25
LIVE_WINDOW_S = 0.5
MAX_COMMAND_S = 12  # longer audio that is sent at once is a file, and gives way to people
DETECTOR_PEAK = 0.5  # a request is meant to hold speech, and at the usual peak the detector misses some voices whole

WithHome = Callable[[Samples, str | None], Awaitable[Transcription]]  # transcribes a clip in a language


class Utterance:
    """The state of one request. The service adds audio, asks whether the speaker has finished, and calls `finish`."""

    def __init__(
        self,
        engine: Supervisor[AsrEngine],
        language: str | None,
        end_silence_s: float,
        batch_size: Callable[[], int] = lambda: 1,
        on_partial: Callable[[str], None] = lambda _: None,
        with_home: WithHome | None = None,
        end_by_meaning: bool = False,
        is_upload: bool = False,
    ) -> None:
        self._engine = engine
        self._language = language
        self._end_silence_s = end_silence_s
        self._batch_size = batch_size
        self._on_partial = on_partial
        self._with_home = with_home
        self._end_by_meaning = end_by_meaning and with_home is not None
        self._is_upload = is_upload
        self._detector = VoiceDetector(DETECTOR_PEAK)
        self._buffer = ClipBuffer()
        self._background = BackgroundTalkDetector() if end_silence_s else None
        self._liveness = LivenessTracker()
        self._waited_s = 0.0  # on the engine; counted as the sender's time, it would make a file look live
        self._clips: list[Samples] = []  # cut from long audio, and waiting for a batch to fill
        self._texts: list[str] = []
        self._early: asyncio.Task[list[Transcription]] | None = None

    def add_audio(self, samples: Samples) -> None:
        speech = self._buffer.speech
        spoken_until = self._spoken_until
        verdicts = self._detector.hear(samples, under_way=speech.has_spoken)
        self._buffer.add(samples, verdicts, self._detector.hints)
        if speech.seconds > limits.MAX_AUDIO_S:
            raise RequestError(f"the audio is over the limit of {limits.MAX_AUDIO_S // 60} minutes. Send it in parts.")
        self._liveness.add(speech.seconds, time.monotonic() - self._waited_s)
        if self._buffer.is_full:  # that is no command
            self._background = None
        if self._background:
            is_live = self._liveness.live_for(LIVE_WINDOW_S)
            self._background.add(samples, verdicts, self._detector.hints, is_live=is_live)
        if self._spoken_until != spoken_until:
            self.cancel_early_decode()
        while self._buffer.is_full:
            self.cancel_early_decode()
            if (clip := self._buffer.take_clip()) is not None:
                self._clips.append(clip)
        early_s = EAGER_PAUSE_S if self._end_by_meaning else EARLY_PAUSE_S
        pausing = self._pause_s >= early_s and self._liveness.live_for(EARLY_PAUSE_S)
        if pausing and not self._early and not self.has_backlog:
            self._early = asyncio.create_task(self._decode(self._everything_waiting(), is_all=True))

    @property
    def _talker(self) -> range | None:
        return self._background.talker if self._background else None

    @property
    def _spoken_until(self) -> int:
        """The frame after the latest speech. Against background talk, a word's soft end can only be guessed at."""
        return self._talker.stop + TAIL_FRAMES if self._talker else self._buffer.speech.end

    @property
    def _pause_s(self) -> float:
        speech = self._buffer.speech
        return max(0, speech.frames - self._spoken_until) * FRAME_S if speech.has_spoken else 0

    @property
    def waited_in_silence_s(self) -> float:
        """How long a live speaker has been silent, and so has been waiting for the answer."""
        return self._pause_s if self._liveness.live_for(LIVE_WINDOW_S) else 0

    @property
    def _is_file(self) -> bool:
        """Whether nobody is standing and waiting for this request."""
        is_long = self._buffer.speech.seconds > MAX_COMMAND_S
        return self._is_upload or (is_long and not self._liveness.live_for(LIVE_WINDOW_S))

    @property
    def has_backlog(self) -> bool:
        """Whether clips cut from long audio should be transcribed before more audio is read."""
        return bool(self._clips) and (len(self._clips) >= self._batch_size() or self._liveness.live_for(LIVE_WINDOW_S))

    async def transcribe_backlog(self) -> None:
        """Transcribe the waiting clips now, so that memory stays flat and other clients get their turns."""
        self.cancel_early_decode()
        began = time.monotonic()
        clips, self._clips = self._clips, []
        self._keep(await self._decode(clips))
        self._waited_s += time.monotonic() - began

    @property
    def speaker_has_finished(self) -> bool:
        """Whether a live speaker has paused for long enough, or has run out of time."""
        speech = self._buffer.speech
        if not self._end_silence_s or not self._liveness.live_for(min(LIVE_WINDOW_S, self._end_silence_s)):
            return False
        if self._pause_s >= self._needed_pause_s:
            return True
        limit_s = MAX_LIVE_S if speech.has_spoken else NO_SPEECH_S
        return speech.seconds >= limit_s and self._liveness.live_for(NO_SPEECH_S / 2)

    @property
    def _needed_pause_s(self) -> float:
        """The pause that ends the request, given what the early decode says about the words so far."""
        if not self._end_by_meaning or not self._early:
            return self._end_silence_s
        # Until the words are known, nothing is lost by listening on: the answer has to wait for them anyway.
        completeness = Completeness.UNFINISHED
        if self._early.done():
            parts = [] if self._early.exception() else self._early.result()
            completeness = parts[-1].completeness if parts else Completeness.UNSURE
        return {
            Completeness.COMPLETE: min(COMPLETE_PAUSE_S, self._end_silence_s),
            Completeness.UNSURE: self._end_silence_s,
            Completeness.UNFINISHED: max(UNFINISHED_PAUSE_S, self._end_silence_s),
        }[completeness]

    @property
    def deciding_decode(self) -> asyncio.Task[list[Transcription]] | None:
        """The early decode, while it is still running and its result could end the request."""
        is_due = self._end_by_meaning and self._end_silence_s and self._pause_s >= COMPLETE_PAUSE_S
        return self._early if is_due and self._early and not self._early.done() else None

    async def finish(self) -> Transcription:
        """The transcription of the whole request."""
        parts = await (self._early or self._decode(self._everything_waiting(), is_all=True))
        self._keep(parts)
        return Transcription(
            self._joined(self._texts), self._language, unrepaired=parts[-1].unrepaired if parts else None
        )

    def cancel_early_decode(self) -> None:
        if self._early and not self._early.cancel() and not self._early.cancelled():
            self._early.exception()  # seen, so that asyncio does not report it
        self._early = None

    def _everything_waiting(self) -> list[Samples]:
        clip = self._buffer.talker_clip(self._talker) if self._talker else self._buffer.clip()
        return self._clips + ([] if clip is None else [clip])

    async def _decode(self, clips: list[Samples], is_all: bool = False) -> list[Transcription]:
        """Transcribe clips, and send the text so far. Only a request that is all in one clip is repaired."""
        # Given no speech, a model may invent some.
        if not clips:
            return []
        is_file = self._is_file and sum(map(len, clips)) > MAX_COMMAND_S * SPEECH_RATE_HZ
        if self._with_home and is_all and len(clips) == 1 and not self._texts and not is_file:
            heard = [await self._with_home(clips[0], self._language)]
        else:
            call = self._engine.call_when_free if self._is_file else self._engine.call
            heard = await call(AsrEngine.transcribe, clips, self._language)
        self._on_partial(self._joined([*self._texts, *(part.text for part in heard)]))
        return heard

    def _keep(self, heard: list[Transcription]) -> None:
        for part in heard:
            if part.text:
                self._texts.append(part.text)
                self._language = part.language

    def _joined(self, texts: list[str]) -> str:
        return separator(self._language).join(filter(None, texts))
