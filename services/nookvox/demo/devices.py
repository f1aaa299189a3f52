"""The demo's stand-ins for a microphone and a speaker."""

import asyncio
import time
from collections.abc import Callable
from itertools import count

import numpy as np

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, PcmFormat, Samples
from nookvox.satellite.capture.microphone import Microphone
from nookvox.satellite.playback.mixer import Channel
from nookvox.satellite.playback.speaker import Chunks, Speaker

CHUNK_SAMPLES = 640


class RecordedMicrophone(Microphone):
    """A microphone that hears a recording at its own speed, and then silence."""

    problem = None

    def __init__(self, audio: Samples) -> None:
        self.audio = audio
        self.began = 0.0

    async def run(self, deliver: Callable[[Samples], None]) -> None:
        self.began = time.monotonic()
        for end in count(CHUNK_SAMPLES, CHUNK_SAMPLES):
            await asyncio.sleep(self.began + end / SPEECH_RATE_HZ - time.monotonic())
            chunk = self.audio[end - CHUNK_SAMPLES : end]
            deliver(np.pad(chunk, (0, CHUNK_SAMPLES - len(chunk))))


class RecordingSpeaker(Speaker):
    """A speaker that keeps the latest sound."""

    def __init__(self) -> None:
        self.chunks: list[tuple[PcmFormat, bytes]] = []

    async def play(self, chunks: Chunks, channel: Channel = Channel.VOICE) -> None:
        self.chunks = [chunk async for chunk in chunks]
