import math
import random
import textwrap
import typing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import thalweg as pw
from helpers import T, follow, ids, rows
from thalweg.debug._pandas import MANY_ROWS
from thalweg.debug._results import compute_changes


@pytest.mark.parametrize(
    ("cells", "hint", "values"),
    [
        ("1 -2", int, [-2, 1]),
        ("1.0 1e3", int, [1, 1000]),
        ("1 inf", float, [1.0, math.inf]),
        ("9007199254740993 NA", int | None, [2**53 + 1, None]),
        ("True false", bool, [False, True]),
        ("1 1_0", str, ["1", "1_0"]),
        ("1.0 9007199254740993", int, [1, 2**53 + 1]),
        ("1 9223372036854775808", str, ["1", "9223372036854775808"]),
        ("-9223372036854775808 9223372036854775807", int, [-(2**63), 2**63 - 1]),
        ("0.5 9223372036854775808", str, ["0.5", "9223372036854775808"]),
        ("None", None, [None]),
        ("", typing.Any, []),
    ],
)
def test_markdown_infers_types(cells, hint, values):
    t = T("\n".join(["a", *cells.split()]))
    assert t.typehints() == {"a": hint}
    assert rows(t) == [(value,) for value in values]


def test_markdown_keeps_what_the_schema_asks_for():
    t = T("code | ratio\n007 | nan", schema=pw.schema_from_types(code=str, ratio=float))
    assert repr(rows(t)) == "[('007', nan)]"


@pytest.mark.parametrize("text", ["  | a\n1 | x", "id | a\n1 | x", "a\n1 x", "| id | a |\n|----|---|\n| 1 | x |"])
def test_markdown_labels(text):
    assert pw.debug.table_to_dicts(T(text))[1] == {"a": {pw.Pointer("^YYY4HABTRW7T8VX2Q429ZYV70W"): "x"}}


@pytest.mark.parametrize("text", ["| city | n |\n| New York | 1 |", "city | n\n:--- | ---:\nNew York | 1"])
def test_cells_between_drawn_lines_keep_their_spaces(text):
    assert rows(T(text)) == [("New York", 1)]


def test_markdown_rows_may_be_ragged_and_mix_separators():
    assert rows(T("a b|c\n1 |\t| x\n2\n3  4 | y")) == [(1, None, "x"), (2, None, None), (3, 4, "y")]


def test_tables_share_a_universe_if_their_changes_are_alike_in_any_order():
    one, same = (
        T("id | a | __time__\n1 | 5 | 2\n2 | 6 | 4\n3 | 7 | 4"),
        T("id | b | __time__\n3 | 0 | 4\n2 | 9 | 4\n1 | 8 | 2"),
    )
    assert rows(one.with_columns(same.b)) == [(5, 8), (6, 9), (7, 0)]
    other = T("id | b | __time__\n1 | 8 | 4\n2 | 9 | 2\n3 | 0 | 4")
    assert other._node.universe is not one._node.universe


def test_results_are_in_the_order_of_ids_however_many_commits_made_them():
    schema = pw.schema_from_types(n=int)
    at_once = pw.debug.table_from_rows(schema, [(n,) for n in range(3000)])
    changes = [(n, 2 * (n % 3), 1) for n in range(3001)] + [(3000, 6, -1)]
    keys, columns = pw.debug.table_to_dicts(at_once)
    assert len(keys) == 3000
    assert keys == sorted(keys) == list(columns["n"])
    assert pw.debug.table_to_dicts(pw.debug.table_from_rows(schema, changes, is_stream=True)) == (keys, columns)


def test_times():
    with pytest.warns(UserWarning, match="doubled") as warnings:
        changes = follow(T("a | __time__ | __diff__\n5 | 3 | -1\n5 | 1 | 1"))
    assert warnings[0].filename == __file__
    pw.run()
    assert changes == [((5,), 2, 1), ((5,), 6, -1)]


def test_a_retraction_with_no_label_means_the_equal_row():
    t = pw.debug.table_from_rows(pw.schema_from_types(a=int), [(1, 2, 1), (2, 2, 1), (1, 4, -1)], is_stream=True)
    assert rows(t) == [(2,)]


def test_pandas_both_ways():
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, None], "c": ["x", None]}, index=[1, 2])
    t = pw.debug.table_from_pandas(frame)
    assert t.typehints() == {"a": int, "b": float | None, "c": str | None}
    assert rows(t) == [(1, 0.5, "x"), (2, None, None)]
    back = pw.debug.table_to_pandas(t).sort_values("a")
    assert list(map(str, back.index)) == ["^YYY4HABTRW7T8VX2Q429ZYV70W", "^Z3QWT294JQSHPSR8KTPG9ECE4W"]
    assert list(map(str, back.dtypes[:2])) == ["int64", "float64"]
    assert ids(pw.debug.table_from_pandas(back)) == ids(t)


def test_markdown_reads_declared_times_and_pointers():
    schema = pw.schema_from_types(at=pw.DateTimeUtc, span=pw.Duration | None, to=pw.Pointer)
    t = T("at | span | to\n2024-05-01T12:00Z | 90s | ^YYY4HABTRW7T8VX2Q429ZYV70W", schema=schema)
    pointer = pw.Pointer("^YYY4HABTRW7T8VX2Q429ZYV70W")
    assert rows(t) == [(pd.Timestamp("2024-05-01 12:00", tz="UTC"), pd.Timedelta(seconds=90), pointer)]


@pytest.mark.parametrize(
    ("given", "hint", "values"),
    [
        ([True, None], bool | None, [True, None]),
        ([b"a", b"b"], bytes, [b"a", b"b"]),
        ([1, "a"], typing.Any, [1, "a"]),
        ([(1, "a"), (2, None)], tuple[int, str | None], [(1, "a"), (2, None)]),
        ([[1], [2, 3]], list[int], [(1,), (2, 3)]),
        ([[], [2, 3]], list[int], [(), (2, 3)]),
        ([{"a": 1}, pw.Json(2)], pw.Json, [pw.Json({"a": 1}), pw.Json(2)]),
        (pd.array([2**53 + 1, None], dtype="Int64"), int | None, [2**53 + 1, None]),
        (pd.to_datetime(["2020-01-01", None]), pw.DateTimeNaive | None, [pd.Timestamp("2020-01-01"), None]),
        (pd.to_timedelta([1, 2], unit="s"), pw.Duration, [pd.Timedelta("1s"), pd.Timedelta("2s")]),
        (pd.Categorical(["a", "b"]), str, ["a", "b"]),
    ],
)
def test_pandas_values_are_kept(given, hint, values):
    t = pw.debug.table_from_pandas(pd.DataFrame({"n": [0, 1], "a": given}))
    assert t.typehints()["a"] == hint
    assert rows(t) == list(enumerate(values))
    assert rows(pw.debug.table_from_pandas(pw.debug.table_to_pandas(t))) == rows(t)


def test_arrays_in_a_frame():
    t = pw.debug.table_from_pandas(pd.DataFrame({"n": [0, 1], "a": [np.array([1, 2]), np.array([3, 4])]}))
    assert [a.tolist() for a in pw.debug.table_to_pandas(t).sort_values("n")["a"]] == [[1, 2], [3, 4]]


def test_parquet_both_ways(tmp_path):
    schema = pw.schema_from_types(a=int | None, b=list[str], c=pw.DateTimeUtc, d=pw.Json)
    noon = pd.Timestamp("2024-05-01 12:00", tz="UTC")
    written = [(2**53 + 1, ("x",), noon, pw.Json([1])), (None, (), noon, pw.Json("y"))]
    pw.debug.table_to_parquet(pw.debug.table_from_rows(schema, written), tmp_path / "t.parquet")
    read = pw.debug.table_from_parquet(tmp_path / "t.parquet")
    assert rows(read) == [(2**53 + 1, ("x",), noon, "[1]"), (None, (), noon, '"y"')]


def test_a_long_parquet_file_reads_as_a_short_one_does(tmp_path):
    short = pa.table(
        {
            "n": pa.array([1, 2, 3], pa.int32()),
            "gap": [2**53 + 1, None, 0],
            "x": [0.5, None, 2.0],
            "text": ["é", "", None],
            "at": pa.array([1, None, 3], pa.timestamp("us", "Europe/Lisbon")),
        }
    )
    pyarrow.parquet.write_table(short, tmp_path / "short")
    pyarrow.parquet.write_table(short.take(np.arange(MANY_ROWS) % 3), tmp_path / "long")
    few, many = pw.debug.table_from_parquet(tmp_path / "short"), pw.debug.table_from_parquet(tmp_path / "long")
    assert type(many._node) is not type(few._node)
    assert many.typehints() == few.typehints()
    assert pw.debug.table_to_dicts(many.intersect(few)) == pw.debug.table_to_dicts(few)


def test_stream_generator():
    generator = pw.debug.StreamGenerator()
    by_workers = [{0: [{"a": 1}], 1: [{"a": 2}]}, {}, {1: [{"a": 3}]}]
    batched = follow(generator.table_from_list_of_batches_by_workers(by_workers, pw.schema_from_types(a=int)))
    timed = follow(generator.table_from_markdown("a | _time | _diff | _worker\n1 | 2 | 1 | 0\n1 | 8 | -1 | 1"))
    untimed = follow(generator.table_from_pandas(pd.DataFrame({"a": [1]})))
    pw.run(persistence_config=generator.persistence_config())
    assert sorted(batched) == [((1,), 2, 1), ((2,), 2, 1), ((3,), 6, 1)]
    assert timed == [((1,), 2, 1), ((1,), 8, -1)]
    assert untimed == [((1,), 2, 1)]


def test_printing(capsys):
    t = T("""
          | city   | n  | __time__ | __diff__
        1 | Lisbon |    | 2        | 1
        1 | Lisbon |    | 4        | -1
        1 | Lisbon | 12 | 4        | 1
        2 | Lisbon |    | 4        | 1
    """)
    pw.debug.compute_and_print_update_stream(t, n_rows=2)
    pw.debug.compute_and_print(t, t.select(t.n), include_id=False)
    pw.debug.compute_and_print(t.select(), short_pointers=False, n_rows=1)
    assert capsys.readouterr().out == textwrap.dedent("""\
                    | city   | n | __time__ | __diff__
        ^YYY4HAB... | Lisbon |   | 2        | 1
        ^YYY4HAB... | Lisbon |   | 4        | -1
        city   | n
        Lisbon |
        Lisbon | 12
        n
        None
        12
        id
        ^YYY4HABTRW7T8VX2Q429ZYV70W
    """)


@pytest.mark.parametrize("seed", range(20))
def test_the_first_rows_are_those_of_the_whole_table(seed, capsys):
    source = random.Random(seed)
    present, changes = {}, []
    for time in range(0, 80, 2):
        key = source.randrange(12)
        if key in present:
            changes.append((key, *present.pop(key), time, -1))
        if source.random() < 0.8:
            present[key] = source.choice([None, -1.5, 2.0]), source.choice(["", "é", "z"])
            changes.append((key, *present[key], time, 1))
    schema = pw.schema_from_dict({"key": {"dtype": int, "primary_key": True}, "x": float | None, "s": str})
    t = pw.debug.table_from_rows(schema, changes, is_stream=True).without("key")

    def printed(**options):
        pw.debug.compute_and_print(t, **options)
        return [line.split() for line in capsys.readouterr().out.splitlines()]

    whole = printed()
    assert [printed(n_rows=count) for count in (0, 1, 4, 50)] == [whole[:1], whole[:2], whole[:5], whole]


def test_printing_a_few_rows_brings_only_those_to_python():
    t = pw.debug.table_from_rows(pw.schema_from_types(n=int), [(-n,) for n in range(10_000)])
    (changes,) = compute_changes([t], {}, least_row_count=2)
    assert [row for _, row, _, _ in changes] == [(-9999,), (-9998,), (-9997,)]


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda: T("a\nx", schema=pw.schema_from_types(a=int)), TypeError, "column 'a': expected int, got 'x'"),
        (lambda: T("a\n1", schema=pw.schema_from_types(b=int)), ValueError, "same columns"),
        (lambda: T("a | __diff__\n1 | 2"), ValueError, "1 or -1"),
        (lambda: T("a\n1\n2 3"), ValueError, "more cells"),
        (lambda: rows(T("  | a\n1 | 1\n1 | 2")), KeyError, "several rows"),
        (lambda: pw.debug.table_to_pandas(T("  | a\n1 | 1\n2 | 1\n1 | 1")), KeyError, "several rows"),
        (lambda: rows(pw.io.plaintext.read("anywhere")), ValueError, 'mode="static"'),
    ],
)
def test_mistakes(build, error, words):
    with pytest.raises(error, match=words):
        build()
