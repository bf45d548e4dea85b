"""A local server whose answers a test writes."""

import contextlib
import http.server
import socket
import threading
from types import SimpleNamespace

import pytest

import thalweg as pw

AT_ONCE = pw.io.http.RetryPolicy(1, 1, 0)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
        answer = self.server.answers.pop(0) if self.server.answers else reply()
        answer(self)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


def reply(body=b"", status=200, cut_at=None, **headers):
    def answer(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body[:cut_at])
        handler.close_connection = cut_at is not None

    return answer


def hang_up(handler):
    handler.close_connection = True


def stall(body, at, **headers):
    """Sends part of a response, and waits for the connection to end."""

    def answer(handler):
        reply(body, cut_at=at, **headers)(handler)
        handler.rfile.read()

    return answer


@contextlib.contextmanager
def serving(port=0, answers=()):
    """It gives its `answers` in turn, and then status 200. `seen` has the requests."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.answers, server.seen, server.connections = [*answers], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
            for connection in server.connections:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server
