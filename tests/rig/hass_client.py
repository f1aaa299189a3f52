"""Home Assistant's REST and WebSocket APIs, as plain calls made from inside a host."""

import asyncio
from typing import Any

import aiohttp

from rig.network import Host

PORT = 8123
TIMEOUT_S = 60
OWNER = {"name": "Owner", "username": "owner", "password": "only-for-tests", "language": "en"}


class HassError(Exception):
    """Home Assistant refused a call."""


class HassClient:
    """Each call has its own connection, so none goes stale over a restart."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.token = self._login_token = ""

    @property
    def url(self) -> str:
        return f"http://{self.host.address}:{PORT}"

    def rest(self, method: str, path: str, json: Any = None) -> Any:
        return self.host.call(asyncio.run, self._request(method, path, json=json))

    def websocket(self, command: str, **fields: Any) -> Any:
        """Send one command, and return its result."""
        return self.host.call(asyncio.run, asyncio.wait_for(self._command(command, fields), TIMEOUT_S))

    def onboard(self) -> None:
        """Create the owner, and keep a long-lived token."""
        client = {"client_id": f"{self.url}/"}
        code = self.rest("POST", "/api/onboarding/users", client | OWNER)["auth_code"]
        form = client | {"grant_type": "authorization_code", "code": code}
        self.token = self.host.call(asyncio.run, self._request("POST", "/auth/token", data=form))["access_token"]
        self._login_token, self.token = (
            self.token,
            self.websocket("auth/long_lived_access_token", client_name="rig", lifespan=1),
        )

    def finish_onboarding(self) -> None:
        """Take the remaining steps, without which the frontend shows nothing else."""
        for step in ("core_config", "analytics"):
            self.rest("POST", f"/api/onboarding/{step}")
        owner = HassClient(self.host)
        owner.token = self._login_token  # the last step takes no long-lived token
        owner.rest("POST", "/api/onboarding/integration", {"client_id": f"{self.url}/", "redirect_uri": f"{self.url}/"})

    async def _request(self, method: str, path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_S)
        async with aiohttp.request(method, self.url + path, headers=headers, timeout=timeout, **body) as response:
            if not response.ok:
                raise HassError(f"{method} {path}: {response.status} {await response.text()}")
            return await response.json()

    async def _command(self, command: str, fields: dict[str, Any]) -> Any:
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{self.url}/api/websocket") as socket:
            await socket.receive_json()
            await socket.send_json({"type": "auth", "access_token": self.token})
            if (greeting := await socket.receive_json())["type"] != "auth_ok":
                raise HassError(f"{command}: {greeting}")
            await socket.send_json({"id": 1, "type": command, **fields})
            while (reply := await socket.receive_json())["type"] != "result":
                pass
        if not reply["success"]:
            raise HassError(f"{command}: {reply['error']}")
        return reply["result"]
