"""A graph of neighbours, from the `usearch` package."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from usearch.index import Index, Matches

from thalweg.stdlib.indexing._guides import NO_SLOT, as_matrix, rounded

_METRICS = {"cosine": "cos", "euclidean": "l2sq", "dot": "ip"}
_DIMENSIONS_WORTH_ROUNDING = 64
_ROWS_PER_THREAD = 16
# The engine scans an index of up to twice as many. So a small one never pays for a graph, and a growing one catches up,
# at two rows for each that comes, by the time that it is asked.
_NUMBERS_WORTH_LINKING = 8 << 20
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
        self._element = np.dtype(np.int8 if self._storage == "i8" else np.float32)
        self._waiting: dict[int, bytes] = {}
        self._graph = Index(
            ndim=dimensions,
            metric=_METRICS[measure],
            dtype=self._storage,
            connectivity=connectivity or None,
            expansion_add=expansion_add or _EXPANSION,
        )

    def add(self, slots: memoryview, vectors: memoryview) -> None:
        self._waiting.update(zip(slots, map(np.ndarray.tobytes, self._stored_form(vectors)), strict=True))
        if len(self._graph) or len(self._waiting) * self._dimensions > _NUMBERS_WORTH_LINKING:
            self._link(2 * len(slots))

    def remove(self, slots: memoryview) -> None:
        if linked := [slot for slot in slots if self._waiting.pop(slot, None) is None]:
            self._graph.remove(np.array(linked), threads=1)

    def propose(self, queries: memoryview, count: int, effort: int) -> NDArray[np.uint32]:
        self._link(len(self._waiting))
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
        return self._graph.memory_usage + len(self._waiting) * self._dimensions * self._element.itemsize

    def _link(self, most: int) -> None:
        rows = [self._waiting.popitem() for _ in range(min(most, len(self._waiting)))]
        if rows:
            slots, vectors = zip(*rows, strict=True)
            matrix = np.frombuffer(b"".join(vectors), self._element).reshape(len(rows), -1)
            self._graph.add(np.array(slots), matrix, threads=_threads_for(len(rows)))

    def _stored_form(self, numbers: memoryview) -> NDArray[Any]:
        vectors = as_matrix(numbers, self._dimensions)
        return rounded(vectors)[0] if self._storage == "i8" else vectors


def _threads_for(row_count: int) -> int:
    return min(1 + row_count // _ROWS_PER_THREAD, len(os.sched_getaffinity(0)))
