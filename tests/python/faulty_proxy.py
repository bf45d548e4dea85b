"""Stands between a client and an HTTP server on loopback, notes the requests, and spoils replies."""

import contextlib
import re
import socket
import socketserver
import threading


class FaultyProxy(socketserver.ThreadingTCPServer):
    """A context manager. Each of `faults` is called in turn, once a connection has carried `fault_bytes` to the client.

    The connection is then cut, or if the fault gives true, left open and silent.
    """

    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self.target = ("127.0.0.1", port)
        self.faults = []
        self.fault_bytes = 0
        self.sent = b""
        self.lock = threading.Lock()
        self.clients = []

    def downloads(self):
        """The keys that were asked for since the last call."""
        with self.lock:
            sent, self.sent = self.sent, b""
        return sorted(re.findall(r"GET /\w+/([^? ]+) HTTP", sent.decode()))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        _cut(*self.clients)
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.clients.append(self.request)
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as upstream:
            requests = threading.Thread(target=self._relay_requests, args=[upstream])
            requests.start()
            if not self._relay_replies(upstream):
                _cut(self.request)
            requests.join()

    def _relay_requests(self, upstream):
        with contextlib.suppress(OSError):
            while data := self.request.recv(1 << 16):
                with self.server.lock:
                    self.server.sent += data
                upstream.sendall(data)
        _cut(upstream)

    def _relay_replies(self, upstream):
        size = 0
        with contextlib.suppress(OSError):
            while data := upstream.recv(1 << 16):
                size += len(data)
                if self.server.faults and size > self.server.fault_bytes:
                    return self.server.faults.pop(0)()
                self.request.sendall(data)
        return False


def _cut(*connections):
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
