"""Trains a wake word for the page, one at a time, and tries a word on a recording."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from nookvox.core.audio.files import decode_audio
from nookvox.core.errors import NookvoxError, RequestError
from nookvox.core.tasks import Background, cancel, in_thread
from nookvox.core.wyoming import client
from nookvox.models.training import NameTakenError, Progress, Recording, Trainer, TrainingRequest, note_for
from nookvox.web.api.uploads import Attachment, Uploads
from nookvox.web.errors import ApiError, checked
from nookvox.web.roles import Roles
from nookvox.web.streaming import Message

_log = logging.getLogger(__name__)

KINDS = ("recordings", "mistakes")
POLL_S = 0.3


class _Form(BaseModel):
    phrase: str = ""
    language: str = "en"
    sounds_like: str | None = None
    replace: bool = False


class _Trial(BaseModel):
    word: str = Field(max_length=200)


@dataclass(frozen=True)
class _Job:
    """The latest training. It is kept after its end, so that a page that is opened later shows the result."""

    name: str
    phrase: str
    progress: Progress
    state: Literal["running", "done", "failed"] = "running"
    outcome: str = ""  # what to expect of the word, or why there is none


class Training:
    """The handlers of the card "Wake words". Uploaded recordings are used, and not stored."""

    def __init__(self, new_trainer: Callable[[], Trainer], roles: Roles, background: Background) -> None:
        self._new_trainer = new_trainer
        self._roles = roles
        self._background = background
        self._uploads = Uploads()
        self._job: _Job | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(self, request: web.Request) -> web.Response:
        if not (wake := await self._roles.status("wake")).is_on_this_host:
            raise RequestError(
                f"the wake service is at {wake.where}, and would not get the word. Train it on that host."
            )
        async with self._uploads.receive(request, several=KINDS) as upload:
            form = checked(_Form, {name: value for name, value in upload.fields.items() if value})
            note = note_for(form.phrase, form.language, form.sounds_like)
            recordings, mistakes = [[await _decoded(each) for each in upload.several[kind]] for kind in KINDS]
        wanted, trainer = TrainingRequest(note, recordings, mistakes, form.replace), await in_thread(self._new_trainer)
        try:
            trainer.check(wanted)
        except NameTakenError:
            return web.json_response({"taken": wanted.name})
        if self._job and self._job.state == "running":
            raise ApiError(429, "busy", f'"{self._job.phrase}" is being trained. Wait for it, or cancel it.')
        self._job = _Job(wanted.name, note.phrase, Progress("Starting"))
        self._task = self._background.start(self._train(trainer, wanted, self._job))
        return web.json_response({})

    async def cancel(self, _: web.Request) -> web.Response:
        await cancel(self._task)
        if self._job and self._job.state == "running" and self._task and self._task.done():
            self._job = None
        return web.json_response({})

    async def sample(self, _: web.Request) -> web.Response:
        if not (self._job and self._job.progress.sample):
            raise ApiError(404, "not_found", "no phrase has been spoken yet.")
        return web.Response(body=self._job.progress.sample, content_type="audio/wav")

    async def try_word(self, request: web.Request) -> web.Response:
        async with self._uploads.receive(request) as upload:
            word = checked(_Trial, upload.fields).word
            recording = await _decoded(Attachment(upload.name, upload.file))
        with await self._roles.connect("wake") as connection:
            return web.json_response({"heard": await client.hears(connection, word, recording.samples)})

    async def follow(self) -> AsyncIterator[Message]:
        """The job, at each change."""
        sent: _Job | object = object()
        while True:
            if (job := self._job) is not sent:
                sent = job
                facts = job and vars(job) | vars(job.progress) | {"progress": None, "sample": bool(job.progress.sample)}
                yield {"type": "training", "job": facts}
            await asyncio.sleep(POLL_S)

    async def _train(self, trainer: Trainer, request: TrainingRequest, job: _Job) -> None:
        def note(progress: Progress) -> None:
            nonlocal job
            self._job = job = replace(job, progress=progress)

        try:
            word = await trainer.train(request, note)
        except Exception as error:
            _log.warning("%s", error, exc_info=not isinstance(error, NookvoxError))
            self._job = replace(job, state="failed", outcome=str(error))
        else:
            self._job = replace(job, name=word.name, state="done", outcome=str(word.expectation))


async def _decoded(attachment: Attachment) -> Recording:
    def decode() -> Recording:
        attachment.file.seek(0)
        with closing(decode_audio(attachment.file, attachment.name)) as pieces:
            return Recording.of(attachment.name, pieces)

    return await in_thread(decode)
