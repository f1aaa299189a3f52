"""Headless Firefox, driven over WebDriver BiDi. Playwright cannot drive the Firefox that Debian packages."""

import asyncio
import base64
import json
import re
from contextlib import ExitStack
from itertools import count

import aiohttp

from rig.tools import require
from rig.waiting import wait_until

PREFERENCES = {
    "media.navigator.streams.fake": True,  # a tone
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
}
ARROW_LEFT, ENTER = "\ue012", "\ue007"


class Firefox(ExitStack):
    """One tab, on one of the rig's hosts. Elements are named by CSS selectors, and `errors` has what it has logged."""

    def __init__(self, host, profile, env):
        super().__init__()
        require("firefox-esr")
        self.errors, self._ids, self._host = [], count(1), host
        profile.mkdir()
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        argv = ["firefox-esr", "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        process = self.enter_context(host.start(argv, env=env | {"HOME": str(profile)}))
        address = re.search(r"ws://\S+", process.wait_for_log("WebDriver BiDi listening"))[0]
        self._loop = asyncio.new_event_loop()
        self.callback(self._loop.close)
        self._run(self._connect(f"{address}/session"))
        self.callback(lambda: self._run(self._http.close()))
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._tab = self._ask("browsingContext.create", type="tab")["context"]

    def open(self, url, width=1280):
        self._ask("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": 900})
        self._ask("browsingContext.navigate", context=self._tab, url=url, wait="interactive")

    def evaluate(self, expression):
        return self._evaluate(expression).get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText") or ""

    def wait_for(self, selector, pattern):
        wait_until(lambda: re.search(pattern, self.text(selector), re.IGNORECASE), f"{pattern!r} in {selector}")

    def click(self, selector):
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": self._find(selector)}}
        self._act("pointer", [move, *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))])

    def type(self, selector, keys):
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def upload(self, selector, path):
        self._ask("input.setFiles", context=self._tab, element=self._find(selector), files=[str(path)])

    def screenshot(self, path):
        picture = self._ask("browsingContext.captureScreenshot", context=self._tab, origin="document")
        path.write_bytes(base64.b64decode(picture["data"]))

    def _find(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        return {"sharedId": self._evaluate(f"document.querySelector({selector!r})")["sharedId"]}

    def _act(self, kind, actions):
        self._ask("input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}])

    def _evaluate(self, expression):
        answer = self._ask("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]

    def _ask(self, method, **params):
        return self._run(self._exchange({"id": next(self._ids), "method": method, "params": params}))

    def _run(self, work):
        return self._host.call(self._loop.run_until_complete, work)

    async def _connect(self, address):
        self._http = aiohttp.ClientSession()
        self._socket = await self._http.ws_connect(address, max_msg_size=0)

    async def _exchange(self, request):
        await self._socket.send_json(request)
        while (message := await self._socket.receive_json(timeout=60)).get("id") != request["id"]:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
