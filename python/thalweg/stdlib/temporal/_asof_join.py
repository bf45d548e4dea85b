"""`asof_join`: each row with the one of another table that is nearest in time."""

from __future__ import annotations

import enum
import functools

from thalweg import _engine
from thalweg._expression.expression import ColumnReference
from thalweg._expression.scope import resolve
from thalweg._graph import terms
from thalweg._graph.timed_joins import AsofJoin
from thalweg._table.join import JoinResult, join
from thalweg._table.joinable import JoinMode
from thalweg.stdlib.temporal._joins import TimedSides, join_behavior, with_mode
from thalweg.stdlib.temporal._spans import time_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from thalweg._expression.expression import ColumnExpression
    from thalweg._graph.terms import Column, Term
    from thalweg._table.table import Table
    from thalweg.stdlib.temporal.temporal_behavior import CommonBehavior


class Direction(enum.Enum):
    """Where `asof_join` looks for a partner: at or before a row's time, at or after it, or whichever is nearer."""

    BACKWARD = _engine.BACKWARD
    FORWARD = _engine.FORWARD
    NEAREST = _engine.NEAREST


class AsofJoinResult(JoinResult):
    """The pairs of rows of an `asof_join`.

    `pw.this` also tells of the row that looked for a partner: its time `t`, its keys `instance`, and `side`, which is
    True if it is a right row.
    """

    def _fill(self, reference: object, default: object) -> None:
        """Gives a column `default` where its side has no row."""
        found = resolve(self, reference) if isinstance(reference, ColumnReference) else None
        if found is None or found.table not in self._joined:
            raise ValueError(f"the keys of defaults must be columns of the joined tables, and {reference!r} is not")
        side = self._joined[found.table]
        old, side_id = side[found.name], side["id"]
        if not side_id.dtype.is_optional:
            return
        try:
            filled = terms.call(
                "if_else", terms.call("is_none", side_id), terms.constant(default), old.narrowed([side_id])
            )
        except TypeError:
            raise TypeError(f"{reference!r} is of type {old.dtype}, so its default cannot be {default!r}") from None
        new = self._node.compute(found.name, filled)
        for columns in [self._columns, *self._joined.values()]:
            if columns.get(found.name) is old:
                columns[found.name] = new


def _seekers(node: AsofJoin) -> dict[str, Column]:
    """The columns that tell of the row that looked for a partner."""
    is_right = terms.constant(node.kind == _engine.JOIN_RIGHT)
    if node.kind == _engine.JOIN_OUTER:
        right_id = node.right[node.inputs[1].node.id]
        is_right = terms.call("==", node.id, terms.call("pointer_from", right_id, terms.constant(1)))

    def own(pair: Sequence[Column]) -> Term:
        left = terms.declare(node.left[pair[0]], pair[0].dtype)
        right = terms.declare(node.right[pair[1]], pair[1].dtype)
        return terms.call("if_else", is_right, right, left)

    keys = list(map(own, node.keys)) or [terms.constant(None)]
    instance = keys[0] if len(keys) == 1 else terms.call("make_tuple", *keys)
    named = {"instance": instance, "t": own(node.times), "side": is_right}
    return {name: node.compute(name, term) for name, term in named.items()}


def asof_join(
    self: Table,
    other: Table,
    self_time: ColumnExpression,
    other_time: ColumnExpression,
    *on: ColumnExpression,
    how: JoinMode,
    behavior: CommonBehavior | None = None,
    defaults: Mapping[ColumnReference, Any] | None = None,
    direction: Direction = Direction.BACKWARD,
    left_instance: ColumnReference | None = None,
    right_instance: ColumnReference | None = None,
) -> AsofJoinResult:
    """Give each row the one of the other table that is next to it in time. Follow it with `select`.

    The pairs are revised as rows come and go. For `on` and the instances, see `Table.join`.

    Args:
        self_time: The time of a row here.
        other_time: The time of a row in `other`.
        how: Whose rows look for a partner: LEFT, RIGHT, or OUTER for both. There a left row counts as earlier than a
            right row of the same time.
        behavior: From `common_behavior`. Without a cutoff, all rows are kept.
        defaults: For some columns, the value to give in place of None where there is no partner.
        direction: Where to look. Partners of one time are in order of id, and of two that are as near, the later wins.

    >>> trades = pw.debug.table_from_markdown("at \\n 1 \\n 6")
    >>> quotes = pw.debug.table_from_markdown("at | price \\n 2 | 10 \\n 5 | 12 \\n 7 | 15")
    >>> priced = trades.asof_join_left(quotes, trades.at, quotes.at, defaults={quotes.price: 0})
    >>> pw.debug.compute_and_print(priced.select(trades.at, quotes.price), include_id=False)
    at | price
    1  | 0
    6  | 12
    """
    if how is JoinMode.INNER:
        raise ValueError("an asof join is LEFT, RIGHT or OUTER. For the pairs alone, filter out those with no partner")
    if not isinstance(direction, Direction):
        raise TypeError(f"direction must be a pw.temporal.Direction, such as Direction.FORWARD, not {direction!r}")
    sides = TimedSides(self, other, self_time, other_time)
    timing = join_behavior(behavior, time_type(sides.time_types))
    make_node = functools.partial(AsofJoin, direction.value, sides.times, timing)
    result = join(AsofJoinResult, *sides.rows, on, None, how, (left_instance, right_instance), make_node=make_node)
    for reference, default in (defaults or {}).items():
        result._fill(reference, default)
    assert isinstance(result._node, AsofJoin)
    result._columns |= _seekers(result._node)
    return result


asof_join_left: Callable[..., AsofJoinResult] = with_mode(asof_join, JoinMode.LEFT)
asof_join_right: Callable[..., AsofJoinResult] = with_mode(asof_join, JoinMode.RIGHT)
asof_join_outer: Callable[..., AsofJoinResult] = with_mode(asof_join, JoinMode.OUTER)
