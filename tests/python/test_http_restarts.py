"""The HTTP connectors when their pipeline is killed, or their server starts again."""

import contextlib
import http.client
import itertools
import json
import threading

import pytest

import http_server
import thalweg as pw
from helpers import follow
from http_server import reply, serving, stall
from live_runs import Feed, await_count, first_cells, killed_afterwards, numbers_in, visit
from restarts import Number
from servers import free_port

server = http_server.server
COUNT = 1000
LINES = b"".join(b'{"n": %d}\n' % n for n in range(COUNT))


@pytest.fixture
def persisted(tmp_path):
    return lambda pipeline: (
        f"import thalweg as pw; Number = pw.schema_from_types(n=int); {pipeline}; "
        f"pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem('{tmp_path}/state')))"
    )


class Watched(pw.io.http.RetryPolicy):
    def __init__(self):
        self.waits = []

    def wait_duration_before_retry(self):
        self.waits.append(0.005)
        return self.waits[-1]


def test_a_killed_reader_has_each_line_once(server, persisted, tmp_path):
    output = tmp_path / "out.csv"
    program = persisted(f"pw.io.csv.write(pw.io.http.read('{server.url}', schema=Number), '{output}')")
    for end in (1005, 7007, len(LINES)):
        server.answers.append(stall(LINES + b"\n", end, ETag="1"))
        with killed_afterwards(program) as wait_for:
            wait_for(lambda end=end: len(numbers_in(output)) >= LINES[:end].count(b"\n"))
    assert sorted(numbers_in(output)) == list(range(COUNT))


def test_a_killed_writer_sends_each_change_with_one_time(server, persisted, tmp_path):
    (tmp_path / "in").write_bytes(b"".join(LINES.splitlines(keepends=True)[:20]))
    program = persisted(f"pw.io.http.write(pw.io.jsonlines.read('{tmp_path}/in', schema=Number), '{server.url}')")
    server.answers += [reply()] * 9 + [lambda handler: handler.rfile.read()]
    for count in (10, 30):
        with killed_afterwards(program) as wait_for:
            wait_for(lambda count=count: len(server.seen) >= count)
    assert sorted(json.loads(body)["n"] for body in {request.body for request in server.seen}) == list(range(20))


def test_a_killed_server_remembers_every_request_that_it_answered(persisted, tmp_path):
    port, output, answered = free_port(), tmp_path / "out.csv", []
    program = persisted(
        f"server = pw.io.http.PathwayWebserver('127.0.0.1', {port}); "
        "options = dict(webserver=server, schema=Number, delete_completed_queries=False); "
        "queries, respond = pw.io.http.rest_connector(**options); "
        f"respond(queries.select(result=queries.n)); pw.io.csv.write(queries, '{output}')"
    )
    has_ended = threading.Event()

    def ask_on():
        for n in itertools.takewhile(lambda _: not has_ended.wait(0.001), itertools.count()):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
                connection.request("POST", "/", b'{"n": %d}' % n)
                answered.append(int(connection.getresponse().read()))

    client = threading.Thread(target=ask_on)
    client.start()
    try:
        for _ in range(2):
            least = len(answered) + 20
            with killed_afterwards(program) as wait_for:
                wait_for(lambda least=least: len(answered) >= least)
    finally:
        has_ended.set()
        client.join()
    with killed_afterwards(program) as wait_for:
        wait_for(lambda: set(answered) <= set(numbers_in(output)))
    assert len(numbers_in(output)) == len(set(numbers_in(output)))


@pytest.fixture
def first_life(monkeypatch):
    """A server that the test can `stop`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving())
        server.stop = stack.close
        yield server


def test_the_server_of_a_reader_restarts(first_life):
    policy = Watched()
    first_life.answers.append(stall(LINES, 1005, ETag="1"))
    changes = follow(pw.io.http.read(first_life.url, schema=Number, n_retries=10**6, retry_policy=policy))

    def client():
        await_count(changes, 1)
        first_life.stop()
        await_count(policy.waits, 2)
        with serving(first_life.server_port, [reply(LINES, ETag="1")]):
            await_count(changes, COUNT)

    visit(client)
    assert sorted(first_cells(changes)) == list(range(COUNT))


def test_the_server_of_a_writer_restarts(first_life):
    policy, feed = Watched(), Feed()
    pw.io.http.write(feed.table, first_life.url, n_retries=10**6, retry_policy=policy)
    published = []
    pw.io.subscribe(feed.table, lambda **_: None, on_time_end=published.append)

    def client():
        feed.send([1])
        await_count(published, 1)
        await_count(first_life.seen, 1)
        first_life.stop()
        feed.send([2])
        feed.send(None)
        await_count(policy.waits, 2)
        with serving(first_life.server_port) as second_life:
            await_count(published, 2)
        return first_life.seen + second_life.seen

    assert [json.loads(request.body)["n"] for request in visit(client)] == [1, 2]
