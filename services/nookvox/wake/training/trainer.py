"""Trains a wake word from a typed phrase.

Piper's voices say the phrase, phrases that sound like it, and random talk. Each take is put into several simulated
rooms, and the wake service's front end turns those into embeddings. A small network learns to tell the phrase from the
rest, and its threshold is set on takes that it has not seen. The random talk suits every phrase, and is cached.

The work is cut into jobs of some seconds, which workers of the lowest priority take in turn.
"""

import asyncio
import zipfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nookvox.core.atomic_write import write_atomically
from nookvox.core.errors import EngineError, ModelError, RequestError
from nookvox.core.settings.schema import Settings
from nookvox.core.tasks import all_of, in_thread
from nookvox.core.workers.launch import Launch
from nookvox.core.workers.process import WorkerProcess
from nookvox.models.training import NameTakenError, Progress, TrainedWord, Trainer, TrainingRequest
from nookvox.models.wake_words import WakeWord, bundled_folder, installed_words, own_folder, package_folder, word_key
from nookvox.wake.training.contract import Fitted, PhraseExamples, Plan, WorkerConfig
from nookvox.wake.training.examples import Examples
from nookvox.wake.training.voices import training_voices

CACHE_VERSION = 2  # raise it when the shared examples change
SHARED_JOBS, PHRASE_JOBS = 5, 2  # for each voice; the last shared job's examples are held out
MAX_WORKERS = 2  # each takes half a gigabyte
JOB_LIMIT_S = 3600  # a worker gets no time at all while other programs need every core

Job = Callable[[WorkerProcess], Awaitable[None]]


class WordTrainer(Trainer):
    """Trains words into the data folder's wake-words, on so many cores."""

    def __init__(self, settings: Settings, cores: int) -> None:
        self._settings = settings
        self._workers = min(cores, MAX_WORKERS)

    def check(self, request: TrainingRequest) -> None:
        for package in ("piper", "wordfreq", "rapidfuzz"):
            package_folder(package, "train")
        path = self._path(request)
        for word in self._namesakes(request):
            if word.path != path and not (word.bundled or word.path.parent.parent == path.parent):
                raise RequestError(f'the wake word "{word.name}" would hide the new one. Remove {word.path} first.')
            if not request.replace:
                raise NameTakenError(f'there is a wake word "{word.name}" already. To replace it, add --replace.')

    async def train(self, request: TrainingRequest, on_progress: Callable[[Progress], None]) -> TrainedWord:
        self.check(request)
        data_dir, path = self._settings.data_dir, self._path(request)
        on_progress(Progress("Getting the voices"))
        voices, warnings = await in_thread(partial(training_voices, request.note.language, data_dir))
        config = WorkerConfig(bundled_folder(), data_dir / "cache")
        worker_class = "nookvox.wake.training.worker:Worker"
        launch = Launch("training", worker_class, config, "train", {}, JOB_LIMIT_S, JOB_LIMIT_S, is_background=True)
        try:
            async with AsyncExitStack() as stack:
                workers = []
                for _ in range(self._workers):
                    workers.append(await WorkerProcess.start(launch))
                    stack.push_async_callback(workers[-1].stop)
                run = _Run(request, voices, config.cache_dir, Progress("", 0, warnings), on_progress)
                fitted = await run.run(workers)
            self.check(request)  # the name may have been taken meanwhile
            await asyncio.to_thread(write_atomically, path, fitted.model)
        except EngineError as error:
            raise EngineError(f'cannot train "{request.name}": {str(error).rstrip(".")}.') from None
        except OSError as error:
            raise ModelError(f"cannot write to {data_dir}: {error.strerror}. Make room, and train again.") from None
        return TrainedWord(path.stem, path, fitted.expectation)

    def _path(self, request: TrainingRequest) -> Path:
        """The word's file. It takes the name of a word that it replaces, such as okay_nabu for "ok nabu"."""
        name = next((word.name for word in self._namesakes(request)), request.name)
        return own_folder(self._settings.data_dir) / f"{name}.tflite"

    def _namesakes(self, request: TrainingRequest) -> list[WakeWord]:
        words = installed_words(
            self._settings.data_dir, self._settings.wake.custom_model_dir, self._settings.wake.engine
        )
        return [word for word in words.values() if word_key(word.name) == word_key(request.name)]


class _Run:
    """The jobs of one training, and their results so far."""

    def __init__(
        self,
        request: TrainingRequest,
        voices: Sequence[Path],
        cache_dir: Path,
        progress: Progress,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._request = request
        self._voices = voices
        self._folder = cache_dir / f"wake-training-{CACHE_VERSION}"
        self._progress = progress
        self._on_progress = on_progress
        self._made: list[PhraseExamples] = []
        self._from_household: list[Examples] = []

    async def run(self, workers: Sequence[WorkerProcess]) -> Fitted:
        request, voices = self._request, self._voices
        self._tell(stage="Writing the script")
        plan: Plan = await workers[0].call("plan", request.note, voices[0], PHRASE_JOBS * len(voices))
        self._tell(stage="Making examples", warnings=(*plan.warnings, *self._progress.warnings), sample=plan.sample)
        await self._share_out(await asyncio.to_thread(self._jobs, plan), workers)
        self._tell(stage="Fitting the model")
        own = PhraseExamples(
            Examples.joined([*self._from_household, *(each.for_training for each in self._made)]),
            Examples.joined([each.in_quiet for each in self._made]),
            Examples.joined([each.in_noise for each in self._made]),
        )
        *shared, held_out = ([self._shared_file(voice, job) for voice in voices] for job in range(SHARED_JOBS))
        files = [file for each in shared for file in each]
        fitted: Fitted = await workers[0].call("fit", request.note, plan.phonemes, own, files, held_out)
        return fitted

    def _jobs(self, plan: Plan) -> list[Job]:
        """The jobs, voice by voice. The household's comes first, so that a bad recording is refused at once."""
        jobs: list[Job] = [partial(self._household, plan)] * bool(self._request.recordings or self._request.mistakes)
        for at, voice in enumerate(self._voices):
            files = {at * SHARED_JOBS + job: self._shared_file(voice, job) for job in range(SHARED_JOBS)}
            jobs += [partial(self._shared, voice, seed, file) for seed, file in files.items() if not _is_whole(file)]
            jobs += [partial(self._phrase, plan, voice, at * PHRASE_JOBS + job) for job in range(PHRASE_JOBS)]
        return jobs

    async def _share_out(self, jobs: Sequence[Job], workers: Sequence[WorkerProcess]) -> None:
        waiting = iter(jobs)
        share = 1 / (len(jobs) + len(workers))  # the fit takes about as long as a job of each worker

        async def work(worker: WorkerProcess) -> None:
            for job in waiting:
                await job(worker)
                self._tell(share=self._progress.share + share)

        await all_of(*map(work, workers))

    async def _shared(self, voice: Path, seed: int, file: Path, worker: WorkerProcess) -> None:
        content = await worker.call("shared_examples", self._request.note.language, voice, seed)
        await asyncio.to_thread(write_atomically, file, content)  # a worker that is killed would leave a draft

    async def _phrase(self, plan: Plan, voice: Path, job: int, worker: WorkerProcess) -> None:
        self._made.append(await worker.call("phrase_examples", plan.lines[job], voice, job))

    async def _household(self, plan: Plan, worker: WorkerProcess) -> None:
        given = self._request.recordings, self._request.mistakes
        self._from_household = [await worker.call("household_examples", *given, plan.lines[0], self._voices[0])]

    def _shared_file(self, voice: Path, job: int) -> Path:
        return self._folder / f"{self._request.note.language}-{voice.stem}-{job}.npz"

    def _tell(self, **changes: Any) -> None:
        self._progress = replace(self._progress, **changes)
        self._on_progress(self._progress)


def _is_whole(cached: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(cached) as archive:
        return archive.testzip() is None
    return False
