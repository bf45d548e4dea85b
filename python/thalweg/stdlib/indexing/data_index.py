"""`DataIndex`: a table, and an index by which queries find its rows."""

from __future__ import annotations

import dataclasses

import thalweg as pw
from thalweg._table.joinable import check_tables
from thalweg._tracebacks import hide_frames_of
from thalweg.stdlib.indexing._fetch import fetch
from thalweg.stdlib.indexing._inner_index import Count, EngineIndex, Filter, InnerIndex
from thalweg.stdlib.indexing._results import as_join
from thalweg.stdlib.indexing.colnames import _INDEX_REPLY, _MATCHED_ID, _QUERY_ID, _SCORE
from thalweg.stdlib.temporal._asof_now_join import AsofNowJoinResult

__all__ = ["_INDEX_REPLY", "_MATCHED_ID", "_QUERY_ID", "_SCORE", "DataIndex", "InnerIndex"]


@dataclasses.dataclass(eq=False)
class DataIndex:
    """Answers queries with the rows of `data_table` that `inner_index` finds. A factory's `build_index` makes one.

    >>> notes = pw.debug.table_from_markdown("text \\n red fox \\n lazy dog \\n red dog", split_on_whitespace=False)
    >>> queries = pw.debug.table_from_markdown("words \\n red dog \\n cat", split_on_whitespace=False)
    >>> index = pw.indexing.TantivyBM25Factory().build_index(notes.text, notes)
    >>> found = index.query_as_of_now(queries.words, number_of_matches=1).select(pw.left.words, pw.right.text)
    >>> pw.debug.compute_and_print(found, include_id=False)
    words   | text
    cat     | ()
    red dog | ('red dog',)
    """

    data_table: pw.Table
    inner_index: InnerIndex

    def query(
        self,
        query_column: pw.ColumnReference,
        *,
        number_of_matches: Count = 3,
        collapse_rows: bool = True,
        metadata_filter: Filter = None,
    ) -> pw.JoinResult:
        """Like `query_as_of_now`, but each answer is revised as the data changes, for as long as its query is there."""
        matches = self._matches(query_column, number_of_matches, metadata_filter, revises=True)
        return as_join(pw.JoinResult, query_column.table, matches, collapse_rows)

    def query_as_of_now(
        self,
        query_column: pw.ColumnReference,
        number_of_matches: Count = 3,
        collapse_rows: bool = True,
        metadata_filter: Filter = None,
    ) -> AsofNowJoinResult:
        """Answer each query from the data as it stands in the query's commit. The answer goes when the query does.

        The result is a left join, to be followed by `select`. `pw.left` is the query. `pw.right` has the columns of
        the data, and `_pw_index_reply_score`, which is higher for a better match.

        Args:
            query_column: Vectors, or else texts for an index of words or one with an embedder.
            number_of_matches: The most rows to find: a number, or a column of the queries.
            collapse_rows: Give a row for each query, under its id, with a tuple in each right column, best first.
                Otherwise each match is a row, with `_pw_query_id`, and a query with no match is one row of None.
            metadata_filter: A JMESPath condition on the metadata, or a column of them. None lets every row pass.
        """
        matches = self._matches(query_column, number_of_matches, metadata_filter, revises=False)
        return as_join(AsofNowJoinResult, query_column.table, matches, collapse_rows)

    def _matches(self, query: pw.ColumnReference, count: Count, filter: Filter, revises: bool) -> pw.Table:
        check_tables([self.data_table])
        if not isinstance(query, pw.ColumnReference) or not isinstance(query.table, pw.Table):
            raise TypeError(f"the queries must be a column of a table, such as queries.text, not {query!r}")
        inner, method = self.inner_index, "query" if revises else "query_as_of_now"
        is_engines = isinstance(inner, EngineIndex) and getattr(type(inner), method) is getattr(EngineIndex, method)
        if is_engines and inner.data_column.table._node.universe is self.data_table._node.universe:
            assert isinstance(inner, EngineIndex)
            return inner._search(self.data_table, query, count, filter, revises)
        replies = getattr(inner, method)(query, number_of_matches=count, metadata_filter=filter)
        return fetch(self.data_table, query.table.select(reply=reply_to(query.table, replies)).reply, revises)


def reply_to(queries: pw.Table, replies: pw.Table) -> pw.ColumnReference:
    """The column of an inner index's `replies`, for use among those of `queries`."""
    if replies._node.universe is not queries._node.universe:
        replies = replies.with_universe_of(queries)
    return replies[_INDEX_REPLY]  # type: ignore[no-any-return]


hide_frames_of(DataIndex)
