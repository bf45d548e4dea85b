"""`Run.wait` against each kind of source. Nothing here sleeps or retries: one wait must be enough."""

import asyncio
import contextlib
import sqlite3
import threading
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import kafka_cluster
import thalweg as pw
from helpers import here

pytest_plugins = ["postgres_server"]
pytestmark = pytest.mark.usefixtures("in_fresh_folder")

cluster = kafka_cluster.cluster

Number = pw.schema_from_types(n=int)
AN_HOUR = {"autocommit_duration_ms": 3_600_000}


def check_each_wait(table, add, turns=4):
    """The watermark makes each source keep its timer, which the wait must cut short."""
    table = table.ignore_late(table.n, 100)
    with pw.start(table) as run:
        for n in range(turns):
            add(n)
            time, snapshot = run.wait(30), run.read(table)
            assert ([row["n"] for row in snapshot.rows()], snapshot.time >= time) == ([*range(n + 1)], True)


@pytest.mark.parametrize("appends", [False, True])
def test_files(appends):
    def add(n):
        with open("in/0" if appends else f"in/{n}", "a") as file:
            file.write(f'{{"n": {n}}}\n')

    Path("in").mkdir()
    check_each_wait(pw.io.jsonlines.read("in", schema=Number, **AN_HOUR), add)


def test_files_that_are_rewritten_deleted_or_reached_by_a_link():
    Path("in").mkdir()
    Path("in/a.csv").write_text("n\n1\n")
    Path("b.csv").write_text("n\n2\n")
    Path("in/b.csv").symlink_to("../b.csv")
    table = pw.io.csv.read("in", schema=Number)
    with pw.start(table) as run:
        for change, expected in [
            (lambda: Path("in/a.csv").write_text("n\n3\n"), [2, 3]),
            (lambda: Path("b.csv").write_text("n\n40\n"), [3, 40]),
            (Path("in/a.csv").unlink, [40]),
        ]:
            change()
            run.wait(30)
            assert [row["n"] for row in run.read(table).rows()] == expected


def test_kafka(cluster):
    topic = cluster.topic(partitions=3)
    table = pw.io.kafka.read(cluster.settings(), topic, format="json", schema=Number, **AN_HOUR)
    check_each_wait(table, lambda n: cluster.send(topic, b'{"n": %d}' % n, partition=n % 3))


def test_postgres(database):
    database.execute("CREATE TABLE t (n int8 PRIMARY KEY); CREATE TABLE u (n int8); CREATE PUBLICATION p FOR TABLE t")

    def add(n):
        database.execute(f"SET synchronous_commit = on; INSERT INTO t VALUES ({n})")
        database.execute(f"INSERT INTO u VALUES ({n})")

    class Key(pw.Schema):
        n: int = pw.column_definition(primary_key=True)

    check_each_wait(pw.io.postgres.read(database.settings, "t", Key, publication_name="p", **AN_HOUR), add)


def test_sqlite():
    with contextlib.closing(sqlite3.connect("in.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE t (n INTEGER)")
        table = pw.io.sqlite.read("in.db", "t", Number, **AN_HOUR)
        check_each_wait(table, lambda n: database.execute("INSERT INTO t VALUES (?)", [n]))


def test_delta_lake():
    def add(*values):
        write_deltalake("lake", pa.table({"n": pa.array(values, pa.int64())}), mode="append")

    add()
    schema = pw.schema_builder({"n": pw.column_definition(dtype=int, primary_key=True)})
    check_each_wait(pw.io.deltalake.read("lake", schema=schema, **AN_HOUR), add, turns=2)


@pytest.mark.filterwarnings("ignore:.*(pkg_resources|declare_namespace)")
def test_object_stores():
    from fs.memoryfs import MemoryFS

    store = MemoryFS()
    table = pw.io.pyfilesystem.read(store, refresh_interval=3600)
    check_each_wait(table.select(n=pw.apply_with_type(int, int, table.data)), lambda n: store.writetext(f"{n}", f"{n}"))


class Idle(pw.io.python.ConnectorSubject):
    def __init__(self):
        super().__init__()
        self.must_stop = threading.Event()

    def run(self):
        self.must_stop.wait()

    def on_stop(self):
        self.must_stop.set()


def test_subjects():
    subject = Idle()
    check_each_wait(pw.io.python.read(subject, schema=Number, **AN_HOUR), lambda n: subject.next(n=n))


def test_a_subject_with_no_timer_keeps_its_commits_whole():
    subject = Idle()
    table = pw.io.python.read(subject, schema=Number, autocommit_duration_ms=None)
    with pw.start(table) as run:
        for act, count in [(lambda: subject.next(n=1), 0), (subject.commit, 1)]:
            act()
            run.wait(30)
            assert len(run.read(table)) == count


@pw.udf(executor=pw.udfs.fully_async_executor())
async def slowly(n: int) -> int:
    await asyncio.sleep(0.01)
    return n


def through_two_calls(table):
    for _ in range(2):
        table = table.select(n=slowly(table.n)).await_futures()
    return table


def test_a_chain_of_fully_async_calls():
    subject = Idle()
    check_each_wait(
        through_two_calls(pw.io.python.read(subject, schema=Number, **AN_HOUR)), lambda n: subject.next(n=n)
    )


def test_a_wait_ends_though_the_source_never_rests():
    class Busy(Idle):
        count = 0

        def run(self):
            while not self.must_stop.wait(0.001):
                self.next(n=self.count)
                self.commit()
                self.count += 1

    subject = Busy()
    table = through_two_calls(pw.io.python.read(subject, schema=Number))
    with pw.start(table) as run:
        for _ in range(3):
            count = subject.count
            run.wait(30)
            assert {row["n"] for row in run.read(table).rows()} >= {*range(count)}


def test_a_step_covers_the_error_log():
    source = pw.io.python.input(Number)
    inverse, log = source.select(n=1 // source.n), pw.global_error_log()
    with pw.start(inverse, log, terminate_on_error=False) as run:
        run.step({source: [{"n": 0}]})
        assert len(run.read(log)) == 1


def test_a_timeout_names_what_is_behind():
    has_begun = threading.Event()

    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def never(n: int) -> int:
        has_begun.set()
        await asyncio.Event().wait()

    subject = Idle()
    source, source_line = pw.io.python.read(subject, schema=Number, name="feed"), here()
    table, line = source.select(n=never(source.n)), here()
    with pw.start(table) as run:
        subject._disable_commits()
        subject.next(n=1)
        with pytest.raises(TimeoutError, match=f"the source 'feed' at {source_line}"):
            run.wait(0.3)
        subject._enable_commits()
        has_begun.wait()
        with pytest.raises(TimeoutError, match=f"the results of the calls at {line}"):
            run.wait(0.3)
        assert run.status == "running"
