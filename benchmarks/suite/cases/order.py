"""Operations on the order of rows, in one instance, in a thousand, and in instances of ten rows."""

import pathway as pw

from ..case import STATIC, STREAM, Case, pl


def _neighbour(name: str, key: str, ours, sql: str, polars, **options) -> Case:
    return Case(
        f"{name}.{key}",
        f"{key} n x",
        lambda t: t.select(t.x, v=ours(t, t[key])),
        f"SELECT x, {sql} OVER (PARTITION BY {key} ORDER BY n) FROM t",
        lambda t: t.select("x", v=polars(pl.col.x).over(key, order_by="n")),
        **options,
    )


def _lag(key: str) -> Case:
    return _neighbour("lag", key, lambda t, by: t.lag(t.n, t.x, instance=by).lag_x, "lag(x)", lambda x: x.shift())


def _top_k(key: str) -> Case:
    return Case(
        f"top_k.{key}",
        f"{key} x",
        lambda t: t.top_k(3, by=t.x, instance=t[key]),
        f"SELECT {key}, unnest(max(x, 3)) FROM t GROUP BY {key}",
        lambda t: t.group_by(key).agg(pl.col.x.top_k(3)).explode("x"),
    )


def _sort(name: str, column: str, **options) -> Case:
    return Case(
        f"sort_{name}",
        f"{column} x",
        lambda t: t.select(t.x, v=t.ix(t.sort(t[column]).prev, optional=True).x),
        f"SELECT x, lag(x) OVER (ORDER BY {column}) FROM t",
        lambda t: t.sort(column).select("x", v=pl.col.x.shift()),
        **options,
    )


CASES = [
    *map(_lag, ("one", "g", "many")),
    *map(_top_k, ("one", "g", "many")),
    _neighbour(
        "lead",
        "g",
        lambda t, by: t.lead(t.n, t.x, n=5, instance=by).lead_x,
        "lead(x, 5)",
        lambda x: x.shift(-5),
        modes=STATIC,
    ),
    _neighbour("diff", "g", lambda t, by: t.diff(t.n, t.x, instance=by).diff_x, "x - lag(x)", lambda x: x.diff()),
    _sort("int", "n", share=0.5),
    _sort("str", "name", share=0.5, modes=STATIC),
    Case(
        "interpolate",
        "n maybe_x",
        lambda t: t.interpolate(t.n, t.maybe_x),
        polars=lambda t: t.sort("n").select("n", pl.col.maybe_x.interpolate_by("n").forward_fill().backward_fill()),
        share=0.2,
    ),
    Case(
        "deduplicate",
        "g i",
        lambda t: t.deduplicate(value=t.i, instance=t.g, acceptor=lambda new, old: new > old),
        "SELECT g, max(i) FROM t GROUP BY g",
        modes=STATIC + STREAM,
        is_race=False,
    ),
    Case(
        "argmax_rows",
        "many x i",
        lambda t: pw.utils.filtering.argmax_rows(t, t.many, what=t.x),
        "SELECT many, max(x), arg_max(i, x) FROM t GROUP BY many",
        modes=STATIC,
    ),
]
