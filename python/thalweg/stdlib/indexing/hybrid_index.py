"""One ranking from those of several indexes."""

from __future__ import annotations

import dataclasses

import thalweg as pw
from thalweg.stdlib.indexing._inner_index import Count, Filter, InnerIndex, Reply
from thalweg.stdlib.indexing.colnames import _INDEX_REPLY
from thalweg.stdlib.indexing.data_index import reply_to
from thalweg.stdlib.indexing.retrievers import InnerIndexFactory

__all__ = ["HybridIndex", "HybridIndexFactory"]


class HybridIndex(InnerIndex):
    """Asks each of `retrievers`, and scores a row by the sum of `1 / (k + rank)` over those that found it.

    Ranks start at 1. Of two rows with one score, that which an earlier retriever found comes first.
    """

    def __init__(self, retrievers: list[InnerIndex], k: float = 60) -> None:
        _check(retrievers, k)
        super().__init__(retrievers[0].data_column, retrievers[0].metadata_column)
        self.retrievers = retrievers
        self.k = k

    def query(
        self, query_column: pw.ColumnReference, *, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        return self._ask_all("query", query_column, number_of_matches, metadata_filter)

    def query_as_of_now(
        self, query_column: pw.ColumnReference, *, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        return self._ask_all("query_as_of_now", query_column, number_of_matches, metadata_filter)

    def _ask_all(self, method: str, query: pw.ColumnReference, count: Count, filter: Filter) -> pw.Table:
        # Each retriever is asked about the rows that the last has answered, so no join has to bring replies together.
        asked = query.table.select(query=query, count=count, filter=filter)
        names = [f"reply_{position}" for position in range(len(self.retrievers))]
        for name, retriever in zip(names, self.retrievers, strict=True):
            replies = getattr(retriever, method)(
                asked.query,
                number_of_matches=asked.count if isinstance(count, pw.ColumnExpression) else count,
                metadata_filter=asked["filter"] if isinstance(filter, pw.ColumnExpression) else filter,
            )
            asked = asked.with_columns(**{name: reply_to(asked, replies)})
        fused = _fuse(self.k, asked.count, *(asked[name] for name in names))
        return asked.select(**{_INDEX_REPLY: fused})  # type: ignore[no-any-return]


@dataclasses.dataclass
class HybridIndexFactory(InnerIndexFactory):
    """Makes a `HybridIndex` of what each of `retriever_factories` makes."""

    retriever_factories: list[InnerIndexFactory]
    k: float = 60

    def __post_init__(self) -> None:
        _check(self.retriever_factories, self.k)

    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        retrievers = [factory.build_inner_index(data_column, metadata_column) for factory in self.retriever_factories]
        return HybridIndex(retrievers, self.k)


def _check(parts: list[InnerIndex] | list[InnerIndexFactory], k: float) -> None:
    if not parts:
        raise ValueError("a hybrid index needs at least one index to ask")
    if not k >= 0:
        raise ValueError(f"k cannot be negative, but is {k!r}")


@pw.udf(deterministic=True)
def _fuse(k: float, count: int, *replies: Reply) -> Reply:
    scores: dict[pw.Pointer, float] = {}
    for reply in replies:
        for rank, (id, _) in enumerate(reply, 1):
            scores[id] = scores.get(id, 0) + 1 / (k + rank)
    return sorted(scores.items(), key=lambda match: -match[1])[:count]
