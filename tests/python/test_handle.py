"""`pw.start`: its life, its failures, and reading from other threads."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import thalweg as pw
from helpers import T, here
from restarts import config
from servers import wait_until

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Number = pw.schema_from_types(n=int)


def numbers(*values):
    return [{"n": n} for n in values]


def total_of(table):
    return table.reduce(n=pw.reducers.sum(table.n))


class Gate:
    """A function that holds its commit up, from the value 0 on, until it is opened."""

    def __init__(self):
        self.has_come, self.is_open = threading.Event(), threading.Event()

    def table(self, table):
        def hold(n: int) -> int:
            if n == 0:
                self.has_come.set()
                self.is_open.wait()
            return n

        return table.select(n=pw.udf(hold, deterministic=True)(table.n))


def test_a_run_takes_the_sinks_declared_so_far():
    seen = []
    for cell in range(2):
        pw.io.subscribe(T("n\n1"), lambda key, row, time, is_addition, cell=cell: seen.append(cell))
        with pw.start() as run:
            run.wait()
            assert run.status == "finished"
    pw.run()
    assert seen == [0, 1]


def test_a_start_that_fails_raises_and_leaves_nothing_behind():
    threads = threading.active_count()
    pw.io.csv.write(T("n\n1"), "no/such/folder/out.csv")
    Path("no").write_text("")
    with pytest.raises(OSError, match=r"out\.csv"):
        pw.start()
    assert threading.active_count() == threads
    pw.start().stop()


def test_mistakes_in_calls_are_named():
    source = pw.io.python.input(Number)
    with pytest.raises(TypeError, match="no option 'memory'"):
        pw.start(source, memory=1)
    with pytest.raises(TypeError, match="expected a table"):
        pw.start(source.groupby())
    pw.io.null.write(source)
    with pytest.raises(ValueError, match=r"Use pw\.start"):
        pw.run()
    with pw.start(source) as run:
        with pytest.raises(ValueError, match="not among the tables"):
            run.read(total_of(source))
        with pytest.raises(ValueError, match="timeout"):
            run.wait(-1)
        assert "source" in run.explain()
    for call in (run.wait, run.step):
        with pytest.raises(RuntimeError, match="has stopped"):
            call()


def test_a_snapshot_outlives_its_run_and_agrees_with_debug():
    table = T("k | v\n b | 2.5\n a | \n a | 1.5\n a | 1.5")
    with pw.start(table) as run:
        time, snapshot = run.wait(), run.read(table)
    stream = pa.RecordBatchReader.from_stream(snapshot)
    assert (snapshot.time, len(snapshot), run.read(table).rows()) == (time, 4, snapshot.rows())
    assert [tuple(row.values()) for row in snapshot.rows()] == [("a", None), ("a", 1.5), ("a", 1.5), ("b", 2.5)]
    pd.testing.assert_frame_equal(snapshot.to_pandas(), pw.debug.table_to_pandas(table))
    del run, snapshot
    gc.collect()
    assert stream.read_all().sort_by("v").to_pydict() == {"k": [*"aaba"], "v": [1.5, 1.5, 2.5, None]}


def test_an_error_cell_is_kept_but_not_exported():
    table = T("n\n0").select(inverse=1 // pw.this.n)
    with pw.start(table, terminate_on_error=False) as run:
        snapshot = run.read(table)
    assert [str(row["inverse"]) for row in snapshot.rows()] == ["Error"]
    with pytest.raises(ValueError, match="`inverse` holds an Error"):
        pa.table(snapshot)


def test_readers_on_other_threads_see_whole_commits():
    class Account(pw.Schema):
        name: int = pw.column_definition(primary_key=True)
        n: int

    accounts = pw.io.python.input(Account)
    total = accounts.reduce(n=pw.reducers.sum(accounts.n), top=pw.reducers.max(accounts.n))
    seen = []

    def look():
        while run.status == "running":
            rows, sums = run.read(accounts, total)
            cells = [row["n"] for row in rows.rows()]
            seen.append((rows.time == sums.time, sum(cells), sums.rows() == [{"n": 0, "top": max(cells)}], rows.time))

    with pw.start(accounts, total) as run:
        run.step({accounts: [{"name": 0, "n": 0}]})
        readers = [threading.Thread(target=look) for _ in range(2)]
        for reader in readers:
            reader.start()
        turn = 0
        while len({time for *_, time in seen}) < 20:
            turn += 1
            run.step({accounts: [{"name": name, "n": turn if name % 2 else -turn} for name in range(100)]})
    for reader in readers:
        reader.join()
    assert {each[:3] for each in seen} == {(True, 0, True)}


def test_read_does_not_wait_for_the_commit_at_hand():
    source, gate = pw.io.python.input(Number), Gate()
    passed = gate.table(source)
    with pw.start(source, passed) as run:
        time = run.step({source: numbers(1)})
        stepper = threading.Thread(target=run.step, args=({source: numbers(0)},))
        stepper.start()
        gate.has_come.wait()
        assert [(each.time, each.rows()) for each in run.read(source, passed)] == [(time, numbers(1))] * 2
        with pytest.raises(TimeoutError, match="a commit that is still"):
            run.wait(0.01)
        gate.is_open.set()
        assert run.wait() > time
        assert run.read(passed).rows() == numbers(0, 1)
        stepper.join()


def test_a_failure_is_logged_and_raised_by_each_call(caplog):
    source = pw.io.python.input(Number)
    inverse = source.select(n=1 // source.n)
    run = pw.start(inverse)
    for call in (lambda: run.step({source: numbers(0)}), run.wait, lambda: run.read(inverse), run.step, run.stop):
        with pytest.raises(ZeroDivisionError):
            call()
    run.stop()
    assert (run.status, caplog.text.count("the run has failed")) == ("failed", 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_callback_cannot_wait_for_its_own_run(is_async):
    source, refusals = pw.io.python.input(Number), []

    def on_change(key, row, time, is_addition):
        for call in (run.wait, run.step, run.stop, lambda: run.read(source)):
            with pytest.raises(RuntimeError, match="own callbacks") as refusal:
                call()
            refusals.append(refusal)

    async def on_change_async(key, row, time, is_addition):
        on_change(key, row, time, is_addition)
        with pytest.raises(RuntimeError, match="own callbacks"):
            await run.wait_async()

    pw.io.subscribe(source, on_change_async if is_async else on_change)
    with pw.start(source) as run:
        run.step({source: numbers(1)})
    assert len(refusals) == 4


def test_stop_ends_subjects_and_sinks_on_the_thread_of_the_other_callbacks():
    calls, threads = [], set()

    class Waiting(pw.io.python.ConnectorSubject):
        has_sent, must_stop = threading.Event(), threading.Event()

        def run(self):
            self.next(n=1)
            self.commit()
            self.has_sent.set()
            self.must_stop.wait()
            calls.append("returned")

        def on_stop(self):
            calls.append("on_stop")
            self.must_stop.set()

    def note(name):
        return lambda **_: (calls.append(name), threads.add(threading.get_ident()))

    pw.io.subscribe(
        pw.io.python.read(Waiting(), schema=Number, autocommit_duration_ms=None), note("row"), note("on_end")
    )
    with pw.start() as run:
        Waiting.has_sent.wait()
        run.wait()
    assert (calls, len(threads), run.status) == (["row", "on_end", "on_stop", "returned"], 1, "stopped")


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_stop_leaves_windows_open_for_a_restart(has_checkpoint):
    def play(*values):
        source = pw.io.python.input(Number, name="numbers")
        counts = source.windowby(
            source.n, window=pw.temporal.tumbling(10), behavior=pw.temporal.exactly_once_behavior()
        ).reduce(n=pw.reducers.count())
        twin = source.copy()
        pw.io.csv.write(counts, "out.csv")
        with pw.start(source, twin, counts, persistence_config=config("state")) as run:
            before = len(run.read(source))
            run.step({source: numbers(*values)})
        assert run.read(twin).rows() == run.read(source).rows()
        for checkpoint in [] if has_checkpoint else list(Path().rglob("checkpoint-*")):
            checkpoint.unlink()
        return before, run.read(counts).rows()

    assert [play(1, 2), play(3), play(11), play(25)] == [(0, []), (2, []), (3, numbers(3)), (4, numbers(1, 3))]
    assert pd.read_csv("out.csv").n.tolist() == [3, 1]


def test_coroutines_do_not_block_the_loop_and_cancelling_ends_only_the_wait():
    source, gate = pw.io.python.input(Number), Gate()
    passed = gate.table(source)

    async def main():
        async with pw.start(passed) as run:
            step = asyncio.create_task(run.step_async({source: numbers(0)}))
            await asyncio.to_thread(gate.has_come.wait)
            step.cancel()
            await asyncio.wait([step])
            gate.is_open.set()
            await run.wait_async()
            assert (run.status, run.read(passed).rows()) == ("running", numbers(0))
        return run.status

    assert asyncio.run(main()) == "stopped"


def test_ctrl_c_ends_the_wait_and_not_the_run():
    source, gate = pw.io.python.input(Number), Gate()
    passed = gate.table(source)
    interrupter = threading.Thread(target=lambda: gate.has_come.wait() and os.kill(os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pw.start(passed) as run:
        interrupter.start()
        with pytest.raises(KeyboardInterrupt):
            run.step({source: numbers(0)})
        gate.is_open.set()
        run.wait()
        assert run.read(passed).rows() == numbers(0)
    signal.signal(signal.SIGINT, handler)


def test_runs_are_stopped_at_exit():
    program = """if True:
        import thalweg as pw
        for name in "ab":
            source = pw.io.python.input(pw.schema_from_types(n=int))
            pw.io.subscribe(source, lambda **_: None, on_end=lambda name=name: print(name, end=""))
            pw.start()"""
    assert sorted(subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)) == ["a", "b"]


def test_a_thousand_starts_and_stops_leak_nothing():
    Path("in").mkdir()
    source = pw.io.python.input(Number)
    total = total_of(source.concat_reindex(pw.io.csv.read("in", schema=Number, mode="static")))

    def cycle(count):
        for _ in range(count):
            pw.io.subscribe(total, lambda **_: None)
            with pw.start(total) as run:
                run.step({source: numbers(1, 2)})
            assert run.read(total).rows() == numbers(3)
        del run
        gc.collect()
        wait_until(lambda: len(os.listdir("/proc/self/task")) <= thread_count)
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        return len(os.listdir("/proc/self/fd")), sys.getallocatedblocks(), resident_pages

    Path("in/a.csv").write_text("n\n")
    thread_count = len(os.listdir("/proc/self/task"))
    descriptors, blocks, pages = (after - before for before, after in zip(cycle(100), cycle(1000), strict=True))
    assert (descriptors <= 0, blocks < 500, pages < 500) == (True, True, True), (descriptors, blocks, pages)


# The memory limit


def test_the_memory_limit_names_the_largest_operators_and_a_restart_resumes():
    def play(limit, turns):
        source = pw.io.python.input(pw.schema_from_types(n=int), name="numbers")
        counts, line = source.windowby(source.n, window=pw.temporal.tumbling(1)).reduce(n=pw.reducers.count()), here()
        total = total_of(counts)
        pw.io.csv.write(total, "out.csv")
        with pw.start(total, memory_limit=limit, persistence_config=config("state")) as run:
            start = sum(row["n"] for row in run.read(total).rows())
            for first in range(start, start + 1000 * turns, 1000):
                lines.append(line)
                run.step({source: numbers(*range(first, first + 1000))})
            return run.read(total).rows()

    lines = []
    with pytest.raises(pw.MemoryLimitError, match=r"limit of 8\.0 MiB") as failure:
        play("8MiB", 1000)
    assert isinstance(failure.value, MemoryError)
    assert f"in the windows at {lines[0]}, with no cutoff" in str(failure.value)
    published = 1000 * (len(lines) - 1)
    assert pd.read_csv("out.csv").n.iloc[-1] == published > 10_000
    assert play("1GB", 1) == numbers(published + 1000)


def test_the_memory_limit_comes_from_the_environment_and_bounds_pw_run(monkeypatch):
    Path("in.csv").write_text("n\n" + "\n".join(map(str, range(300_000))))
    table = pw.io.csv.read("in.csv", schema=Number, mode="static")
    pw.io.csv.write(table.groupby(table.n).reduce(count=pw.reducers.count()), "out.csv")
    monkeypatch.setenv("THALWEG_MEMORY_LIMIT", "6 MB")
    with pytest.raises(pw.MemoryLimitError):
        pw.run()
    assert len(Path("out.csv").read_text().splitlines()) <= 1
    pw.run(memory_limit=2**30)
    assert len(pd.read_csv("out.csv")) == 300_000


@pytest.mark.parametrize("limit", [0, -1, "", "lots", "2 GiBs", "1e9", 1.5, True])
def test_a_bad_memory_limit_is_refused(limit):
    with pytest.raises((TypeError, ValueError), match="memory_limit must be"):
        pw.start(memory_limit=limit)
