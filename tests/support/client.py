"""A blocking client on the wyoming package's own framing, which shares no code with ours."""

import socket

import numpy as np
from wyoming.event import Event, read_event, write_event
from wyoming.info import Info


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


class Client:
    def __init__(self, port, timeout=30):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout)
        self._file = self.socket.makefile("rwb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        try:
            self._file.close()
        except OSError:
            pass
        finally:
            self.socket.close()

    def send(self, kind, payload=None, /, **data):
        write_event(Event(kind, data, payload), self._file)

    def read(self, partials=False):
        """Like most clients, it passes over streamed transcripts unless it wants them."""
        while (event := read_event(self._file)) and not partials and event.type.startswith("transcript-"):
            pass
        return event

    def read_until(self, *kinds):
        """Every event up to the first of these kinds, an error, or the end."""
        events = []
        while event := self.read():
            events.append(event)
            if event.type in (*kinds, "error"):
                break
        return events

    def describe(self):
        self.send("describe")
        return Info.from_event(self.read())

    def send_chunks(self, audio, rate=16000, width=2, channels=1, chunk_bytes=2048):
        audio = audio if isinstance(audio, bytes) else pcm(audio)
        for start in range(0, len(audio), chunk_bytes):
            self.send("audio-chunk", audio[start : start + chunk_bytes], rate=rate, width=width, channels=channels)

    def send_audio(self, audio, rate=16000, width=2, channels=1, chunk_bytes=2048):
        self.send("audio-start", rate=rate, width=width, channels=channels)
        self.send_chunks(audio, rate, width, channels, chunk_bytes)
        self.send("audio-stop")

    def transcribe(self, audio, language="en", **audio_format):
        self.send("transcribe", language=language)
        self.send_audio(audio, **audio_format)
        event = self.read()
        assert event.type == "transcript", event
        return event.data["text"]

    def synthesize(self, text, **voice):
        """Samples and their rate."""
        self.send("synthesize", text=text, **({"voice": voice} if voice else {}))
        events = self.read_until("audio-stop")
        assert [events[0].type, events[-1].type] == ["audio-start", "audio-stop"], events[-1]
        raw = b"".join(event.payload for event in events[1:-1])
        return np.frombuffer(raw, "<i2").astype(np.float32) / 32768, events[0].data["rate"]
