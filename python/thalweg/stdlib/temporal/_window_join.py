"""`window_join`: pairs of rows that share a window."""

from __future__ import annotations

from thalweg import _dtype, _engine
from thalweg._graph import terms
from thalweg._graph.joins import Match
from thalweg._graph.nodes import Concat, Projection, Reindex
from thalweg._graph.universe import Universe
from thalweg._table.join import JoinResult, conditions_with, join, key_pairs
from thalweg._table.joinable import JoinMode
from thalweg.stdlib.temporal._joins import TimedSides, with_mode
from thalweg.stdlib.temporal._windows import (
    END,
    START,
    WINDOW,
    IntervalsOverWindow,
    SessionWindow,
    SlidingWindow,
    not_a_window,
    session_bounds,
)
from thalweg.stdlib.temporal.temporal_behavior import NO_BEHAVIOR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from thalweg._expression.expression import ColumnExpression, ColumnReference
    from thalweg._graph.terms import Column
    from thalweg._table.table import Table
    from thalweg.stdlib.temporal._rows import Rows
    from thalweg.stdlib.temporal._windows import Window


class WindowJoinResult(JoinResult):
    """The pairs of rows of a `window_join`, with their `_pw_window_start`, `_pw_window_end` and `_pw_window`."""


def window_join(
    self: Table,
    other: Table,
    self_time: ColumnExpression,
    other_time: ColumnExpression,
    window: Window,
    *on: ColumnExpression,
    how: JoinMode = JoinMode.INNER,
    left_instance: ColumnReference | None = None,
    right_instance: ColumnReference | None = None,
) -> WindowJoinResult:
    """Pair rows once for each window that they share. Follow it with `select`.

    `self_time` is the time of a row here, and `other_time` that of one in `other`. `window` comes from `tumbling`,
    `sliding` or `session` in `pw.temporal`.

    A row that is kept unmatched shows once for each window in which it is. Sessions are formed from the rows of both
    sides together, for each key. For the rest, see `Table.join`.

    >>> orders = pw.debug.table_from_markdown("t | item \\n 3 | tea \\n 14 | jam")
    >>> staff = pw.debug.table_from_markdown("t | name \\n 8 | Ann \\n 21 | Bo")
    >>> pairs = orders.window_join(staff, orders.t, staff.t, pw.temporal.tumbling(10))
    >>> pw.debug.compute_and_print(pairs.select(pw.this._pw_window_start, orders.item, staff.name), include_id=False)
    _pw_window_start | item | name
    0                | tea  | Ann
    """
    if isinstance(window, IntervalsOverWindow):
        raise NotImplementedError("window_join does not take intervals_over; use interval_join")
    if not isinstance(window, SlidingWindow | SessionWindow):
        raise not_a_window(window)
    sides = TimedSides(self, self.copy() if other is self else other, self_time, other_time)
    dtype = window._time_type(sides.time_types)
    times = [time.node.compute("time", terms.cast(time, dtype)) for time in sides.times]
    conditions = conditions_with(on, (left_instance, right_instance))  # An instance gives the ids that a key does.
    if isinstance(window, SlidingWindow):
        left, right = (window._copies(rows, time)[1] for rows, time in zip(sides.rows, times, strict=True))
    else:
        left, right = _in_sessions(window, sides.rows, [(times[0], times[1]), *key_pairs(*sides.rows, conditions)])
    same_window = [left[name] == right[name] for name in (START, END, WINDOW)]
    return join(WindowJoinResult, left, right, [*same_window, *conditions], None, how)


def _in_sessions(window: SessionWindow, sides: Sequence[Rows], pairs: Sequence[tuple[Column, Column]]) -> list[Rows]:
    """Each side with the bounds of its rows' sessions. `pairs` are the sides' times, and then their keys."""
    joint_ids, parts = [], []
    for number, rows in enumerate(sides):
        joint_ids.append(rows._node.compute("joint_id", terms.pointer_from([rows._node.id, terms.constant(number)])))
        columns = [pair[number] for pair in pairs]
        part = Reindex(rows._node, columns, joint_ids[-1])
        parts.append(Projection(part, map(part.carried.__getitem__, columns), (column.name for column in columns)))
    dtypes = {str(place): left.dtype.common(right.dtype) or _dtype.ANY for place, (left, right) in enumerate(pairs)}
    time, *keys = Concat(parts, dtypes, Universe(), _dtype.POINTER).fields.values()
    bounds = session_bounds(window._sessions(time, keys, NO_BEHAVIOR), time, keys)

    bounded = []
    for rows, joint_id in zip(sides, joint_ids, strict=True):
        match = Match(rows._node, bounds[START].node, bounds.values(), key=joint_id, kind=_engine.JOIN_INNER)
        bounded.append(rows._moved(match, match.reach, **{name: match.right[each] for name, each in bounds.items()}))
    return bounded


window_join_inner: Callable[..., WindowJoinResult] = with_mode(window_join, JoinMode.INNER)
window_join_left: Callable[..., WindowJoinResult] = with_mode(window_join, JoinMode.LEFT)
window_join_right: Callable[..., WindowJoinResult] = with_mode(window_join, JoinMode.RIGHT)
window_join_outer: Callable[..., WindowJoinResult] = with_mode(window_join, JoinMode.OUTER)
