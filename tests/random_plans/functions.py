"""Every function that expressions can call: how a program writes it, its types, and what it computes."""

import decimal
import itertools
import math
import operator
import typing
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import thalweg as pw

from . import ids
from .values import (
    ERROR,
    KINDS,
    LISTS,
    OPTIONALS,
    PAIR,
    TYPES,
    canonical,
    common_type,
    equality_key,
    kind_of,
    nth_value,
    optional,
    spell,
)

COLUMN = object()  # As a parameter: a bare column of any type.
ANYTHING = object()  # As a parameter: an expression of any type.


@dataclass(frozen=True)
class Function:
    template: str
    parameters: tuple
    result: object
    compute: Callable  # Raises ArithmeticError or ValueError for an Error.
    can_fail: bool = False
    is_lazy: bool = False  # `compute` gets a function for each argument, and deals with Errors itself.


def _pairs(types):
    return itertools.product(types, repeat=2)


def _power(base, exponent):
    if exponent < 0 or (exponent > 64 and abs(base) > 1):
        raise ValueError
    return base**exponent


def _arithmetic():
    shared = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod}
    logic = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
    shifts = {"**": _power, "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift}
    for symbol, compute in (shared | logic | shifts).items():
        yield Function(f"({{}} {symbol} {{}})", (int, int), int, compute, can_fail=symbol not in logic)
    for symbol, compute in (shared | {"/": operator.truediv}).items():
        for types in _pairs([int, float]):
            if float in types or symbol == "/":
                yield Function(
                    f"({{}} {symbol} {{}})",
                    types,
                    float,
                    lambda a, b, compute=compute: compute(float(a), float(b)),
                    can_fail=symbol not in "+-*",
                )
    for kind in (int, float):
        yield Function("(-{})", (kind,), kind, operator.neg, can_fail=kind is int)
        yield Function("abs({})", (kind,), kind, abs, can_fail=kind is int)
    yield Function("(~{})", (bool,), bool, operator.not_)
    yield Function("({} ^ {})", (bool, bool), bool, operator.xor)
    yield Function("({} + {})", (str, str), str, operator.add)
    yield Function("({} * ({} % 4 - 1))", (str, int), str, lambda text, count: text * (count % 4 - 1))


def _by_items(compare):
    """In a tuple NaN equals itself, and is the greatest number."""

    def comparable(value):
        return tuple((True, 0) if item != item else (False, item) for item in value) if type(value) is tuple else value

    return lambda a, b: compare(comparable(a), comparable(b))


def _comparisons():
    for symbol, compute in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
        for types in [
            *_pairs([int, float]),
            (bool, bool),
            (str, str),
            (pw.Pointer, pw.Pointer),
            *_pairs(LISTS),
            (PAIR, PAIR),
        ]:
            yield Function(f"({{}} {symbol} {{}})", types, bool, _by_items(compute))
    for symbol, compute in {"==": operator.eq, "!=": operator.ne}.items():
        template = f"({{}} {symbol} {{}})"
        yield Function(
            template, (Any, Any), bool, lambda a, b, compute=compute: compute(equality_key(a), equality_key(b))
        )
        yield from (
            Function(template, types, bool, _by_items(compute))
            for types in _pairs(KINDS + OPTIONALS)
            if common_type(*types)
        )
    for hint in [*OPTIONALS, Any]:
        yield Function("{}.is_none()", (hint,), bool, lambda value: value is None)
        yield Function("{}.is_not_none()", (hint,), bool, lambda value: value is not None)


def _if_else(condition, then, otherwise):
    chosen = condition()
    return ERROR if chosen is ERROR else then() if chosen else otherwise()


def _replacing(unwanted):
    return lambda first, second: second() if (value := first()) is unwanted else value


def _require(value, *needed):
    absent = [cell for cell in (each() for each in needed) if cell is None or cell is ERROR]
    return absent[0] if absent else value()


def _conditionals():
    yield Function("({} & {})", (bool, bool), bool, _replacing(True), is_lazy=True)
    yield Function("({} | {})", (bool, bool), bool, _replacing(False), is_lazy=True)
    for first, second in [*_pairs(KINDS + OPTIONALS), (Any, Any)]:
        if common := common_type(first, second):
            yield Function("pw.if_else({}, {}, {})", (bool, first, second), common, _if_else, is_lazy=True)
            yield Function("pw.fill_error({}, {})", (first, second), common, _replacing(ERROR), is_lazy=True)
            coalesced = kind_of(common) if first in KINDS or second in KINDS else common
            yield Function("pw.coalesce({}, {})", (first, second), coalesced, _replacing(None), is_lazy=True)
    for hint in TYPES:
        yield Function("pw.require({}, {}, {})", (hint, COLUMN, COLUMN), optional(hint), _require, is_lazy=True)


def _plain_text(value):
    if type(value) is not float:
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    return f"{decimal.Decimal(repr(value)).normalize():f}"


def _fits(value, hint):
    if value is None:
        return hint in OPTIONALS
    if type(value) is not tuple:
        return common_type(hint, type(value)) == hint
    items = typing.get_args(kind_of(hint))
    items *= len(value) if kind_of(hint) in LISTS else 1
    return kind_of(hint) in [*LISTS, PAIR] and len(items) == len(value) and all(map(_fits, value, items))


def _declared_as(hint):
    def check(value):
        return value if _fits(value, hint) else ERROR

    return check


def _conversions():
    for source, target in _pairs([bool, int, float, str]):
        convert = _plain_text if target is str else target
        can_fail = (source, target) in [(float, int), (str, int), (str, float)]
        yield Function(f"pw.cast({spell(target)}, {{}})", (source,), target, convert, can_fail)
    for source, target in _pairs(TYPES):
        if common_type(source, target) == target and target not in KINDS:
            yield Function(f"pw.cast({spell(target)}, {{}})", (source,), target, lambda value: value)
    for hint in KINDS + OPTIONALS:
        yield Function(f"pw.declare_type({spell(hint)}, {{}})", (Any,), hint, _declared_as(hint), can_fail=True)
    for kind in KINDS:
        yield Function("pw.unwrap({})", (kind | None,), kind, _declared_as(kind), can_fail=True)
    for hint in (bool, int, int | None, pw.Pointer):
        yield Function("{}.to_string()", (hint,), str, str)


def _item(sequence, position):
    if not -len(sequence) <= position < len(sequence):
        raise ValueError
    return sequence[position]


def _member(json, key, default):
    keys = {dict: lambda value: value, list: lambda value: range(len(value))}.get(type(json.value), lambda value: ())
    return json[key] if key in keys(json.value) else default


def _json_as(kind):
    def convert(json):
        value = None if json is None else json.value
        return value if value is None or common_type(kind, type(value)) is kind else ERROR

    return convert


def _nested():
    yield Function("pw.make_tuple({}, {})", (int, str), PAIR, lambda *items: items)
    yield Function("{}[0]", (PAIR,), int, lambda pair: pair[0])
    yield Function("{}[-1]", (PAIR,), str, lambda pair: pair[1])
    for hint in LISTS:
        (item,) = typing.get_args(hint)
        made = f"pw.cast({spell(hint)}, pw.make_tuple({{}}, {{}}))"
        yield Function(made, (item, int), hint, lambda *items: tuple(map(canonical, items)))
        yield Function("{}[{}]", (hint, int), item, _item, can_fail=True)
        yield Function(
            "{}.get({})",
            (hint, int),
            item | None,
            lambda items, at: items[at] if -len(items) <= at < len(items) else None,
        )
    for key in (int, str):
        yield Function("{}[{}]", (pw.Json, key), pw.Json, lambda json, key: _member(json, key, pw.Json.NULL))
        yield Function("{}.get({})", (pw.Json, key), pw.Json | None, lambda json, key: _member(json, key, None))
    for kind in (int, float, str):
        yield Function(f"{{}}.as_{kind.__name__}()", (pw.Json | None,), kind | None, _json_as(kind), can_fail=True)


def _pointers():
    """Cast, since Pointers with different types of key cannot meet."""
    two = (ANYTHING, ANYTHING)
    yield Function("pw.cast(pw.Pointer, TABLE.pointer_from({}))", (ANYTHING,), pw.Pointer, ids.of)
    yield Function("pw.cast(pw.Pointer, TABLE.pointer_from({}, {}))", two, pw.Pointer, ids.of)
    yield Function(
        "pw.cast(pw.Pointer, TABLE.pointer_from({}, instance={}))", (ANYTHING, COLUMN), pw.Pointer, _id_with_instance
    )


def _id_with_instance(*key):
    return ids.of(*key, has_instance=True)


def scrambler(hint, can_fail):
    """A user's function whose result depends on every bit of its arguments."""

    def scramble(*arguments):
        number = zlib.crc32(repr(arguments).encode())
        if can_fail and number % 7 == 0:
            raise ValueError("these arguments are unlucky")
        return nth_value(hint, number)

    return scramble


def vectorised(function, **options):
    """As `pw.udf`, but rows reach `function` by way of arrays of objects, and one exception fails that whole call."""
    on_arrays = pw.udf(lambda *columns: [*map(function, *columns)], batch="numpy", **options)
    return lambda *arguments: on_arrays(*(pw.cast(Any, argument) for argument in arguments))


def _udfs():
    for hint, can_fail, is_deterministic in itertools.product(TYPES, [False, True], [False, True]):
        options = f"return_type={spell(hint)}, deterministic={is_deterministic}"
        template = f"pw.udf(scrambler({spell(hint)}, {can_fail}), {options})({{}}, {{}})"
        yield Function(template, (ANYTHING, ANYTHING), hint, scrambler(hint, can_fail), can_fail)
        template = f"vectorised(scrambler({spell(hint)}, {can_fail}), {options})({{}}, {{}})"
        yield Function(template, (ANYTHING, ANYTHING), hint, scrambler(hint, can_fail), can_fail)


FAMILIES = [
    list(family()) for family in (_arithmetic, _comparisons, _conditionals, _conversions, _nested, _pointers, _udfs)
]
EQUALITIES = [function for function in _comparisons() if function.template in ("({} == {})", "({} != {})")]
