"""The wake word service, which scores its Wyoming clients' audio with whichever engine it is given."""

import asyncio
import contextlib
import itertools
from collections.abc import Sequence

from wyoming.event import Event
from wyoming.info import Info, WakeModel, WakeProgram
from wyoming.wake import NotDetected

from nookvox.core.errors import EngineError, ModelError, RequestError, SettingsError
from nookvox.core.health import Health
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import Background
from nookvox.core.workers.launch import ActivePlan, Candidate
from nookvox.core.workers.supervisor import Supervisor
from nookvox.core.wyoming import fields
from nookvox.core.wyoming.extensions import DetectFields, GetWord, Tune
from nookvox.core.wyoming.info import artifact
from nookvox.core.wyoming.server import Client, Service
from nookvox.models.wake_words import WakeWord, find_word, own_folder
from nookvox.models.word_note import checksum_of
from nookvox.wake.contract import MAX_STEPS_AT_ONCE, STEP_MS, WakeEngine
from nookvox.wake.descriptor import WakeDescriptor
from nookvox.wake.reporter import Reporter
from nookvox.wake.second_opinion import SecondOpinion
from nookvox.wake.stream import Stream
from nookvox.wake.trigger import CheckedTrigger, Trigger

MAX_WORDS_AT_ONCE = 32
# Waking two processes with cold caches costs several times what scoring a step does. So while no word is under way,
# steps are scored a few at a time. The scores are the same, and a word's rising score ends the batching in time.
BATCH_STEPS = 3
BATCH_MARGIN_S = 0.01
NEXT_STEP_S = 0.14  # how long a held detection waits for more audio


class WakeService(Service):
    """Cuts each client's audio into steps, has the engine score them, and sends a detection when a trigger fires."""

    role = "wake"

    def __init__(
        self, settings: Settings, descriptor: WakeDescriptor, second_opinion: SecondOpinion | None = None
    ) -> None:
        self._second_opinion = second_opinion
        self._descriptor = descriptor
        self._settings = settings.wake
        for folder in self._settings.custom_model_dir:
            if not folder.is_dir():
                raise SettingsError(f"custom_model_dir: {folder} is not a folder. Create it, or correct the setting.")
        words = self._descriptor.words()
        self._default_words = list(dict.fromkeys(find_word(name, words) for name in self._settings.wake_word_name))
        self._thresholds = {find_word(name, words).name: level for name, level in self._settings.word_threshold.items()}
        # A damaged word in the data folder must not stop the start. Whoever asks for it is told the cause.
        others = [word for word in self._default_words if not word.path.is_relative_to(own_folder(settings.data_dir))]
        choices = dict.fromkeys([tuple(self._default_words), tuple(others)])
        self._engine = Supervisor[WakeEngine](self.role, [self._candidate(each) for each in choices])
        self._stream_numbers = itertools.count()
        self._background = Background()

    def _candidate(self, words: Sequence[WakeWord]) -> Candidate:
        plan = ActivePlan(", ".join(word.name for word in words) or "no word", "cpu")
        label = f"{plan.model} on {plan.device}"
        launch = self._descriptor.launch(label, self._descriptor.config(words), {})
        return Candidate(label, lambda: launch, plan)

    async def start(self) -> None:
        await self._engine.start()

    async def stop(self) -> None:
        await self._background.stop()
        if self._second_opinion:
            await self._second_opinion.stop()
        await self._engine.stop()

    def health(self) -> Health:
        return self._engine.health()

    def info(self) -> Info:
        # Home Assistant falls back on the first word, and lists anew whatever was dropped into a folder since.
        offered = {name: word for name, word in self._descriptor.words().items() if not word.is_only_for_stopping}
        words = {word.name: word for word in self._default_words} | offered
        by = self._descriptor.attribution
        models = [
            WakeModel(
                **artifact(name, word.phrase, *by),
                languages=[word.language] if word.language else [],
                phrase=word.phrase,
            )
            for name, word in words.items()
        ]
        return Info(wake=[WakeProgram(**artifact("nookvox-wake", "nookvox wake words"), models=models)])

    def trained_words(self) -> dict[str, str]:
        return {name: checksum for name, word in self._trained().items() if (checksum := checksum_of(word.path))}

    def _trained(self) -> dict[str, WakeWord]:
        return {name: word for name, word in self._descriptor.words().items() if word.note and not word.bundled}

    async def serve(self, client: Client) -> None:
        words, asked, tune = self._default_words, DetectFields(), Tune()
        reporter = Reporter(client, self._second_opinion)
        stream: Stream | None = None
        try:
            while event := await client.read(answer_pings=False):
                if event.type == "audio-chunk":
                    stream = stream or self._open(words, asked, tune)
                    await self._add_chunk(client, reporter, stream, event)
                    continue
                if stream:
                    if event.type == "audio-stop":
                        stream.add(stream.decoder.finish())
                    await self._score(client, reporter, stream)
                    await reporter.finish(stream)
                if event.type == "ping":
                    await client.pong(event)
                elif event.type == GetWord.TYPE:
                    await client.send(self._word_event(GetWord.from_event(event).name))
                elif event.type == Tune.TYPE:
                    tune = Tune.from_event(event)
                    if stream:
                        stream.tune(tune)
                elif event.type in ("detect", "audio-start", "audio-stop"):
                    if event.type == "detect":
                        words, asked = await self._requested(event), DetectFields.read(event.data)
                    elif event.type == "audio-start":
                        fields.audio_format(event)
                    elif not (stream and stream.has_detected):
                        await client.send(NotDetected())
                    self._close(stream)
                    stream = None
            if stream:
                await self._score(client, reporter, stream)
                await reporter.finish(stream)
        finally:
            self._close(stream)

    def _word_event(self, name: str) -> Event:
        try:
            return Event(GetWord.ANSWER, {"name": name}, self._trained()[name].path.read_bytes())
        except (KeyError, OSError):
            raise ModelError(f'no wake word called "{name[:100]}" was trained here.') from None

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

    def _open(self, words: Sequence[WakeWord], asked: DetectFields, tune: Tune) -> Stream:
        ours = self._settings
        refractory_steps = round(ours.refractory_seconds * 1000 / STEP_MS)
        triggers = {}
        for word in words:
            threshold = self._thresholds.get(word.name) or word.own_threshold or ours.threshold
            trigger = Trigger(threshold, ours.trigger_level, refractory_steps)
            is_trained = word.note is not None and not word.bundled
            triggers[word] = CheckedTrigger(trigger, hears_faint=is_trained and ours.trigger_level == 1)
        stream = Stream(next(self._stream_numbers), triggers, asked)
        stream.tune(tune)
        return stream

    async def _add_chunk(self, client: Client, reporter: Reporter, stream: Stream, chunk: Event) -> None:
        """Take one chunk of audio, and score it unless more is waiting. While all is quiet, batch the reads."""
        if stream.start_ms is None:
            timestamp = chunk.data.get("timestamp")
            stream.start_ms = timestamp if type(timestamp) is int else 0
        for samples in stream.decoder.decode(chunk):
            stream.add(samples)
            if len(stream.waiting) >= MAX_STEPS_AT_ONCE:
                await reporter.send_due(stream)
                await self._score(client, reporter, stream)
        if client.connection.has_unread:
            return
        await reporter.send_due(stream)
        now, keeps_pace = asyncio.get_running_loop().time(), len(stream.waiting) <= BATCH_STEPS + 1
        is_quiet = await self._score(client, reporter, stream)
        if stream.held_since:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(min(stream.held_since.values()) + NEXT_STEP_S):
                    await client.connection.more_arrives()
        if client.connection.has_unread:
            return
        await reporter.finish(stream)
        if is_quiet and keeps_pace and not stream.asked.threshold:
            # Timed from the batch before, so that it keeps ending just after a chunk has arrived.
            begin = stream.batch_ends_at if now - stream.batch_ends_at < 2 * BATCH_MARGIN_S else now + BATCH_MARGIN_S
            stream.batch_ends_at = begin + BATCH_STEPS * STEP_MS / 1000
            await client.connection.batch_reads(stream.batch_ends_at)

    async def _score(self, client: Client, reporter: Reporter, stream: Stream) -> bool:
        """Score the waiting steps and report any detection. Return whether no word is under way."""
        if not stream.waiting:
            return False
        steps, stream.waiting = b"".join(step.tobytes() for step in stream.waiting), []
        all_scores, quiet = await self._engine.call(WakeEngine.listen, stream.number, steps, stream.paths)
        if stream.sends_scores:
            await client.send(stream.scores(all_scores).event())
        for scores in all_scores:
            await reporter.take(stream, scores)
        return quiet

    def _close(self, stream: Stream | None) -> None:
        async def forget(number: int) -> None:
            with contextlib.suppress(EngineError):
                await self._engine.call(WakeEngine.forget, number)

        if stream:
            self._background.start(forget(stream.number))
