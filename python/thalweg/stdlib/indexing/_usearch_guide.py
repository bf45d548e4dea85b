"""A graph of neighbours, from the `usearch` package."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from usearch.index import Index, Matches

from thalweg._engine import core_count
from thalweg.stdlib.indexing._guides import NO_SLOT, as_matrix, rounded

_METRICS = {"cosine": "cos", "euclidean": "l2sq", "dot": "ip"}
_DIMENSIONS_WORTH_ROUNDING = 64
_ROWS_PER_THREAD = 16
_EXPANSION = 64  # Half of the package's own for adding, since the engine widens a search that needs it.


class UsearchGuide:
    """An option of 0 takes its default."""

    def __init__(
        self, measure: str, dimensions: int, connectivity: int = 0, expansion_add: int = 0, expansion_search: int = 0
    ) -> None:
        # Only a cosine is the same whatever a vector's scale, which lets each have its own.
        self._storage = "f32" if dimensions < _DIMENSIONS_WORTH_ROUNDING else "i8" if measure == "cosine" else "bf16"
        self._breadth = expansion_search or _EXPANSION
        self._dimensions = dimensions
        self._graph = Index(
            ndim=dimensions,
            metric=_METRICS[measure],
            dtype=self._storage,
            connectivity=connectivity or None,
            expansion_add=expansion_add or _EXPANSION,
        )

    def add(self, slots: memoryview, vectors: memoryview) -> None:
        self._graph.add(np.array(slots), self._stored_form(vectors), threads=_threads_for(len(slots)))

    def remove(self, slots: memoryview) -> None:
        self._graph.remove(np.array(slots), threads=1)

    def propose(self, queries: memoryview, count: int, effort: int) -> NDArray[np.uint32]:
        vectors = self._stored_form(queries)
        self._graph.expansion_search = max(self._breadth, count) * effort  # type: ignore[misc]
        found = self._graph.search(vectors, count, threads=_threads_for(len(vectors)))
        proposed = np.full((len(vectors), count), NO_SLOT, np.uint32)
        if isinstance(found, Matches):
            proposed[0, : len(found)] = found.keys
        else:
            np.copyto(proposed, found.keys, "unsafe", where=np.arange(count) < found.counts[:, None])
        return proposed

    def size(self) -> int:
        return self._graph.memory_usage

    def _stored_form(self, numbers: memoryview) -> NDArray[Any]:
        vectors = as_matrix(numbers, self._dimensions)
        return rounded(vectors)[0] if self._storage == "i8" else vectors


def _threads_for(row_count: int) -> int:
    return min(1 + row_count // _ROWS_PER_THREAD, core_count())
