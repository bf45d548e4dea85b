"""Each reducer, and each shape of key."""

import pathway as pw

from ..case import CHANGING, STATIC, STREAM, Case, pl

r = pw.reducers


def _grouped(name: str, keys: str, values: str, ours, sql: str | None = None, polars=None, **options) -> Case:
    by = keys.split()
    return Case(
        name,
        f"{keys} {values}",
        lambda t: t.groupby(*(t[key] for key in by)).reduce(*(t[key] for key in by), v=ours(t)),
        sql and f"SELECT {', '.join(by)}, {sql} FROM t GROUP BY ALL",
        polars and (lambda t: t.group_by(by).agg(polars(pl.col))),
        **options,
    )


def _reducer(name: str, *arguments, **options) -> list[Case]:
    """In a thousand groups, and in groups of ten rows."""
    return [_grouped(f"{name}.{key}", key, *arguments, **options) for key in ("g", "many")]


def _by_key(name: str, keys: str, **options) -> Case:
    return _grouped(f"key_{name}", keys, "i", lambda t: r.sum(t.i), "sum(i)::BIGINT", lambda c: c.i.sum(), **options)


class _Total(pw.BaseCustomAccumulator):
    def __init__(self, total: int) -> None:
        self.total = total

    @classmethod
    def from_row(cls, row):
        return cls(row[0])

    def update(self, other) -> None:
        self.total += other.total

    def retract(self, other) -> None:
        self.total -= other.total

    def compute_result(self) -> int:
        return self.total


def _add(total: int | None, value: int) -> int:
    return (total or 0) + value


_APPENDING = STATIC + STREAM
_IN_PYTHON = {"share": 0.1, "is_race": False}

CASES = [
    *_reducer("count", "i", lambda t: r.count(), "count(*)", lambda c: pl.len()),
    *_reducer(
        "sum_int", "i", lambda t: r.sum(t.i), "sum(i)::BIGINT", lambda c: c.i.sum(), modes=STATIC + CHANGING + STREAM
    ),
    *_reducer("sum_float", "x", lambda t: r.sum(t.x), "sum(x)", lambda c: c.x.sum()),
    *_reducer("avg", "x", lambda t: r.avg(t.x), "avg(x)", lambda c: c.x.mean()),
    *_reducer("variance", "x", lambda t: r.variance(t.x, ddof=0), "var_pop(x)", lambda c: c.x.var(0)),
    *_reducer("median", "x", lambda t: r.median(t.x), "median(x)", lambda c: c.x.median()),
    *_reducer("max", "x", lambda t: r.max(t.x), "max(x)", lambda c: c.x.max()),
    *_reducer("min_str", "word", lambda t: r.min(t.word), "min(word)", lambda c: c.word.min()),
    *_reducer("argmax", "x i", lambda t: r.argmax(t.x, t.i), "arg_max(i, x)", lambda c: c.i.get(c.x.arg_max())),
    *_reducer("any", "i", lambda t: r.any(t.i), "any_value(i)", lambda c: c.i.first(), unchecked=("v",)),
    *_reducer("count_distinct", "i", lambda t: r.count_distinct(t.i), "count(DISTINCT i)", lambda c: c.i.n_unique()),
    *_reducer(
        "count_distinct_approximate",
        "i",
        lambda t: r.count_distinct_approximate(t.i),
        "approx_count_distinct(i)",
        unchecked=("v",),
        modes=STATIC,
    ),
    *_reducer("tuple", "i", lambda t: r.tuple(t.i), "list(i)", lambda c: c.i),
    *_reducer("sorted_tuple", "i", lambda t: r.sorted_tuple(t.i), "list_sort(list(i))", lambda c: c.i.sort()),
    _grouped("ndarray", "g", "x", lambda t: r.ndarray(t.x), "list(x)", lambda c: c.x, modes=STATIC),
    _grouped("stddev", "g", "i", lambda t: r.stddev(t.i, ddof=0), "stddev_pop(i)", lambda c: c.i.std(0), modes=STATIC),
    _grouped(
        "quantile",
        "one",
        "x",
        lambda t: r.quantile(t.x, 0.9),
        "quantile_cont(x, 0.9)",
        lambda c: c.x.quantile(0.9, "linear"),
    ),
    _grouped(
        "argmin", "skewed", "x i", lambda t: r.argmin(t.x, t.i), "arg_min(i, x)", lambda c: c.i.get(c.x.arg_min())
    ),
    _grouped("unique", "many", "one", lambda t: r.unique(t.one), "any_value(one)", lambda c: c.one.first()),
    _grouped(
        "earliest",
        "many",
        "i",
        lambda t: r.earliest(t.i),
        "first(i)",
        lambda c: c.i.first(),
        unchecked=("v",),
        modes=_APPENDING,
    ),
    _grouped(
        "latest",
        "many",
        "i",
        lambda t: r.latest(t.i),
        "last(i)",
        lambda c: c.i.last(),
        unchecked=("v",),
        modes=_APPENDING,
    ),
    _grouped(
        "max_optional",
        "g",
        "maybe_x",
        lambda t: r.max(t.maybe_x),
        "max(maybe_x)",
        lambda c: c.maybe_x.max(),
        modes=STATIC,
    ),
    _grouped(
        "count_distinct_str",
        "one",
        "name",
        lambda t: r.count_distinct(t.name),
        "count(DISTINCT name)",
        lambda c: c.name.n_unique(),
        modes=STATIC,
    ),
    _grouped("udf_reducer", "g", "i", lambda t: r.udf_reducer(_Total)(t.i), "sum(i)", **_IN_PYTHON),
    _grouped(
        "stateful_single",
        "g",
        "i",
        lambda t: pw.declare_type(int, r.stateful_single(_add)(t.i)),
        "sum(i)",
        modes=_APPENDING,
        **_IN_PYTHON,
    ),
    Case("whole_table", "x", lambda t: t.reduce(v=r.sum(t.x)), "SELECT sum(x) FROM t", lambda t: t.sum()),
    _by_key("distinct", "n"),
    _by_key("sparse", "sparse", modes=STATIC),
    _by_key("skewed", "skewed"),
    _by_key("composite", "g j word"),
    _by_key("two_ints", "g j", modes=STATIC),
    _by_key("optional", "maybe_g", modes=STATIC),
    _by_key("float", "price", modes=STATIC),
    _by_key("word", "word"),
    _by_key("distinct_str", "name", modes=STATIC),
    _by_key("url", "url", share=0.3),
    _by_key("long", "long", share=0.1, modes=STATIC),
]
