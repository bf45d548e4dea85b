"""`top_k`, `lag` and `lead`, and SQL's statistics and LIMIT, beside DuckDB."""

import random

import duckdb
import pyarrow as pa
import pytest

import thalweg as pw
from helpers import T, changes_of, ids, rows, table_of


@pytest.fixture(scope="module")
def columns():
    rng = random.Random(2)
    count = 3000
    return {
        "n": (int, rng.sample(range(count), count)),
        "k": (int, [rng.choice([0, 0, 0, rng.randrange(40)]) for _ in range(count)]),
        "x": (float | None, [rng.choice([None, rng.randrange(9) / 2, rng.gauss(0, 9)]) for _ in range(count)]),
        "s": (str, [f"a long shared start {rng.randrange(50)}" for _ in range(count)]),
    }


def in_duckdb(query, columns):
    with duckdb.connect(config={"threads": 1, "default_null_order": "nulls_first_on_asc_last_on_desc"}) as connection:
        connection.register("t", pa.table({name: values for name, (_, values) in columns.items()}))
        return sorted(connection.execute(query).fetchall(), key=repr)


@pytest.mark.parametrize(
    ("k", "by", "descending"), [(3, "xn", True), (70, "xn", False), (5, "sxn", True), (0, "n", True)]
)
def test_top_k_agrees_with_duckdb(columns, k, by, descending):
    t = table_of(**columns)
    order = ", ".join(f"{name} {'DESC' if descending else 'ASC'} NULLS LAST" for name in by)
    expected = in_duckdb(f"FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY {order}) <= {k}", columns)
    assert rows(t.top_k(k, by=[t[name] for name in by], instance=t.k, descending=descending)) == expected


@pytest.mark.parametrize("n", [1, 100])
def test_lag_and_lead_agree_with_duckdb(columns, n):
    t = table_of(**columns)
    result = t.select(t.n) + t.lag(t.n, t.x, t.s, n=n, instance=t.k) + t.lead(t.n, t.k, n=n)
    lags = f"lag(x, {n}) OVER w, lag(s, {n}) OVER w, lead(k, {n}) OVER (ORDER BY n)"
    assert rows(result) == in_duckdb(f"SELECT n, {lags} FROM t WINDOW w AS (PARTITION BY k ORDER BY n)", columns)
    assert result.typehints() == {"n": int, "lag_x": float | None, "lag_s": str | None, "lead_k": int | None}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n FROM t ORDER BY x, s DESC, n LIMIT 1100",
        "SELECT n, x AS k FROM t ORDER BY k DESC NULLS FIRST, 1 LIMIT 7 OFFSET 1000",
        "SELECT n + 1 AS m FROM t ORDER BY -m OFFSET 2995",
        "SELECT * FROM t ORDER BY x NULLS LAST, n FETCH FIRST 4 ROWS ONLY",
        "SELECT k FROM t GROUP BY k ORDER BY SUM(n) DESC, k LIMIT 5",
        "SELECT DISTINCT k % 7 FROM t ORDER BY k % 7 DESC LIMIT 2",
        "SELECT k FROM t UNION SELECT n FROM t WHERE n > 2990 ORDER BY k DESC LIMIT 12",
        "(SELECT n FROM t ORDER BY n LIMIT 2) UNION ALL (SELECT n FROM t ORDER BY n DESC LIMIT 1)",
        "WITH a AS (SELECT n, k FROM t ORDER BY n LIMIT 50) SELECT n FROM a ORDER BY k DESC, n LIMIT 3",
        "SELECT n, (SELECT u.n FROM t u WHERE u.k = t.k ORDER BY u.n LIMIT 1 OFFSET 1) FROM t WHERE n < 30",
        "SELECT n FROM t ORDER BY n LIMIT 0",
        "SELECT k, MEDIAN(x), QUANTILE_CONT(n, 0.9), VAR_POP(x), STDDEV_POP(n) FROM t WHERE n < 200 GROUP BY k",
        "SELECT k, VARIANCE(x), VAR_SAMP(n), STDDEV(x), STDDEV_SAMP(n) FROM t WHERE n < 200 GROUP BY k",
        "SELECT PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY x DESC) FILTER (WHERE k > 0) FROM t",
        "SELECT MEDIAN(x), STDDEV(n) FROM t WHERE n < 0",
    ],
)
def test_sql_agrees_with_duckdb(columns, query):
    expected = [
        tuple(pytest.approx(each, rel=1e-12) if type(each) is float else each for each in row)
        for row in in_duckdb(query, columns)
    ]
    assert rows(pw.sql(query, t=table_of(**columns))) == expected


@pytest.mark.parametrize("descending", [True, False])
def test_ties_go_to_the_smaller_id(descending):
    t = table_of(x=(int, [7] * 30))
    least = sorted(pw.debug.table_to_dicts(t)[0])[:4]
    assert ids(t.top_k(4, by=t.x, descending=descending)) == sorted(map(str, least))


def test_the_result_is_a_subset():
    t = T("name | x\na | 1\nb | 3")
    top = t.select(t.x).top_k(1, by=-pw.this.x)
    assert rows(t.restrict(top)) == [("a", 1)]


def test_a_retraction_lets_the_next_row_in():
    t = T("id | x | __time__ | __diff__\n1 | 5 | 2 | 1\n2 | 3 | 2 | 1\n3 | 9 | 4 | 1\n1 | 5 | 6 | -1\n3 | 9 | 8 | -1")
    expected = [((5,), 2, 1), ((5,), 4, -1), ((9,), 4, 1), ((9,), 8, -1), ((3,), 8, 1)]
    assert changes_of(t.top_k(1, by=t.x)) == expected


def test_a_late_row_revises_its_neighbours():
    t = T("time | price | __time__\n1 | 10 | 2\n3 | 30 | 2\n4 | 40 | 2\n2 | 20 | 4")
    t += t.lag(t.time, t.price)
    assert changes_of(t)[3:] == [((3, 30, 10), 4, -1), ((2, 20, 10), 4, 1), ((3, 30, 20), 4, 1)]


def test_a_column_keeps_the_name_of_a_method():
    t = T("lag | lead | top_k\n1 | 2 | 3\n4 | 5 | 6")
    assert rows(t.select(t.lag, pw.this.lead, t.slice.top_k)) == [(1, 2, 3), (4, 5, 6)]
    assert rows(pw.Table.top_k(t, 1, by=t.top_k)) == [(4, 5, 6)]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda t: t.top_k(-1, by=t.x), ValueError, "k must be at least 0"),
        (lambda t: t.top_k(1, by="x"), TypeError, "by must be an expression"),
        (lambda t: t.top_k(1, by=[]), TypeError, "by must be an expression"),
        (lambda t: t.lag(t.x, t.x, n=0), ValueError, "n must be at least 1"),
        (lambda t: t.lead(t.x, t.x + 1), TypeError, "lead takes columns"),
        (
            lambda t: rows(pw.iterate(lambda t: t.top_k(1, by=t.x), t=pw.iterate_universe(t))),
            ValueError,
            "inside a loop",
        ),
        (lambda t: pw.sql("SELECT x FROM t ORDER BY 2 LIMIT 1", t=t), ValueError, "from 1 to 1"),
        (lambda t: pw.sql("SELECT x FROM t ORDER BY x LIMIT -1", t=t), ValueError, "at least 0"),
        (lambda t: pw.sql("SELECT x FROM t ORDER BY x LIMIT 5 PERCENT", t=t), NotImplementedError, "PERCENT"),
        (lambda t: pw.sql("SELECT DISTINCT x FROM t ORDER BY -x LIMIT 1", t=t), ValueError, "only the outputs"),
        (lambda t: pw.sql("SELECT MEDIAN(DISTINCT x) FROM t", t=t), NotImplementedError, "DISTINCT"),
        (lambda t: pw.sql("SELECT QUANTILE_CONT(x, 2) FROM t", t=t), ValueError, "from 0 to 1"),
    ],
)
def test_mistakes(make, error, words):
    with pytest.raises(error, match=words):
        make(T("x\n1"))
