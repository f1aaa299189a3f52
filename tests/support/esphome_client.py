"""aioesphomeapi's own client, as plain calls. It plays Home Assistant's part where a test needs no real one."""

import asyncio
import base64
import inspect
import queue
import threading

from aioesphomeapi import APIClient, VoiceAssistantEventType

from rig.waiting import wait_until
from support.satellite import PATIENCE_S

KEY = base64.b64encode(bytes(range(32))).decode()


class EsphomeClient:
    """`call` runs any method of the library's client. `states` and `entities` go by the entity's name."""

    def __init__(self, port, key=None, *, as_assistant=False, address="127.0.0.1", subscribes=True):
        self.states, self.audio, self.requests = {}, bytearray(), queue.Queue()
        self.is_gone = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._run(self._connect(address, port, key, as_assistant, subscribes))
        except BaseException:
            self._stop_loop()
            raise

    async def _connect(self, address, port, key, as_assistant, subscribes):
        async def gone(_):
            self.is_gone.set()

        self.api = APIClient(address, port, None, noise_psk=key)
        await self.api.connect(on_stop=gone, login=True)
        self.info = await self.api.device_info()
        self.entities = {each.name: each for each in (await self.api.list_entities_services())[0]}
        names = {each.key: name for name, each in self.entities.items()}
        if as_assistant:
            self.api.subscribe_voice_assistant(
                handle_start=self._started,
                handle_stop=self._stopped,
                handle_audio=self._heard,
                handle_announcement_finished=self._finished,
            )
        if subscribes:
            self.api.subscribe_states(lambda state: self.states.update({names[state.key]: state}))
        await self.api.device_info()  # its answer follows the first states

    async def _started(self, _conversation, _flags, _settings, phrase):
        self.audio.clear()
        self.requests.put(("start", phrase))
        return 0

    async def _stopped(self, abort):
        self.requests.put(("abort" if abort else "end", None))

    async def _heard(self, data, _second_channel=None):
        self.audio += data

    async def _finished(self, _):
        self.requests.put(("played", None))

    def call(self, method, *arguments, **options):
        async def call():
            result = getattr(self.api, method)(*arguments, **options)
            return await result if inspect.isawaitable(result) else result

        return self._run(call())

    def command(self, kind, name, *arguments, **options):
        """As in command("switch", "Mute", True)."""
        self.call(f"{kind}_command", self.entities[name].key, *arguments, **options)

    def music(self, **options):
        self.command("media_player", "Media player", **options)

    def events(self, *kinds, **data):
        """Send pipeline events such as "RUN_START". The last gets the data."""
        for kind in kinds:
            event = getattr(VoiceAssistantEventType, f"VOICE_ASSISTANT_{kind}")
            self.call("send_voice_assistant_event", event, data if kind == kinds[-1] else {})

    def next_request(self):
        return self.requests.get(timeout=PATIENCE_S)

    def wait_for(self, name, timeout=PATIENCE_S, **wanted):
        def holds():
            return all(getattr(self.states[name], field) == value for field, value in wanted.items())

        wait_until(holds, f"{name} to have {wanted}", timeout)

    def close(self):
        if self._thread.is_alive():
            self.call("disconnect")
            self._stop_loop()

    def _stop_loop(self):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
