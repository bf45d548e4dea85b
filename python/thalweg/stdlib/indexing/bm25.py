"""Search by words, ranked by BM25."""

from __future__ import annotations

import dataclasses

import thalweg as pw
from thalweg import _dtype
from thalweg.stdlib.indexing._checks import check_kind
from thalweg.stdlib.indexing._inner_index import Count, EngineIndex, Filter, InnerIndex
from thalweg.stdlib.indexing.retrievers import InnerIndexFactory

__all__ = ["TantivyBM25", "TantivyBM25Factory"]

_RAM_BUDGET = 50 * 2**20


@dataclasses.dataclass(frozen=True, eq=False)
class TantivyBM25(EngineIndex):
    """Finds the texts that share words with a query. Rare words and short texts score higher.

    The index is the engine's own and is in memory, so `ram_budget` and `in_memory_index` change nothing.
    """

    ram_budget: int = _RAM_BUDGET
    in_memory_index: bool = True

    def _search(
        self, data: pw.Table, query: pw.ColumnReference, count: Count, filter: Filter, revises: bool
    ) -> pw.Table:
        check_kind("what is indexed", self.data_column.table, self.data_column, _dtype.STR)
        check_kind("a query", query.table, query, _dtype.STR)
        return self._run_search(data, self.data_column, query, count, filter, measure="bm25", revises=revises)


@dataclasses.dataclass
class TantivyBM25Factory(InnerIndexFactory):
    """Makes a `TantivyBM25`."""

    ram_budget: int = _RAM_BUDGET
    in_memory_index: bool = True

    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        return TantivyBM25(data_column, metadata_column, self.ram_budget, self.in_memory_index)
