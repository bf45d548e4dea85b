"""`interval_join`: pairs of rows whose times are close."""

from __future__ import annotations

import functools
from types import SimpleNamespace

from thalweg._graph import terms
from thalweg._graph.timed_joins import IntervalJoin
from thalweg._table.join import JoinResult, join
from thalweg._table.joinable import JoinMode
from thalweg.stdlib.temporal._joins import TimedSides, join_behavior, with_mode
from thalweg.stdlib.temporal._spans import time_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from thalweg._dtype import DType
    from thalweg._expression.expression import ColumnExpression, ColumnReference
    from thalweg._table.table import Table
    from thalweg.stdlib.temporal._spans import Span
    from thalweg.stdlib.temporal.temporal_behavior import CommonBehavior


class Interval(SimpleNamespace):
    """What `interval` makes."""

    def __init__(self, lower_bound: Span, upper_bound: Span) -> None:
        super().__init__(lower_bound=lower_bound, upper_bound=upper_bound)


def interval(lower_bound: Span, upper_bound: Span) -> Interval:
    """How far after a left row's time a right row's may be in `interval_join`. Both bounds are inclusive."""
    return Interval(lower_bound, upper_bound)


class IntervalJoinResult(JoinResult):
    """The pairs of rows of an `interval_join`."""


def checked_bounds(times: Mapping[str, DType], lower: Any, upper: Any) -> tuple[Span, Span]:
    if lower is None or upper is None:
        raise TypeError("an interval needs both its bounds, and neither can be None")
    time_type(times, lower_bound=lower, upper_bound=upper)
    if lower > upper:
        raise ValueError(f"lower_bound cannot be greater than upper_bound, but they are {lower!r} and {upper!r}")
    return lower, upper


def interval_join(
    self: Table,
    other: Table,
    self_time: ColumnExpression,
    other_time: ColumnExpression,
    interval: Interval,
    *on: ColumnExpression,
    behavior: CommonBehavior | None = None,
    how: JoinMode = JoinMode.INNER,
    left_instance: ColumnReference | None = None,
    right_instance: ColumnReference | None = None,
) -> IntervalJoinResult:
    """Pair the rows for which `other_time - self_time` is within `interval`. Follow it with `select`.

    `self_time` is the time of a row here, and `other_time` that of one in `other`. `interval` comes from
    `pw.temporal.interval`.

    `behavior` comes from `common_behavior`; without a cutoff, all rows are kept. For the rest, see `Table.join`.

    >>> orders = pw.debug.table_from_markdown("t | item \\n 10 | tea \\n 50 | jam")
    >>> ads = pw.debug.table_from_markdown("t | item \\n 7 | tea \\n 20 | jam")
    >>> pairs = orders.interval_join(ads, orders.t, ads.t, pw.temporal.interval(-5, 0), orders.item == ads.item)
    >>> pw.debug.compute_and_print(pairs.select(orders.item, wait=orders.t - ads.t), include_id=False)
    item | wait
    tea  | 3
    """
    if not isinstance(interval, Interval):
        raise TypeError(f"interval must come from pw.temporal.interval(lower_bound, upper_bound), not be {interval!r}")
    sides = TimedSides(self, other, self_time, other_time)
    bounds = checked_bounds(sides.time_types, interval.lower_bound, interval.upper_bound)
    timing = join_behavior(behavior, time_type(sides.time_types))
    make_node = functools.partial(IntervalJoin, bounds, sides.times, timing)
    result = join(IntervalJoinResult, *sides.rows, on, None, how, (left_instance, right_instance), make_node=make_node)
    for name in result._columns.keys() & self._columns.keys() & other._columns.keys():
        # A key comes from whichever side is there, so padding never makes it None.
        if dtype := self._columns[name].dtype.common(other._columns[name].dtype):
            result._columns[name] = result._node.compute(name, terms.declare(result._columns[name], dtype))
    return result


interval_join_inner: Callable[..., IntervalJoinResult] = with_mode(interval_join, JoinMode.INNER)
interval_join_left: Callable[..., IntervalJoinResult] = with_mode(interval_join, JoinMode.LEFT)
interval_join_right: Callable[..., IntervalJoinResult] = with_mode(interval_join, JoinMode.RIGHT)
interval_join_outer: Callable[..., IntervalJoinResult] = with_mode(interval_join, JoinMode.OUTER)
