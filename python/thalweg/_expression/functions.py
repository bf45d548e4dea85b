"""The functions on expressions that are no operator's or method's."""

from __future__ import annotations

from thalweg._expression.expression import Call, Retype
from thalweg._graph import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._expression.expression import ColumnExpression


def cast(target_type: object, col: object) -> ColumnExpression:
    """The value of `col` as `target_type`, as in `pw.cast(float, t.count)`.

    It converts among int, float, bool and str, or widens to an optional type or Any. A float is truncated to an int. A
    value that cannot be converted is an error.
    """
    return Retype(terms.cast, target_type, col)


def declare_type(target_type: object, col: object) -> ColumnExpression:
    """State that the values of `col` are of `target_type` already, which may be narrower. Any other is an error."""
    return Retype(terms.declare, target_type, col)


def if_else(if_clause: object, then_clause: object, else_clause: object) -> ColumnExpression:
    """`then_clause` where `if_clause` is true and `else_clause` elsewhere, each computed only where it is needed.

    When `if_clause` tests a column for None, that column is not optional in the branch where it has a value.
    """
    return Call("if_else", if_clause, then_clause, else_clause)


def coalesce(*args: object) -> ColumnExpression:
    """The first of `args` that is not None. Those after it are not computed."""
    return Call("coalesce", *args)


def require(val: object, *deps: object) -> ColumnExpression:
    """`val`, or None where any of `deps` is None. Columns among `deps` are not optional inside `val`."""
    return Call("require", val, *deps)


def unwrap(col: object) -> ColumnExpression:
    """The value, as a type that is not optional. None is an error."""
    return Call("unwrap", col)


def fill_error(col: object, replacement: object) -> ColumnExpression:
    """The value, or `replacement` where it is an error. An error raised inside `col` then does not end the run."""
    return Call("fill_error", col, replacement)


def make_tuple(*args: object) -> ColumnExpression:
    """A tuple of the values. A Python tuple that holds an expression, as in `(pw.this.x, 0)`, means the same."""
    return Call("make_tuple", *args)
