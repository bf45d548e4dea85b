"""The bases of factories, which hold an index's options until there is a table to index."""

from __future__ import annotations

import abc

import thalweg as pw
from thalweg._table.joinable import check_tables
from thalweg._tracebacks import hide_frames_of
from thalweg.stdlib.indexing.data_index import DataIndex, InnerIndex

__all__ = ["AbstractRetrieverFactory", "InnerIndexFactory"]


class AbstractRetrieverFactory(abc.ABC):
    """Makes a `DataIndex` for any table."""

    @abc.abstractmethod
    def build_index(
        self, data_column: pw.ColumnReference, data_table: pw.Table, metadata_column: pw.ColumnExpression | None = None
    ) -> DataIndex:
        """An index that searches `data_column` and answers with rows of `data_table`.

        Queries' filters are tried on `metadata_column`, which holds Json.
        """


class InnerIndexFactory(AbstractRetrieverFactory):
    """A factory that can be part of a `HybridIndexFactory`. A subclass defines `build_inner_index`."""

    @abc.abstractmethod
    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        """The part of the index that finds ids."""

    def build_index(
        self, data_column: pw.ColumnReference, data_table: pw.Table, metadata_column: pw.ColumnExpression | None = None
    ) -> DataIndex:
        check_tables([data_table])
        if not isinstance(data_column, pw.ColumnReference) or not isinstance(data_column.table, pw.Table):
            data_column = data_table.with_columns(_pw_indexed=data_column)["_pw_indexed"]
        return DataIndex(data_table, self.build_inner_index(data_column, metadata_column))


hide_frames_of(InnerIndexFactory)
