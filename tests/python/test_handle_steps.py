"""`Run.step`, `pw.io.python.input` and `pw.debug.start`."""

import collections
import random
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest

import thalweg as pw
from helpers import T
from restarts import config

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Keyless = pw.schema_from_types(k=int, v=str)


class Keyed(pw.Schema):
    k: int = pw.column_definition(primary_key=True)
    v: str = pw.column_definition(default_value="none")


def pairs(snapshot):
    return [tuple(row.values()) for row in snapshot.rows()]


def dicts(rows):
    return [{"k": k, "v": v} for k, v in rows]


@pytest.mark.parametrize("is_persisted", [False, True])
@pytest.mark.parametrize("schema", [Keyed, Keyless])
def test_random_steps_agree_with_a_model(schema, is_persisted):
    choose, model = random.Random(5), []
    for restart in range(3 if is_persisted else 1):
        table = pw.io.python.input(schema)
        counts = table.groupby(table.v).reduce(table.v, count=pw.reducers.count())
        with pw.start(table, counts, persistence_config=config("state") if is_persisted else None) as run:
            for _ in range(10 if is_persisted else 200):
                gone = choose.sample(model, min(len(model), choose.randrange(4)))
                new = [(choose.randrange(12), choose.choice("ab") * 20) for _ in range(choose.randrange(5))]
                for row in gone:
                    model.remove(row)
                model = list(dict(model + new).items()) if schema is Keyed else model + new
                as_arrow = pa.Table.from_pylist(dicts(new)) if new and choose.random() < 0.3 else None
                run.step({table: as_arrow or dicts(new)}, {table: dicts(gone)})
                expected = [sorted(model), sorted(collections.Counter(v for _, v in model).items())]
                assert list(map(pairs, run.read(table, counts))) == expected
        for checkpoint in list(Path().rglob("checkpoint-*")) if restart else []:
            checkpoint.unlink()


def test_a_step_is_one_commit_over_all_its_inputs():
    left, right, commits = pw.io.python.input(Keyed), pw.io.python.input(Keyless), collections.defaultdict(list)
    joined = left.join_outer(right, left.k == right.k).select(a=left.v, b=right.v)
    pw.io.subscribe(joined, lambda key, row, time, is_addition: commits[time].append((*row.values(), is_addition)))
    with pw.start(left) as run:
        first = run.step({left: [{"k": 1}], right: dicts([(1, "x")])})
        assert run.read(left).to_pandas().index.tolist() == pw.debug.table_to_dicts(T("k\n1", id_from=["k"]))[0]
        second = run.step({left: dicts([(1, "new")])}, {left: pa.record_batch({"k": [1]})})
    assert commits == {first: [("none", "x", True)], second: [("none", "x", False), ("new", "x", True)]}


def test_a_deletion_with_no_key_removes_the_oldest_equal_row():
    table, changes = pw.io.python.input(Keyless), []
    pw.io.subscribe(table, lambda key, row, time, is_addition: changes.append(key))
    with pw.start() as run:
        for insert, delete in [(1, 0), (1, 0), (0, 1)]:
            run.step({table: dicts([(1, "a")] * insert)}, {table: dicts([(1, "a")] * delete)})
    assert changes[2] == changes[0] != changes[1]


@pytest.mark.parametrize(
    ("insert", "delete", "kind", "message"),
    [
        ([{"k": 2}, {"k": "3"}], [], TypeError, "row 2 of those to insert, column 'k'"),
        ([{"v": "b"}], [], ValueError, "column 'k': it has no value"),
        ([{"k": 2, "w": "b"}], [], ValueError, "column 'w': the input has no such"),
        ([(2, "b")], [], TypeError, "a row is a dict"),
        ({"k": 2}, [], TypeError, "in a list"),
        (pa.table({"k": [2, None], "v": ["b", "c"]}), [], ValueError, "`k`"),
        ([{"k": 2}], [{"k": 2}], KeyError, "row 1 of those to delete is not in the input"),
        ([], [{"k": 1}, {"k": 1}], KeyError, "row 2 of those to delete"),
    ],
)
def test_a_bad_step_raises_in_the_caller_and_applies_nothing(insert, delete, kind, message):
    table, other = pw.io.python.input(Keyed), pw.io.python.input(Keyless)
    with pw.start(table, other) as run:
        run.step({table: dicts([(1, "a")])})
        with pytest.raises(kind, match=message):
            run.step({other: dicts([(9, "z")]), table: insert}, {table: delete})
        run.wait()
        assert list(map(pairs, run.read(table, other))) == [[(1, "a")], []]
        run.step(delete={table: [{"k": 1}]})
        assert len(run.read(table)) == 0


def test_an_append_only_input_refuses_to_lose_a_row():
    class Log(pw.Schema, append_only=True):
        k: int = pw.column_definition(primary_key=True)

    table = pw.io.python.input(Log)
    with pw.start(table) as run:
        run.step({table: [{"k": 1}]})
        for keys in ([1], [2, 2]):
            with pytest.raises(KeyError, match="repeats a key"):
                run.step({table: [{"k": k} for k in keys]})
        with pytest.raises(ValueError, match="append-only"):
            run.step(delete={table: [{"k": 1}]})
        with pytest.raises(ValueError, match="cannot be stepped"):
            run.step({table.filter(table.k > 0): []})
        with pytest.raises(ValueError, match=r"pw\.debug\.start"):
            run.step(elapsed=timedelta(seconds=1))
        assert pairs(run.read(table)) == [(1,)]


# Tests of a pipeline


def alerting_job():
    class Limit(pw.Schema):
        sensor: str = pw.column_definition(primary_key=True)
        ceiling: float

    limits = pw.io.csv.read("limits", schema=Limit)
    settings = {"bootstrap.servers": "127.0.0.1:1", "group.id": "alerts"}
    readings = pw.io.kafka.read(
        settings, "readings", format="json", schema=pw.schema_from_types(ts=str, sensor=str, temp=float)
    )
    timed = readings.with_columns(ts=readings.ts.dt.strptime("%Y-%m-%d %H:%M:%S"))
    windows = timed.windowby(
        timed.ts,
        window=pw.temporal.tumbling(timedelta(minutes=1)),
        instance=timed.sensor,
        behavior=pw.temporal.exactly_once_behavior(idle=timedelta(minutes=2)),
    ).reduce(sensor=pw.this._pw_instance, temp=pw.reducers.max(pw.this.temp))
    alerts = windows.join(limits, windows.sensor == limits.sensor).filter(windows.temp > limits.ceiling)
    alerts = alerts.select(windows.sensor, windows.temp)
    pw.io.csv.write(alerts, "alerts.csv")
    return SimpleNamespace(limits=limits, readings=readings, alerts=alerts)


def test_an_unchanged_pipeline_runs_on_steps_and_a_still_clock():
    job = alerting_job()
    with pw.debug.start(job.alerts, persistence_config=config("state")) as run:
        run.step(
            {
                job.limits: [{"sensor": "a", "ceiling": 50}],
                job.readings: [{"ts": "2024-03-01 12:00:10", "sensor": "a", "temp": 90.0}],
            }
        )
        assert (run.step(elapsed=timedelta(seconds=119)), len(run.read(job.alerts))) == (4, 0)
        run.step(elapsed=timedelta(minutes=5))
        assert [row["sensor"] for row in run.read(job.alerts).rows()] == ["a"]
        late = {"ts": "2024-03-01 12:10:00", "sensor": "a", "temp": 70.0}
        assert run.step({job.readings: [late]}, elapsed=timedelta(minutes=2)) == 8
        assert (run.read(job.alerts).time, pairs(run.read(job.alerts))) == (8, [("a", 70.0), ("a", 90.0)])
    assert list(Path().iterdir()) == []


def test_debug_tables_load_first_and_late_results_take_no_time():
    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def twice(k: int) -> int:
        return 2 * k

    source = pw.io.python.input(pw.schema_from_types(k=int))
    table = source.concat_reindex(T("k | __time__\n1 | 2\n2 | 6")).select(k=twice(pw.this.k))
    with pw.debug.start(table) as run:
        assert (run.read(table).time, pairs(run.read(table))) == (6, [(2,), (4,)])
        assert [run.step({source: [{"k": k}]}) for k in (3, 4)] == [8, 10]
        assert pairs(run.read(table)) == [(2,), (4,), (6,), (8,)]


def test_timestamps_follow_the_still_clock():
    source = pw.io.python.input(pw.schema_from_types(k=int))
    stamped = source.add_update_timestamp_utc()
    with pw.debug.start(stamped) as run:
        run.step({source: [{"k": 1}]}, elapsed=timedelta(hours=1))
        time.sleep(0.002)
        run.step({source: [{"k": 2}]})
        assert [str(stamp) for _, stamp in pairs(run.read(stamped))] == [f"2000-01-01 0{h}:00:00+00:00" for h in "01"]
