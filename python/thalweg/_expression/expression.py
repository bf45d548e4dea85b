"""`ColumnExpression`, its operators, and the leaves that expressions are made from."""

from __future__ import annotations

from thalweg import _dtype
from thalweg._expression.namespaces import WithNamespaces
from thalweg._graph import terms
from thalweg._graph.trees import fold, reachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, NoReturn

    from thalweg._expression.this import This
    from thalweg._graph.terms import Term
    from thalweg._table.joinable import Joinable

# The engine's limit. It is checked here too, since a part that is used twice is walked twice on the way there.
_MAX_PARTS = 1_000_000


def _binary(operator: str) -> Callable[[ColumnExpression, Any], ColumnExpression]:
    return lambda self, other: Call(operator, self, other)


def _reflected(operator: str) -> Callable[[ColumnExpression, Any], ColumnExpression]:
    return lambda self, other: Call(operator, other, self)


class ColumnExpression(WithNamespaces):
    """A value for each row, written with columns, constants and Python's operators.

    Use `&`, `|` and `~` for logic: Python does not let `and`, `or` and `not` build an expression. Types are checked
    when the expression is given to a table's method.

    The other operators are `+ - * / // % **`, the comparisons, `^`, `abs`, `@` for arrays, and `[index]` for tuples,
    arrays and Json. Further methods are under `.str`, `.num` and `.dt`.
    """

    _arguments: tuple[ColumnExpression, ...] = ()
    _part_count = 1

    def _bind(self, arguments: list[Term]) -> Term:
        """The term for this expression, given those for its arguments."""
        raise NotImplementedError

    def _describe(self, arguments: list[str]) -> str:
        raise NotImplementedError

    def _not_none_in(self, argument: int) -> Iterable[ColumnExpression]:
        """What cannot be None in the rows for which that argument is computed."""
        return ()

    def _not_none_when(self, outcome: bool) -> Iterable[ColumnExpression]:
        """What cannot be None in the rows where this condition has that outcome."""
        return ()

    def is_none(self) -> ColumnExpression:
        """Whether the value is None."""
        return Method("is_none", self)

    def is_not_none(self) -> ColumnExpression:
        """Whether there is a value. A column that is filtered on this stops being optional."""
        return Method("is_not_none", self)

    def to_string(self) -> ColumnExpression:
        """The value as text."""
        return ToString(self)

    def get(self, index: object, default: object = None) -> ColumnExpression:
        """What `[index]` gives, or `default` where there is no such item. For Json the default is Json or None."""
        return Method("get", self, index, default)

    def as_int(self, *, default: object = None, unwrap: bool = False) -> ColumnExpression:
        """The int in a Json value, or `default` for null and None. Any other value is an error.

        With `unwrap` a result of None is an error too, and so the type is not optional.
        """
        return self._as("as_int", default, unwrap)

    def as_float(self, default: object = None, unwrap: bool = False) -> ColumnExpression:
        """The number in a Json value, as a float. See `as_int`."""
        return self._as("as_float", default, unwrap)

    def as_str(self, default: object = None, unwrap: bool = False) -> ColumnExpression:
        """The str in a Json value. See `as_int`."""
        return self._as("as_str", default, unwrap)

    def as_bool(self, default: object = None, unwrap: bool = False) -> ColumnExpression:
        """The bool in a Json value. See `as_int`."""
        return self._as("as_bool", default, unwrap)

    def _as(self, function: str, default: object, unwrap: bool) -> ColumnExpression:
        value = Method(function, self, default)
        return Call("unwrap", value) if unwrap else value

    def __getitem__(self, index: object) -> ColumnExpression:
        """An item of a tuple, a list or an ndarray, where a negative index counts from the end and a miss is an error.

        Of Json, the member with that key or position, where a miss is Json null.
        """
        if isinstance(index, slice):
            raise TypeError(f"{self!r} can be indexed but not sliced. For part of a str, use .str.slice")
        return Call("getitem", self, index)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"{self!r} has a value for each row, so it cannot be iterated here. See Table.flatten")

    __add__, __radd__ = _binary("+"), _reflected("+")
    __sub__, __rsub__ = _binary("-"), _reflected("-")
    __mul__, __rmul__ = _binary("*"), _reflected("*")
    __truediv__, __rtruediv__ = _binary("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _binary("//"), _reflected("//")
    __mod__, __rmod__ = _binary("%"), _reflected("%")
    __pow__, __rpow__ = _binary("**"), _reflected("**")
    __matmul__, __rmatmul__ = _binary("@"), _reflected("@")
    __lshift__, __rlshift__ = _binary("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _binary(">>"), _reflected(">>")
    __and__, __rand__ = _binary("&"), _reflected("&")
    __or__, __ror__ = _binary("|"), _reflected("|")
    __xor__, __rxor__ = _binary("^"), _reflected("^")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__
    __array_ufunc__ = None  # Makes an ndarray on the left of an operator give way.

    def __neg__(self) -> ColumnExpression:
        return Call("neg", self)

    def __abs__(self) -> ColumnExpression:
        return Call("abs", self)

    def __invert__(self) -> ColumnExpression:
        return Call("~", self)

    def __bool__(self) -> NoReturn:
        raise RuntimeError(
            f"{self!r} has a value for each row, so it is neither true nor false here. "
            "Use &, | and ~ in place of and, or and not, and pw.if_else in place of if. "
            "Put each comparison in parentheses, as in (t.a > 1) & (t.a < 9)"
        )

    if not TYPE_CHECKING:  # It would let any attribute through the type checker.

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            from thalweg._hints import for_expression_attribute

            raise AttributeError(for_expression_attribute(self, name), name=name)

    def __repr__(self) -> str:
        def describe(part: ColumnExpression, arguments: list[str]) -> str:
            return part._describe(arguments)

        return fold(self, lambda part: part._arguments, describe)


class ColumnReference(ColumnExpression):
    """A column, as in `table.age`, `table["age"]` or `pw.this.age`."""

    def __init__(self, table: Joinable | This, name: str) -> None:
        self._table = table
        self._name = name

    @property
    def table(self) -> Any:
        """The table that the column was taken from, or the placeholder for one."""
        return self._table

    @property
    def name(self) -> str:
        """The column's name."""
        return self._name

    def _describe(self, arguments: list[str]) -> str:
        return f"{self._table._label}.{self._name}"


class Constant(ColumnExpression):
    def __init__(self, value: object) -> None:
        self._value = value
        self._term = terms.constant(value)

    def _bind(self, arguments: list[Term]) -> Term:
        return self._term

    def _describe(self, arguments: list[str]) -> str:
        return repr(self._value)


def as_expression(value: object) -> ColumnExpression:
    if isinstance(value, ColumnExpression):
        return value
    return (
        Call("make_tuple", *value) if isinstance(value, tuple | list) and _holds_expression(value) else Constant(value)
    )


def _holds_expression(items: Iterable[object]) -> bool:
    parts = reachable(items, lambda item: item if isinstance(item, tuple | list) else ())
    return any(isinstance(part, ColumnExpression) for part in parts)


class Call(ColumnExpression):
    """One of the engine's functions or operators."""

    def __init__(self, function: str, *arguments: object) -> None:
        self._function = function
        self._arguments = tuple(map(as_expression, arguments))
        self._part_count = 1 + sum(argument._part_count for argument in self._arguments)
        if self._part_count > _MAX_PARTS:
            raise ValueError(f"an expression may have {_MAX_PARTS} parts; compute this one in steps, as columns")

    def _bind(self, arguments: list[Term]) -> Term:
        return terms.call(self._function, *arguments)

    def _describe(self, arguments: list[str]) -> str:
        if self._function == "getitem":
            return f"{arguments[0]}[{arguments[1]}]"
        if self._function in ("neg", "~"):
            return f"({self._function.replace('neg', '-')}{arguments[0]})"
        if len(arguments) == 2 and not self._function[0].isalpha():
            return f"({arguments[0]} {self._function} {arguments[1]})"
        return f"{self._function}({', '.join(arguments)})"

    def _not_none_in(self, argument: int) -> Iterable[ColumnExpression]:
        if self._function == "if_else" and argument > 0:
            return self._arguments[0]._not_none_when(argument == 1)
        return self._arguments[1:] if self._function == "require" and argument == 0 else ()

    def _not_none_when(self, outcome: bool) -> Iterable[ColumnExpression]:
        return self._arguments if self._function == ("is_not_none" if outcome else "is_none") else ()


class Method(Call):
    """A call that is written as a method of its first argument."""

    def _describe(self, arguments: list[str]) -> str:
        return f"{arguments[0]}.{self._function}({', '.join(arguments[1:]).removesuffix('None').rstrip(', ')})"


class ToString(Method):
    def __init__(self, value: ColumnExpression) -> None:
        super().__init__("to_string", value)

    def _bind(self, arguments: list[Term]) -> Term:
        if arguments[0].dtype.required() != _dtype.OBJECT:
            return super()._bind(arguments)
        # Only Python can read an object.
        from thalweg.udfs import apply_with_type

        return apply_with_type(str, str, self._arguments[0])._bind(arguments)


class Retype(Call):
    """A cast or a declaration."""

    def __init__(self, retype: Callable[[Term, _dtype.DType], Term], hint: object, value: object) -> None:
        self._retype = retype
        self._dtype = _dtype.of_hint(hint)
        super().__init__(f"{retype.__name__}[{self._dtype}]", value)

    def _bind(self, arguments: list[Term]) -> Term:
        return self._retype(arguments[0], self._dtype)


class PointerFrom(Call):
    def __init__(self, values: Iterable[object], optional: bool, instance: object) -> None:
        self._is_optional = optional
        self._has_instance = instance is not None
        super().__init__("pointer_from", *values, *([instance] if self._has_instance else []))

    def _bind(self, arguments: list[Term]) -> Term:
        return terms.pointer_from(arguments, self._has_instance, self._is_optional)


class Reducer(Call):
    """One value for a group of rows. The scope of a `reduce` binds it, so no other scope can."""

    def __init__(self, function: str, *operands: object, **options: Any) -> None:
        """`options` are those of `Reduction`."""
        super().__init__(function)
        self._options = options
        self._operands = tuple(map(as_expression, operands))

    def _bind(self, arguments: list[Term]) -> Term:
        raise ValueError(f"{self!r} belongs in reduce(), and not inside another reducer")

    def _describe(self, arguments: list[str]) -> str:
        return f"pw.reducers.{self._function}({', '.join(map(repr, self._operands))})"
