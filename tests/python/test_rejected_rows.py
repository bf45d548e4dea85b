"""`pw.rejected_rows()`, `bad_rows=` and the warning that sums rejections up."""

import datetime
import json
import sqlite3
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thalweg as pw
from helpers import T, follow, here, rows
from jobs import spawned
from kafka_cluster import cluster  # noqa: F401
from rejections import listed, net, outcome
from restarts import config
from thalweg.internals.parse_graph import G

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Pair = pw.schema_from_types(a=int, b=int)


class Keyed(pw.Schema):
    a: int = pw.column_definition(primary_key=True)
    b: int


def csv(text, name="in.csv", schema=Pair, mode="static", **options):
    Path(name).write_text(text)
    return pw.io.csv.read(name, schema=schema, mode=mode, **options)


def line(number, path="in.csv"):
    return {"path": path, "line": number}


def ratios(table):
    return table.select(ratio=table.a // table.b)


class Subject(pw.io.python.ConnectorSubject):
    def __init__(self, act):
        super().__init__()
        self.act = act

    def run(self):
        self.act(self)


# Malformed records


def test_a_malformed_record_is_dropped_whole_and_listed_once():
    Path("in.csv").write_text('a,b,note\n1,2,\n\nx,y,"two\nlines"\n3,z,\n5,6,\n')
    table, place = pw.io.csv.read("in.csv", schema=Pair, mode="static"), here()
    kept, found = outcome(table.select(table.a), "reason", "source", "position", "column", "row", "trace")
    assert kept == [(1,), (5,)]
    assert found == [
        ("malformed", "in.csv", line(4), "a", 'x,y,"two\nlines"', place),
        ("malformed", "in.csv", line(6), "b", "3,z,", place),
    ]


def test_a_wrong_header_is_one_row_under_the_connectors_name():
    _, found = outcome(csv("c,d\n1,2\n3,4\n", name="in.csv"), "reason", "position")
    assert found == [("malformed", line(1))]
    assert outcome(pw.io.csv.read("in.csv", schema=Pair, mode="static", name="pairs"), "source")[1] == [("pairs",)]


def test_a_record_is_cut_at_64_kib_and_made_valid_text():
    Path("in.jsonl").write_bytes(b'{"a": 1, "b": 2}\n\xff' + b"x" * 100_000 + b"\n")
    kept, found = outcome(pw.io.jsonlines.read("in.jsonl", schema=Pair, mode="static"), "position", "row")
    assert (kept, found) == ([(1, 2)], [(line(2, "in.jsonl"), "\ufffd" + "x" * 65_535)])


def test_lines_are_right_throughout_a_large_file():
    bad, zero = range(7, 200_000, 9973), range(11, 200_000, 7919)
    text = "".join(f"{n},{'x' if n in bad else int(n not in zero)}\n" for n in range(2, 200_000))
    _, found = outcome(ratios(csv("a,b\n" + text)).reduce(n=pw.reducers.sum(pw.this.ratio)), "reason", "position")
    expected = [("malformed", line(n)) for n in bad] + [("error", line(n)) for n in zero]
    assert found == sorted(expected, key=repr)


def test_by_default_a_bad_record_names_the_way_to_go_on():
    with pytest.raises(ValueError, match=r'in.csv, line 2.*bad_rows="reject".*rejected_rows'):
        rows(csv("a,b\n1,x\n"))


def test_bad_rows_overrides_the_other_option_and_the_default():
    assert rows(csv("a,b\n1,x\n2,3\n"), bad_rows="reject", terminate_on_error=True) == [(2, 3)]
    with pytest.raises(ValueError, match="line 2"):
        outcome(csv("a,b\n1,x\n"), "reason", bad_rows="fail", terminate_on_error=False)
    with pytest.raises(ValueError, match="bad_rows must be"):
        pw.run(bad_rows="skip")


@pytest.mark.parametrize("path", ["absent.csv", "absent*.csv"])
def test_a_static_path_that_matches_nothing(path):
    assert outcome(pw.io.csv.read(path, schema=Pair, mode="static"), "reason", "source") == ([], [("malformed", path)])
    with pytest.raises(FileNotFoundError, match="absent"):
        rows(pw.io.csv.read(path, schema=Pair, mode="static"), bad_rows="fail")


@pytest.mark.parametrize("mode", ["static", "streaming"])
def test_a_file_that_is_too_large_for_one_row(mode):
    Path("in").mkdir()
    Path("in/small").write_text("a")
    with open("in/large", "wb") as file:
        file.truncate(2**30 + 1)
    table = pw.io.fs.read("in", "binary", mode=mode)
    found = listed("message")
    with pw.start(table) as run:
        run.wait(timeout=60)
        assert run.read(table).rows() == [{"data": b"a"}]
    assert found == [("in/large: the file is longer than the limit of 1 GiB for one row",)]


def test_parquet():
    pq.write_table(pa.table({"a": [6, None, 6], "b": [2, None, 0]}), "in.parquet")
    table = pw.io.parquet.read("in.parquet", schema=Pair, mode="static")
    assert outcome(ratios(table), "reason", "position") == (
        [(3,)],
        [("error", {"path": "in.parquet", "row": 3}), ("malformed", {"path": "in.parquet", "row": 2})],
    )


def test_kafka(cluster):  # noqa: F811
    topic = cluster.topic('{"a": 6, "b": 2}', "{oops", '{"a": 6, "b": "x"}', '{"a": 6, "b": 0}')
    table = pw.io.kafka.read(cluster.settings(), topic, schema=Pair, format="json", mode="static")
    kept, found = outcome(ratios(table), "reason", "source", "position", "row")
    at = [{"topic": topic, "partition": 0, "offset": offset} for offset in range(4)]
    assert kept == [(3,)]
    assert found == [
        ("error", topic, at[3], {"a": 6, "b": 0}),
        ("malformed", topic, at[1], "{oops"),
        ("malformed", topic, at[2], '{"a": 6, "b": "x"}'),
    ]


def test_debezium(cluster):  # noqa: F811
    def event(**after):
        return json.dumps({"payload": {"op": "c", "before": None, "after": after}})

    topic = cluster.topic(event(a=6, b=2), "{oops", event(a=7, b="x"))
    table = pw.io.debezium.read(cluster.settings(), topic, schema=Keyed)
    found = listed("reason", "position")
    with pw.start(table) as run:
        run.wait(timeout=60)
        assert run.read(table).rows() == [{"a": 6, "b": 2}]
    assert found == [("malformed", {"topic": topic, "partition": 0, "offset": offset}) for offset in (1, 2)]


def test_a_database():
    with sqlite3.connect("in.db") as database:
        database.executescript("create table t (a, b); insert into t values (6, 2), ('x', null), (6, 0)")
    database.close()
    table = pw.io.sqlite.read("in.db", "t", Pair, name="db")
    result = ratios(table)
    found = listed("reason", "source", "position", "row")
    with pw.start(result.remove_errors()) as run:
        run.wait()
    assert sorted(found, key=repr) == [
        ("error", "db", {"row": 3}, {"a": 6, "b": 0}),
        ("malformed", "db", {"row": 2}, "x\tNULL"),
    ]


def test_a_python_subject():
    def act(subject):
        subject.next(a=6, b=2)
        subject.commit()
        subject.next(a="x", b="y")
        subject.next_str("{oops")
        subject.next(a=6, b=0)

    with pytest.warns(DeprecationWarning, match="next_str"):
        kept, found = outcome(ratios(pw.io.python.read(Subject(act), schema=Pair)), "position", "reason", "row")
    assert kept == [(3,)]
    assert found == [
        ({"row": 2}, "malformed", "{'a': 'x', 'b': 'y'}"),
        ({"row": 3}, "malformed", "{oops"),
        ({"row": 4}, "error", {"a": 6, "b": 0}),
    ]


# Errors


def test_an_error_is_listed_only_where_it_first_arose():
    table = csv("a,b\n6,2\n6,0\n")
    result, place = table.select(ratio=table.a // table.b), here()
    result = result.filter(result.ratio + 1 > 0)
    assert outcome(result, "reason", "source", "position", "column", "row", "trace") == (
        [(3,)],
        [("error", "in.csv", line(3), "ratio", {"a": 6, "b": 0}, place)],
    )


def test_a_row_with_an_error_is_left_out_of_every_reducer():
    table = csv("a,b\n6,2\n6,0\n")
    totals = table.reduce(n=pw.reducers.count(), a=pw.reducers.sum(table.a), r=pw.reducers.sum(table.a // table.b))
    assert rows(totals, bad_rows="reject") == [(1, 6, 3)]
    assert rows(totals.select(totals.n), bad_rows="reject") == [(1,)]
    assert rows(totals, terminate_on_error=False) == [(2, 12, 3)]


def _flattened(table):
    return table.select(table.a, b=pw.make_tuple(1, table.b)).flatten(pw.this.b)


def _joined(table):
    other = T("a | c \n 6 | 1 \n 7 | 1")
    return table.join(other, table.a == other.a).select(table.a, b=table.b * other.c)


def _windowed(table):
    windows = table.windowby(table.a, window=pw.temporal.tumbling(10))
    return windows.reduce(a=pw.reducers.sum(pw.this.a // pw.this.b), b=1)


def _after_a_reduction(table):
    return table.groupby(table.b).reduce(table.b, a=pw.reducers.sum(table.a))


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (_flattened, line(3)),
        (lambda table: table.filter(table.a > 0).concat_reindex(table.reduce(a=1, b=1)), line(3)),
        (_joined, line(3)),
        (_windowed, line(3)),
        (lambda table: table.with_id_from(table.b), line(3)),
        (_after_a_reduction, None),
    ],
)
def test_a_position_follows_its_row(step, expected):
    assert outcome(ratios(step(csv("a,b\n6,2\n6,0\n"))), "position")[1] == [(expected,)]


def test_a_vectorised_function_is_blamed_for_the_right_row():
    @pw.udf(batch="numpy", return_type=int)
    def picky(values):
        if (values == 9000).any():
            raise ValueError("not that one")
        return values

    table = csv("a,b\n" + "".join(f"{n},1\n" for n in range(2, 10_000)))
    assert outcome(table.select(c=picky(table.a)), "position", "column", "row")[1] == [(line(9000), "c", {"a": 9000})]


def test_a_fully_async_failure_is_listed():
    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def invert(b: int) -> float:
        return 1 / b

    table = csv("a,b\n6,2\n6,0\n")
    kept, found = outcome(table.select(c=invert(table.b)).await_futures(), "reason", "message")
    assert (kept, found) == ([(0.5,)], [("error", "ZeroDivisionError: division by zero")])


def test_what_fails_downstream_of_the_table_is_only_logged(caplog):
    pw.io.null.write(pw.rejected_rows().select(n=pw.this.reason.str.parse_int()))
    errors = follow(pw.global_error_log().select(pw.this.message))
    Path("in.csv").write_text("a,b\n6,x\n")
    table, place = pw.io.csv.read("in.csv", schema=Pair, mode="static"), here()
    assert outcome(table, "reason", "trace")[1] == [("malformed", place)]
    assert len(errors) == 1
    assert any("'malformed'" in record.message or '"malformed"' in record.message for record in caplog.records)


# Late rows


def test_a_late_row_is_listed_once_with_the_row_that_set_the_watermark():
    table = T("t | __time__ \n 1 | 2 \n 25 | 4 \n 3 | 6 \n 17 | 6 \n 26 | 6")
    behavior = pw.temporal.common_behavior(cutoff=0)
    windows = table.windowby(table.t, window=pw.temporal.sliding(hop=5, duration=15), behavior=behavior)
    _, found = outcome(windows.reduce(n=pw.reducers.count()), "position", "reason", "column", "message")
    assert [each[:3] for each in found] == [({"row": 3}, "late", "t"), ({"row": 4}, "late", "t")]
    assert "watermark was at 25, and the row that last moved it was row 2" in found[0][3]


def test_a_row_that_is_late_for_its_session():
    table = T("t | __time__ \n 50 | 2 \n 3 | 4", schema=pw.schema_from_types(t=int))
    windows = table.windowby(
        table.t, window=pw.temporal.session(max_gap=2), behavior=pw.temporal.common_behavior(cutoff=0)
    )
    assert outcome(windows.reduce(n=pw.reducers.count()), "reason")[1] == [("late",)]


def test_a_step_covers_its_rejections():
    table = pw.io.python.input(pw.schema_from_types(at=pw.DateTimeNaive), name="clock")
    timely, rejected = table.ignore_late(table.at, datetime.timedelta(0)), pw.rejected_rows()
    with pw.start(timely, rejected) as run:
        for year in (2030, 2020):
            run.step({table: [{"at": datetime.datetime(year, 1, 1)}]})
        (found,) = run.read(rejected).rows()
    assert (found["reason"], found["source"], found["position"].value) == ("late", "clock", {"row": 2})


def test_one_warning_sums_up_at_first_and_one_at_the_end(caplog):
    table = T("t | __time__ \n 50 | 2 \n 3 | 4 \n 4 | 6 \n 5 | 8")
    timely, place = table.ignore_late(table.t, 0), here()
    pw.io.null.write(timely)
    pw.io.null.write(csv("a,b\n1,x\n2,y\n"))
    pw.run(bad_rows="reject")
    first, last = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert "2 malformed from in.csv. For example, in.csv, line 2" in first
    assert f"2 malformed from in.csv, 3 late at {place}. For example, the row (t=3)" in last


# Sources that retract


@pytest.mark.parametrize("schema", [Pair, Keyed])
def test_a_row_whose_line_has_changed_is_still_retracted(schema):
    table = csv("a,b\n11,11\n6,2\n7,0\n", schema=schema, mode="streaming")
    other = pw.io.python.input(pw.schema_from_types(a=int))
    joined = table.join_left(other, table.a == other.a).select(table.a, table.b)
    held = joined.forget(joined.a, 100)
    result = held.select(held.a, ratio=pw.fill_error(held.a // held.b, -1), check=held.a // (held.b - 9))
    pw.io.null.write(result)
    changes, found = follow(result.without("check")), listed("position", "row")
    with pw.start() as run:
        for text, expected in [
            ("a,b\n11,11\n6,2\n7,0\n", [(11, 1), (6, 3), (7, -1)]),
            ("a,b\n\n\n1,1\n6,2\n7,0\n", [(1, 1), (6, 3), (7, -1)]),  # The last two keep their bytes' offsets.
            ("a,b\n\n\n1,1\n6,2\n7,0\n8,9\n", [(1, 1), (6, 3), (7, -1), (8, 0)]),
            ("a,b\n\n\n1,1\n", [(1, 1)]),
        ]:
            Path("in.csv").write_text(text)
            run.wait()
            run.step({other: [{"a": 6}]} if len(expected) == 4 else None)
            assert net(changes) == sorted(expected)
    assert found == [(line(7), {"a": 8, "b": 9})]


# Restarts and ranks


def test_a_rejection_is_delivered_once_across_restarts():
    def run_on(text):
        return outcome(ratios(csv(text)), "reason", "position", persistence_config=config("state"))[1]

    assert run_on("a,b\n1,x\n1,0\n") == [("error", line(3)), ("malformed", line(2))]
    assert run_on("a,b\n1,x\n1,0\n") == []
    assert run_on("a,b\n1,x\n1,0\n2,y\n") == [("malformed", line(4))]


def test_a_rejection_outlasts_a_run_that_ends_before_its_commit():
    def stop(key, row, time, is_addition):
        raise KeyboardInterrupt

    table = csv("a,b\n1,x\n1,2\n")
    pw.io.subscribe(table, stop)
    found = listed("position")
    with pytest.raises(KeyboardInterrupt):
        pw.run(persistence_config=config("state"))
    G.clear()
    assert found == []
    table = pw.io.csv.read("in.csv", schema=Pair, mode="static")
    assert outcome(table, "position", persistence_config=config("state"))[1] == [(line(2),)]


def test_all_ranks_reject_into_one_table(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(4):
        (tmp_path / "in" / f"{number}.csv").write_text("a,b\n1,1\n1,x\n1,0\n")
    source = """
        table = pw.io.csv.read("in", schema=pw.schema_from_types(a=int, b=int), mode="static")
        pw.io.null.write(table.select(ratio=pw.apply_with_type(lambda a, b: a // b, int, table.a, table.b)))
        pw.io.jsonlines.write(pw.rejected_rows(), "rejected.jsonl")
        pw.run()
    """
    spawned(tmp_path, source, 2)
    found = map(json.loads, (tmp_path / "rejected.jsonl").read_text().splitlines())
    assert sorted(
        (Path(each["position"]["path"]).name, each["position"]["line"], each["reason"]) for each in found
    ) == [(f"{number}.csv", *fault) for number in range(4) for fault in [(3, "malformed"), (4, "error")]]


def test_positions_do_not_keep_equal_rows_from_cancelling():
    shifts = T("who | day\nAda | 1\nAda | 2")
    today = T("day | __time__ | __diff__\n1 | 2 | 1\n1 | 4 | -1\n2 | 4 | 1", id_from=["day"])
    present = shifts.join(today, shifts.day == today.day).select(shifts.who).with_id_from(pw.this.who)
    changes = follow(present.asof_now_join(T("desk\n7")).select(pw.left.who, pw.right.desk))
    rejected = follow(pw.rejected_rows())
    pw.run()
    assert (changes, rejected) == ([(("Ada", 7), 2, 1)], [])
