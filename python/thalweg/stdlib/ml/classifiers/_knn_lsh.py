"""Models that find a query's nearest neighbours, and a vote among those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import thalweg as pw
from thalweg.stdlib.indexing._filters import passes
from thalweg.stdlib.indexing._inner_index import Count, Reply
from thalweg.stdlib.indexing.colnames import _INDEX_REPLY
from thalweg.stdlib.indexing.nearest_neighbors import DistanceTypes, LshKnn
from thalweg.stdlib.ml.classifiers._lsh import Bucketer, lsh

Model = Callable[..., pw.Table]

_OPTIONS = {"M": "n_and", "A": "bucket_length", "d": "dimensions"}


def knn_lsh_classifier_train(data: pw.Table, L: int, type: DistanceTypes = "euclidean", **kwargs: Any) -> Model:
    """A model of the vectors in the column `data`, for `knn_lsh_classify`. It follows the table's changes.

    `L`, and the keywords `d`, `M` and `A`, are `n_or`, `dimensions`, `n_and` and `bucket_length` of
    `pw.indexing.LshKnn`.

    `model(queries, k=None, with_distances=False)` gives a row for each query, with `query_id` and `knns_ids`, nearest
    first, or else `knns_ids_with_dists`. Without `k` it reads a column of that name. If the queries have a column
    `metadata_filter`, it is tried on the data's `metadata`.
    """
    if unknown := kwargs.keys() - _OPTIONS.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; the options are d, M and A")
    if "d" not in kwargs:
        raise TypeError("the length of the vectors is missing: pass it as d=...")
    options = {_OPTIONS[name]: value for name, value in kwargs.items()}
    index = LshKnn(data.data, _column_or_none(data, "metadata"), n_or=L, distance_type=type, **options)

    def find(queries: pw.Table, count: Count) -> pw.Table:
        return index.query(queries.data, count, _column_or_none(queries, "metadata_filter"))

    return _model(find)


def knn_lsh_euclidean_classifier_train(data: pw.Table, d: int, M: int, L: int, A: float) -> Model:
    """`knn_lsh_classifier_train` for the euclidean distance."""
    return knn_lsh_classifier_train(data, L, "euclidean", d=d, M=M, A=A)


def knn_lsh_generic_classifier_train(
    data: pw.Table,
    lsh_projection: Bucketer,
    distance_function: Callable[[NDArray[Any], NDArray[Any]], ArrayLike],
    L: int,
) -> Model:
    """Like `knn_lsh_classifier_train`, with a hash and a distance of your own.

    `lsh_projection(vector)` gives `L` buckets. The rows that share one with a query are passed as a matrix to
    `distance_function(rows, query)`, which gives a distance for each.
    """

    @pw.udf
    def nearest(query: Any, count: int, candidates: list[tuple[pw.Pointer, Any]] | None) -> Reply:
        if count < 0:
            raise ValueError(f"k cannot be negative, but is {count}")
        if not candidates:
            return []
        ids, vectors = zip(*candidates, strict=True)
        distances = np.asarray(distance_function(np.array(vectors), np.asarray(query)), dtype=float)
        return [(ids[row], -distances[row]) for row in np.argsort(distances, kind="stable")[:count]]

    def buckets_of(table: pw.Table) -> pw.Table:
        return lsh(table, lsh_projection, include_data=False).filter(pw.this.bucketing < L)

    stored = buckets_of(data)
    known = data.select(data.data, metadata=_column_or_none(data, "metadata"))

    def find(queries: pw.Table, count: Count) -> pw.Table:
        shared = buckets_of(queries).join(
            stored, pw.left.bucketing == pw.right.bucketing, pw.left.band == pw.right.band
        )
        pairs = shared.select(query=pw.left.origin_id, row=pw.right.origin_id)
        pairs = pairs.groupby(*pairs).reduce(*pairs)
        pairs += known.ix(pairs.row)
        if "metadata_filter" in queries.column_names():
            pairs = pairs.filter(pw.apply(passes, queries.ix(pairs.query).metadata_filter, pairs.metadata))
        candidates = pairs.groupby(id=pairs.query).reduce(rows=pw.reducers.tuple((pairs.row, pairs.data)))
        reply = nearest(queries.data, count, candidates.ix(queries.id, allow_misses=True).rows)
        return queries.select(**{_INDEX_REPLY: reply})

    return _model(find)


def knn_lsh_classify(knn_model: Model, data_labels: pw.Table, queries: pw.Table, k: int) -> pw.Table:
    """For each query, `predicted_label`: the commonest `label` among its `k` nearest rows, or None if it has none.

    `data_labels` has the ids of the model's data. In a tie, the label of the nearest row wins.
    """
    found = knn_model(queries, k)
    ranked = found.select(found.query_id, neighbour=_numbered(found.knns_ids)).flatten(pw.this.neighbour)
    votes = ranked.select(ranked.query_id, rank=ranked.neighbour[0], label=data_labels.ix(ranked.neighbour[1]).label)
    tally = votes.groupby(votes.query_id, votes.label).reduce(
        votes.query_id, votes.label, place=(-pw.reducers.count(), pw.reducers.min(votes.rank))
    )
    winners = tally.groupby(id=tally.query_id).reduce(label=pw.reducers.argmin(tally.place, tally.label))
    return queries.select(predicted_label=winners.ix(queries.id, allow_misses=True).label)


def _model(find: Callable[[pw.Table, Count], pw.Table]) -> Model:
    def model(queries: pw.Table, k: int | None = None, with_distances: bool = False) -> pw.Table:
        replies = find(queries, queries.k if k is None else k)
        if with_distances:
            return replies.select(knns_ids_with_dists=_with_distances(replies[_INDEX_REPLY]), query_id=replies.id)
        return replies.select(query_id=replies.id, knns_ids=_ids(replies[_INDEX_REPLY]))

    return model


def _column_or_none(table: pw.Table, name: str) -> pw.ColumnReference | None:
    return table[name] if name in table.column_names() else None


@pw.udf(deterministic=True)
def _ids(reply: Reply) -> list[pw.Pointer]:
    return [id for id, _ in reply]


@pw.udf(deterministic=True)
def _with_distances(reply: Reply) -> Reply:
    return [(id, 0.0 - score) for id, score in reply]


@pw.udf(deterministic=True)
def _numbered(ids: list[pw.Pointer]) -> list[tuple[int, pw.Pointer]]:
    return list(enumerate(ids))
