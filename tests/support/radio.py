"""A web server with music: files, endless streams, and the ways in which those break."""

import io
import itertools
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np

RATE = 48000
PITCH_HZ = 500  # a whole number of periods in every window of `levels`
LEVEL = 0.4


def tone(seconds, pitch_hz=PITCH_HZ):
    return (LEVEL * np.sin(2 * np.pi * pitch_hz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def levels(samples, rate=16000, pitch_hz=PITCH_HZ, window_s=0.01):
    """The tone's amplitude in each window of a recording, as a share of the amplitude that it is sent with."""
    size = round(window_s * rate)
    windows = samples[: len(samples) // size * size].reshape(-1, size) / 32768
    return 2 * np.abs(windows @ np.exp(2j * np.pi * pitch_hz * np.arange(size) / rate)) / size / LEVEL


def encoded(left, container="wav", codec="pcm_s16le", right=None, path=None, **options):
    """A stereo file of these samples. Formats that write several files need a `path`."""
    file = str(path) if path else io.BytesIO()
    with av.open(file, "w", container, options=options) as output:
        stream = output.add_stream(codec, RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([left, left if right is None else right]), "fltp", "stereo")
        frame.rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return None if path else file.getvalue()


class Radio(ThreadingHTTPServer):
    """Serves `files` by path, and an endless tone at /live. Each of `cuts` ends one answer after that many bytes."""

    daemon_threads = True

    def __init__(self, address="127.0.0.1", pitch_hz=PITCH_HZ):
        super().__init__((address, 0), _Handler)
        self.files, self.redirects, self.cuts, self.requests = {}, {}, [], Counter()
        self.live = encoded(tone(1, pitch_hz))
        self.takes_ranges = self.gives_length = self.is_up = True
        self.password = None  # as the Authorization header must give it
        self.url = f"http://{address}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def add(self, path, content):
        self.files[path] = content
        return self.url + path

    def close(self):
        self.is_up = False
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        radio, path = self.server, self.path.partition("?")[0]
        radio.requests[path] += 1
        with suppress(OSError):
            if not radio.is_up:
                self.send_error(503)
            elif self.headers.get("Authorization") != radio.password:
                self._begin(401, WWW_Authenticate='Basic realm="radio"')
            elif path.startswith("/raw"):  # the file is the whole answer, headers and all
                self.wfile.write(radio.files[path])
            elif path in radio.redirects:
                self._begin(302, Location=radio.redirects[path])
            elif path == "/live":
                self._send_live()
            elif path in radio.files:
                self._send_file(radio.files[path])
            else:
                self.send_error(404)

    def _begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def _send_file(self, content):
        radio = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if radio.takes_ranges else 0
        headers = {"Content_Length": len(content) - start} if radio.gives_length else {}
        self._begin(206 if start else 200, **headers, **{"Accept_Ranges": "bytes"} if radio.takes_ranges else {})
        self.wfile.write(content[start:][: radio.cuts.pop(0) if radio.cuts else None])

    def _send_live(self):
        """Two seconds at once, as Icecast sends, and then by the clock."""
        self._begin(200, icy_name="Tone")
        header, _, second = self.server.live.partition(b"data")
        self.wfile.write(header + b"data\xff\xff\xff\xff")
        began, cut = time.monotonic(), self.server.cuts.pop(0) if self.server.cuts else None
        for seconds in itertools.count():
            time.sleep(max(0, began + seconds - 2 - time.monotonic()))
            if not self.server.is_up or (cut is not None and seconds * len(second) >= cut):
                return
            self.wfile.write(second[4:])

    def log_message(self, *_):
        pass
