"""Gives matches the shapes that users ask for. Nothing here is a join, so nothing stores the queries again."""

from __future__ import annotations

import thalweg as pw
from thalweg.stdlib.indexing._checks import has_error, reported
from thalweg.stdlib.indexing._search import IDS, SCORES
from thalweg.stdlib.indexing.colnames import _QUERY_ID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    _Result = TypeVar("_Result", bound=pw.JoinResult)

_LEFT, _RIGHT = "left.", "right."


def as_join(result_class: type[_Result], queries: pw.Table, matches: pw.Table, collapses: bool) -> _Result:
    """`matches`, as `search` gives them, with `queries` for `pw.left`."""
    lefts = {_LEFT + column.name: column for column in [*queries, queries.id]}
    rights = {_RIGHT + column.name: column for column in matches if column.name != IDS}
    if collapses:
        pairs = matches.select(**lefts, **rights, **{_RIGHT + "id": pw.this.id})
    else:
        pairs = _row_for_each_match(matches, lefts, rights)
    left, right = (
        {name.removeprefix(side): column for name, column in pairs._columns.items() if name.startswith(side)}
        for side in (_LEFT, _RIGHT)
    )
    answers = pw.Table(pairs._node, {name: column for name, column in right.items() if name != "id"})
    unshared = {name: column for name, column in (left | right).items() if (name in left) != (name in right)}
    return result_class(pairs._node, unshared, {"left": queries, "right": answers}, {queries: left, answers: right})


def _row_for_each_match(
    matches: pw.Table, lefts: dict[str, pw.ColumnReference], rights: dict[str, pw.ColumnReference]
) -> pw.Table:
    has_failed = has_error(matches[SCORES])
    ranks = reported(_ranks(matches[SCORES]), has_failed, "a query that has failed gets one row of None", matches.id)
    ranked = matches.select(**lefts, **rights, has_failed=has_failed, rank=ranks)
    rows = ranked.with_columns(rank=pw.fill_error(ranked.rank, _ranks(()))).flatten(pw.this.rank)
    items = {name: pw.if_else(rows.has_failed, None, rows[name].get(rows.rank)) for name in rights}
    score = items[_RIGHT + SCORES]
    return rows.select(
        *(rows[name] for name in lefts),
        **{_RIGHT + _QUERY_ID: pw.require(rows[_LEFT + "id"], score), _RIGHT + "id": pw.require(rows.id, score)},
        **items,
    )


@pw.udf(deterministic=True)
def _ranks(scores: list[float]) -> list[int]:
    return list(range(len(scores) or 1))
