"""SQL's aggregates, which skip NULL, in terms of reducers, which do not."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import thalweg as pw
from thalweg import _dtype
from thalweg._sql.syntax import Node
from thalweg._sql.values import NULL, Mismatch, Value

_Reduced = Any  # An expression of reducers. Those below give None for a group with nothing but NULL.

# Values that no other exceeds. Other types go in a tuple, behind a flag.
_GREATEST = {_dtype.INT: 2**63 - 1, _dtype.FLOAT: math.nan, _dtype.BOOL: True}


def _or_else(value: Value, stand_in: object) -> pw.ColumnExpression:
    return pw.if_else(value.null, stand_in, value.known) if value.is_nullable else value.known


def _unless_empty(value: Value, result: _Reduced) -> _Reduced:
    return pw.if_else(count(value) == 0, None, result) if value.is_nullable else result


def _check_number(value: Value) -> None:
    if value.dtype not in (_dtype.INT, _dtype.FLOAT, _dtype.NONE):
        raise Mismatch(f"it takes numbers, not {value.dtype}")


def count(value: Value) -> _Reduced:
    return pw.reducers.sum(pw.if_else(value.null, 0, 1)) if value.is_nullable else pw.reducers.count()


def count_distinct(value: Value) -> _Reduced:
    distinct = pw.reducers.count_distinct(value.expression())
    return distinct - pw.if_else(has_null(value), 1, 0) if value.is_nullable else distinct


def has_null(value: Value) -> _Reduced:
    return pw.reducers.sum(pw.if_else(value.null, 1, 0)) > 0


def total(value: Value) -> _Reduced:
    _check_number(value)
    return None if value is NULL else _unless_empty(value, pw.reducers.sum(_or_else(value, 0)))


def mean(value: Value) -> _Reduced:
    _check_number(value)
    if value is NULL or not value.is_nullable:
        return None if value is NULL else pw.reducers.avg(value.known)
    return _unless_empty(value, pw.reducers.sum(_or_else(value, 0.0)) / count(value))


def greatest(value: Value) -> _Reduced:
    return pw.reducers.max(value.expression())  # None is below every value already.


def least(value: Value) -> _Reduced:
    if not value.is_nullable:
        return pw.reducers.min(value.known)
    if value.dtype in _GREATEST:
        return _unless_empty(value, pw.reducers.min(_or_else(value, _GREATEST[value.dtype])))
    return pw.reducers.min(pw.make_tuple(value.null, value.expression()))[1]


def quantile(value: Value, fraction: float = 0.5) -> _Reduced:
    _check_number(value)
    return None if value is NULL else pw.reducers.quantile(value.expression(), fraction)


def _spread(reducer: Callable[..., _Reduced], ddof: int) -> Callable[[Value], _Reduced]:
    def reduce(value: Value) -> _Reduced:
        _check_number(value)
        if value is NULL:
            return None
        result = reducer(value.expression(), ddof=ddof)
        return pw.if_else(count(value) <= ddof, None, result) if ddof else result

    return reduce


def _of_bools(reducer: Callable[[Value], _Reduced]) -> Callable[[Value], _Reduced]:
    return lambda value: reducer(Value(_dtype.BOOL, value.is_true(), value.null))


# By the name of their class in sqlglot.
AGGREGATES: dict[str, Callable[[Value], _Reduced]] = {
    "count": count,
    "countif": lambda value: pw.reducers.sum(pw.if_else(value.is_true(), 1, 0)),
    "sum": total,
    "avg": mean,
    "min": least,
    "max": greatest,
    "anyvalue": greatest,
    "logicaland": _of_bools(least),
    "logicalor": _of_bools(greatest),
    "median": quantile,
    "variance": _spread(pw.reducers.variance, 1),
    "variancepop": _spread(pw.reducers.variance, 0),
    "stddev": _spread(pw.reducers.stddev, 1),
    "stddevsamp": _spread(pw.reducers.stddev, 1),
    "stddevpop": _spread(pw.reducers.stddev, 0),
}
COUNTS = ("count", "countif")


def is_aggregate(node: Node) -> bool:
    call = node.this if node.key == "filter" else node
    return call.key in AGGREGATES or is_quantile(call)


def is_quantile(call: Node) -> bool:
    if call.key == "withingroup":
        return bool(call.this.key == "percentilecont")
    return bool(call.key == "anonymous" and call.name.upper() == "QUANTILE_CONT")
