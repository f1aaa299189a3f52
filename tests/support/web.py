"""The web role as the installed command, and a plain HTTP client for it."""

import http.client
import json
import re
import socket
from contextlib import closing
from dataclasses import dataclass

from rig.process import Process
from support.command import NOOKVOX, Service

OTHER_ROLES = ("wake", "asr", "tts", "satellite")


def nowhere(folder):
    """Variables that keep the web role from looking at the usual ports, which are not the test's."""
    return {f"NOOKVOX_{role.upper()}__URI": f"unix://{folder}/no-{role}" for role in OTHER_ROLES}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json["error"]["code"]


def fetch(address, path, body=None, headers=None, source=None):
    with closing(http.client.HTTPConnection(*address, timeout=60, source_address=source and (source, 0))) as connection:
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, content, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


class _Serving:
    @property
    def url(self):
        return f"http://127.0.0.1:{self.web_port}/"

    def fetch(self, path, body=None, headers=None):
        return fetch(("127.0.0.1", self.web_port), path, body, headers)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.web_port), 30)


class Web(_Serving, Service):
    """In a process of its own."""

    def __init__(self, data_dir, *flags, env=None):
        super().__init__("web", *flags, data_dir=data_dir, env=nowhere(data_dir) | (env or {}))
        self.web_port = self.port


class AllRoles(_Serving, Process):
    """`nookvox run`, on free loopback ports. It passes for its satellite."""

    client = Service.client

    def __init__(self, data_dir, *flags, env=None):
        uris = {f"NOOKVOX_{role.upper()}__URI": "tcp://127.0.0.1:0" for role in (*OTHER_ROLES, "web")}
        super().__init__([NOOKVOX, "run", "--no-zeroconf", "--data-dir", data_dir, *flags], env=uris | (env or {}))
        self.web_port, self.port = self.port_of("web"), self.port_of("satellite")
        self.wait_for_log("Listening on")

    def port_of(self, role):
        return int(re.search(r"127\.0\.0\.1:(\d+)", self.wait_for_log(f"{role}: ready on", 120))[1])
