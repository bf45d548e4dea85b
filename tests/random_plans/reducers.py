"""Every reducer: the types that it takes, the type that it gives, and what it makes of a group's values."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import thalweg as pw

from .values import ERROR, TYPES, canonical, equality_key, kind_of, rank

_ANY_MASK = 0xDEADBEEF_DEADBEEF_DEADBEEF_DEADBEEF
_NUMBERS = [int, float]


class Entry(NamedTuple):
    """What a reducer can see of a row."""

    value: object
    id: pw.Pointer
    tie: pw.Pointer  # Its id, or in a window that of its copy.
    place: object  # Its value of groupby's `sort_by`.
    key: pw.Pointer  # A second argument, which repeats more than ids do.


@dataclass(frozen=True)
class Reducer:
    template: str  # Of its code, from that of `value` and `key`.
    accepted_types: list
    result_type: Callable  # From the value's.
    reduce: Callable[[list[Entry]], object]  # Gets at least one entry, and none that it skips for an Error.
    reads_place: bool = False
    breaks_ties_by_id: bool = False  # Rows that share an id then come in an order that is left open.
    of_nothing: object = ERROR


def digest(*arguments) -> int:
    """A small number that depends on all that a user's function was given."""
    return zlib.crc32(repr(arguments).encode()) % 1000


def _exact_sum(values):
    if type(values[0]) is int:
        return sum(values)
    if not all(map(math.isfinite, values)):
        return sum(value for value in values if not math.isfinite(value))
    total = sum(map(Fraction, values))
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def _mean(values):
    return float(_exact_sum(values)) / len(values)


def _spread(values, ddof: int, takes_root: bool):
    """The exact numerator is rounded once, with its exponent kept apart."""
    count = len(values)
    if count <= ddof or not all(map(math.isfinite, values)):
        return math.nan
    exact = list(map(Fraction, values))
    scatter = count * sum(each * each for each in exact) - sum(exact) ** 2
    half = (scatter.numerator.bit_length() - scatter.denominator.bit_length()) // 2
    ratio = float(scatter / Fraction(4) ** half) / (count * (count - ddof))
    try:
        return math.ldexp(math.sqrt(ratio), half) if takes_root else math.ldexp(ratio, 2 * half)
    except OverflowError:
        return math.inf


def _quantile(values, fraction: float):
    if any(map(math.isnan, values)):
        return math.nan
    place, share = divmod(fraction * (len(values) - 1), 1)
    low, high, *_ = map(float, sorted(values, key=_order)[int(place) :] * 2)
    if share == 0 or low == high:
        return low
    if math.isinf(high - low):
        return low * (1 - share) + high * share
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)


def _order(value):
    """Of the two zeros, -0.0 is the lesser, so that an extreme does not depend on which came first."""
    return rank(value), repr(value) != "-0.0"


def _of_values(reduce):
    return lambda entries: reduce([entry.value for entry in entries])


def _arg_of(extreme, result):
    def reduce(entries):
        best = extreme(rank(entry.value) for entry in entries)
        return min((getattr(entry, result) for entry in entries if rank(entry.value) == best), key=rank)

    return reduce


def _any(entries):
    return min(entries, key=lambda entry: int(entry.tie) ^ _ANY_MASK).value


def _unique(values):
    """It shows -0.0 if any row has that."""
    return min(values, key=_order) if len(set(map(rank, values))) == 1 else ERROR


def _count_pairs(entries):
    return len({(equality_key(entry.value), entry.key) for entry in entries})


def _listed(entries):
    ordered = sorted(entries, key=lambda entry: (rank(entry.place), entry.tie))
    return tuple(canonical(entry.value) for entry in ordered)


def _listed_without_nones(entries):
    return tuple(value for value in _listed(entries) if value is not None)


def _sorted(values):
    return tuple(sorted(map(canonical, values), key=rank))


def _call(name: str, *rest, more: str = "", **options) -> Reducer:
    return Reducer(f"pw.reducers.{name}({{value}}{more})", *rest, **options)


def _as_any(name: str, reduce, **options) -> Reducer:
    """For a result whose own type is not among those that plans use."""
    return Reducer(f"pw.cast(Any, pw.reducers.{name}({{value}}))", TYPES, lambda hint: Any, reduce, **options)


def _array(hint) -> Reducer:
    to_list = f"pw.udf(lambda array: array.tolist(), return_type=list[{hint.__name__}], deterministic=True)"
    return Reducer(
        f"{to_list}(pw.reducers.ndarray({{value}}))",
        [hint],
        lambda _: list[hint],
        _listed,
        reads_place=True,
        breaks_ties_by_id=True,
    )


def _statistic(name: str, more: str, compute, *parameters) -> Reducer:
    def reduce(entries):
        values = [entry.value for entry in entries if entry.value is not None]
        return compute(values, *parameters) if values else None

    hints = [*_NUMBERS, int | None, float | None]
    return _call(name, hints, lambda hint: float if hint in _NUMBERS else float | None, reduce, more=more)


SPREADS = [_statistic("variance", "", _spread, 1, False), _statistic("stddev", ", ddof=0", _spread, 0, True)]
QUANTILES = [_statistic("median", "", _quantile, 0.5), _statistic("quantile", ", 0.9", _quantile, 0.9)]
SUMS = [
    _call("count", TYPES, lambda hint: int, len, of_nothing=0),
    _call("sum", _NUMBERS, lambda hint: hint, _of_values(_exact_sum)),
    _call("avg", _NUMBERS, lambda hint: float, _of_values(_mean)),
    *SPREADS,
]
REDUCERS = [
    *SUMS,
    *QUANTILES,
    MIN := _call("min", TYPES, lambda hint: hint, _of_values(lambda values: min(values, key=_order))),
    MAX := _call("max", TYPES, lambda hint: hint, _of_values(lambda values: max(values, key=_order))),
    _call("argmin", TYPES, lambda hint: pw.Pointer, _arg_of(min, "id")),
    _call("argmax", TYPES, lambda hint: pw.Pointer, _arg_of(max, "key"), more=", {key}"),
    _call("any", TYPES, lambda hint: hint, _any, breaks_ties_by_id=True),
    _call("count_distinct", TYPES, lambda hint: int, _of_values(lambda values: len(set(map(equality_key, values))))),
    _call("count_distinct", TYPES, lambda hint: int, _count_pairs, more=", {key}"),
    _call(
        "tuple",
        [*_NUMBERS, int | None, float | None],
        lambda hint: list[kind_of(hint)],
        _listed_without_nones,
        more=", skip_nones=True",
        reads_place=True,
        breaks_ties_by_id=True,
    ),
    _as_any("tuple", _listed, reads_place=True, breaks_ties_by_id=True),
    _as_any("sorted_tuple", _of_values(_sorted)),
    *map(_array, _NUMBERS),
]
# Which of two equal Json values it gives is left open.
UNIQUE = _call(
    "unique", [hint for hint in TYPES if kind_of(hint) not in (pw.Json, Any)], lambda hint: hint, _of_values(_unique)
)
