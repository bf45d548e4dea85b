"""A table with a column of each type, for round trips."""

import numpy as np

import thalweg as pw
from helpers import rows

_CELLS = {
    "a_bool": (bool, True),
    "an_int": (int, -(2**63)),
    "a_float": (float, 0.1),
    "a_str": (str, 'żó"ł\n\\ć\0'),
    "some_bytes": (bytes, b"\0\xff\n"),
    "naive": (pw.DateTimeNaive, pw.DateTimeNaive("2024-02-29 01:02:03.123456789")),
    "utc": (pw.DateTimeUtc, pw.DateTimeUtc("1969-12-31 23:59:59.000000001+00:00")),
    "a_duration": (pw.Duration, pw.Duration(-1)),
    "a_pointer": (pw.Pointer, pw._engine.pointer_from([1])),
    "json": (pw.Json, pw.Json({"a": [1, None, "é"]})),
    "a_tuple": (tuple[int, str], (1, "a")),
    "a_list": (list[float], (1.5, 2.0)),
    "an_array": (np.ndarray, np.array([[1.5, 2.0]])),
    "an_object": (pw.PyObjectWrapper, pw.wrap_py_object({1, 2})),
    "nothing": (int | None, None),
}

EveryType = pw.schema_from_types(**{name: hint for name, (hint, _) in _CELLS.items()})


def every_type():
    return pw.debug.table_from_rows(EveryType, [tuple(value for _, value in _CELLS.values())])


def assert_has_every_type(table):
    (found,) = rows(table)
    for (name, (_, expected)), value in zip(_CELLS.items(), found, strict=True):
        assert _plain(value) == _plain(expected), name


def _plain(value):
    return value.tolist() if isinstance(value, np.ndarray) else getattr(value, "value", value)
