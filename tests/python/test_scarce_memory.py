"""Refuses the Nth request for memory, for every N, in what tests/c/memory cannot reach: the bindings, and servers.

Only AddressSanitizer's build has the hook. There the engine also asserts that a run returns every byte.
"""

import ctypes
import gc
import itertools
import re
import subprocess

import pyarrow as pa
import pytest

import kafka_cluster
import thalweg as pw
from helpers import rows
from thalweg import _engine
from thalweg.internals.parse_graph import G

pytest_plugins = ["postgres_server"]
pytestmark = [pytest.mark.scarce, pytest.mark.usefixtures("in_fresh_folder")]

cluster = kafka_cluster.cluster

Note = pw.schema_from_types(n=int, text=str)
NOTES = [(1, "short"), (2, "too long to lie in a view")]
COUNTDOWN = "_Atomic long left; _Bool refuses(void) { return left-- == 0; }"


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD")  # Servers would take the sanitizer too.
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", "countdown.so", "-"], input=COUNTDOWN, text=True, check=True)
    countdown = ctypes.CDLL(str(tmp_path / "countdown.so"))
    left = ctypes.c_long.in_dll(countdown, "left")
    # The hook is not exported, so it is found by its distance from what is.
    symbols = subprocess.check_output(["nm", _engine.__file__], text=True)
    offsets = {name: int(offset, 16) for offset, name in re.findall(r"(?m)^(\w+) . (\w+)$", symbols)}
    entry = ctypes.cast(ctypes.CDLL(_engine.__file__).PyInit__engine, ctypes.c_void_p).value
    hook = ctypes.c_void_p.from_address(entry - offsets["PyInit__engine"] + offsets["tw_test_refuses"])

    def sweep(job, read_result=lambda result: result):
        """The job fails for want of memory, or else its result is right."""
        for count in itertools.count():
            left.value, hook.value = count, ctypes.cast(countdown.refuses, ctypes.c_void_p).value
            try:
                try:
                    result = job()
                finally:
                    hook.value = None
                    G.clear()
            except MemoryError:
                assert left.value < 0
            else:
                assert read_result(result) == NOTES, count
            if left.value >= 0:
                break
        gc.collect()
        assert count > 10

    return sweep


def notes():
    return pw.debug.table_from_rows(Note, NOTES)


def test_a_subject_and_a_function(sweep):
    class Notes(pw.io.python.ConnectorSubject):
        def run(self):
            for n, text in NOTES:
                self.next(n=n, text=text.upper())

    def job():
        table = pw.io.python.read(Notes(), schema=Note)
        return rows(table.with_columns(text=pw.apply_with_type(str.lower, str, table.text)))

    sweep(job)


def test_steps_of_arrow_data(sweep):
    def job():
        table = pw.io.python.input(Note)
        with pw.start(table) as run:
            run.step({table: pa.table(list(zip(*NOTES, strict=True)), names=["n", "text"])})
            return sorted((row["n"], row["text"]) for row in run.read(table).rows())

    sweep(job)


def test_parquet(sweep, tmp_path):
    def job():
        folder = tmp_path / f"{next(numbers)}"
        pw.io.parquet.write(notes(), folder)
        pw.run()
        G.clear()
        return rows(pw.io.parquet.read(folder, schema=Note, mode="static"))

    numbers = itertools.count()
    sweep(job)


def test_reading_kafka(sweep, cluster):
    topic = cluster.topic(*(f'{{"n": {n}, "text": "{text}"}}'.encode() for n, text in NOTES))
    sweep(lambda: rows(pw.io.kafka.read(cluster.settings(), topic, mode="static", format="json", schema=Note)))


def test_writing_kafka(sweep, cluster):
    def job():
        topic = cluster.topic()
        pw.io.kafka.write(notes(), cluster.settings(), topic)
        pw.run()
        return topic

    sweep(
        job, lambda topic: rows(pw.io.kafka.read(cluster.settings(), topic, mode="static", format="json", schema=Note))
    )


def test_postgres(sweep, database):
    def job():
        pw.io.postgres.write(notes(), database.settings, "t", init_mode="replace")
        pw.run()
        G.clear()
        return rows(pw.io.postgres.read(database.settings, "t", Note, mode="static"))

    sweep(job)
