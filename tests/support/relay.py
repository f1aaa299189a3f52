"""A Wyoming service as it looks from a slow network or a busy host."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

from wyoming.event import read_event, write_event


@contextmanager
def serving(handle):
    """The URI of a server on loopback that calls `handle(input, output)` for each connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError, ValueError):
                handle(self.rfile, self.wfile)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"tcp://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def late_relay(service, delay_s):
    """Passes events to the service and back. `delay_s(first, answer)` holds back an answer on a connection."""

    def handle(from_client, to_client):
        with socket.create_connection(("127.0.0.1", service.port)) as far, far.makefile("rwb") as stream:
            first = event = read_event(from_client)

            def pass_back():
                with suppress(OSError, ValueError):
                    while answer := read_event(stream):
                        time.sleep(delay_s(first, answer))
                        write_event(answer, to_client)

            threading.Thread(target=pass_back, daemon=True).start()
            try:
                while event:
                    write_event(event, stream)
                    event = read_event(from_client)
            finally:
                far.shutdown(socket.SHUT_RDWR)

    return serving(handle)
