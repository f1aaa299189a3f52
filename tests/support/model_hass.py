"""A model of Home Assistant's Wyoming satellite, for virtual time, over a network that delays and loses events.

It has the habits that the real one shows in tests/end_to_end/test_turns.py: a run that replaces a live one is deaf,
`audio-stop` carries the command out, an announcement cancels the run, and an empty reply ends it in silence.

Sound is a constant level. A command's level is its number, and so is a reply's or an announcement's.
"""

import asyncio
from dataclasses import dataclass, field

import numpy as np
from wyoming.event import Event

from nookvox.core.errors import PeerError

WAKE_WORD_LEVEL = 30000
FORMAT = {"rate": 22050, "width": 2, "channels": 1}
CHUNK_MS, CHUNKS = 200, 4
MAX_DELAY_S = 0.4


def now():
    return asyncio.get_running_loop().time()


class Wire:
    """One direction of a connection. Events keep their order; some are late, and then the next arrive all at once."""

    def __init__(self, chance):
        self._chance = chance
        self._queue = asyncio.Queue()

    def put(self, event):
        self._queue.put_nowait((now() + self._chance.choice([0, 0, 0, 0.01, 0.05, MAX_DELAY_S]), event))

    async def get(self):
        due, event = await self._queue.get()
        if due > now():
            await asyncio.sleep(due - now())
        return event


class SatelliteEnd:
    """What the Wyoming link takes for its client and its connection."""

    def __init__(self, chance):
        self.up, self.down = Wire(chance), Wire(chance)
        self.connection = self
        self.closed = False

    async def read(self, limit_s=None):
        return await self.down.get()

    def post(self, event):
        if not self.closed:
            self.up.put(event if isinstance(event, Event) else event.event())

    async def send(self, event, stall_s=None):
        if self.closed:
            raise PeerError("closed")
        self.post(event)

    def close(self):
        if not self.closed:
            self.closed = True
            self.up.put(None)
            self.down.put(None)


@dataclass
class Record:
    carried_out: list = field(default_factory=list)  # of (command, time)
    sent_whole: dict = field(default_factory=dict)  # by level: whether it was a reply, and when it began
    interrupted: set = field(default_factory=set)  # commands that an announcement cancelled after their transcript
    lost_at: list = field(default_factory=list)  # when an event or a connection was lost


class ModelHass:
    def __init__(self, link, chance, loss):
        self.record = Record()
        self._link, self._chance, self.loss = link, chance, loss
        self._tasks = set()
        self._voice_free_at = -1
        self._end = self._run = self._request = self._phrase = self._answering = None
        self._audio, self._is_running = asyncio.Queue(), False

    def start(self, work):
        task = asyncio.create_task(work)
        self._tasks.add(task)
        return task

    async def stop(self):
        for task in self._tasks:
            task.cancel()
        for outcome in await asyncio.gather(*self._tasks, return_exceptions=True):
            assert not isinstance(outcome, Exception), outcome

    async def serve(self):
        while True:
            self._end = end = SatelliteEnd(self._chance)
            self._request = self._phrase = None
            self.start(self._link.serve(end))
            end.down.put(Event("run-satellite"))
            while event := await end.up.get():
                self._receive(event)
            self.record.lost_at.append(now())
            self._request = None
            self._cancel_run()
            await asyncio.sleep(3)

    def lost_between(self, start, end):
        return any(start <= at <= end for at in self.record.lost_at)

    def drop_connection(self):
        self.record.lost_at.append(now())
        self._end.close()

    def send(self, kind, payload=None, *, end=None, **data):
        """Whether the event will arrive."""
        end = end or self._end
        if end.closed or self._chance.random() < self.loss:
            self.record.lost_at.append(now())
            if kind == "transcript":  # Home Assistant never acts without sending it, so it is lost only with the rest
                end.close()
            return False
        end.down.put(Event(kind, data, payload))
        return True

    async def announce(self, level):
        self.record.interrupted.add(self._answering)
        self._cancel_run()
        await self._stream(level, is_reply=False)

    async def timer(self, key, seconds):
        """Whether the satellite will learn of it."""
        if self.send("timer-started", id=key, total_seconds=seconds):
            self.start(self._finish_timer(key, seconds))
            return True
        return False

    async def _finish_timer(self, key, seconds):
        await asyncio.sleep(seconds)
        self.send("timer-finished", id=key)

    def _receive(self, event):
        if event.type == "run-pipeline":
            self._request = event.data
            self._begin_run(event.data)
        elif event.type == "detection":
            self._phrase = event.data["name"]
        elif event.type == "audio-chunk" and (self._is_running or self._phrase):
            if not self._is_running:
                self._begin_run({"start_stage": "asr", "end_stage": "tts"})
            self._audio.put_nowait(np.frombuffer(event.payload, "<i2"))
        elif event.type == "audio-stop" and self._is_running:
            self._audio.put_nowait(None)

    def _begin_run(self, request):
        replaces_one = self._run is not None
        if replaces_one:
            self._run.cancel()
            self._phrase = None
        self._audio, self._is_running = asyncio.Queue(), not replaces_one
        self._run = self.start(self._pipeline(request))

    def _cancel_run(self):
        if self._run:
            self._run.cancel()
            self._run_ended()

    def _run_ended(self):
        self._run = self._phrase = None
        self._is_running = False
        if self._request and self._request.get("restart_on_end"):
            self._begin_run(self._request)

    async def _pipeline(self, request):
        if request["start_stage"] == "tts":
            self.send("error", code="validation-error")
        else:
            await asyncio.sleep(self._chance.choice([0, 0, 0.1, 2.5]))
            if request["start_stage"] == "wake":
                self.send("detect")
                while (chunk := await self._audio.get()) is None or WAKE_WORD_LEVEL not in chunk:
                    pass
                self.send("detection", name="okay_nabu")
            if (command := await self._transcribe()) and request["end_stage"] == "tts":
                await self._answer(command)
        self._run_ended()

    async def _transcribe(self):
        self.send("transcribe", language="en")
        command, silent_samples = 0, 0
        while silent_samples < 0.7 * 16000 and (chunk := await self._audio.get()) is not None:
            spoken = chunk[(chunk > 0) & (chunk != WAKE_WORD_LEVEL)]
            command = int(spoken[0]) if len(spoken) else command
            silent_samples = 0 if len(spoken) or not command else silent_samples + len(chunk)
        await asyncio.sleep(self._chance.choice([0, 0.2, 3]))
        if command:
            self.send("transcript", text="Timer status." if command % 3 == 0 else f"Command {command}.")
        else:
            self.send("error", code="stt-no-text-recognized")
        return command

    async def _answer(self, command):
        self._answering = command
        await asyncio.sleep(self._chance.choice([0, 0, 0, 3]))
        self.record.carried_out.append((command, now()))
        kind = self._chance.choice(["statement", "statement", "question", "streamed", "empty", "error"])
        if kind == "streamed":
            self.start(self._stream(command, is_reply=True))
        await asyncio.sleep(0.3 if kind == "streamed" else self._chance.choice([0, 0, 1.99, 2, 14]))
        if kind == "error":
            self.send("error", code="intent-failed")
        elif kind != "empty":
            self.send("synthesize", text="Which one?" if kind == "question" else "Done.")
            if kind != "streamed":
                self.start(self._stream(command, is_reply=True, after_s=self._chance.choice([0, 0, 0.1, 2, 6])))

    async def _stream(self, level, *, is_reply, after_s=0):
        end = self._end
        if is_reply:  # one voice speaks them in order
            self._voice_free_at = max(self._voice_free_at + 0.01, now() + after_s)
            await asyncio.sleep(self._voice_free_at - now())
        began_at = now()
        arrives = [self.send("audio-start", end=end, **FORMAT, timestamp=0)]
        for number in range(CHUNKS):
            pcm = np.full(FORMAT["rate"] * CHUNK_MS // 1000, level, "<i2").tobytes()
            arrives.append(self.send("audio-chunk", pcm, end=end, **FORMAT, timestamp=number * CHUNK_MS))
            await asyncio.sleep(0.1 if is_reply else 0)
        arrives.append(self.send("audio-stop", end=end, timestamp=CHUNKS * CHUNK_MS if is_reply else None))
        if all(arrives):
            self.record.sent_whole[level] = is_reply, began_at
