"""`KNNIndex`: nearest neighbours as plain tables."""

from __future__ import annotations

import thalweg as pw
from thalweg._tracebacks import hide_frames_of
from thalweg.stdlib.indexing import DataIndex, LshKnn
from thalweg.stdlib.indexing._inner_index import Count, Filter
from thalweg.stdlib.indexing.colnames import _SCORE
from thalweg.stdlib.indexing.nearest_neighbors import DistanceTypes

__all__ = ["KNNIndex"]


class KNNIndex:
    """Finds the rows of `data` whose `data_embedding` is nearest to a query's. It is a `pw.indexing.LshKnn`.

    >>> from thalweg.stdlib.ml.index import KNNIndex
    >>> schema = pw.schema_from_types(name=str, place=list[float])
    >>> shops = pw.debug.table_from_rows(schema, [("north", [0.0, 9.0]), ("east", [3.0, 0.0])])
    >>> people = pw.debug.table_from_rows(schema, [("Ann", [1.0, 0.0])])
    >>> nearest = KNNIndex(shops.place, shops, 2).get_nearest_items(people.place, k=1, with_distances=True)
    >>> pw.debug.compute_and_print(nearest.select(people.name, shops=nearest.name, dist=nearest.dist), include_id=False)
    name | shops     | dist
    Ann  | ('east',) | (4.0,)
    """

    def __init__(
        self,
        data_embedding: pw.ColumnExpression,
        data: pw.Table,
        n_dimensions: int,
        n_or: int = 20,
        n_and: int = 10,
        bucket_length: float = 10.0,
        distance_type: DistanceTypes = "euclidean",
        metadata: pw.ColumnExpression | None = None,
    ) -> None:
        indexed = data.select(vector=data_embedding, metadata=metadata)
        inner = LshKnn(
            indexed.vector,
            None if metadata is None else indexed.metadata,
            dimensions=n_dimensions,
            n_or=n_or,
            n_and=n_and,
            bucket_length=bucket_length,
            distance_type=distance_type,
        )
        self.data = data
        self._index = DataIndex(data, inner)

    def get_nearest_items(
        self,
        query_embedding: pw.ColumnReference,
        k: Count = 3,
        collapse_rows: bool = True,
        with_distances: bool = False,
        metadata_filter: Filter = None,
    ) -> pw.Table:
        """The `k` nearest rows for each query, revised as the data changes.

        Args:
            query_embedding: The queries' vectors.
            k: A number, or a column of the queries.
            collapse_rows: Give a row for each query, under its id, with a tuple in each column, nearest first.
                Otherwise each match is a row, with its `query_id`.
            with_distances: Add `dist`: the squared euclidean distance, or 1 less the cosine.
            metadata_filter: A JMESPath condition on the metadata, or a column of them.
        """
        pairs = self._index.query(
            query_embedding, number_of_matches=k, collapse_rows=collapse_rows, metadata_filter=metadata_filter
        )
        return self._as_table(pairs, collapse_rows, with_distances)

    def get_nearest_items_asof_now(
        self,
        query_embedding: pw.ColumnReference,
        k: Count = 3,
        collapse_rows: bool = True,
        with_distances: bool = False,
        metadata_filter: Filter = None,
    ) -> pw.Table:
        """Like `get_nearest_items`, from the data as it stands when each query comes."""
        pairs = self._index.query_as_of_now(query_embedding, k, collapse_rows, metadata_filter)
        return self._as_table(pairs, collapse_rows, with_distances)

    def _as_table(self, pairs: pw.JoinResult, is_collapsed: bool, with_distances: bool) -> pw.Table:
        columns: dict[str, pw.ColumnExpression] = {name: pw.right[name] for name in self.data.column_names()}
        if with_distances:
            score = pw.right[_SCORE]
            columns["dist"] = _distances(score) if is_collapsed else pw.require(0.0 - score, score)
        if not is_collapsed:
            columns["query_id"] = pw.left.id
        return pairs._select_named(columns)


@pw.udf(deterministic=True)
def _distances(scores: list[float]) -> list[float]:
    return [0.0 - score for score in scores]  # Unlike negation, this never gives -0.0.


hide_frames_of(KNNIndex)
