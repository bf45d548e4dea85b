"""Plays changes to a store against a streaming run, one for each commit."""

import threading

import pytest

import thalweg as pw
from thalweg.internals.parse_graph import G

_SECONDS_TO_WAIT = 90


class _Done(Exception):
    pass


class _Watchdog(pw.io.python.ConnectorSubject):
    def __init__(self):
        super().__init__()
        self.is_done = threading.Event()

    def run(self):
        assert self.is_done.wait(_SECONDS_TO_WAIT), "gave up waiting for a commit"


def played(table, *steps, **options):
    """Takes a step after each commit. Returns for each commit a sorted list of (*row, diff)."""
    commits = [[]]
    watchdog = _Watchdog()

    def on_change(key, row, time, is_addition):
        commits[-1].append((*row.values(), 1 if is_addition else -1))

    def on_time_end(time):
        if commits[-1]:
            if len(commits) > len(steps):
                watchdog.is_done.set()
                raise _Done
            commits.append([])
            steps[len(commits) - 2]()

    pw.io.subscribe(table, on_change, on_time_end=on_time_end)
    pw.io.null.write(pw.io.python.read(watchdog, schema=pw.schema_from_types(n=int)))
    try:
        with pytest.raises(_Done):
            pw.run(**options)
    finally:
        watchdog.is_done.set()
        G.clear()
    return [sorted(commit, key=repr) for commit in commits]


def reader_threads():
    return [thread for thread in threading.enumerate() if thread.name in ("thalweg reader", "thalweg download")]
