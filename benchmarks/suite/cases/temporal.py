"""Windows, temporal joins and behaviors, on events of a thousand users that come a little out of order."""

import pathway as pw

from ..case import CHANGING, STATIC, STREAM, STREAM_COMMITS, Case, pl
from ..data import Rows

w = pw.temporal
_EVENTS = "t g i"
_SIDES = (Rows("t g x"), Rows("t g y"))
_CUTOFF = w.common_behavior(cutoff=50_000)
_NEAR = w.interval(-10_000, 0)
_IS_NEAR = "t.g = u.g AND u.t BETWEEN t.t - 10000 AND t.t"
_ASOF = "SELECT x, y FROM t ASOF LEFT JOIN u ON t.g = u.g AND t.t >= u.t"
_WATERMARK = "(SELECT max(t.t) FROM t)"
_TUMBLING = "SELECT count(*), max(i) FROM t GROUP BY g, t // 600000"
_SESSIONS = """SELECT count(*), max(i) FROM (
    SELECT g, i, sum(starts) OVER (PARTITION BY g ORDER BY t) AS session FROM (
        SELECT *, coalesce(t - lag(t) OVER (PARTITION BY g ORDER BY t) >= 25000, true)::INT AS starts FROM t
    )) GROUP BY g, session"""


def _windows(name: str, window, sql: str | None, polars=None, behavior=None, **options) -> Case:
    def ours(t):
        grouped = t.windowby(t.t, window=window, instance=t.g, behavior=behavior)
        return grouped.reduce(count=pw.reducers.count(), i=pw.reducers.max(pw.this.i))

    return Case(name, _EVENTS, ours, sql, polars, **{"modes": STREAM if behavior else STATIC + CHANGING} | options)


def _sliding(depth: int) -> str:
    return f"SELECT count(*), max(i) FROM t, range({depth}) GROUP BY g, t // 600000 - range"


def _joined(name: str, method: str, arguments: tuple, sql: str, polars=None, behavior=None, **options) -> Case:
    def ours(t, u):
        keywords = {"behavior": behavior} if behavior else {}
        return getattr(t, method)(u, t.t, u.t, *arguments, t.g == u.g, **keywords).select(t.x, u.y)

    return Case(
        name, _SIDES, ours, sql, polars, **{"share": 0.5, "modes": STREAM if behavior else STATIC + CHANGING} | options
    )


def _intervals_over(t):
    window = w.intervals_over(at=t.filter(t.t % 10_000 == 0).t, lower_bound=-20_000, upper_bound=0, is_outer=False)
    return t.windowby(t.t, window=window).reduce(count=pw.reducers.count())


def _not_forgotten(t):
    """The last commit does not count towards forgetting."""
    return t.filter(pl.col.t + 50_000 > pl.col.t.head(pl.len() * (STREAM_COMMITS - 1) // STREAM_COMMITS).max())


CASES = [
    _windows(
        "tumbling",
        w.tumbling(600_000),
        _TUMBLING,
        lambda t: t.group_by("g", pl.col.t // 600_000).agg(pl.len(), pl.col.i.max()).drop("g", "t"),
    ),
    _windows("tumbling_cutoff", w.tumbling(600_000), _TUMBLING, behavior=_CUTOFF),
    _windows(
        "tumbling_exactly_once",
        w.tumbling(600_000),
        f"{_TUMBLING} HAVING (t // 600000 + 1) * 600000 + 10000 <= {_WATERMARK}",
        behavior=w.exactly_once_behavior(10_000),
    ),
    _windows("sliding_5", w.sliding(600_000, ratio=5), _sliding(5)),
    _windows("sliding_5_cutoff", w.sliding(600_000, ratio=5), _sliding(5), behavior=_CUTOFF),
    _windows("sliding_100", w.sliding(600_000, ratio=100), _sliding(100), share=0.1),
    _windows("session", w.session(max_gap=25_000), _SESSIONS),
    _windows("session_cutoff", w.session(max_gap=25_000), _SESSIONS, behavior=_CUTOFF),
    _windows(
        "session_predicate", w.session(predicate=lambda a, b: b - a < 25_000), _SESSIONS, share=0.2, is_race=False
    ),
    Case(
        "intervals_over",
        _EVENTS,
        _intervals_over,
        "SELECT count(*) FROM t, t AS a WHERE a.t % 10000 = 0 AND t.t BETWEEN a.t - 20000 AND a.t GROUP BY a.t",
        share=0.5,
    ),
    _joined("interval_join", "interval_join", (_NEAR,), f"SELECT x, y FROM t JOIN u ON {_IS_NEAR}", share=0.2),
    _joined(
        "interval_join_outer",
        "interval_join_outer",
        (_NEAR,),
        f"SELECT x, y FROM t FULL JOIN u ON {_IS_NEAR}",
        share=0.2,
    ),
    _joined(
        "interval_join_cutoff",
        "interval_join",
        (_NEAR,),
        f"SELECT x, y FROM t JOIN u ON {_IS_NEAR}",
        behavior=_CUTOFF,
        share=0.2,
    ),
    _joined(
        "asof_join",
        "asof_join_left",
        (),
        _ASOF,
        lambda t, u: t.sort("t").join_asof(u.sort("t"), on="t", by="g", check_sortedness=False).select("x", "y"),
    ),
    _joined("asof_join_cutoff", "asof_join_left", (), _ASOF, behavior=w.common_behavior(cutoff=300_000)),
    _joined(
        "window_join",
        "window_join",
        (w.tumbling(10_000),),
        "SELECT x, y FROM t JOIN u ON t.g = u.g AND t.t // 10000 = u.t // 10000",
    ),
    Case(
        "asof_now_join",
        (Rows("ref x"), Rows("n y")),
        lambda t, u: t.asof_now_join(u, t.ref == u.n).select(t.x, u.y),
        "SELECT x, y FROM t JOIN u ON ref = n",
        modes=(*STATIC, "backfill"),
    ),
    Case("buffer", _EVENTS, lambda t: t.buffer(t.t, 50_000), f"FROM t WHERE t + 50000 <= {_WATERMARK}", modes=STREAM),
    Case("forget", _EVENTS, lambda t: t.forget(t.t, 50_000), polars=_not_forgotten, modes=STREAM),
    Case("ignore_late", _EVENTS, lambda t: t.ignore_late(t.t, 50_000), "FROM t", modes=STREAM),
]
