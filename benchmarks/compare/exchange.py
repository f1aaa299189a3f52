"""Timed requests. Each has its own connection, as with Home Assistant."""

import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from wyoming.event import Event, read_event

from compare.signals import RATE, Samples, hiss
from support.client import Client

ANSWER_S = 600
LIVE_CHUNK = 320  # 20 ms


@dataclass(frozen=True)
class Transcribed:
    """A service's transcript, with its timing."""

    text: str
    seconds: float
    interrupted: bool = False  # the transcript came while the speech was still being sent


@dataclass(frozen=True)
class Spoken:
    """A service's synthesised reply, with its timing."""

    chunks: list[tuple[float, Samples]]  # each with its time of arrival
    rate: int
    seconds: float


def connect(port: int) -> Client:
    client = Client(port, ANSWER_S)
    # Or a small event could wait 40 ms for an acknowledgement.
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def events_until(read: Callable[[], Event | None], last: str) -> Iterator[Event]:
    while (event := read()) and event.type != "error":
        yield event
        if event.type == last:
            return
    raise RuntimeError(f"expected {last}, and got {event or 'the end of the connection'}")


def send_paced(client: Client, samples: Samples, size: int, began: float) -> float:
    """Send each chunk when a microphone started at `began` would have it. Returns when the last one was due."""
    for start in range(0, len(samples), size):
        chunk = samples[start : start + size]
        time.sleep(max(0, began + (start + len(chunk)) / RATE - time.monotonic()))
        client.send_chunks(chunk, chunk_bytes=2 * size)
    return began + len(samples) / RATE


def _transcript(client: Client) -> str:
    # A file of its own, so that one thread can wait here while another sends.
    with client.socket.makefile("rb") as file:
        *_, transcript = events_until(partial(read_event, file), "transcript")
    return transcript.data["text"].strip()


def transcribe(port: int, samples: Samples, language: str) -> Transcribed:
    """Transcribe audio that is sent all at once, timed from the first event."""
    with connect(port) as client:
        began = time.monotonic()
        client.send("transcribe", language=language)
        client.send_audio(samples)
        return Transcribed(_transcript(client), time.monotonic() - began)


def transcribe_live(port: int, speech: Samples, language: str, pause_s: float) -> Transcribed:
    """Transcribe audio sent in real time, timed from the end of the pause. An earlier answer earns nothing."""
    with connect(port) as client, ThreadPoolExecutor(1) as reader:
        client.send("transcribe", language=language)
        client.send("audio-start", rate=RATE, width=2, channels=1)
        answer = reader.submit(_transcript, client)
        spoken = send_paced(client, speech, LIVE_CHUNK, time.monotonic())
        interrupted = answer.done()
        paused = send_paced(client, hiss(pause_s), LIVE_CHUNK, spoken)
        client.send("audio-stop")
        return Transcribed(answer.result(), time.monotonic() - paused, interrupted)


def synthesize(port: int, text: str) -> Spoken:
    with connect(port) as client:
        began = time.monotonic()
        client.send("synthesize", text=text)
        events = [(time.monotonic() - began, event) for event in events_until(client.read, "audio-stop")]
    chunks = [(arrival, np.frombuffer(event.payload, "<i2") / 32768) for arrival, event in events if event.payload]
    return Spoken(chunks, events[0][1].data["rate"], events[-1][0])
