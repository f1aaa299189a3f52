"""As much of Hugging Face as a download needs, on loopback, with faults to order."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0ffee" + "0" * 34
SIGN_IN_PAGE = b"<html><body>Sign in to the guest network</body></html>"
STEP_S = 0.05
STEP_BYTES = {"stall": 0, "drip": 1, "slow": 500}


class Hub(ThreadingHTTPServer):
    """A stand-in for Hugging Face. `fault` applies to every repository that has none of its own in `faults`.

    These spoil every answer: portal (a sign-in page), silent (none comes). These spoil the weights: cut, html, flipped.
    These send half of the weights, and then:
      stall: nothing until `resume` is set     slow: a little at a time until then     drip: a byte at a time
      dropped: they hang up     dropped-no-range: the same, and the next try gets the same half
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories = {}
        self.fault = None
        self.faults = {}
        self.requests = []
        self.offsets = []  # from which the weights were sent
        self.stalled, self.resume = threading.Event(), threading.Event()
        self.env = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_TOKEN": "", "HF_HUB_OFFLINE": "0"}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.resume.set()
        self.shutdown()
        self.server_close()

    def downloads(self, name):
        return sum(method == "GET" and path.endswith(f"/{name}") for method, path in self.requests)


def _is_weights(name):
    return name.endswith((".bin", ".safetensors", ".onnx"))


def _listed(name, content):
    entry = {"type": "file", "path": name, "size": len(content)}
    entry["oid"] = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    if _is_weights(name):
        entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
    return entry


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path))
        owner, name, *rest = [*path.removeprefix("/api/models").strip("/").split("/"), ""]
        files, file = hub.repositories.get(f"{owner}/{name}"), "/".join(rest[2:-1])
        fault = hub.faults.get(f"{owner}/{name}", hub.fault)
        if fault == "portal":
            self._send(200, SIGN_IN_PAGE)
        elif fault == "silent":
            self.rfile.read(1)  # until the client leaves
        elif files is None or (rest[0] == "resolve" and file not in files):
            self._send(404, b"{}")
        elif rest[0] == "resolve":
            self._send_file(file, files[file], fault if _is_weights(file) else None)
        elif rest[0] == "tree":
            self._send(200, json.dumps([_listed(*item) for item in files.items()]).encode())
        else:
            self._send(200, json.dumps({"id": f"{owner}/{name}", "sha": COMMIT}).encode())

    def _send_file(self, name, content, fault):
        body = {"html": SIGN_IN_PAGE, "flipped": content[::-1], "cut": content[: len(content) // 2]}.get(fault, content)
        asked = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        offset = 0 if fault in ("html", "dropped-no-range") else asked
        if _is_weights(name):
            self.server.offsets.append(offset)
        headers = {"Content-Range": f"bytes {offset}-{len(body) - 1}/{len(body)}"} if offset else {}
        self._send(206 if offset else 200, body[offset:], headers, fault)

    def _send(self, status, body, headers=None, fault=None):
        self.send_response(status)
        for header in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        sent = len(body) // 2
        with suppress(OSError):  # the downloader was killed
            self.wfile.write(body[:sent])
            if fault in ("dropped", "dropped-no-range"):
                return
            if fault in STEP_BYTES:
                self.server.stalled.set()
                while not self.server.resume.wait(STEP_S):
                    sent += self.wfile.write(body[sent : sent + STEP_BYTES[fault]])
            self.wfile.write(body[sent:])
