"""A proxy on loopback that serves the web role below a prefix, as Home Assistant's ingress does."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/api/hassio_ingress/Zm9v/"


class Ingress(ThreadingHTTPServer):
    """Any other path is an empty page, so it also serves as another site."""

    def __init__(self, web_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.web_port = web_port
        self.origin = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if not self.path.startswith(PREFIX):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Ingress-Path": PREFIX.rstrip("/")}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.web_port)) as web, suppress(Exception):
            web.request(self.command, "/" + self.path.removeprefix(PREFIX), body, headers)
            response = web.getresponse()
            self.send_response(response.status)
            for name, value in response.getheaders():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            while part := response.read1():
                self.wfile.write(part)

    do_POST = do_GET
