"""Ways to run a pipeline on Postgres while a test changes the database, or cuts its connections."""

import contextlib
import select
import socket
import threading
from collections import Counter, defaultdict

import thalweg as pw
from servers import wait_until
from thalweg.internals.parse_graph import G


class Stopped(Exception):
    pass


class Script(pw.io.python.ConnectorSubject):
    """Gives `k` and `v`. Each step is a commit's rows, or a function to call."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = steps

    def run(self):
        for step in self.steps:
            for k, v in step() or () if callable(step) else step:
                self.next(k=k, v=v)
            self.commit()

    def table(self):
        return pw.io.python.read(self, schema=pw.schema_from_types(k=int, v=int), autocommit_duration_ms=None)


class Following:
    """A context manager that runs the program in a thread, and keeps the rows of `table`."""

    def __init__(self, table, rows=(), **options):
        self.commits = []  # Each is a sorted list of (*row, diff).
        self._rows = Counter(rows)
        self._changes = defaultdict(list)
        self._failure = None
        self._must_stop = threading.Event()
        pw.io.subscribe(table, self._on_change, on_time_end=self._on_time_end)
        pw.io.null.write(Script(self._stop_when_told).table())
        self._thread = threading.Thread(target=self._run, kwargs=options)

    def _on_change(self, key, row, time, is_addition):
        self._changes[time].append((*row.values(), 1 if is_addition else -1))

    def _on_time_end(self, time):
        rows = self._rows.copy()
        for *row, diff in self._changes[time]:
            rows[tuple(row)] += diff
        self.commits.append(sorted(self._changes.pop(time), key=repr))
        self._rows = rows

    def _stop_when_told(self):
        self._must_stop.wait()
        raise Stopped

    def _run(self, **options):
        try:
            pw.run(**options)
        except Exception as error:
            self._failure = error

    def await_rows(self, *rows):
        def has_rows():
            assert self._failure is None
            return self._rows == Counter(rows)

        wait_until(has_rows, "the rows")

    def await_failure(self):
        wait_until(lambda: self._failure is not None or not self._thread.is_alive(), "the run to fail")
        failure, self._failure = self._failure, Stopped()
        return str(failure)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, kind, *_):
        self._must_stop.set()
        self._thread.join(60)
        G.clear()
        assert not self._thread.is_alive()
        assert kind or isinstance(self._failure, Stopped), self._failure


class Proxy:
    """A context manager that passes connections on to a database. `settings` lead through it.

    `rule(data, is_request)` may answer "cut", which ends the connection; "pass and cut", which first lets the server
    answer; "abandon", which ends only the client's side; or "mute", after which the connection passes nothing.
    """

    def __init__(self, database, rule):
        self._rule = rule
        self._server_address = ("127.0.0.1", database.server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._threads = [threading.Thread(target=self._accept)]
        self.settings = database.settings | {"port": self._listener.getsockname()[1], "sslmode": "disable"}

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.socket()
                self._sockets += pair
                self._threads.append(threading.Thread(target=self._relay, args=pair))
                self._threads[-1].start()

    def _relay(self, client, server):
        verdict = None
        with contextlib.suppress(OSError):
            server.connect(self._server_address)
            while not verdict:
                sender = select.select([client, server], [], [])[0][0]
                data = sender.recv(1 << 16)
                verdict = self._rule(data, sender is client) if data else "cut"
                if verdict in (None, "pass and cut"):
                    (server if sender is client else client).sendall(data)
            if verdict == "pass and cut":
                server.recv(1 << 16)
                self.on_cut()
        for end in {"mute": [], "abandon": [client]}.get(verdict, [client, server]):
            _shut(end)

    def on_cut(self):
        """Comes between the server's answer and the cut."""

    def __enter__(self):
        self._threads[0].start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)
        self._threads[0].join()
        for end in self._sockets:
            _shut(end)
        for thread in self._threads:
            thread.join()
        for end in self._sockets:
            end.close()


def _shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class Once:
    """A rule that gives `verdict` for the first data that holds `mark`, once data that holds `after` has passed."""

    def __init__(self, verdict, mark, after=b""):
        self._verdict, self._mark, self._after = verdict, mark, after
        self._is_armed = self.was_used = False

    def __call__(self, data, is_request):
        self._is_armed |= self._after in data
        if self._is_armed and not self.was_used and self._mark in data:
            self.was_used = True
            return self._verdict
        return None
