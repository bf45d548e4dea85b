"""Search for the nearest vectors."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import thalweg as pw
from thalweg._caller import check_positive, choose
from thalweg._optional import import_extra
from thalweg.stdlib.indexing._checks import check_vectors
from thalweg.stdlib.indexing._embedding import dimensions_of, embed_data, embed_queries
from thalweg.stdlib.indexing._inner_index import Count, EngineIndex, Filter, InnerIndex
from thalweg.stdlib.indexing._lsh_guide import LshGuide
from thalweg.stdlib.indexing._search import Guide
from thalweg.stdlib.indexing.retrievers import InnerIndexFactory

__all__ = [
    "BruteForceKnn",
    "BruteForceKnnFactory",
    "BruteForceKnnMetricKind",
    "DefaultKnnFactory",
    "KnnIndexFactory",
    "LshKnn",
    "LshKnnFactory",
    "USearchKnn",
    "USearchMetricKind",
    "UsearchKnnFactory",
]

DistanceTypes = Literal["euclidean", "cosine"]
_Measure = Literal["cosine", "euclidean", "dot"]
_MEASURES: dict[str, _Measure] = {"COS": "cosine", "L2SQ": "euclidean", "IP": "dot"}
_DISTANCE_TYPES: dict[str, _Measure] = {"euclidean": "euclidean", "cosine": "cosine"}
_RESERVED_SPACE = 400
_AUXILIARY_SPACE = 2**17


class BruteForceKnnMetricKind(enum.Enum):
    """The score is the cosine less 1, or the squared distance negated."""

    COS = enum.auto()
    L2SQ = enum.auto()


class USearchMetricKind(enum.Enum):
    """The score is the cosine less 1, the squared distance negated, or for `IP` the dot product less 1.

    The other metrics are not supported yet.
    """

    COS = enum.auto()
    L2SQ = enum.auto()
    IP = enum.auto()
    DIVERGENCE = enum.auto()
    HAMMING = enum.auto()
    HAVERSINE = enum.auto()
    PEARSON = enum.auto()
    SORENSEN = enum.auto()
    TANIMOTO = enum.auto()


def _measure_of(metric: object) -> _Measure:
    if not isinstance(metric, BruteForceKnnMetricKind | USearchMetricKind):
        raise TypeError(f"expected a metric, such as pw.indexing.BruteForceKnnMetricKind.COS, got {metric!r}")
    if metric.name not in _MEASURES:
        raise NotImplementedError(f"Thalweg does not support the metric {metric.name} yet, only COS, L2SQ and IP")
    return _MEASURES[metric.name]


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class _VectorIndex(EngineIndex):
    dimensions: int
    embedder: pw.UDF | None = None
    _vectors: pw.ColumnReference = dataclasses.field(init=False, repr=False, kw_only=False)

    def _measure(self) -> _Measure:
        raise NotImplementedError

    def _guide(self) -> Callable[[], Guide] | None:
        return None

    def __post_init__(self) -> None:
        """Makes one column for all queries of the index, so that each row is embedded once."""
        vectors = self.data_column if self.embedder is None else embed_data(self.embedder, self.data_column)
        object.__setattr__(self, "_vectors", vectors)

    def _search(
        self, data: pw.Table, query: pw.ColumnReference, count: Count, filter: Filter, revises: bool
    ) -> pw.Table:
        check_positive(dimensions=self.dimensions)
        if self.embedder is None:
            check_vectors("what is indexed", self._vectors)
            check_vectors("queries", query)
        else:
            check_vectors("the embedder's results", self._vectors)
            query = embed_queries(self.embedder, query)
        method = {"measure": self._measure(), "dimensions": self.dimensions, "guide": self._guide()}
        return self._run_search(data, self._vectors, query, count, filter, revises=revises, **method)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class BruteForceKnn(_VectorIndex):
    """Finds exactly the nearest vectors, by comparing a query with each.

    With an `embedder`, a UDF from text to a vector, the data and the queries are texts. The index grows as it needs
    to, so `reserved_space` and `auxiliary_space` change nothing.
    """

    reserved_space: int = _RESERVED_SPACE
    auxiliary_space: int = _AUXILIARY_SPACE
    metric: BruteForceKnnMetricKind

    def _measure(self) -> _Measure:
        return _measure_of(self.metric)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class USearchKnn(_VectorIndex):
    """Like `BruteForceKnn`, but compares a query only with the vectors that a graph of neighbours leads it to.

    It finds about 95% of the nearest, or more. The graph comes from the `usearch` package, and has that package's
    options `connectivity`, `expansion_add` and `expansion_search`, for each of which 0 means the default.
    """

    reserved_space: int = _RESERVED_SPACE
    metric: USearchMetricKind
    connectivity: int = 0
    expansion_add: int = 0
    expansion_search: int = 0

    def _measure(self) -> _Measure:
        return _measure_of(self.metric)

    def _guide(self) -> Callable[[], Guide]:
        import_extra("usearch.index", "search")
        from thalweg.stdlib.indexing._usearch_guide import UsearchGuide

        options = {name: getattr(self, name) for name in ("connectivity", "expansion_add", "expansion_search")}
        check_positive(**{name: value or None for name, value in options.items()})
        return functools.partial(UsearchGuide, self._measure(), self.dimensions, **options)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class LshKnn(_VectorIndex):
    """Like `BruteForceKnn`, but compares a query only with the vectors whose hashes are most like its own.

    It finds about 95% of the nearest, or more. A hash has `n_or * n_and` bits. They are fitted to the data's scale,
    so `bucket_length` changes nothing. A bad filter in a column matches nothing, with a warning.
    """

    n_or: int = 20
    n_and: int = 10
    bucket_length: float = 10.0
    distance_type: DistanceTypes = "euclidean"
    _forgives_filters = True

    def _measure(self) -> _Measure:
        return choose("distance_type", self.distance_type, _DISTANCE_TYPES)

    def _guide(self) -> Callable[[], Guide] | None:
        check_positive(n_or=self.n_or, n_and=self.n_and, bucket_length=self.bucket_length)
        if not hasattr(np, "bitwise_count"):
            return None  # Before numpy 2, comparing hashes is slower than the exact search.
        return functools.partial(LshGuide, self._measure(), self.dimensions, self.n_or * self.n_and)


@dataclasses.dataclass(kw_only=True)
class KnnIndexFactory(InnerIndexFactory):
    """The base of factories for vectors. It needs their `dimensions`, or else an `embedder` that makes them."""

    dimensions: int | None = None
    embedder: pw.UDF | None = None

    def __post_init__(self) -> None:
        if self.dimensions is None and self.embedder is None:
            raise ValueError("an index of vectors needs their dimensions, or an embedder that makes them from text")

    def _options_for(self, index_class: type[_VectorIndex]) -> dict[str, Any]:
        if self.dimensions is None and self.embedder is not None:
            self.dimensions = dimensions_of(self.embedder)
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(index_class) if field.kw_only}


@dataclasses.dataclass(kw_only=True)
class BruteForceKnnFactory(KnnIndexFactory):
    """Makes a `BruteForceKnn`."""

    reserved_space: int = _RESERVED_SPACE
    auxiliary_space: int = _AUXILIARY_SPACE
    metric: BruteForceKnnMetricKind = BruteForceKnnMetricKind.COS

    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        return BruteForceKnn(data_column, metadata_column, **self._options_for(BruteForceKnn))


class DefaultKnnFactory(BruteForceKnnFactory):
    """The factory to start with. It makes a `BruteForceKnn`."""


@dataclasses.dataclass(kw_only=True)
class UsearchKnnFactory(KnnIndexFactory):
    """Makes a `USearchKnn`."""

    reserved_space: int = _RESERVED_SPACE
    metric: USearchMetricKind = USearchMetricKind.COS
    connectivity: int = 0
    expansion_add: int = 0
    expansion_search: int = 0

    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        return USearchKnn(data_column, metadata_column, **self._options_for(USearchKnn))


@dataclasses.dataclass(kw_only=True)
class LshKnnFactory(KnnIndexFactory):
    """Makes an `LshKnn`."""

    n_or: int = 20
    n_and: int = 10
    bucket_length: float = 10.0
    distance_type: DistanceTypes = "euclidean"

    def build_inner_index(
        self, data_column: pw.ColumnReference, metadata_column: pw.ColumnExpression | None = None
    ) -> InnerIndex:
        return LshKnn(data_column, metadata_column, **self._options_for(LshKnn))
