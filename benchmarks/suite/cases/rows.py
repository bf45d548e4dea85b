"""Filters, unions, streams of changes, and large plans."""

import functools

import pathway as pw

from ..case import STATIC, STREAM, Case, pl
from ..data import Rows

_WIDE = " ".join(f"x{number}" for number in range(100))
_PLAN = {"share": 0.02, "modes": (*STATIC, "commit")}


def _filter(name: str, columns: str, limit: float = 0.5, **options) -> Case:
    return Case(
        f"filter_{name}",
        f"x {columns}",
        lambda t: t.filter(t.x < limit),
        f"FROM t WHERE x < {limit}",
        lambda t: t.filter(pl.col.x < limit),
        **{"modes": STATIC} | options,
    )


def _chain(step, length: int = 1000):
    return lambda t: functools.reduce(step, range(length), t)


def _branches(t):
    return pw.Table.concat_reindex(*(t.filter(t.g == number) for number in range(1000)))


def _regrouped(t, _):
    return t.groupby(t.g).reduce(t.g, i=pw.reducers.sum(t.i))


def _rejoined(t, _):
    other = t.copy()
    return t.join(other, t.n == other.n).select(t.n, i=other.i + 1)


def _with_rejected_rows(t):
    pw.io.null.write(pw.rejected_rows())
    return t.select(v=t.i // t.j)


CASES = [
    Case("copy", "i x word", lambda t: t, "FROM t", is_race=False, modes=STATIC),
    _filter("numbers", "i y", modes=Case.modes),
    _filter("few_pass", "i y", 0.01),
    _filter("optional", "maybe_g maybe_x"),
    _filter("text", "word name"),
    _filter("long", "long", share=0.1),
    _filter("wide", _WIDE, share=0.05),
    Case(
        "split",
        "x i",
        lambda t: pw.Table.concat(*t.split(t.x < 0.5)),
        "FROM t WHERE x < 0.5 UNION ALL FROM t WHERE x >= 0.5",
    ),
    Case("concat_reindex", (Rows("i x"), Rows("i x")), lambda t, u: t.concat_reindex(u), "FROM t UNION ALL FROM u"),
    Case(
        "remove_errors", "i j", lambda t: t.select(v=t.i // t.j).remove_errors(), "SELECT i // j FROM t", modes=STATIC
    ),
    Case("rejected_rows", "i j", _with_rejected_rows, "SELECT i // j FROM t", modes=STREAM),
    Case(
        "to_stream_and_back",
        "i x",
        lambda t: t.to_stream().stream_to_table(pw.this.is_upsert).select(pw.this.i, pw.this.x),
        "FROM t",
        is_race=False,
    ),
    Case(
        "sql",
        "g x",
        lambda t: pw.sql("SELECT g, SUM(x) AS v FROM t WHERE x > 0.5 GROUP BY g", t=t),
        "SELECT g, sum(x) FROM t WHERE x > 0.5 GROUP BY g",
        modes=STATIC,
    ),
    Case(
        "plan_1000_selects",
        "i",
        _chain(lambda t, n: t.select(i=t.i + n)),
        None,
        _chain(lambda t, n: t.select(pl.col.i + n)),
        **_PLAN,
    ),
    Case(
        "plan_1000_filters",
        "i",
        _chain(lambda t, n: t.filter(t.i != n)),
        None,
        _chain(lambda t, n: t.filter(pl.col.i != n)),
        **_PLAN,
    ),
    Case(
        "plan_1000_branches",
        "g i",
        _branches,
        None,
        lambda t: pl.concat(t.filter(pl.col.g == n) for n in range(1000)),
        **_PLAN,
    ),
    Case(
        "plan_200_groups",
        "g i",
        _chain(_regrouped, 200),
        None,
        _chain(lambda t, _: t.group_by("g").agg(pl.col.i.sum()), 200),
        **_PLAN,
    ),
    Case("plan_50_joins", "n i", _chain(_rejoined, 50), "SELECT n, i + 50 FROM t", is_race=False, **_PLAN),
]
