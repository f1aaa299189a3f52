"""A service with its real socket and worker, on a thread of the test, where limits can be made small."""

import asyncio
import threading

from nookvox.core.settings.schema import Settings
from nookvox.hosting.services import build_servers
from rig.tools import MODELS
from rig.waiting import wait_until
from support.client import Client


class InProcess:
    def __init__(self, role, **settings):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start(role, Settings.model_validate({"data_dir": MODELS, "device": "cpu", **settings})))

    async def _start(self, role, settings):
        self._server = (await build_servers(settings, [role]))[role]
        self.service = self._server.service
        await self._server.bind("tcp://127.0.0.1:0")
        await self.service.start()
        await self._server.open()
        self.uri = str(self._server.address)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)

    @property
    def clients(self):
        return len(self._server._clients)

    @property
    def supervisor(self):
        return self.service._engine

    @property
    def worker_pid(self):
        return wait_until(lambda: self.supervisor._process, "a worker")._process.pid

    def limit_calls_of_this_worker(self, seconds):
        """Its successor gets the usual limit, so a busy machine cannot fail the retry."""
        self.supervisor._process._limit_s = seconds

    def client(self, timeout=30):
        return Client(self._server.address.port, timeout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run(self._server.close())
        self._run(self.service.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
