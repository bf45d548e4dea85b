"""Variances and quantiles, beside numpy and exact arithmetic."""

import math
import random
import statistics

import numpy as np
import pytest

import thalweg as pw
from helpers import T, changes_of, rows, table_of

R = pw.reducers


def reduced(values, reducer, hint=float):
    ((result,),) = rows(table_of(x=(hint, values)).reduce(result=reducer(pw.this.x)))
    return result


@pytest.mark.parametrize("hint", [int, float])
@pytest.mark.parametrize("retracts", [False, True])
def test_values_agree_with_numpy(hint, retracts):
    rng = random.Random(1)
    data = [(number, int(rng.expovariate(0.3)) % 12, hint(rng.gauss(50, 300))) for number in range(6000)]
    stream = [(*row, 2 * (row[0] % 5 * retracts), 1) for row in data]
    if retracts:
        stream += [(*row, 10 + 2 * (row[0] % 7), -1) for row in data if row[2] > 100]
        data = [row for row in data if row[2] <= 100]
    schema = pw.schema_builder(
        {"n": pw.column_definition(dtype=int, primary_key=True)}
        | {"key": pw.column_definition(dtype=int), "x": pw.column_definition(dtype=hint)}
    )
    t = pw.debug.table_from_rows(schema, stream if retracts else data, is_stream=retracts)
    fractions = [0, 0.1, 0.5, 0.99, 1]
    result = t.groupby(t.key).reduce(
        t.key,
        variance=R.variance(t.x),
        deviation=R.stddev(t.x, ddof=0),
        median=R.median(t.x),
        **{f"q{index}": R.quantile(t.x, q) for index, q in enumerate(fractions)},
    )
    found = rows(result)
    assert len(found) == 12
    for key, *close, q0, q1, q2, q3, q4 in found:
        values = [row[2] for row in data if row[1] == key]
        assert close == pytest.approx([np.var(values, ddof=1), np.std(values), np.median(values)], rel=1e-14)
        assert [q0, q1, q2, q3, q4] == np.quantile(values, fractions).tolist()


@pytest.mark.parametrize(
    "values",
    [
        [1e9 + 0.001, 1e9 + 0.002, 1e9 + 0.004],
        [2**63 - 1, 2**63 - 2, 2**63 - 4],
        [-(2**63)] * 9 + [2**63 - 1] * 9,
        [0.1] * 7,
        [1e300, -1e300, 5e-324, 0.0],
        [1e-300, 3e-300],
    ],
)
def test_a_deviation_is_exact_at_any_scale(values):
    assert reduced(values, R.stddev, type(values[0])) == pytest.approx(statistics.stdev(values), rel=3e-16, abs=0)


def test_what_was_retracted_leaves_no_trace():
    t = T("""
        id | x     | __time__ | __diff__
        1  | 0.25  | 2        | 1
        2  | 0.75  | 2        | 1
        3  | 1e200 | 4        | 1
        4  | inf   | 6        | 1
        3  | 1e200 | 8        | -1
        4  | inf   | 8        | -1
    """)
    shown = [row for row, _, diff in changes_of(t.reduce(v=R.variance(t.x), m=R.median(t.x))) if diff > 0]
    assert repr(shown) == "[(0.125, 0.5), (inf, 0.75), (nan, 5e+199), (0.125, 0.5)]"


def test_nan_and_too_few_values_give_nan():
    assert math.isnan(reduced([1.0, 2.0, math.nan], lambda x: R.quantile(x, 0)))
    assert math.isnan(reduced([1.0, 2.0, math.nan], R.variance))
    assert math.isnan(reduced([1.0], R.variance))
    assert math.isnan(reduced([1.0, 2.0], lambda x: R.stddev(x, ddof=2)))
    assert reduced([1.0], lambda x: R.variance(x, ddof=0)) == 0


def test_an_infinity_spoils_no_quantile():
    assert reduced([1.0, 2.0, math.inf], R.median) == 2
    assert reduced([1.0, math.inf], R.median) == math.inf
    assert reduced([-1.5e308, 1.5e308], R.median) == 0


def test_none_is_skipped():
    t = T("key | x\n1 | 2\n1 | None\n1 | 4\n2 | None")
    result = t.groupby(t.key).reduce(t.key, median=R.median(t.x), variance=R.variance(t.x), least=R.min(t.x))
    assert result.typehints()["median"] == result.typehints()["variance"] == float | None
    assert rows(result) == [(1, 3.0, 2.0, None), (2, None, None, None)]


def test_in_windows_and_on_their_results():
    t = T("time | x\n0 | 1\n1 | 3\n2 | 8\n3 | 10")
    windows = t.windowby(t.time, window=pw.temporal.sliding(hop=1, duration=3, origin=0)).reduce(
        start=pw.this._pw_window_start, median=R.median(pw.this.x), spread=R.variance(pw.this.x, ddof=0)
    )
    assert rows(windows) == [(0, 3.0, 26 / 3), (1, 8.0, 26 / 3), (2, 9.0, 1.0), (3, 10.0, 0.0)]
    windows += windows.lag(windows.start, windows.median)
    assert rows(windows.top_k(2, by=windows.median).select(pw.this.start, pw.this.lag_median)) == [(2, 8.0), (3, 9.0)]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda t: R.quantile(t.x, 50), ValueError, "q must be from 0 to 1"),
        (lambda t: R.quantile(t.x, math.nan), ValueError, "q must be from 0 to 1"),
        (lambda t: R.quantile(t.x, t.x), TypeError, "q must be a number"),
        (lambda t: R.variance(t.x, ddof=-1), ValueError, "ddof must be at least 0"),
        (lambda t: R.stddev(t.x, ddof=0.5), TypeError, "ddof must be an int"),
        (lambda t: R.median(t.name), TypeError, "median.*str"),
    ],
)
def test_mistakes(make, error, words):
    t = T("x | name\n1 | a")
    with pytest.raises(error, match=words):
        t.reduce(result=make(t))
