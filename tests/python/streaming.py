"""Ways to watch a pipeline that never ends, within the test's process."""

import contextlib
import threading
from collections import Counter

import thalweg as pw
from servers import wait_until
from thalweg.internals.parse_graph import G


class Enough(Exception):
    pass


class Seen:
    """The table, as a subscriber has it after the last commit."""

    def __init__(self):
        self.rows = Counter()
        self.failure = None
        self._changing = Counter()

    def on_change(self, key, row, time, is_addition):
        self._changing[tuple(row.values())] += 1 if is_addition else -1

    def on_time_end(self, time):
        self.rows = Counter({row: count for row, count in self._changing.items() if count})

    def wait_for(self, *rows):
        self.wait_for_changes(Counter(rows))

    def wait_for_changes(self, counts):
        """What this run's changes add up to."""
        try:
            wait_until(lambda: self.failure or self.rows == Counter(counts))
        except AssertionError:
            assert self.rows == Counter(counts)
        if self.failure:
            raise self.failure


class _Switch(pw.io.python.ConnectorSubject):
    def __init__(self):
        super().__init__()
        self.has_started, self.must_end = threading.Event(), threading.Event()

    def run(self):
        self.next(n=0)
        self.commit()
        self.must_end.wait()
        raise Enough


@contextlib.contextmanager
def following(table, **options):
    """Runs the program on a thread, from when it has made a commit until the block ends. Gives a `Seen`."""
    seen, switch = Seen(), _Switch()
    pw.io.subscribe(table, seen.on_change, on_time_end=seen.on_time_end)
    pw.io.subscribe(pw.io.python.read(switch, schema=pw.schema_from_types(n=int)), lambda **_: switch.has_started.set())

    def run():
        try:
            pw.run(**options)
        except Exception as failure:
            seen.failure = failure
        switch.has_started.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        wait_until(switch.has_started.is_set)
        yield seen
    finally:
        switch.must_end.set()
        thread.join()
        G.clear()
    if not isinstance(seen.failure, Enough):
        raise seen.failure


def run_until(table, count, **options):
    """Ends the run with a failure of the sink, when that has been given so many changes."""
    changes = []

    def on_change(key, row, time, is_addition):
        changes.append(tuple(row.values()))
        if len(changes) == count:
            raise Enough

    pw.io.subscribe(table, on_change)
    with contextlib.suppress(Enough):
        pw.run(**options)
    G.clear()
    return changes
