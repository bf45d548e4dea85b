"""Functions that take and give arrays."""

import asyncio

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import thalweg as pw
from helpers import T, changes_of, computed, rows, table_of
from thalweg import _engine

Vector = np.ndarray[tuple[int], np.dtype[float]]


def numbers(count):
    return pw.debug.table_from_arrow(pl.DataFrame({"n": np.arange(count)}))


def on_numpy(function, return_type, **options):
    return pw.udf(function, batch="numpy", return_type=return_type, **options)


@pytest.mark.parametrize(("max_batch_size", "largest"), [(None, 65_536), (1000, 1000), (5000, 5000), (70_000, 70_000)])
@pytest.mark.parametrize("wrap", [lambda call: call + 0, lambda call: pw.fill_error(call, 0)])
def test_batches_are_as_large_as_allowed(max_batch_size, largest, wrap, monkeypatch):
    monkeypatch.setenv("PATHWAY_THREADS", "2")
    sizes = []
    double = on_numpy(lambda n: sizes.append(len(n)) or 2 * n, int, max_batch_size=max_batch_size)
    table = numbers(450_000).filter(pw.this.n % 3 == 0)
    result = pl.DataFrame(table.select(table.n, twice=wrap(double(double(table.n + 1)))))
    assert (result["twice"] == 4 * (result["n"] + 1)).all()
    assert (len(result), sum(sizes), max(sizes)) == (150_000, 300_000, largest)


def test_a_branch_is_called_only_for_its_rows():
    seen = []
    negate = on_numpy(lambda n: seen.extend(n) or -n, int)
    table = numbers(5000)
    result = pl.DataFrame(table.select(n=pw.if_else(table.n < 10, negate(table.n), 0)))
    assert (result["n"].sum(), sorted(seen)) == (-45, list(range(10)))


@pytest.mark.parametrize(
    ("hint", "values", "dtype"),
    [
        (bool, [True, False], "bool"),
        (int, [1, -(2**63)], "int64"),
        (float, [0.5, float("inf")], "float64"),
        (str, ["a", "too long to lie in a view"], "object"),
        (tuple[int, int], [(1, 2), (3, 4)], "object"),
        (pw.Json, [pw.Json({"a": 1}), pw.Json([])], "object"),
        (pw.DateTimeNaive, [pd.Timestamp(1), pd.Timestamp("2024-03-01")], "datetime64[ns]"),
        (pw.DateTimeUtc, [pd.Timestamp(1, tz="UTC"), pd.Timestamp(2, tz="UTC")], "datetime64[ns]"),
        (pw.Duration, [pd.Timedelta(1), pd.Timedelta(days=-1)], "timedelta64[ns]"),
    ],
)
def test_each_type_goes_through_both_forms(hint, values, dtype):
    kept = []
    table = table_of(v=(hint, values))
    assert computed(table, on_numpy(lambda v: kept.append(v) or v, hint)(table.v)) == values
    assert [(array.dtype, array.shape, array.flags.writeable) for array in kept] == [(dtype, (2,), False)]
    assert computed(table, pw.udf(lambda v: v, batch="arrow", return_type=hint)(table.v)) == values


def test_arguments_outlive_the_call():
    kept = []
    table = numbers(200_000)
    pl.DataFrame(table.select(a=on_numpy(lambda n: kept.append(n) or n, int)(table.n)))
    assert (np.sort(np.concatenate(kept)) == np.arange(200_000)).all()


@pytest.mark.parametrize(
    ("make", "hint", "expected"),
    [
        (lambda n: n.astype("uint8"), int, [1, 2]),
        (lambda n: n.astype(">i4"), int, [1, 2]),
        (lambda n: n, float, [1.0, 2.0]),
        (lambda n: np.stack([n, -n], axis=1).astype("float32")[:, 1], float, [-1.0, -2.0]),
        (lambda n: n > 1, int, [0, 1]),
        (lambda n: n.astype(str), str, ["1", "2"]),
        (lambda n: np.stack([n, n], axis=1), list[int], [(1, 1), (2, 2)]),
        (lambda n: np.ma.masked_equal(n, 1), int | None, [None, 2]),
        (lambda n: np.array([1, "NaT"], "M8[D]"), pw.DateTimeNaive | None, [pd.Timestamp("1970-01-02"), None]),
        (lambda n: [None, "b"], str | None, [None, "b"]),
        (lambda n: pa.chunked_array([[1], [None]]), int | None, [1, None]),
        (lambda n: pl.Series(["a", "b" * 20]), str, ["a", "b" * 20]),
        (lambda n: pd.Series([np.nan, 1.0]), float, [np.nan, 1.0]),
        (lambda n: pd.Series(["a", None]), str | None, ["a", None]),
    ],
)
def test_forms_of_result(make, hint, expected):
    table = table_of(n=(int, [1, 2]))
    assert repr(computed(table, on_numpy(make, hint)(table.n))) == repr(expected)


def test_vectors_of_one_length_are_a_matrix_both_ways():
    shapes = []
    double = on_numpy(lambda v: shapes.append(v.shape) or v * 2, Vector)
    for vectors in ([[1.0, 2, 3], [4.0, 5, 6]], [[1.0], [2.0, 3]]):
        table = table_of(v=(Vector, [np.array(vector) for vector in vectors]))
        assert [each.tolist() for each in computed(table, double(table.v))] == [[2 * x for x in v] for v in vectors]
    assert shapes == [(2, 3), (2,)]


def test_none_needs_propagation_or_arrow():
    table = table_of(n=(int | None, [1, None, 3]))
    with pytest.raises(TypeError, match=r"argument 1 of .* is int \| None.*propagate_none"):
        table.select(m=on_numpy(np.negative, int)(table.n))
    assert computed(table, on_numpy(np.negative, int, propagate_none=True)(table.n)) == [-1, None, -3]
    fill = pw.udf(lambda n, by: pc.coalesce(pa.array(n), pl.Series(by).to_arrow()), batch="arrow", return_type=int)
    assert computed(table, fill(table.n, by=7)) == [1, 7, 3]


def picky(n):
    if (n % 3001 == 7).any():
        raise ArithmeticError(f"{len(n)} unlucky")
    return n


def test_only_the_guilty_rows_fail():
    table = numbers(10_000)
    result = table.select(table.n, same=on_numpy(picky, int)(table.n))
    with pytest.raises(ArithmeticError, match=r"^1 unlucky"):
        rows(result)
    failed = sorted(n for n, same in rows(result, terminate_on_error=False) if same != n)
    assert failed == [7, 3008, 6009, 9010]
    guarded = table.select(n=pw.fill_error(on_numpy(picky, int)(table.n), -1))
    assert (pl.DataFrame(guarded)["n"] == -1).sum() == 4


def test_a_row_that_is_an_error_already_is_left_out():
    table = numbers(5000)
    found = rows(table.select(m=on_numpy(np.negative, int)(table.n // table.n)), terminate_on_error=False)
    assert (found.count((-1,)), found.count((_engine.ERROR,))) == (4999, 1)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda n: n[1:], ValueError, "batch of 1 rows, and returned 0"),
        (lambda n: n.sum(), TypeError, "must return a list"),
        (lambda n: n / 3, TypeError, "expected int"),
        (lambda n: pa.array(["a"] * len(n)), TypeError, "declared int, but holds string"),
        (lambda n: pa.array([None] * len(n), pa.int64()), ValueError, "holds a null"),
        (lambda n: n.astype("uint64") + np.uint64(2**63), ValueError, "too large for an int"),
        (lambda n: n.sort(), ValueError, "read-only"),
    ],
)
def test_a_wrong_result_is_an_error(function, error, message):
    table = table_of(n=(int, [1, 2]))
    result = table.select(m=on_numpy(function, int)(table.n))
    with pytest.raises(error, match=message):
        rows(result)
    assert rows(result, terminate_on_error=False) == [(_engine.ERROR,)] * 2


def test_an_interrupt_is_not_retried():
    calls = []

    def interrupted(n):
        calls.append(len(n))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rows(numbers(8).select(m=on_numpy(interrupted, int)(pw.this.n)), terminate_on_error=False)
    assert calls == [8]


def test_mistakes_in_declaring():
    table = T("n\n1")
    with pytest.raises(ValueError, match='"numpy" or "arrow"'):
        pw.udf(abs, batch="pandas")
    with pytest.raises(ValueError, match="one row at a time"):
        on_numpy(abs, int, executor=pw.udfs.fully_async_executor())
    with pytest.raises(TypeError, match="return_type"):
        pw.udf(lambda n: n, batch="numpy")(table.n)
    with pytest.raises(TypeError, match="argument 1 of abs"):
        table.select(m=pw.udf(abs, batch="arrow", return_type=int)(pw.apply(lambda n: n, table.n)))


@pytest.mark.parametrize(("is_deterministic", "expected"), [(False, [1]), (True, [1, 1])])
def test_a_retraction_calls_only_a_deterministic_function(is_deterministic, expected):
    seen = []
    table = T("n | __time__ | __diff__\n1 | 2 | 1\n1 | 4 | -1")
    call = on_numpy(lambda n: seen.extend(n) or -n, int, deterministic=is_deterministic)(table.n)
    assert (changes_of(table.select(m=call)), seen) == ([((-1,), 2, 1), ((-1,), 4, -1)], expected)


def test_async_batches_overlap():
    meeting = []

    async def negate(n):
        meeting.append(len(n))
        while len(meeting) < 3:
            await asyncio.sleep(0)
        return -n

    call = on_numpy(negate, int, max_batch_size=4, executor=pw.udfs.async_executor(timeout=30))(pw.this.n)
    assert (pl.DataFrame(numbers(10).select(m=call))["m"].sum(), meeting) == (-45, [4, 4, 2])


@pytest.mark.parametrize("form", ["numpy", "arrow"])
def test_a_cache_knows_a_batch_by_its_values(form):
    calls = []
    same = pw.udf(
        lambda n: calls.append(len(n)) or n, batch=form, return_type=int, cache_strategy=pw.udfs.InMemoryCache()
    )
    for values in ([1, 2], [1, 2], [1, 3]):
        table = table_of(n=(int, values))
        assert computed(table, same(table.n)) == values
    assert calls == [2, 2]
