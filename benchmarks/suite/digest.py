"""Compares results whose rows come in any order, by a few sums."""

import itertools
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PRIME = 1_000_003  # Keeps large ints small enough for their last digit to count.
_NULL_CODE = 0.37


def _sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    sums = np.add.reduceat(np.append(values, values.dtype.type(0)), offsets[:-1], dtype=np.float64)
    return np.where(np.diff(offsets) > 0, sums, 0)


def _text_codes(texts: pa.LargeBinaryArray) -> np.ndarray:
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
    letters = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[: offsets[-1]]
    first = np.append(letters, np.uint8(0))[offsets[:-1]] * (np.diff(offsets) > 0)
    return _sums(letters, offsets) + 131.0 * first


def _codes(values: pa.Array) -> np.ndarray:
    """A number for each value. That of a list does not depend on the order of its items."""
    kind = values.type
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        codes = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    elif pa.types.is_integer(kind) or pa.types.is_temporal(kind):
        codes = values.cast(pa.int64()).fill_null(0).to_numpy() % _PRIME
    elif pa.types.is_struct(kind):
        codes = sum(map(_codes, values.flatten()))
    elif pa.types.is_nested(kind):
        offsets = np.append(0, np.cumsum(pc.list_value_length(values).fill_null(0).to_numpy()))
        codes = _sums(_codes(values.flatten()), offsets)
    else:
        codes = _text_codes(values.cast(pa.large_binary()))
    return np.where(values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False), _NULL_CODE, codes)


def _digest(table: pa.Table, weights: np.ndarray) -> list[float]:
    columns = [_codes(column.combine_chunks()) for column in table.columns] if len(table) else []
    # Products tell whether values are in the right rows.
    products = [a * b for a, b in itertools.pairwise(columns)]
    return [float((each * weights).sum()) for each in columns + products] or [0.0]


class Result:
    """Our result, as rows or, with `weights`, as changes."""

    def __init__(self, table: pa.Table, unchecked: Collection[str], weights: np.ndarray | None = None) -> None:
        weights = np.ones(len(table)) if weights is None else weights
        self._checked = [position for position, name in enumerate(table.column_names) if name not in unchecked]
        self._names = table.column_names
        self._row_count = int(weights.sum())
        self._schema = table.select(self._checked).schema
        self._sums = _digest(table.select(self._checked), weights)

    def matches(self, other: pa.Table) -> bool:
        if len(other) != self._row_count or not len(other):
            return len(other) == self._row_count
        if other.num_columns != len(self._names):
            return False
        if set(other.column_names) == set(self._names):
            other = other.select(self._names)
        columns = [
            column.cast(field.type)
            for column, field in zip(other.select(self._checked).columns, self._schema, strict=True)
        ]
        sums = _digest(pa.table(columns, names=self._schema.names), np.ones(len(other)))
        return bool(np.allclose(self._sums, sums, rtol=1e-9, atol=1e-6))
