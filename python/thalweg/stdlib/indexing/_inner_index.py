"""`InnerIndex`: what finds the ids that match a query. Also the base of those that the engine runs itself."""

from __future__ import annotations

import abc
import dataclasses
from typing import Any

import thalweg as pw
from thalweg import _dtype
from thalweg.stdlib.indexing._checks import check_kind, dtype_of, has_error, reported
from thalweg.stdlib.indexing._filters import sieve_for
from thalweg.stdlib.indexing._search import IDS, SCORES, search
from thalweg.stdlib.indexing.colnames import _INDEX_REPLY

Count = pw.ColumnExpression | int
Filter = pw.ColumnExpression | str | None
Reply = list[tuple[pw.Pointer, float]]


@dataclasses.dataclass(frozen=True, eq=False)
class InnerIndex(abc.ABC):
    """Finds the rows of `data_column` that match queries. Subclass it to give `DataIndex` a search of your own.

    Both methods return a table with the queries' ids and one column, `_pw_index_reply`: a list of pairs of a row's id
    and its score, with the highest score first.
    """

    data_column: pw.ColumnReference
    metadata_column: pw.ColumnExpression | None

    @abc.abstractmethod
    def query(
        self, query_column: pw.ColumnReference, *, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        """Replies that are revised as the data changes."""

    @abc.abstractmethod
    def query_as_of_now(
        self, query_column: pw.ColumnReference, *, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        """Replies from the data as it stands when each query comes."""


class EngineIndex(InnerIndex):
    """An index in the engine, which can keep other columns beside what it searches."""

    _forgives_filters = False

    def query(
        self, query_column: pw.ColumnReference, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        """Replies that are revised as the data changes."""
        return self._replies(query_column, number_of_matches, metadata_filter, revises=True)

    def query_as_of_now(
        self, query_column: pw.ColumnReference, number_of_matches: Count = 3, metadata_filter: Filter = None
    ) -> pw.Table:
        """Replies from the data as it stands when each query comes."""
        return self._replies(query_column, number_of_matches, metadata_filter, revises=False)

    def _replies(self, query: pw.ColumnReference, count: Count, filter: Filter, revises: bool) -> pw.Table:
        matches = self._search(self.data_column.table.select(), query, count, filter, revises)
        return matches.select(**{_INDEX_REPLY: _pair_up(matches[IDS], matches[SCORES])})

    @abc.abstractmethod
    def _search(
        self, data: pw.Table, query: pw.ColumnReference, count: Count, filter: Filter, revises: bool
    ) -> pw.Table:
        """What `search` gives for `data`, which has the same ids as `data_column`."""

    def _run_search(
        self,
        data: pw.Table,
        item: pw.ColumnReference,
        query: pw.ColumnReference,
        count: Count,
        filter: Filter,
        **method: Any,
    ) -> pw.Table:
        queries, metadata = query.table, None
        check_kind("number_of_matches", queries, count, _dtype.INT)
        check_kind("metadata_filter", queries, filter, _dtype.STR)
        if isinstance(count, int) and count < 0:
            raise ValueError(f"number_of_matches cannot be negative, but is {count}")
        if self.metadata_column is not None and filter is not None:
            metadata = self.data_column.table.select(metadata=self.metadata_column).metadata
            if dtype_of(metadata.table, metadata) == _dtype.ANY:
                metadata = _as_json(metadata)
            else:
                check_kind("the metadata", self.data_column.table, self.metadata_column, _dtype.JSON)
        count = reported(count, has_error(query), "a query that is an Error cannot be answered", queries.id)
        sieve = sieve_for(filter, forgives=self._forgives_filters)
        return search(data, item, metadata, queries, query, count, filter, sieve=sieve, **method)


@pw.udf(deterministic=True)
def _as_json(value: Any) -> pw.Json:
    return pw.Json(value)


@pw.udf(deterministic=True, return_type=Reply)
def _pair_up(ids: list[pw.Pointer], scores: list[float]) -> Reply:
    return list(zip(ids, scores, strict=True))
