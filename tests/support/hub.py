"""As much of Hugging Face as a download needs, on loopback, with faults to order."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0ffee" + "0" * 34
SIGN_IN_PAGE = b"<html><body>Sign in to the guest network</body></html>"


class Hub(ThreadingHTTPServer):
    """A stand-in for Hugging Face. `fault` spoils the weights (cut, html, flipped, stall) or every answer (portal)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories = {}
        self.fault = None
        self.requests = []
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
        if hub.fault == "portal":
            self._send(200, SIGN_IN_PAGE)
        elif files is None or (rest[0] == "resolve" and file not in files):
            self._send(404, b"{}")
        elif rest[0] == "resolve":
            self._send_file(files[file], hub.fault if _is_weights(file) and self.command == "GET" else None)
        elif rest[0] == "tree":
            self._send(200, json.dumps([_listed(*item) for item in files.items()]).encode())
        else:
            self._send(200, json.dumps({"id": f"{owner}/{name}", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def _send_file(self, content, fault):
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        body = {"html": SIGN_IN_PAGE, "flipped": content[::-1], "cut": content[: len(content) // 2]}.get(fault, content)
        self._send(200, body, headers, stall=fault == "stall")

    def _send(self, status, body, headers=None, stall=False):
        self.send_response(status)
        for header in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "HEAD":
            return
        with suppress(OSError):  # the downloader was killed
            self.wfile.write(body[: len(body) // 2])
            if stall:
                self.server.stalled.set()
                self.server.resume.wait()
            self.wfile.write(body[len(body) // 2 :])
