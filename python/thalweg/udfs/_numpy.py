"""A vectorised function's arguments and results as numpy arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from thalweg import _engine
from thalweg._dtype import DType
from thalweg._engine import Batch

_Array = np.ndarray[Any, Any]

_NUMPY_TYPES = {
    _engine.BOOL: "bool",
    _engine.INT: "int64",
    _engine.FLOAT: "float64",
    _engine.NAIVE_TIME: "datetime64[ns]",
    _engine.UTC_TIME: "datetime64[ns]",
    _engine.DURATION: "timedelta64[ns]",
    _engine.INT_ARRAY: "int64",
    _engine.FLOAT_ARRAY: "float64",
}
_INTEGERS = {"i1": "c", "i2": "s", "i4": "i", "i8": "l", "u1": "C", "u2": "S", "u4": "I", "u8": "L"}
_NUMBERS = _INTEGERS | {"f2": "e", "f4": "f", "f8": "g"}
_UNITS = ["s", "ms", "us", "ns"]

# For each kind of result, the numpy types whose memory the engine can read, with Arrow's names for them.
_FORMATS = {
    _engine.BOOL: {"b1": "b"},
    _engine.INT: _INTEGERS,
    _engine.FLOAT: _NUMBERS,
    _engine.NAIVE_TIME: {f"M8[{unit}]": f"ts{unit[0]}:" for unit in _UNITS},
    _engine.UTC_TIME: {f"M8[{unit}]": f"ts{unit[0]}:UTC" for unit in _UNITS},
    _engine.DURATION: {f"m8[{unit}]": f"tD{unit[0]}" for unit in _UNITS},
    _engine.INT_ARRAY: _INTEGERS,
    _engine.FLOAT_ARRAY: _NUMBERS,
    _engine.ANY_ARRAY: _NUMBERS,
}


def reader_of(dtype: DType) -> Callable[[Batch, int, int, int], _Array]:
    if dtype.is_array:
        return _read_matrix
    if dtype.kind in _NUMPY_TYPES:
        return functools.partial(_read_numbers, np.dtype(_NUMPY_TYPES[dtype.kind]))
    return _read_objects


def _read_numbers(numpy_type: np.dtype[Any], batch: Batch, *where: int) -> _Array:
    return np.frombuffer(batch.as_bytes(*where), numpy_type)


def _read_objects(batch: Batch, *where: int) -> _Array:
    values = batch.as_objects(*where)
    array = np.fromiter(values, object, len(values))
    array.flags.writeable = False
    return array


def _read_matrix(batch: Batch, position: int, first: int, count: int) -> _Array:
    if (stacked := batch.as_matrix(position, first, count)) is None:
        return _read_objects(batch, position, first, count)
    elements, kind, length = stacked
    return np.frombuffer(elements, _NUMPY_TYPES[kind]).reshape(count, length)


def set_results(batch: Batch, first: int, results: _Array, dtype: DType) -> None:
    is_time = results.dtype.kind in "mM"
    if is_time and np.datetime_data(results.dtype)[0] in ("Y", "M", "W", "D", "h", "m"):
        results = results.astype(f"{results.dtype.kind}8[s]", casting="same_kind")
    form = _FORMATS.get(dtype.kind, {}).get(results.dtype.str[1:])
    is_plain = results.dtype.isnative and not isinstance(results, np.ma.MaskedArray)
    if form is None or not is_plain or results.ndim != 1 + dtype.is_array or dtype.rank > 1:
        # tolist() makes ints of times in nanoseconds, and lists of arrays.
        batch.set_objects(first, tuple(results if is_time or results.ndim > 1 else results.tolist()))
        return
    validity = np.packbits(~np.isnat(results), bitorder="little").tobytes() if is_time else None
    memory = np.packbits(results, bitorder="little") if form == "b" else np.ascontiguousarray(results)
    address = memory.__array_interface__["data"][0]
    batch.set_memory(first, len(results), form, address, validity, *results.shape[1:])
