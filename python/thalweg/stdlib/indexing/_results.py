"""Gives matches the shapes that users ask for. Nothing here is a join, so nothing stores the queries again."""

from __future__ import annotations

import thalweg as pw
from thalweg.stdlib.indexing._inner_index import Reply
from thalweg.stdlib.indexing._search import IDS, SCORES, search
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
    # A query that failed has been reported, and keeps its row as one with no match does.
    tuples = {name: pw.if_else(pw.this.has_failed, (), column) for name, column in rights.items()}
    flagged = matches.with_columns(has_failed=pw.fill_error(matches[SCORES].is_none(), True))
    ranked = flagged.select(**lefts, **tuples).with_columns(rank=_ranks(pw.this[_RIGHT + SCORES]))
    rows = ranked.flatten(ranked.rank)
    score = rows[_RIGHT + SCORES].get(rows.rank)
    return rows.select(
        *(rows[name] for name in lefts),
        **{_RIGHT + _QUERY_ID: pw.require(rows[_LEFT + "id"], score), _RIGHT + "id": pw.require(rows.id, score)},
        **{name: rows[name].get(rows.rank) for name in rights},
    )


@pw.udf(deterministic=True)
def _ranks(scores: list[float]) -> list[int]:
    return list(range(len(scores) or 1))


def fetch(data: pw.Table, reply: pw.ColumnReference, revises: bool) -> pw.Table:
    """What `search` would give, had it found the rows of `data` that `reply` names.

    No join keeps a pair as it was made and still drops it with its left row. A search does, so this is one: for the
    ids as words, each boosted above the next.
    """
    asked = reply.table.select(words=_as_words(reply), count=_length(reply))
    found = search(
        data, data.id.to_string(), None, asked, asked.words, asked.count, None, measure="bm25", revises=revises
    )
    return found.with_columns(**{SCORES: _scores_of(found[IDS], reply)})


@pw.udf(deterministic=True)
def _as_words(reply: Reply) -> str:
    ids = dict(sorted(reply, key=lambda match: -match[1]))
    return " ".join(f"{str(id).removeprefix('^')}^{len(ids) - rank}" for rank, id in enumerate(ids))


@pw.udf(deterministic=True)
def _length(reply: Reply) -> int:
    return len(reply)


@pw.udf(deterministic=True)
def _scores_of(ids: list[pw.Pointer], reply: Reply) -> list[float]:
    scores = dict(reply)
    return [scores[id] for id in ids]
