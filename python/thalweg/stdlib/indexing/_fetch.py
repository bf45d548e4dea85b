"""Finds the rows that an inner index has named by their ids.

No join keeps a pair as it was made, and yet drops it with its left row. A search does both, so this is one: for the ids
as words, each boosted above the next. A reply with more ids than a query may have words takes all rows, and picks.
"""

from __future__ import annotations

from typing import Any

import thalweg as pw
from thalweg.stdlib.indexing._checks import dtype_of
from thalweg.stdlib.indexing._inner_index import Reply
from thalweg.stdlib.indexing._search import IDS, SCORES, search

_MAX_IDS = 2048  # With their boosts, these are TW_MAX_QUERY_WORDS.
_IN_EVERY_ROW = "all"


def fetch(data: pw.Table, reply: pw.ColumnReference, revises: bool) -> pw.Table:
    """What `search` would give, had it found the rows of `data` that `reply` names. Unknown ids are left out."""
    asked = reply.table.select(words=_as_words(reply))
    item = data.id.to_string() + f" {_IN_EVERY_ROW}"
    found = search(data, item, None, asked, asked.words, 2**32, None, measure="bm25", revises=revises)
    columns = {}
    for values in found:
        pick = pw.udf(_picked, deterministic=True, return_type=dtype_of(found, values).typehint)
        columns[values.name] = pw.if_else(asked.words == _IN_EVERY_ROW, pick(values, found[IDS], reply), values)
    ordered = found._select_named(columns)
    return ordered.with_columns(**{SCORES: _scores_of(ordered[IDS], reply)})


def _best_first(reply: Reply) -> dict[pw.Pointer, float]:
    scores: dict[pw.Pointer, float] = {}
    for id, score in sorted(reply, key=lambda match: -match[1]):
        scores.setdefault(id, score)
    return scores


@pw.udf(deterministic=True)
def _as_words(reply: Reply) -> str:
    if len(reply) > _MAX_IDS:
        return _IN_EVERY_ROW
    return " ".join(f"{str(id).removeprefix('^')}^{_MAX_IDS - rank}" for rank, id in enumerate(_best_first(reply)))


def _picked(values: list[Any], ids: list[pw.Pointer], reply: Reply) -> Any:
    by_id = dict(zip(ids, values, strict=True))
    return [by_id[id] for id in _best_first(reply) if id in by_id]


@pw.udf(deterministic=True)
def _scores_of(ids: list[pw.Pointer], reply: Reply) -> list[float]:
    scores = _best_first(reply)
    return [scores[id] for id in ids]
