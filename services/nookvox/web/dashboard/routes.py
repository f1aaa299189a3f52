"""The page's files, and the routes that it calls. These routes are not public: they change with the page."""

import asyncio
from dataclasses import asdict
from importlib.resources import files
from pathlib import PurePath
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from nookvox.core.settings.schema import Settings
from nookvox.core.wyoming.info import VERSION
from nookvox.web.access import AccessControl
from nookvox.web.api.uploads import MAX_UPLOAD_BYTES
from nookvox.web.dashboard.history import History
from nookvox.web.dashboard.model_manager import ModelManager
from nookvox.web.errors import checked_json
from nookvox.web.roles import Roles

CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FILES = {
    "/" if file.name == "index.html" else f"/static/{file.name}": file
    for file in files(__package__).joinpath("page").iterdir()
    if PurePath(file.name).suffix in CONTENT_TYPES
}


class _Command(BaseModel):
    """A command for the satellite, which checks the values itself."""

    command: Literal[
        "trigger", "stop", "mute", "unmute", "volume", "threshold", "music", "music-volume", "wake-sound",
        "end-silence", "forget-key", "forget-services", "wake-words",
    ]  # fmt: skip
    percent: int | None = None
    action: str | None = Field(default=None, max_length=20)
    on: bool | None = None
    seconds: float | None = None
    word: str | None = Field(default=None, max_length=200)
    words: list[str] | None = None
    threshold: float | None = None


class _Switch(BaseModel):
    on: bool


class _ModelAction(BaseModel):
    action: Literal["download", "discard", "remove"]
    kind: Literal["whisper", "parakeet", "piper"]
    name: str = Field(min_length=1, max_length=200)


class _ChoiceAction(BaseModel):
    action: Literal["use", "withdraw"]
    role: Literal["asr", "tts"]
    name: str | None = Field(default=None, min_length=1, max_length=255)  # None is the automatic choice


class PageRoutes:
    """The handlers of the page's routes."""

    def __init__(
        self, settings: Settings, access: AccessControl, roles: Roles, history: History, models: ModelManager
    ) -> None:
        self._zeroconf = settings.zeroconf
        self._access = access
        self._roles = roles
        self._history = history
        self._models = models
        self._search_lock = asyncio.Lock()

    async def file(self, request: web.Request) -> web.Response:
        file = FILES[request.path]
        content_type = CONTENT_TYPES[PurePath(file.name).suffix]
        return web.Response(body=file.read_bytes(), content_type=content_type, charset="utf-8")

    async def hello(self, request: web.Request) -> web.Response:
        """Tell the page whether it has to ask for the token and, if not, the version and the upload limit."""
        if self._access.refusal(request):
            return web.json_response({"admitted": False})
        return web.json_response({"admitted": True, "version": VERSION, "max_upload_bytes": MAX_UPLOAD_BYTES})

    async def command(self, request: web.Request) -> web.Response:
        command = await checked_json(_Command, request)
        return web.json_response(await self._roles.satellite.ask(command.model_dump()))

    async def keep_turns(self, request: web.Request) -> web.Response:
        self._history.keep((await checked_json(_Switch, request)).on)
        return web.json_response({})

    async def models(self, _: web.Request) -> web.Response:
        return web.json_response(await self._models.published())

    async def change_models(self, request: web.Request) -> web.Response:
        body = await checked_json(_ModelAction, request)
        if body.action == "download":
            self._models.download(body.kind, body.name)
        elif body.action == "discard":
            await self._models.discard_download(body.kind, body.name)
        else:
            await self._models.remove(body.kind, body.name)
        return web.json_response({})

    async def choose(self, request: web.Request) -> web.Response:
        body = await checked_json(_ChoiceAction, request)
        await (self._models.use(body.role, body.name) if body.action == "use" else self._models.withdraw(body.role))
        return web.json_response({})

    async def network(self, _: web.Request) -> web.Response:
        """List the Wyoming services on the network."""
        if not self._zeroconf:
            return web.json_response({"zeroconf": False, "found": []})
        from nookvox.core.net.discover import discover

        async with self._search_lock:
            return web.json_response({"zeroconf": True, "found": [asdict(found) for found in await discover()]})
