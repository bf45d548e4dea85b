"""Checks what a search is given: types where it is declared, and Errors as it runs."""

from __future__ import annotations

import thalweg as pw
from thalweg import _dtype, _engine
from thalweg._expression.expression import Call
from thalweg._graph.terms import as_shown

_NUMBERS = (_engine.INT, _engine.FLOAT, _engine.ANY)


def dtype_of(table: pw.Table, value: object) -> _dtype.DType:
    return as_shown(table.select(value=value)._columns["value"]).dtype


def check_kind(role: str, table: pw.Table, value: object, wanted: _dtype.DType) -> None:
    """None passes."""
    if (dtype := dtype_of(table, value)).required() not in (wanted, _dtype.NONE):
        raise TypeError(f"{role} must be of type {wanted}, but {value!r} is of type {dtype}")


def check_vectors(role: str, column: pw.ColumnReference) -> None:
    dtype = dtype_of(column.table, column)
    holds_numbers = dtype.kind == _engine.TUPLE and all(item.kind in _NUMBERS for item in dtype.items or ())
    if dtype.is_future or not (dtype.is_array or holds_numbers or dtype.kind == _engine.ANY):
        hint = "; to search texts, give the index an embedder" if dtype.required() == _dtype.STR else ""
        raise TypeError(f"{role} must be arrays or lists of numbers, not of type {dtype}{hint}")


def has_error(value: pw.ColumnExpression) -> pw.ColumnExpression:
    return pw.fill_error(pw.if_else(value.is_none(), False, False), True)


def reported(value: object, is_bad: pw.ColumnExpression, problem: str, id: pw.ColumnReference) -> pw.ColumnExpression:
    """`value`, or where `is_bad` an Error, which is logged with the row's id."""
    return pw.if_else(pw.if_else(is_bad, Call("key_error", problem, id), True), value, value)
