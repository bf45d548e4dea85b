"""Loops."""

from pathway.stdlib.graphs.pagerank import pagerank

import pathway as pw

from ..case import STATIC, Case

_REACHED = """WITH RECURSIVE reached(v) AS (
    SELECT many FROM t WHERE many < 2 UNION SELECT many2 FROM reached JOIN t ON v = many
) FROM reached"""


def _reached(t):
    def step(reached, edges):
        both = reached.concat_reindex(
            reached.join(edges, reached.v == edges.many).select(v=edges.many2, hops=reached.hops + 1)
        )
        return both.groupby(both.v).reduce(both.v, hops=pw.reducers.min(both.hops))

    origins = t.filter(t.many < 2).groupby(pw.this.many).reduce(v=pw.this.many, hops=0)
    return pw.iterate(step, reached=pw.iterate_universe(origins), edges=t).select(pw.this.v)


def _halved(t):
    return pw.iterate(lambda t: t.select(i=pw.if_else(t.i > 100, t.i // 2, t.i)), t=t)


CASES = [
    Case("iterate_hops", "many many2", _reached, _REACHED, modes=(*STATIC, "backfill", "commit"), share=0.5),
    Case(
        "iterate_rows",
        "i",
        _halved,
        "SELECT list_max([i >> s FOR s IN range(15) IF i >> s <= 100]) FROM t",
        share=0.1,
        is_race=False,
    ),
    Case(
        "pagerank",
        "many many2",
        lambda t: pagerank(t.select(u=t.pointer_from(t.many), v=t.pointer_from(t.many2))),
        modes=(*STATIC, "backfill", "commit"),
        share=0.2,
    ),
]
