"""Finds the rows that an inner index has named by their ids.

No join keeps a pair as it was made, and yet drops it with its left row. A search does both, so this is one.
"""

from __future__ import annotations

import thalweg as pw
from thalweg.stdlib.indexing._inner_index import Reply
from thalweg.stdlib.indexing._search import IDS, SCORES, search

_ALL = 2**32


def fetch(data: pw.Table, reply: pw.ColumnReference, revises: bool) -> pw.Table:
    """What `search` would give, had it found the rows of `data` that `reply` names. Unknown ids are left out."""
    asked = reply.table.select(ids=_ids_in(reply))
    found = search(data, pw.cast(str, ""), None, asked, asked.ids, _ALL, None, measure="listed", revises=revises)
    return found.with_columns(**{SCORES: _scores_of(found[IDS], reply)})


def _best_first(reply: Reply) -> dict[pw.Pointer, float]:
    scores: dict[pw.Pointer, float] = {}
    for id, score in sorted(reply, key=lambda match: -match[1]):
        scores.setdefault(id, score)
    return scores


@pw.udf(deterministic=True)
def _ids_in(reply: Reply) -> list[pw.Pointer]:
    return list(_best_first(reply))


@pw.udf(deterministic=True)
def _scores_of(ids: list[pw.Pointer], reply: Reply) -> list[float]:
    scores = _best_first(reply)
    return [scores[id] for id in ids]
