"""Joins by equal keys."""

import pathway as pw

from ..case import STATIC, Case, pl
from ..data import Rows


def _join(name: str, left: str, right: str, how: str = "inner", right_share: float = 1, **options) -> Case:
    """`left` and `right` are the keys of each side."""
    pairs = list(zip(left.split(), right.split(), strict=True))
    kind = "full" if how == "outer" else how
    condition = " AND ".join(f"t.{a} IS NOT DISTINCT FROM u.{b}" for a, b in pairs)
    return Case(
        name,
        (Rows(f"{left} x"), Rows(f"{right} y", right_share)),
        lambda t, u: t.join(u, *(t[a] == u[b] for a, b in pairs), how=pw.JoinMode[how.upper()]).select(t.x, u.y),
        f"SELECT x, y FROM t {kind} JOIN u ON {condition}",
        lambda t, u: t.join(u, left_on=left.split(), right_on=right.split(), how=kind, nulls_equal=True).select(
            "x", "y"
        ),
        **options,
    )


CASES = [
    _join("inner", "ref", "n"),
    _join("left", "ref", "n", "left", 0.5),
    _join("right", "ref", "n", "right", modes=STATIC),
    _join("outer", "ref", "n", "outer", 0.5),
    _join("small_right", "g", "n", right_share=0.001),
    _join("small_left", "n", "ref", right_share=100, share=0.01),
    _join("skewed", "skewed", "n"),
    _join("sparse", "sparse", "sparse", modes=STATIC),
    _join("many_to_many", "many", "many", share=0.2),
    _join("composite", "many j", "many j"),
    _join("str", "name", "name"),
    _join("url", "url", "url", share=0.3, modes=STATIC),
    _join("optional", "maybe_g", "n", "left", 0.001, modes=STATIC),
    _join("cross", "one", "one", right_share=0.01, share=0.01, modes=STATIC),
    Case(
        "then_group",
        (Rows("many x"), Rows("n word", 0.1)),
        lambda t, u: (
            t.join(u, t.many == u.n)
            .select(u.word, t.x)
            .groupby(pw.this.word)
            .reduce(pw.this.word, x=pw.reducers.sum(pw.this.x))
        ),
        "SELECT word, sum(x) FROM t JOIN u ON many = n GROUP BY word",
        lambda t, u: t.join(u, left_on="many", right_on="n").group_by("word").agg(pl.col.x.sum()),
    ),
    Case(
        "text_payload",
        (Rows("ref word"), Rows("n long")),
        lambda t, u: t.join(u, t.ref == u.n).select(t.word, u.long),
        "SELECT word, long FROM t JOIN u ON ref = n",
        lambda t, u: t.join(u, left_on="ref", right_on="n").select("word", "long"),
        share=0.1,
    ),
]
