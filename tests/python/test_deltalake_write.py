import datetime as dt
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import deltalake
import numpy as np
import pyarrow as pa
import pytest

import thalweg as pw
from delta_tables import Enough, Keyed, actions, add, run, scripted, stored, watch
from helpers import T, ids, rows, start_program, table_of
from restarts import config, numbers
from servers import wait_until
from thalweg import _engine

CHANGES = """
      | k | v | __time__ | __diff__
    1 | 1 | b | 2        | 1
    2 | 2 | x | 2        | 1
    3 | 3 | y | 2        | 1
    1 | 1 | b | 4        | -1
    1 | 1 | a | 4        | 1
    2 | 2 | x | 6        | -1
    4 | 4 | z | 6        | 1
    4 | 4 | z | 8        | -1
"""


def version(path):
    return deltalake.DeltaTable(path).version()


@pytest.mark.parametrize("kind", ["stream_of_changes", "snapshot"])
def test_every_type_comes_back_with_no_schema_given(tmp_path, kind):
    columns = {
        "flag": (bool, True),
        "Whole number": (int, -(2**63)),
        "real.part": (float, float("-inf")),
        "text": (str, "a text that is long, é"),
        "raw": (bytes, b"\xff\0"),
        "pointer": (pw.Pointer, _engine.pointer_from([1])),
        "json": (pw.Json, pw.Json({"a": [1, None]})),
        "naive": (pw.DateTimeNaive, pw.DateTimeNaive("1969-01-02T03:04:05.000006")),
        "utc": (pw.DateTimeUtc, pw.DateTimeUtc("2024-01-02T03:04:05.000006+00:00")),
        "duration": (pw.Duration, pw.Duration(microseconds=-7)),
        "list": (list[str | None], ("a", None)),
        "pair": (tuple[int, list[pw.Duration]], (1, (pw.Duration(days=1),))),
        "matrix": (np.ndarray[tuple[int, int], np.dtype[float]], np.array([[1.5, 2], [3, 4]])),
    }
    table = table_of(
        **{name: (hint, [value] * 2) for name, (hint, value) in columns.items()},
        **{f"{name}?": (hint | None, [value, None]) for name, (hint, value) in columns.items()},
    )
    path = tmp_path / "a #%41 table"
    pw.io.deltalake.write(table, path, output_table_type=kind)
    run()
    again = pw.io.deltalake.read(path, mode="static")
    assert again.typehints() == table.typehints()
    assert repr(rows(again)) == repr(rows(table))
    assert (ids(again) == ids(table)) == (kind == "snapshot")


def test_pickles_are_read_only_when_asked_for(tmp_path):
    table = table_of(o=(pw.PyObjectWrapper, [pw.wrap_py_object({1})]))
    pw.io.deltalake.write(table, tmp_path)
    run()
    with pytest.raises(ValueError, match="pickles"):
        pw.io.deltalake.read(tmp_path)
    assert rows(pw.io.deltalake.read(tmp_path, table.schema, mode="static"))[0][0].value == {1}


@pytest.mark.parametrize(("frequency", "versions"), [(None, 4), (60_000, 1)])
def test_a_change_log_has_each_change(tmp_path, frequency, versions):
    table = T(CHANGES)
    pw.io.deltalake.write(table, tmp_path, min_commit_frequency=frequency, partition_columns=[table.v])
    run()
    expected = [(2, 1, "b", 1), (2, 2, "x", 1), (2, 3, "y", 1), (4, 1, "a", 1), (4, 1, "b", -1), (6, 2, "x", -1)]
    assert stored(tmp_path, "time", "k", "v", "diff") == [*expected, (6, 4, "z", 1), (8, 4, "z", -1)]
    assert version(tmp_path) == versions
    assert (tmp_path / "v=z").is_dir()


@pytest.mark.parametrize("frequency", [None, 60_000])
def test_a_snapshot_has_the_current_rows_in_place_of_any_before(tmp_path, frequency):
    for table in [table_of(k=(int, [9]), v=(str, ["old"])), T(CHANGES)]:
        options = {"min_commit_frequency": frequency, "sort_by": [table.v], "partition_columns": [table.k]}
        pw.io.deltalake.write(table, tmp_path, output_table_type="snapshot", **options)
        run()
    assert stored(tmp_path, "k", "v") == [(1, "a"), (3, "y")]
    if frequency is None:
        assert [file["partitionValues"] for file in actions(tmp_path, 3, "remove")] == [{"k": "1"}]
    pw.io.deltalake.write(table.filter(table.k < 0), tmp_path, output_table_type="snapshot")
    run()
    assert stored(tmp_path, "k") == []


@pytest.mark.parametrize("kind", ["stream_of_changes", "snapshot"])
def test_the_final_commit_has_the_latest_time(tmp_path, kind):
    table = T("t | __time__\n1 | 2\n12 | 4")
    windows = table.windowby(table.t, window=pw.temporal.tumbling(10), behavior=pw.temporal.exactly_once_behavior())
    counts = windows.reduce(start=pw.this._pw_window_start)
    pw.io.deltalake.write(counts, tmp_path, output_table_type=kind, min_commit_frequency=None)
    run()
    assert stored(tmp_path, "start") == [(0,), (10,)]
    assert kind == "snapshot" or stored(tmp_path, "time") == [(4,), (2**63 - 1,)]


def test_an_empty_partition_value_is_never_taken_for_none(tmp_path):
    table = T(CHANGES).with_columns(part="", **{"a.B c": pw.make_tuple(pw.this.k), "diff": 0})
    options = {"output_table_type": "snapshot", "min_commit_frequency": None}
    pw.io.deltalake.write(table, tmp_path / "str", partition_columns=[table.part], **options)
    run()
    for start in (None, 0):
        assert rows(pw.io.deltalake.read(tmp_path / "str", mode="static", start_from_timestamp_ms=start)) == rows(table)
    table = table_of(k=(int, [1]), part=(str | None, [""]))
    pw.io.deltalake.write(table, tmp_path / "optional", partition_columns=[table.part])
    with pytest.raises(ValueError, match="would take for None"):
        run()


def test_pacing_keeps_applying_and_fires_when_idle(tmp_path):
    def until_stored(count):
        return lambda: wait_until(lambda: len(stored(tmp_path, "k")) == count)

    def burst(start):
        return [{"k": k, "v": ""} for k in range(start, start + 20)]

    table, connect = scripted(*burst(0), until_stored(20), *burst(20), until_stored(40))
    pw.io.deltalake.write(table, tmp_path, min_commit_frequency=200)
    connect()
    start = time.monotonic()
    run()
    assert 2 <= version(tmp_path) <= (time.monotonic() - start) / 0.2


def test_a_failure_of_the_timer_ends_an_idle_run(tmp_path):
    def replace_with_file():
        shutil.rmtree(tmp_path / "lake")
        (tmp_path / "lake").touch()

    add(tmp_path / "source", a=1)
    table = pw.io.deltalake.read(tmp_path / "source", Keyed)
    pw.io.subscribe(table, lambda **_: replace_with_file())
    pw.io.deltalake.write(table, tmp_path / "lake", min_commit_frequency=300)
    with pytest.raises(OSError, match="the Delta table"):
        run()


def test_a_run_that_fails_still_writes_the_commits_that_it_finished(tmp_path):
    def fail():
        raise Enough

    table, connect = scripted({"k": 1, "v": "a"}, fail)
    pw.io.deltalake.write(table, tmp_path)
    connect()
    with pytest.raises(Enough):
        run()
    assert stored(tmp_path, "k") == [(1,)]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"k": (int, [1])}, "its column 'v' is not written"),
        ({"k": (int, [1]), "v": (str, ["a"]), "w": (int, [1])}, "it has no column 'w'"),
        ({"k": (float, [1.0]), "v": (str, ["a"])}, "'k' is long, and not double"),
        ({"k": (int | None, [1]), "v": (str, ["a"])}, "'k' cannot hold None"),
        ({"k": (pw.Duration, [pw.Duration(1)]), "v": (str, ["a"])}, "'k' is int, and not Duration"),
    ],
)
def test_an_existing_table_must_match_by_name(tmp_path, columns, cause):
    for first, second in ["kv", "vk"]:
        table = table_of(k=(int, [1]), v=(str, ["a"]))
        pw.io.deltalake.write(table.select(table[first], table[second]), tmp_path)
        run()
    pw.io.deltalake.write(table_of(**columns), tmp_path)
    with pytest.raises(TypeError, match=cause):
        run()
    assert stored(tmp_path, "k", "v") == [(1, "a")] * 2


def test_mistakes_are_named_at_the_call(tmp_path):
    table = table_of(k=(int, [1]), raw=(bytes, [b""]), anything=("Any", [1]))
    with pytest.raises(TypeError, match="anything"):
        pw.io.deltalake.write(table, tmp_path)
    table = table.without("anything")
    with pytest.raises(ValueError, match="rename the table's column 'Time'"):
        pw.io.deltalake.write(table.select(Time=1), tmp_path)
    with pytest.raises(TypeError, match="partitioned by 'raw'"):
        pw.io.deltalake.write(table, tmp_path, partition_columns=[table.raw])
    with pytest.raises(ValueError, match="one of partition_columns"):
        pw.io.deltalake.write(table, tmp_path, table_optimizer=pw.io.deltalake.TableOptimizer(table.k, "%Y", 1, 1))
    assert not os.listdir(tmp_path)


def test_writers_share_a_change_log(tmp_path):
    def write_beside():
        for k in range(100, 115):
            row = pa.table({"k": [k], "v": [""], "time": [0], "diff": [1]})
            deltalake.write_deltalake(tmp_path, row, mode="append")

    with ThreadPoolExecutor() as pool:
        others = []
        table, connect = scripted(
            lambda: others.append(pool.submit(write_beside)), *({"k": k, "v": ""} for k in range(15))
        )
        pw.io.deltalake.write(table, tmp_path, min_commit_frequency=None)
        pw.io.deltalake.write(table.with_columns(k=table.k + 50), tmp_path, min_commit_frequency=None)
        connect()
        run()
        others[0].result()
    assert sorted(k for (k,) in stored(tmp_path, "k")) == [*range(15), *range(50, 65), *range(100, 115)]


def test_the_optimizer_compacts_and_vacuums_only_old_partitions(tmp_path):
    today = dt.date.today().isoformat()
    for is_optimized in [False, False, True]:
        table = table_of(day=(str, ["2020-01-01", today]), n=(int, [1, 2]))
        optimizer = pw.io.deltalake.TableOptimizer(table.day, "%Y-%m-%d", dt.timedelta(days=7), 1, 0, True)
        pw.io.deltalake.write(
            table, tmp_path, partition_columns=[table.day], table_optimizer=optimizer if is_optimized else None
        )
        run()
        if not is_optimized:
            deltalake.DeltaTable(tmp_path).create_checkpoint()
    assert [len(os.listdir(tmp_path / f"day={day}")) for day in ("2020-01-01", today)] == [1, 3]
    assert len(list(tmp_path.glob("_delta_log/*.checkpoint.parquet"))) == 1
    assert stored(tmp_path, "n") == [(1,)] * 3 + [(2,)] * 3


def test_a_table_that_was_removed_between_runs_is_no_snapshot(tmp_path):
    def once(kind, **files):
        table = numbers(tmp_path / kind, **files)
        pw.io.deltalake.write(table, tmp_path / "lake", output_table_type=kind)
        run(persistence_config=config(tmp_path / f"{kind} state"))

    once("snapshot", a=[1], b=[2])
    once("snapshot", a=[3])
    assert stored(tmp_path / "lake", "n") == [(2,), (3,)]
    shutil.rmtree(tmp_path / "lake")
    with pytest.raises(ValueError, match="lacks rows that an earlier run wrote"):
        once("snapshot")
    for files in [{"a": [1]}, {"b": [2]}]:
        shutil.rmtree(tmp_path / "lake")
        once("stream_of_changes", **files)
    assert stored(tmp_path / "lake", "n") == [(2,)]


COUNTER = """
    import os, signal, threading
    import thalweg as pw
    from thalweg.io.deltalake import _staging, _target

    def die_after(owner, method, count):
        original, calls = getattr(owner, method), []
        def call(*arguments):
            original(*arguments)
            calls.append(1)
            if len(calls) == count:
                os.kill(os.getpid(), signal.SIGKILL)
        setattr(owner, method, call)

    class Counter(pw.io.python.ConnectorSubject):
        position = 0
        def seek(self, state):
            self.position = int(state)
        def run(self):
            for n in range(self.position, 12):
                self.next(n=n)
                self._report_offset(b"%d" % (n + 1))
                self.commit()
                passed.acquire(timeout=60)

    passed = threading.Semaphore(0)
    {death}
    numbers = pw.io.python.read(Counter(), schema=pw.schema_from_types(n=int), autocommit_duration_ms=None, name="n")
    sums = numbers.with_columns(k=numbers.n % 2).groupby(pw.this.k).reduce(n=pw.reducers.sum(pw.this.n))
    pw.io.deltalake.write(numbers, "{folder}/log", min_commit_frequency={frequency})
    pw.io.deltalake.write(sums, "{folder}/sums", min_commit_frequency={frequency}, output_table_type="snapshot")
    pw.io.subscribe(numbers, lambda **_: None, on_time_end=lambda _: passed.release())
    pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("{folder}/state")))
"""


def test_each_change_is_written_once_through_kills(tmp_path):
    """It dies with changes that are only staged, then with a version that the journal has not heard of."""
    deaths = [("_staging.Staging, 'add', 7", 60_000), ("_target.Target, '_apply', 5", None), (None, 60_000)]
    for death, frequency in deaths:
        source = COUNTER.format(death=f"die_after({death})" if death else "", folder=tmp_path, frequency=frequency)
        with start_program(source) as program:
            errors = program.communicate(timeout=120)[1]
        assert program.returncode == (-signal.SIGKILL if death else 0), errors
        if death and frequency:
            assert stored(tmp_path / "log", "n") == []
    assert sorted(stored(tmp_path / "log", "n", "diff")) == [(n, 1) for n in range(12)]
    assert stored(tmp_path / "sums", "n") == [(30,), (36,)]
    assert not list(tmp_path.glob("*/_thalweg_staging/*/*"))


def test_two_processes_talk_through_a_snapshot(tmp_path):
    source = f"""
        import os, time
        import thalweg as pw

        class Prices(pw.io.python.ConnectorSubject):
            def run(self):
                for n in (1, 2, 3):
                    self.next(n=n)
                    self.commit()
                    while not os.path.exists(f"{tmp_path}/seen {{n}}"):
                        time.sleep(0.01)

        prices = pw.io.python.read(Prices(), schema=pw.schema_from_types(n=int))
        total = prices.reduce(total=pw.reducers.sum(prices.n))
        pw.io.deltalake.write(total, "{tmp_path}/lake", output_table_type="snapshot", min_commit_frequency=10)
        pw.run()
    """
    with start_program(source) as writer:
        try:
            wait_until((tmp_path / "lake" / "_delta_log" / f"{0:020}.json").exists)
            steps = [(tmp_path / f"seen {n}").touch for n in (1, 2)]
            assert watch(pw.io.deltalake.read(tmp_path / "lake"), *steps) == [
                [(1, 1)],
                [(1, -1), (3, 1)],
                [(3, -1), (6, 1)],
            ]
        finally:
            writer.kill()
