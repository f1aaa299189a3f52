"""The wake word service, which scores its Wyoming clients' audio with whichever engine it is given."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Sequence

from wyoming.event import Event
from wyoming.info import Info, WakeModel, WakeProgram
from wyoming.wake import Detection, NotDetected

from nookvox.core.audio.pcm import Framer, Samples
from nookvox.core.errors import EngineError, RequestError, SettingsError
from nookvox.core.health import Health
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.core.workers.launch import ActivePlan, Candidate
from nookvox.core.workers.supervisor import Supervisor
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import DetectFields, DetectionFields, Scores, Tune, WordScores
from nookvox.core.wyoming.info import artifact
from nookvox.core.wyoming.server import Client, Service
from nookvox.models.wake_words import WakeWord, find_word
from nookvox.wake.contract import MAX_STEPS_AT_ONCE, STEP_MS, STEP_SAMPLES, WakeEngine
from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.trigger import Trigger

_log = logging.getLogger(__name__)

MAX_WORDS_AT_ONCE = 32
# Waking two processes with cold caches costs several times what scoring a step does. So while no word is under way,
# steps are scored a few at a time. The scores are the same, and a word's rising score ends the batching in time.
BATCH_STEPS = 3
BATCH_MARGIN_S = 0.01


class _Stream:
    """One client's audio from audio-start to audio-stop, with a trigger for each word that it listens for."""

    def __init__(self, number: int, triggers: dict[WakeWord, Trigger], asked_threshold: float | None) -> None:
        self.may_batch = asked_threshold is None
        self.highest_threshold = asked_threshold or 1
        self.usual_thresholds = {word: trigger.threshold for word, trigger in triggers.items()}
        self.sends_scores = False
        self.batch_ends_at = 0.0
        self.waiting: list[Samples] = []
        self.number = number
        self.triggers = triggers
        self.paths = [str(word.path) for word in triggers]
        self.decoder = fields.ChunkDecoder()
        self.framer = Framer(STEP_SAMPLES)
        self.clock_ms: int | None = None  # the client's timestamp at the end of the last step
        self.has_detected = False

    def tune(self, tune: Tune) -> None:
        self.sends_scores = tune.scores
        for word, trigger in self.triggers.items():
            threshold = tune.thresholds.get(word.asked_as or word.name, self.usual_thresholds[word])
            trigger.threshold = min(threshold, self.highest_threshold)

    def scores_event(self, steps: list[list[float]]) -> Event:
        words = {
            word.asked_as or word.name: WordScores(usual=usual, scores=[round(step[index], 3) for step in steps])
            for index, (word, usual) in enumerate(self.usual_thresholds.items())
        }
        return Scores(words=words).event()


class WakeService(Service):
    """Cuts each client's audio into steps, has the engine score them, and sends a detection when a trigger fires."""

    role = "wake"

    def __init__(self, settings: Settings, descriptor: WakeDescriptor) -> None:
        self._descriptor = descriptor
        self._settings = settings.wake
        for folder in self._settings.custom_model_dir:
            if not folder.is_dir():
                raise SettingsError(f"custom_model_dir: {folder} is not a folder. Create it, or correct the setting.")
        words = self._descriptor.words()
        self._default_words = list(dict.fromkeys(find_word(name, words) for name in self._settings.wake_word_name))
        self._thresholds = {find_word(name, words).name: level for name, level in self._settings.word_threshold.items()}
        plan = ActivePlan(", ".join(word.name for word in self._default_words), "cpu")
        label = f"{plan.model} on {plan.device}"
        launch = descriptor.launch(label, descriptor.config(self._default_words), {})
        self._engine = Supervisor[WakeEngine](self.role, [Candidate(label, lambda: launch, plan)])
        self._stream_numbers = itertools.count()
        self._background = Background()

    async def start(self) -> None:
        await self._engine.start()

    async def stop(self) -> None:
        await self._background.stop()
        await self._engine.stop()

    def health(self) -> Health:
        return self._engine.health()

    def info(self) -> Info:
        # Home Assistant falls back on the first word, and lists anew whatever was dropped into a folder since.
        words = dict.fromkeys([*self._default_words, *self._descriptor.words().values()])
        by = self._descriptor.attribution
        models = [
            WakeModel(**artifact(word.name, word.phrase, *by), languages=["en"] * word.bundled, phrase=word.phrase)
            for word in words
        ]
        return Info(wake=[WakeProgram(**artifact("nookvox-wake", "nookvox wake words"), models=models)])

    async def serve(self, client: Client) -> None:
        words = self._default_words
        threshold: float | None = None
        tune = Tune()
        stream: _Stream | None = None
        try:
            while event := await client.read(answer_pings=False):
                if event.type == "audio-chunk":
                    stream = stream or self._open(words, threshold, tune)
                    await self._add_chunk(client, stream, event)
                    continue
                if stream:
                    if event.type == "audio-stop":
                        stream.waiting.extend(stream.framer.frames(stream.decoder.finish()))
                    await self._score(client, stream)
                if event.type == "ping":
                    await client.pong(event)
                elif event.type == Tune.TYPE:
                    tune = Tune.from_event(event)
                    if stream:
                        stream.tune(tune)
                elif event.type in ("detect", "audio-start", "audio-stop"):
                    if event.type == "detect":
                        words, threshold = await self._requested(event), DetectFields.read(event.data).threshold
                    elif event.type == "audio-start":
                        fields.audio_format(event)
                    elif not (stream and stream.has_detected):
                        await client.send(NotDetected())
                    self._close(stream)
                    stream = None
            if stream:
                await self._score(client, stream)
        finally:
            self._close(stream)

    async def _requested(self, detect: Event) -> list[WakeWord]:
        """The words that a `detect` event names, loaded and under the client's names for them."""
        names = [str(name) for name in fields.optional(detect, "names", list) or [] if name is not None]
        if not names:
            return self._default_words
        if len(names) > MAX_WORDS_AT_ONCE:
            raise RequestError(f"detect names {len(names)} words. The limit is {MAX_WORDS_AT_ONCE}.")
        installed = self._descriptor.words()
        found = [find_word(name, installed) for name in names]
        await self._engine.call(WakeEngine.load, [str(word.path) for word in found])
        return [word.called(name) for word, name in zip(found, names, strict=True)]

    def _open(self, words: Sequence[WakeWord], asked_threshold: float | None, tune: Tune) -> _Stream:
        ours = self._settings
        refractory_steps = round(ours.refractory_seconds * 1000 / STEP_MS)
        triggers = {}
        for word in words:
            threshold = self._thresholds.get(word.name) or word.own_threshold or ours.threshold
            triggers[word] = Trigger(threshold, ours.trigger_level, refractory_steps)
        stream = _Stream(next(self._stream_numbers), triggers, asked_threshold)
        stream.tune(tune)
        return stream

    async def _add_chunk(self, client: Client, stream: _Stream, chunk: Event) -> None:
        """Take one chunk of audio, and score it unless more is waiting. While all is quiet, batch the reads."""
        if stream.clock_ms is None:
            timestamp = chunk.data.get("timestamp")
            stream.clock_ms = timestamp if type(timestamp) is int else 0
        for samples in stream.decoder.decode(chunk):
            stream.waiting.extend(stream.framer.frames(samples))
            if len(stream.waiting) >= MAX_STEPS_AT_ONCE:
                await self._score(client, stream)
        if client.connection.has_unread or not stream.waiting:
            return
        now, keeps_pace = asyncio.get_running_loop().time(), len(stream.waiting) <= BATCH_STEPS + 1
        if await self._score(client, stream) and stream.may_batch and keeps_pace and not client.connection.has_unread:
            # Timed from the batch before, so that it keeps ending just after a chunk has arrived.
            begin = stream.batch_ends_at if now - stream.batch_ends_at < 2 * BATCH_MARGIN_S else now + BATCH_MARGIN_S
            stream.batch_ends_at = begin + BATCH_STEPS * STEP_MS / 1000
            await client.connection.batch_reads(stream.batch_ends_at)

    async def _score(self, client: Client, stream: _Stream) -> bool:
        """Score the waiting steps and send any detection. Return whether no word is under way."""
        if not stream.waiting:
            return False
        steps, stream.waiting = b"".join(step.tobytes() for step in stream.waiting), []
        all_scores, quiet = await self._engine.call(WakeEngine.listen, stream.number, steps, stream.paths)
        if stream.sends_scores:
            await client.send(stream.scores_event(all_scores))
        for scores in all_scores:
            stream.clock_ms = (stream.clock_ms or 0) + STEP_MS
            for (word, trigger), score in zip(stream.triggers.items(), scores, strict=True):
                if trigger.fires(score):
                    _log.debug("Heard %s, scoring %.2f", word.name, score)
                    stream.has_detected = True
                    detection = Detection(word.asked_as or word.name, stream.clock_ms)
                    await client.send(DetectionFields(score=round(score, 3)).add_to(detection))
        return quiet

    def _close(self, stream: _Stream | None) -> None:
        async def forget(number: int) -> None:
            with contextlib.suppress(EngineError):
                await self._engine.call(WakeEngine.forget, number)

        if stream:
            self._background.start(forget(stream.number))
