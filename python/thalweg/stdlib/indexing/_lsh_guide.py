"""Locality-sensitive hashing. A bit of a hash says on which side of a random plane a vector lies.

The rows whose hashes differ least from a query's make a shortlist, which is ranked by rounded copies of the vectors.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thalweg.stdlib.indexing._guides import NO_SLOT, Matrix, as_matrix, rounded

_WORD_BITS = 64
_SHORTLISTED_PER_SLOT = 16
_ROWS_AT_ONCE = 4096
_ABSENT = 2**30  # More bits than any two hashes differ in.


class LshGuide:
    """Directions are compared as points on a sphere, so all distances here are euclidean."""

    def __init__(self, measure: str, dimensions: int, bit_count: int) -> None:
        self._dimensions = dimensions
        self._takes_directions = measure == "cosine"
        word_count = -(-bit_count // _WORD_BITS)
        self._random = np.random.default_rng(0)
        self._normals = self._random.standard_normal((dimensions, word_count * _WORD_BITS), np.float32)
        self._offsets = np.zeros(word_count * _WORD_BITS, np.float32)
        self._origin: Matrix | None = None  # Near the data, so that rounding keeps what tells rows apart.
        self._added_count = self._fitted_count = 0

        # By slot.
        self._codes = np.zeros((0, dimensions), np.int8)
        self._steps = np.zeros(0, np.float32)
        self._is_live = np.zeros(0, bool)
        self._words = [np.zeros(0, np.uint64) for _ in range(word_count)]

    def add(self, slots: memoryview, vectors: memoryview) -> None:
        rows = np.asarray(slots)
        if (end := int(rows.max()) + 1) > len(self._steps):
            room = max(end, len(self._steps) * 5 // 4)
            for array in self._by_slot():
                array.resize((room, *array.shape[1:]), refcheck=False)
        self._codes[rows], self._steps[rows] = rounded(self._points(vectors))
        self._is_live[rows] = True
        self._added_count += len(rows)
        if self._fitted_count:
            self._hash(rows)

    def remove(self, slots: memoryview) -> None:
        self._is_live[np.asarray(slots)] = False

    def propose(self, queries: memoryview, count: int, effort: int) -> NDArray[np.uint32]:
        if self._added_count > self._fitted_count and self._is_live.any():
            self._fit()
        points = self._points(queries)
        proposed = np.full((len(points), count), NO_SLOT, np.uint32)
        for slots, point, words in zip(proposed, points, self._hashes_of(points), strict=True):
            rows = self._shortlist(words, count * effort * _SHORTLISTED_PER_SLOT)
            gaps = self._restored(rows) - point
            nearest = rows[np.einsum("ij,ij->i", gaps, gaps).argsort()[:count]]
            slots[: len(nearest)] = nearest
        return proposed

    def size(self) -> int:
        return sum(array.nbytes for array in [self._normals, *self._by_slot()])

    def _by_slot(self) -> list[NDArray[Any]]:
        return [self._codes, self._steps, self._is_live, *self._words]

    def _points(self, numbers: memoryview) -> Matrix:
        points = as_matrix(numbers, self._dimensions)
        if self._takes_directions:
            lengths = np.linalg.norm(points, axis=1, keepdims=True)
            np.divide(points, lengths, out=points, where=lengths > 0)
        if self._origin is None:
            self._origin = points.mean(axis=0)
        return points - self._origin

    def _restored(self, rows: NDArray[Any]) -> Matrix:
        points: Matrix = self._codes[rows] * self._steps[rows, None]
        return points

    def _fit(self) -> None:
        """Puts each plane through the middle of a few rows. It is done again once as many rows have come."""
        rows = np.flatnonzero(self._is_live)
        middles = sum(self._restored(self._random.choice(rows, len(self._offsets))) for _ in range(4)) / 4
        self._offsets = np.einsum("ij,ji->i", middles, self._normals)
        self._added_count, self._fitted_count = 0, len(rows)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            self._hash(rows[first : first + _ROWS_AT_ONCE])

    def _hash(self, rows: NDArray[Any]) -> None:
        for stored, words in zip(self._words, self._hashes_of(self._restored(rows)).T, strict=True):
            stored[rows] = words

    def _hashes_of(self, points: Matrix) -> NDArray[np.uint64]:
        return np.packbits(points @ self._normals > self._offsets, axis=1).view(np.uint64)

    def _shortlist(self, words: NDArray[np.uint64], length: int) -> NDArray[np.intp]:
        differences = np.where(self._is_live, np.int32(0), np.int32(_ABSENT))
        for stored, word in zip(self._words, words, strict=True):
            differences += np.bitwise_count(stored ^ word)
        most = np.partition(differences, length)[length] if length < len(differences) else _ABSENT
        rows = np.flatnonzero(differences <= min(most, _ABSENT - 1))
        return rows[differences[rows].argsort(kind="stable")[:length]]
