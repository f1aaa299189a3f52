"""The routes that list models and voices: OpenAI's, and the two that Open WebUI asks for."""

from collections.abc import Sequence

from aiohttp import web

from nookvox.models.catalogue import Catalogue
from nookvox.web.access import AccessControl
from nookvox.web.api.model_names import OPENAI_MODELS
from nookvox.web.errors import ApiError
from nookvox.web.roles import Roles


class Listings:
    """The handlers that say what the running services offer."""

    def __init__(self, roles: Roles, access: AccessControl, catalogues: Sequence[Catalogue]) -> None:
        self._roles = roles
        self._access = access
        self._catalogues = catalogues

    async def models(self, _: web.Request) -> web.Response:
        """GET /v1/models."""
        return web.json_response({"object": "list", "data": [_model(name) for name in await self._names()]})

    async def model(self, request: web.Request) -> web.Response:
        """GET /v1/models/NAME."""
        if (name := request.match_info["name"]) not in await self._names():
            message = f'no running service offers "{name[:100]}". /v1/models lists what they do.'
            raise ApiError(404, "model_not_found", message, "model")
        return web.json_response(_model(name))

    async def speech_models(self, _: web.Request) -> web.Response:
        """GET /v1/audio/models. They all mean the same, since it is the voice that chooses ours."""
        return web.json_response({"models": [{"id": name, "name": name} for name in OPENAI_MODELS["tts"]]})

    async def voices(self, request: web.Request) -> web.Response:
        """GET /v1/audio/voices. Open WebUI asks without its token, and then learns only of the published voices."""
        names = (await self._roles.status("tts")).models
        if self._access.refusal(request):
            published = {entry.name for each in self._catalogues if each.role == "tts" for entry in each.published()}
            names = [name for name in names if name in published]
        return web.json_response({"voices": [{"id": name, "name": name} for name in names]})

    async def _names(self) -> list[str]:
        names: list[str] = []
        for role, aliases in OPENAI_MODELS.items():
            if offered := (await self._roles.status(role)).models:
                names += dict.fromkeys([*aliases, *offered])
        return names


def _model(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "nookvox"}
