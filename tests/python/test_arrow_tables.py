"""Whole tables and changes to and from Polars, DuckDB, pyarrow and pandas."""

import datetime as dt
import decimal
import gc
import itertools
import random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import thalweg as pw
from helpers import T, follow, here, ids, output_of, rows, table_of
from thalweg._arrow import schema_from_arrow
from thalweg.debug import table_from_arrow, table_from_pandas, table_to_pandas
from thalweg.debug._pandas import MANY_ROWS

NOON = dt.datetime(2024, 3, 1, 12)
COLUMNS = {
    "n": [1, 2, 3],
    "x": [0.5, None, -1.0],
    "name": ["a", "żółć, which is too long for a view", ""],
    "flag": [True, False, True],
    "at": [NOON] * 3,
}


def types(table):
    return repr(table).removeprefix("<Table ").removesuffix(">")


def through_duckdb(data):
    return duckdb.connect().sql("select * from data").fetchall()


@pytest.mark.parametrize(
    "make",
    [pa.table, pa.record_batch, pl.DataFrame, pd.DataFrame, lambda columns: duckdb.from_arrow(pa.table(columns))],
    ids=["pyarrow table", "pyarrow batch", "Polars", "pandas", "DuckDB"],
)
def test_each_producer_is_read(make):
    table = table_from_arrow(make(COLUMNS))
    assert types(table) == "n: int, x: float | None, name: str, flag: bool, at: DateTimeNaive"
    assert rows(table) == rows(table) == list(zip(*COLUMNS.values(), strict=True))


@pytest.mark.parametrize(
    "take",
    [
        lambda data: [tuple(row.values()) for row in pa.table(data).to_pylist()],
        lambda data: pl.DataFrame(data).rows(),
        lambda data: [tuple(row) for row in pd.DataFrame.from_arrow(data).replace({np.nan: None}).values],
        through_duckdb,
    ],
    ids=["pyarrow", "Polars", "pandas", "DuckDB"],
)
def test_each_consumer_takes_a_table_and_a_batch(take):
    table = table_from_arrow(pa.table(COLUMNS))
    expected = list(zip(*COLUMNS.values(), strict=True))
    assert sorted(take(table)) == expected
    batches = []
    pw.io.subscribe(table, on_batch=batches.append)
    pw.run()
    assert [(len(batch), sorted(take(batch))) for batch in batches] == [(3, [(*row, 0, 1) for row in expected])]


def test_it_needs_no_pyarrow():
    program = """
        import sys
        sys.modules["pyarrow"] = None
        import thalweg as pw
        table = pw.debug.table_from_arrow(pw.debug.table_from_markdown("n\\n1\\n2"))
        same = pw.udf(lambda n: n, batch="arrow", return_type=int)
        pw.debug.compute_and_print(table.select(n=same(table.n)), include_id=False)
    """
    assert output_of(program).split() == ["n", "1", "2"]


@pytest.mark.parametrize(
    ("array", "expected", "value"),
    [
        (pa.array([7], pa.uint8()), "int", 7),
        (pa.array([0.5], pa.float32()), "float", 0.5),
        (pa.array(["a"], pa.string_view()), "str", "a"),
        (pa.array([b"a"], pa.large_binary()), "bytes", b"a"),
        (pa.array(["a"]).dictionary_encode(), "str", "a"),
        (pa.array([NOON.date()]), "DateTimeNaive", pd.Timestamp("2024-03-01")),
        (pa.array([0], pa.timestamp("s", "Asia/Tokyo")), "DateTimeUtc", pd.Timestamp(0, tz="UTC")),
        (pa.array([2], pa.duration("ms")), "Duration", pd.Timedelta(milliseconds=2)),
        (pa.array([[1, 2]]), "list[int]", (1, 2)),
        (pa.array([[1, None]]), "list[int | None]", (1, None)),
        (pa.array([[None], [1]])[1:], "list[int]", (1,)),
        (pa.array([[None], [1, 2]], pa.list_view(pa.int8()))[1:], "list[int]", (1, 2)),
        (pa.array([["a"]], pa.list_(pa.string(), 1)), "list[str]", ("a",)),
        (pa.array([{"a": [1, None]}]), "Json", pw.Json({"a": [1, None]})),
        (pa.array(['{"a": 1}'], pa.json_()), "Json", pw.Json({"a": 1})),
        (pa.array([None, 1])[1:], "int", 1),
        (pa.array([None], pa.int64()), "int | None", None),
        (pa.nulls(1), "None", None),
    ],
)
def test_the_type_that_a_column_has_by_itself(array, expected, value):
    table = table_from_arrow(pa.table({"v": array}))
    assert (types(table), rows(table)) == (f"v: {expected}", [(value,)])


def test_a_fixed_size_list_of_numbers_is_an_array():
    table = table_from_arrow(pl.DataFrame({"v": np.array([[1, 2]], np.float32)}))
    ((value,),) = rows(table)
    assert (value.dtype, value.tolist()) == (np.float64, [1, 2])
    assert pa.table(table)["v"].to_pylist() == [[1, 2]]


def test_a_null_in_any_batch_makes_a_column_optional_or_else_the_flag_does():
    data = pa.table({"v": pa.chunked_array([[1], [], [None]]), "w": [1, 2]})
    assert repr(schema_from_arrow(data)) == "<Schema v: int | None, w: int>"
    declared = pa.schema([("v", pa.int64()), pa.field("w", pa.int64(), nullable=False)])
    assert repr(schema_from_arrow(declared, trusts_nullable=True)) == "<Schema v: int | None, w: int>"


@pytest.mark.parametrize(
    "array",
    [
        pa.array([dt.time(1)]),
        pa.array([{"at": dt.time(1)}]),
        pa.array([decimal.Decimal("1.5")]),
        pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
    ],
)
def test_any_other_type_is_refused_by_name(array):
    with pytest.raises(TypeError, match="column `odd`"):
        table_from_arrow(pa.table({"n": [1], "odd": array}))


def test_a_schema_chooses_columns_and_converts_them():
    data = pa.table({"unread": [dt.time(1)], "price": [decimal.Decimal("1.50")], "n": [1]})
    schema = pw.schema_from_types(n=float | None, price=str)
    table = table_from_arrow(data, schema=schema)
    assert (table.schema, repr(rows(table))) == (schema, "[(1.0, '1.50')]")


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ([1], {}, TypeError, "got a list"),
        (pl.LazyFrame({"n": [1]}), {}, TypeError, "collect"),
        (pl.Series([1]), {}, TypeError, "single column"),
        (pa.table([[1], [2]], ["n", "n"]), {}, ValueError, "more than one column 'n'"),
        (pa.table({"id": [1]}), {}, ValueError, "cannot be named 'id'"),
        (pa.table({"n": [1]}), {"id_from": ["m"]}, KeyError, "'m'"),
        (pa.table({"m": [1]})[:0], {"schema": pw.schema_from_types(n=int)}, ValueError, "'n'"),
        (pa.table({"n": ["a"]}), {"schema": pw.schema_from_types(n=int)}, TypeError, "`n` is declared int"),
        (
            pa.table({"n": pa.chunked_array([[1], [2, None]])}),
            {"schema": pw.schema_from_types(n=int)},
            ValueError,
            "row 3: column `n`",
        ),
    ],
)
def test_bad_data_is_refused_at_the_call(data, options, error, message):
    with pytest.raises(error, match=message):
        table_from_arrow(data, **options)


def test_a_stream_that_fails_gives_its_cause():
    def batches():
        yield pa.record_batch({"n": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(ValueError, match="the disk is gone"):
        table_from_arrow(pa.RecordBatchReader.from_batches(pa.schema([("n", pa.int64())]), batches()))


def test_a_bad_value_names_its_row_and_the_line():
    table, line = table_from_arrow(pa.table({"at": [NOON, dt.datetime(9999, 1, 1)]})), here()
    with pytest.raises(ValueError, match=f"row 2: column `at` holds a time outside.*{line}"):
        rows(table)


def test_ids_and_universes_are_those_of_table_from_rows():
    data = pa.table({"n": pa.chunked_array([[5], [], [6, 7]])})
    listed, table = table_of(m=(int, [5, 6, 7])), table_from_arrow(data)
    assert rows(listed.select(gap=listed.m - table.n)) == [(0,)] * 3
    first, later = table_from_arrow(pa.table({"n": [1, 2]})), table_of(m=(int, [1, 2]))
    assert rows(later.select(gap=later.m - first.n)) == [(0,)] * 2
    keyed = pw.schema_from_dict({"n": {"dtype": int, "primary_key": True}})
    expected = ids(pw.debug.table_from_rows(keyed, [(5,), (6,), (7,)]))
    assert ids(table_from_arrow(data, schema=keyed)) == ids(table_from_arrow(data, id_from=["n"])) == expected


def test_a_pandas_frame_is_taken_as_it_was_and_without_a_nameless_index():
    frame = pd.DataFrame({"n": [1, 2]}, index=[7, 3])
    table = table_from_arrow(frame)
    frame.iloc[0, 0] = 9
    assert rows(table) == [(1,), (2,)]
    assert rows(table_from_arrow(frame.rename_axis("label"))) == [(3, 2), (7, 9)]


def test_the_data_is_held_until_nothing_needs_it():
    gc.collect()
    before = pa.total_allocated_bytes()
    table = table_from_arrow(pa.table({"n": pa.array(range(1000))}))
    assert pa.total_allocated_bytes() > before
    assert pl.DataFrame(table)["n"].sum() == 499_500
    del table
    pw.internals.parse_graph.G.clear()
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_many_rows_in_uneven_batches_agree_with_polars():
    rng = np.random.default_rng(1)
    count = 700_000
    frame = pl.DataFrame({"n": np.arange(count), "x": rng.random(count)}).with_columns(
        gap=pl.when(pl.col("x") > 0.1).then("n"),
        early=pl.when(pl.col("n") > 5).then(pl.col("x") > 0.5),
        text=pl.when(pl.col("n") % 7 > 0).then(pl.format("{} of some length", "n").str.head(pl.col("n") % 23)),
        kind=pl.when(pl.col("n") % 5 > 0).then((pl.col("n") % 3).cast(pl.String)).cast(pl.Categorical),
    )
    cuts = [0, 1, 4, 2051, 100_003, count]
    table = table_from_arrow(pa.concat_tables(frame.to_arrow()[a:b] for a, b in itertools.pairwise(cuts)))
    result = pa.table(table.filter(table.x < 0.9))
    result.validate(full=True)
    assert pl.from_arrow(result).sort("n").equals(frame.filter(pl.col("x") < 0.9).cast({"kind": pl.String}))


def test_the_types_that_are_given():
    vector = np.ndarray[tuple[int], np.dtype[float]]
    hints = {"a": bytes, "b": pw.DateTimeUtc | None, "c": pw.Duration, "d": list[int], "e": vector, "f": pw.Json}
    table = pw.Table.empty(**hints, g=pw.Pointer, h=tuple[int, str])
    result = pa.table(table)
    assert len(result) == 0
    assert result.schema == pa.schema(table)
    assert [field.name for field in result.schema if field.nullable] == ["b"]
    assert [str(field.type).replace(" not null", "") for field in result.schema] == [
        *("binary", "timestamp[ns, tz=UTC]", "duration[ns]", "list<element: int64>", "list<element: double>"),
        *("extension<arrow.json>", "string", "struct<[0]: int64, [1]: string>"),
    ]


def test_changes_add_up_to_the_final_rows():
    rng = random.Random(1)
    added = [(key, rng.choice(["a", "b" * 20, None]), 2, 1) for key in range(5000)]
    removed = [(key, name, 4, -1) for key, name, *_ in added[::3]]
    schema = pw.schema_from_dict({"key": {"dtype": int, "primary_key": True}, "name": str | None})
    names = pw.debug.table_from_rows(schema, added + removed, is_stream=True).select(pw.this.name)
    assert sorted(pl.DataFrame(names).rows(), key=repr) == rows(names)


def test_an_export_fires_no_other_sink_and_refuses_what_it_cannot_give(tmp_path, monkeypatch):
    table = T("n\n0")
    changes = follow(table)
    assert (pl.DataFrame(table).rows(), changes) == ([(0,)], [])
    with pytest.raises(ValueError, match=r"readings.*never ends"):
        pa.table(pw.io.csv.read(tmp_path, schema=table.schema, name="readings"))
    with pytest.raises(TypeError, match="column `anything`"):
        pa.table(table.select(anything=pw.apply(lambda n: n, table.n)))
    with pytest.raises(ZeroDivisionError):
        pa.table(table.select(ratio=1 // table.n))
    monkeypatch.setenv("PATHWAY_TERMINATE_ON_ERROR", "0")
    with pytest.raises(ValueError, match="column `ratio` holds an Error"):
        pa.table(table.select(ratio=1 // table.n))


UPDATES = """
      | n | __time__ | __diff__
    1 | 1 | 2        | 1
    2 | 5 | 2        | 1
    1 | 1 | 4        | -1
    1 | 0 | 4        | 1
"""


@pytest.mark.parametrize("is_async", [False, True])
def test_batches_keep_to_commits(is_async):
    events = []

    def on_batch(batch):
        events.append(sorted(pl.DataFrame(batch).rows(), key=lambda row: (row[2], row[0])))

    async def on_batch_async(batch):
        on_batch(batch)

    ends = {"on_time_end": events.append, "on_end": lambda: events.append("end")}
    pw.io.subscribe(T(UPDATES), on_batch=on_batch_async if is_async else on_batch, **ends)
    pw.run()
    assert events == [[(1, 2, 1), (5, 2, 1)], 2, [(1, 4, -1), (0, 4, 1)], 4, "end"]


def test_batches_can_be_sorted_and_come_beside_single_changes():
    events = []
    pw.io.subscribe(
        T(UPDATES),
        lambda key, row, time, is_addition: events.append(row["n"]),
        on_batch=lambda batch: events.append(pa.table(batch)["n"].to_pylist()),
        on_time_end=lambda time: events.append("done"),
        sort_by=[pw.this.n],
    )
    pw.run()
    assert events == [1, 5, [1, 5], "done", 0, 1, [0, 1], "done"]


def test_mistakes_in_subscribing_to_batches():
    with pytest.raises(TypeError, match="needs a function"):
        pw.io.subscribe(T("n\n1"))
    with pytest.raises(ValueError, match="adds a column 'time'"):
        pw.io.subscribe(T("time\n1"), on_batch=print)
    pw.io.subscribe(T("n\n1"), on_batch=lambda batch: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pw.run()


def test_a_persistent_run_goes_on_with_new_batches(tmp_path):
    config = pw.persistence.Config(pw.persistence.Backend.filesystem(tmp_path / "state"))
    (tmp_path / "in").mkdir()
    found = []
    for number in (1, 2):
        pw.internals.parse_graph.G.clear()
        (tmp_path / f"in/{number}.csv").write_text(f"n\n{number}\n")
        numbers = pw.io.csv.read(tmp_path / "in", schema=pw.schema_from_types(n=int), mode="static")
        names = table_from_arrow(pl.DataFrame({"n": [1, 2], "name": ["one", "two"]}))
        named = numbers.join(names, numbers.n == names.n).select(names.name)
        pw.io.subscribe(named, on_batch=lambda batch: found.append(pl.DataFrame(batch)["name"].to_list()))
        pw.run(persistence_config=config)
    assert found == [["one"], ["two"]]


def long_frame():
    numbers = pd.Series(range(MANY_ROWS))
    times = pd.to_datetime(numbers.where(numbers > 0), unit="s")
    return pd.DataFrame(
        {
            "n": numbers.astype("int32"),
            "gap": numbers.where(numbers > 0).astype("Int64"),
            "x": numbers.where(numbers > 1) / 4,
            "flag": numbers > 5,
            "text": numbers.astype(str).where(numbers > 2),
            "objects": numbers.astype(str).astype(object),
            "at": times.dt.tz_localize("Europe/Lisbon"),
        }
    )


def test_a_long_frame_gives_the_table_that_its_cells_would():
    quick, slow = table_from_pandas(long_frame()), table_from_pandas(long_frame().assign(pair=[(1, 2)] * MANY_ROWS))
    assert type(quick._node) is not type(slow._node)
    assert types(quick) == types(slow.without("pair"))
    pd.testing.assert_frame_equal(table_to_pandas(quick.with_columns(slow.pair)), table_to_pandas(slow))


def test_a_long_frame_keeps_nan_where_float_is_declared():
    table = table_from_pandas(long_frame()[["x"]], schema=pw.schema_from_types(x=float))
    assert pl.DataFrame(table)["x"].is_nan().sum() == 2
