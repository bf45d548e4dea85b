"""What SQLite cannot vouch for: names, types, ids, mistakes, and syntax that it lacks."""

import pandas as pd
import pytest

import thalweg as pw
from helpers import T, follow, ids, rows


@pytest.fixture
def tables():
    return {
        "t": T("k | a | s\n1 | 10 | x\n2 | | y\n3 | 30 | x"),
        "u": T("k | b\n1 | 5\n4 | 20\n | 40"),
    }


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("7 / 2", 3.5),
        ("-7 DIV 2", -4),
        ("-7 % 2", 1),
        ("-9223372036854775808", -(2**63)),
        ("POWER(2, -1) + SQRT(16)", 4.5),
        ("FLOOR(-1.5) * 10 + CEIL(1.2)", -18.0),
        ("ROUND(2.345, 1)", 2.3),
        ("ROUND(-0.125, 2)", -0.13),
        ("ROUND(25, -1) + ROUND(-7, 1)", 23),
        ("GREATEST(1, NULL, 3, 2) * 10 + LEAST(NULL, 2, 4)", 32),
        ("IF(1 > 2, 'a', 'b') || 1 || TRUE", "b1true"),
        ("CONCAT('a', NULL, 2)", "a2"),
        ("UPPER(LEFT('abc', 2)) || LOWER(RIGHT('ABC', 1)) || RIGHT('d', 0) || REVERSE('xy')", "ABcyx"),
        ("REPLACE('ab', '', 'x')", "ab"),
        ("POSITION('c' IN 'abc')", 3),
        ("'Été' ILIKE 'é_É' AND STARTS_WITH('ab', 'a') AND NOT ENDS_WITH('ab', 'a')", True),
        ("CAST('false' AS BOOLEAN)", False),
        ("CAST(12345 AS VARCHAR(2))", "12"),
        ("TRY_CAST('x' AS INT)", None),
        ("'12'::BIGINT", 12),
        ("CASE WHEN 0 <> 0 THEN 1 / 0 ELSE 2 END", 2.0),
        ("DATE '2024-02-28' + INTERVAL '2' DAY", pd.Timestamp("2024-03-01")),
        ("CAST(TIMESTAMP '2024-02-28 13:00' AS DATE) = '2024-02-28'", True),
        ("YEAR(DATE '2024-02-28') + EXTRACT(HOUR FROM TIMESTAMPTZ '2024-02-28 13:00+01:00')", 2036),
    ],
)
def test_expressions(expression, value):
    ((found,),) = rows(pw.sql(f"SELECT {expression}"))
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT k, a > ALL (SELECT b FROM u WHERE b < 40) FROM t", [(1, False), (2, None), (3, True)]),
        ("SELECT k, k < ANY (SELECT k FROM u WHERE b <> 20) FROM t", [(1, None), (2, None), (3, None)]),
        ("SELECT k, a = ALL (SELECT b FROM u WHERE u.k = t.k) FROM t", [(1, False), (2, True), (3, True)]),
        ("SELECT k FROM t WHERE k NOT IN (SELECT k FROM u)", []),
        ("SELECT * FROM t FULL JOIN u USING (k) WHERE k > 2", [(3, 30, "x", None), (4, None, None, 20)]),
        ("SELECT k, b FROM t NATURAL JOIN u", [(1, 5)]),
        ("SELECT x.k, y.b FROM t x, u y, u z WHERE y.k = z.k AND z.k = x.k", [(1, 5)]),
        ("SELECT t.k, u.b FROM (t JOIN u ON t.k = u.k) JOIN t AS again ON again.id = t.id", [(1, 5)]),
        ("SELECT s, SUM(k) AS k FROM t GROUP BY ALL HAVING k > 3", [("x", 4)]),
        ("SELECT k % 2 AS odd, COUNT_IF(a > 10) FROM t GROUP BY odd", [(0, 0), (1, 1)]),
        ("SELECT s, BOOL_AND(a > 10), BOOL_OR(a > 10) FROM t GROUP BY s", [("x", False, True), ("y", None, None)]),
        ("SELECT s, (SELECT COUNT(*) FROM t i WHERE i.s < o.s) FROM t o GROUP BY s", [("x", 0), ("y", 2)]),
        ("SELECT * EXCEPT (k, a) FROM T WHERE A IS NULL; -- note", [("y",)]),
        ("SELECT n, m FROM (VALUES (1, 'a'), (-2, NULL)) AS v (n, m)", [(-2, None), (1, "a")]),
        ("WITH t (n) AS (SELECT k FROM t), w AS (SELECT MAX(n) FROM t) SELECT * FROM w", [(3,)]),
        ("SELECT k, b FROM u WHERE k = 1 UNION SELECT b, k FROM u WHERE k = 1", [(1, 5), (5, 1)]),
        ("SELECT * FROM u WHERE k = 1 UNION SELECT * FROM (SELECT b, k FROM u) WHERE k = 1", [(1, 5)]),
        ("SELECT COUNT(*), SUM(a), COALESCE(MAX(k), -1) FROM t WHERE k > 9", [(0, None, -1)]),
        ("SELECT SUM(k) FROM t WHERE k > 9", []),
    ],
)
def test_queries(tables, query, expected):
    assert rows(pw.sql(query, **tables)) == expected


@pytest.mark.parametrize(
    ("query", "hints"),
    [
        ("SELECT K, k + a, a IS NULL AS gap FROM t", {"k": int, "_col_1": int | None, "gap": bool}),
        ("SELECT a, COALESCE(a, 0.5) AS b FROM t WHERE a IS NOT NULL", {"a": int, "b": float}),
        ("SELECT SUM(k) AS n, MIN(s) AS s, AVG(a) AS a FROM t", {"n": int, "s": str, "a": float | None}),
        ("SELECT * FROM t JOIN u ON t.k = u.k", {"k": int, "a": int | None, "s": str, "b": int}),
        ("SELECT * FROM u, u AS w", {"k": int | None, "b": int, "k_1": int | None, "b_1": int}),
    ],
)
def test_names_and_types(tables, query, hints):
    assert list(pw.sql(query, **tables).typehints().items()) == list(hints.items())


def test_ids_are_those_of_the_same_calls_on_tables(tables):
    t, u = tables.values()
    assert rows(t.select(t.k, pw.sql("SELECT k + 1 AS next FROM t", t=t).next)) == [(1, 2), (2, 3), (3, 4)]
    assert ids(pw.sql("SELECT k FROM t WHERE k < (SELECT MAX(k) FROM t)", t=t)) == ids(t.filter(t.k < 3))
    assert ids(pw.sql("SELECT s FROM t GROUP BY s", t=t)) == ids(t.groupby(t.s).reduce())
    assert ids(pw.sql("SELECT COUNT(*) FROM t", t=t)) == ids(t.reduce())
    assert ids(pw.sql("SELECT a FROM t LEFT JOIN u ON t.k = u.k", **tables)) == ids(t.join_left(u, t.k == u.k).select())


def test_a_count_returns_to_zero():
    changes = follow(pw.sql("SELECT COUNT(*) FROM t", t=T("a | __time__ | __diff__\n1 | 0 | 1\n1 | 2 | -1")))
    pw.run()
    assert changes == [((1,), 0, 1), ((1,), 2, -1), ((0,), 2, 1)]


def test_a_subquery_for_one_value_must_not_have_two(tables):
    with pytest.raises(Exception, match="unique"):
        rows(pw.sql("SELECT (SELECT b FROM u) FROM t", **tables))


def test_long_queries(tables):
    cases = " ".join(f"WHEN k = {n} THEN {n + 1}" for n in range(500))
    alternatives = " OR ".join(f"k = {n}" for n in range(3, 2000))
    assert rows(pw.sql(f"SELECT CASE {cases} END FROM t WHERE {alternatives}", **tables)) == [(4,)]


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("SELECT k FROM t ORDER BY k", NotImplementedError, "ORDER BY k"),
        ("SELECT k FROM t LIMIT 1", NotImplementedError, "LIMIT 1"),
        ("SELECT SUM(k) OVER () FROM t", NotImplementedError, "window functions"),
        ("SELECT SUM(DISTINCT k) FROM t", NotImplementedError, r"SUM\(DISTINCT k\)"),
        ("SELECT k,\n SOUNDEX(s) FROM t", NotImplementedError, r"SOUNDEX\(s\)` \(line 2"),
        ("SELECT s FROM t GROUP BY ROLLUP (s)", NotImplementedError, "ROLLUP"),
        ("SELECT DISTINCT ON (s) k FROM t", NotImplementedError, "ON"),
        ("SELECT CAST(k AS DECIMAL(5, 2)) FROM t", NotImplementedError, "the type DECIMAL"),
        ("SELECT k FROM t EXCEPT ALL SELECT k FROM u", NotImplementedError, "EXCEPT ALL"),
        ("SELECT a FROM t ANTI JOIN u ON t.k = u.k", NotImplementedError, "ANTI JOIN"),
        ("WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r", NotImplementedError, "RECURSIVE"),
        ("SELECT (SELECT MAX(t.a) FROM u) FROM t", NotImplementedError, "only an outer query's"),
        ("DELETE FROM t", NotImplementedError, "DELETE"),
        ("SELECT k FROM\nt WHERE (k", ValueError, "line 2"),
        ("SELECT 'open", ValueError, "left open"),
        ("SELECT 1; SELECT 2", ValueError, "2 statements"),
        ("SELECT z FROM t", KeyError, "no column 'z'"),
        ('SELECT "K" FROM t', KeyError, "no column .*K"),
        ("SELECT k FROM w", KeyError, "no table `w`"),
        ("SELECT u.b FROM t", KeyError, "no table is named 'u' here"),
        ("SELECT k FROM t, u", ValueError, "ambiguous"),
        ("SELECT 1 FROM t, t", ValueError, "another name"),
        ("SELECT k, COUNT(*) FROM t GROUP BY s", ValueError, "`k` .* varies within a group"),
        ("SELECT k FROM t WHERE SUM(k) > 1", ValueError, "belongs in SELECT or HAVING"),
        ("SELECT k FROM t UNION SELECT * FROM u", ValueError, "1 columns and the other 2"),
        ("SELECT DATE 'today'", ValueError, "is not a DateTimeNaive"),
        ("SELECT 1 + (k + s) FROM t", TypeError, r"in `k \+ s`.*\(int, str\)"),
        ("SELECT k FROM t WHERE k", TypeError, "must be a bool"),
        ("SELECT SUM(s) FROM t", TypeError, r"SUM\(s\).*numbers"),
        ("SELECT a FROM t JOIN u ON s = b", TypeError, r"\(str, int\)"),
        ("SELECT k FROM t UNION SELECT s FROM t", TypeError, "int on one side and str"),
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, ValueError, "too deeply", id="deep"),
        pytest.param("SELECT " + "SIGN(" * 15 + "k" + ")" * 15 + " FROM t", ValueError, "operations", id="doubling"),
    ],
)
def test_mistakes(tables, query, error, words):
    with pytest.raises(error, match=words):
        pw.sql(query, **tables)
