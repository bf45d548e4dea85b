"""Serves the web page, and whatever else it is given, on the standard library."""

from __future__ import annotations

import ipaddress
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import urlsplit

HOST_VARIABLE = "THALWEG_MONITORING_HOST"
_FILE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MOST_CONNECTIONS = 64


class Reply(NamedTuple):
    body: bytes
    content_type: str = "text/plain"
    status: HTTPStatus = HTTPStatus.OK


Routes = dict[str, Callable[[], Reply]]


class Server(socketserver.ThreadingTCPServer):
    """It has its port once it is made, and answers once it is started.

    The `probes` hold no rows. Where it listens beyond loopback, they answer under any name of the machine.
    """

    allow_reuse_address = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(self, port: int, state: Callable[[], bytes], probes: Routes, how_to_move: str) -> None:
        host = os.environ.get(HOST_VARIABLE) or "127.0.0.1"
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as failure:
            cause = getattr(failure, "strerror", failure)
            raise OSError(f"cannot serve the dashboard on {host}, port {port}: {cause}. {how_to_move}") from None
        self.is_local = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        self.names = {"localhost", host.lower()}
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        self.probes = probes
        self.routes = {**_files(), "/api/state": lambda: Reply(state(), "application/json"), **probes}
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._is_closing = False
        self._thread = threading.Thread(target=self.serve, name="thalweg dashboard", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def serve(self) -> None:
        """`serve_forever` would poll, and be slow to stop."""
        while not self._is_closing:
            self.handle_request()

    def close(self) -> None:
        self._is_closing = True
        _hang_up(self.socket)
        if self._thread.ident:
            self._thread.join()
        for connection, thread in self._connections.items():
            _hang_up(connection)
            thread.join()
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections = {old: thread for old, thread in self._connections.items() if thread.is_alive()}
        if len(self._connections) >= _MOST_CONNECTIONS:
            self.shutdown_request(request)
            return
        arguments = (request, client_address)
        thread = threading.Thread(target=self.process_request_thread, args=arguments, name="thalweg page", daemon=True)
        thread.start()
        self._connections[request] = thread

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # A browser's tab has been closed.
            super().handle_error(request, client_address)

    def answers_to(self, host_header: str, path: str) -> bool:
        """A site can point its own name at this machine, and so read it from a browser. It cannot fake an address."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            if name in self.names or (path in self.probes and not self.is_local):
                return True
            return ipaddress.ip_address(name).is_loopback or not self.is_local
        except ValueError:
            return False


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        reply = self._reply(self.path.partition("?")[0])
        self.send_response_only(reply.status)
        content = {"Content-Type": f"{reply.content_type}; charset=utf-8", "Content-Length": str(len(reply.body))}
        for name, value in (content | _HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def _reply(self, path: str) -> Reply:
        if not self.server.answers_to(self.headers.get("Host", ""), path):
            return Reply(b"This server does not go by that name. Use localhost.\n", status=HTTPStatus.FORBIDDEN)
        route = self.server.routes.get(path)
        return route() if route else Reply(b"There is no such page.\n", status=HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _files() -> Routes:
    def route(file: Any) -> Callable[[], Reply]:
        return lambda: Reply(file.read_bytes(), _FILE_TYPES[file.name.rpartition(".")[2]])

    folder = resources.files(__package__) / "page"
    return {f"/{file.name}".removesuffix("index.html"): route(file) for file in folder.iterdir()}


def _hang_up(connection: socket.socket) -> None:
    """Wakes the thread that waits on it."""
    try:
        connection.shutdown(socket.SHUT_RDWR)
    except OSError:
        pass
