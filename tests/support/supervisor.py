"""A stand-in for Home Assistant's Supervisor, on a host's loopback: discovery, and the proxy to Core's WebSocket."""

import asyncio
import json
import sys
import uuid
from urllib.parse import urlsplit

import aiohttp
import yaml
from aiohttp import web

PORT = 8080
TOKEN = "the-token-of-the-add-on"


class Supervisor:
    """Gives an add-on what its manifest asks for, and no more."""

    def __init__(self, host, folder, *, hass=None, refusals=0):
        self.manifest = yaml.safe_load((folder / "config.yaml").read_text())
        core = [hass.url, hass.token] if hass and self.manifest.get("homeassistant_api") else None
        orders = {"services": self.manifest["discovery"], "core": core, "refusals": refusals}
        self.process = host.start([sys.executable, "-P", __file__, json.dumps(orders)])
        self.process.wait_for_log("Running on")
        assert set(self.manifest["environment"]) == {"SUPERVISOR_URL"}
        self.env = {"SUPERVISOR_URL": f"http://127.0.0.1:{PORT}", "SUPERVISOR_TOKEN": TOKEN}

    def write_options(self, data, **changes):
        data.mkdir(exist_ok=True)
        (data / "options.json").write_text(json.dumps(self.manifest["options"] | changes))
        (data / "options.json").chmod(0o600)

    def discoveries(self):
        """Each has the `uri`, and whether its port was `open` at that moment."""
        lines = self.process.log.splitlines()
        return [json.loads(line.removeprefix("discovered ")) for line in lines if line.startswith("discovered ")]

    def wait_for_discovery(self, addon, timeout=120):
        addon.wait_for_log("Home Assistant now offers", timeout)
        (discovery,) = self.discoveries()
        return discovery


def _application(services, core, refusals):
    refusing, ids = iter(range(refusals)), []

    def failure(status, message):
        return web.json_response({"result": "error", "message": message}, status=status)

    async def discovery(request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise web.HTTPUnauthorized
        if next(refusing, None) is not None:
            return failure(400, "System is not ready")
        body = await request.json()
        if set(body) != {"service", "config"} or not isinstance(body["config"], dict):
            return failure(400, "service and config are required")
        if body["service"] not in services:
            return failure(403, "the manifest does not list this service")
        try:
            (await asyncio.open_connection("127.0.0.1", urlsplit(body["config"]["uri"]).port))[1].close()
            is_open = True
        except OSError:
            is_open = False
        print("discovered", json.dumps(body["config"] | {"open": is_open}))
        ids.append(uuid.uuid4().hex)
        return web.json_response({"result": "ok", "data": {"uuid": ids[-1]}})

    async def withdraw(request):
        if request.match_info["id"] not in ids:
            return failure(404, "no such message")
        print("withdrawn")
        return web.json_response({"result": "ok", "data": {}})

    async def websocket(request):
        addon = web.WebSocketResponse()
        await addon.prepare(request)
        await addon.send_json({"type": "auth_required"})
        if (await addon.receive_json()).get("access_token") != TOKEN or not core:
            await addon.send_json({"type": "auth_invalid", "message": "Invalid access"})
            return addon
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{core[0]}/api/websocket") as hass:
            await hass.receive_json()
            await hass.send_json({"type": "auth", "access_token": core[1]})
            await asyncio.gather(_relay(hass, addon), _relay(addon, hass))
        return addon

    application = web.Application()
    application.router.add_post("/discovery", discovery)
    application.router.add_delete("/discovery/{id}", withdraw)
    for path in ("/core/websocket", "/core/api/websocket"):
        application.router.add_get(path, websocket)
    return application


async def _relay(source, target):
    async for message in source:
        await target.send_str(message.data)
    await target.close()


if __name__ == "__main__":
    web.run_app(_application(**json.loads(sys.argv[1])), host="127.0.0.1", port=PORT)
