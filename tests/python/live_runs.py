"""Ways to act on a pipeline while it runs."""

import contextlib
import queue
import subprocess
import threading
import traceback

import numpy as np
import pytest

import thalweg as pw
from helpers import follow, start_program, table_of
from restarts import Number
from servers import wait_until
from thalweg.internals.parse_graph import G


class Done(Exception):
    pass


class Feed(pw.io.python.ConnectorSubject):
    """A table of numbers that the test adds to while it runs."""

    def __init__(self):
        super().__init__()
        self._batches = queue.SimpleQueue()
        self.send = self._batches.put
        self.table = pw.io.python.read(self, schema=Number, autocommit_duration_ms=None)

    def run(self):
        for batch in iter(self._batches.get, None):
            for n in batch:
                self.next(n=n)
            self.commit()


def visit(client, **options):
    """Runs the program for as long as `client` takes, and returns its result."""
    outcome = []

    class Visitor(pw.io.python.ConnectorSubject):
        def run(self):
            outcome.append(client())
            raise Done

    follow(pw.io.python.read(Visitor(), schema=Number))
    try:
        with pytest.raises(Done):
            pw.run(**options)
    finally:
        G.clear()
    return outcome[0]


def failure_of_run(error=ConnectionError, **options):
    """All that the user is told."""
    with pytest.raises(error) as failure:
        pw.run(**options)
    G.clear()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("thalweg")] == []
    return "".join(traceback.format_exception(failure.value))


def first_cells(changes):
    return [row[0] for row, _, _ in list(changes)]


def await_count(items, count):
    wait_until(lambda: len(items) >= count, f"{count} items")


@contextlib.contextmanager
def killed_afterwards(source):
    """Gives a function like `wait_until`, which fails if the program does."""
    with start_program(source) as program:

        def wait_for(condition):
            wait_until(lambda: program.poll() is not None or condition())
            assert program.poll() is None, program.stderr.read()

        try:
            yield wait_for
        finally:
            program.kill()


def numbers_in(path):
    """The first column of a CSV file that is being written."""
    lines = path.read_text().split("\n")[1:-1] if path.exists() else []
    return [int(line.partition(",")[0].strip('"')) for line in lines]


def every_type():
    return table_of(
        flag=(bool, [True]),
        n=(int | None, [None]),
        x=(float, [0.1]),
        text=(str, ['a "b"\né']),
        data=(bytes, [b"\0\xff"]),
        naive=(pw.DateTimeNaive, [pw.DateTimeNaive("2026-01-02T03:04:05.000000006")]),
        utc=(pw.DateTimeUtc, [pw.DateTimeUtc("2026-01-02T03:04:05+00:00")]),
        span=(pw.Duration, [pw.Duration(seconds=3)]),
        document=(pw.Json, [pw.Json({"a": [1]})]),
        items=(list[int], [[1, 2]]),
        key=(pw.Pointer, [pw.Pointer(7)]),
        array=(np.ndarray, [np.array([1.5])]),
    )


def make_certificate(folder):
    """For 127.0.0.1. Gives its path, and its key's."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names, "-out", certificate, "-keyout", key], check=True)
    return certificate, key
