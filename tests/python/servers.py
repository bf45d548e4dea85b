"""Runs a server on loopback for a test, which may also stop it and start it again."""

import socket
import subprocess
import time

_SECONDS_TO_WAIT = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what="the condition"):
    """Returns the first true value."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Server:
    """A context manager. `options` are those of Popen."""

    def __init__(self, command, port, **options):
        self.port = port
        self._command = [str(word) for word in command]
        self._options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        self.process = subprocess.Popen(self._command, **self._options)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self._command[0])
        assert self.process.poll() is None, f"{self._command[0]} did not start"

    def stop(self, signal=None):
        """By default it is killed."""
        self.process.kill() if signal is None else self.process.send_signal(signal)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
