"""Operations that match rows by id, on tables with a primary key."""

from ..case import STATIC, Case, pl
from ..data import Rows

_ALL, _HALF = Rows("n x", key="n"), Rows("n x", 0.5, key="n")
_LOOKUP = (Rows("ref y"), _ALL)
_SUMS = (
    "SELECT x + y FROM t JOIN u ON ref = n",
    lambda t, u: t.join(u, left_on="ref", right_on="n").select(pl.col.x + pl.col.y),
)
_SEMI = ("FROM u SEMI JOIN t USING (n)", lambda t, u: u.join(t, on="n", how="semi"))
_UPDATE = ("FROM t UNION ALL FROM u ANTI JOIN t USING (n)", lambda t, u: pl.concat([t, u.join(t, on="n", how="anti")]))

CASES = [
    Case("ix_ref", _LOOKUP, lambda t, u: t.select(v=t.y + u.ix_ref(t.ref).x), *_SUMS),
    Case("join_with_id", _LOOKUP, lambda t, u: t.join(u, t.ref == u.n, id=t.id).select(v=t.y + u.x), *_SUMS),
    Case("restrict", (_HALF, _ALL), lambda t, u: u.restrict(t.promise_universe_is_subset_of(u)), *_SEMI),
    Case("intersect", (_HALF, _ALL), lambda t, u: u.intersect(t), *_SEMI),
    Case(
        "difference",
        (_HALF, _ALL),
        lambda t, u: u.difference(t),
        "FROM u ANTI JOIN t USING (n)",
        lambda t, u: u.join(t, on="n", how="anti"),
    ),
    Case("update_rows", (_HALF, _ALL), lambda t, u: u.update_rows(t), *_UPDATE),
    Case("update_cells", (_HALF, _ALL), lambda t, u: u << t.select(t.x).promise_universe_is_subset_of(u), *_UPDATE),
    Case(
        "with_universe_of",
        (Rows("n y", key="n"), _ALL),
        lambda t, u: t.select(v=t.y + u.with_universe_of(t).x),
        "SELECT x + y FROM t JOIN u USING (n)",
        lambda t, u: t.join(u, on="n").select(pl.col.x + pl.col.y),
        modes=(*STATIC, "backfill"),
    ),
    Case("with_id_from", "name x", lambda t: t.with_id_from(t.name), "FROM t", is_race=False),
]
