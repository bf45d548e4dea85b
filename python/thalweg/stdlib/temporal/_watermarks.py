"""The methods of `Table` that hold, drop or retract rows by how far behind the latest time they are."""

from __future__ import annotations

from thalweg._expression.expression import ColumnExpression
from thalweg._graph.nodes import Projection
from thalweg._graph.streams import Conversion
from thalweg._table.joinable import new_table
from thalweg.stdlib.temporal._rows import rows_with
from thalweg.stdlib.temporal._spans import fitted, idle_ms, time_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from datetime import timedelta

    from thalweg._engine import Plan, _Table, _Threshold
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.universe import Universe
    from thalweg._table.table import Table
    from thalweg.stdlib.temporal._spans import Span


class _Gate(Conversion):
    """The rows that `build_gate` lets through."""

    def __init__(
        self, input: Projection, universe: Universe | None, build_gate: Callable[[Plan, _Table], _Table], retracts: bool
    ) -> None:
        super().__init__(input, universe)
        self.is_append_only = input.node.is_append_only and not retracts
        self._build_gate = build_gate

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return self._build_gate(lowering.plan, frames[0].table)

    def table_like(self, table: Table) -> Table:
        return new_table(self, dict(zip(table._columns, self.fields, strict=False)))


def _by_threshold(
    table: Table,
    time_column: ColumnExpression,
    span: Span | ColumnExpression,
    idle: timedelta | None,
    build: Callable[[Plan, _Table, _Threshold], _Table],
    retracts: bool = False,
) -> Table:
    if isinstance(span, ColumnExpression):
        rows, times = rows_with(table, time_column, time_column + span)
        time_type({"time_column": times[0].dtype, "time_column + threshold": times[1].dtype})
        fixed_span = None
    elif span is None:
        raise TypeError("threshold must be a number, or for datetimes a timedelta, not None")
    else:
        rows, times = rows_with(table, time_column)
        time_type({"time_column": times[0].dtype}, threshold=span)
        fixed_span = fitted(span, times[0].dtype)
    input = Projection(
        rows._node, [*rows._columns.values(), *times], [*rows._columns, *[times[0].name, "due"][: len(times)]]
    )
    basis = len(input.columns) if len(times) > 1 else 0
    threshold = 1 + len(rows._columns), fixed_span, idle_ms(idle, times[0].dtype), basis
    gate = _Gate(input, table._node.universe.subset(), lambda plan, built: build(plan, built, threshold), retracts)
    return gate.table_like(table)


def buffer(
    self: Table, time_column: ColumnExpression, threshold: Span | ColumnExpression, *, idle: timedelta | None = None
) -> Table:
    """Hold each change until a row has come whose time is at least `threshold` later, or until the input ends.

    Times are those in `time_column`. An insertion and its retraction cancel if both are held. For `idle`, see
    `pw.temporal.common_behavior`.

    >>> events = pw.debug.table_from_markdown("t | __time__ \\n 1 | 2 \\n 2 | 4 \\n 4 | 6")
    >>> pw.debug.compute_and_print_update_stream(events.buffer(events.t, 2), include_id=False)
    t | __time__             | __diff__
    1 | 6                    | 1
    2 | 6                    | 1
    4 | 18446744073709551614 | 1
    """
    return _by_threshold(self, time_column, threshold, idle, lambda plan, *given: plan.delay_rows(*given))


def ignore_late(
    self: Table, time_column: ColumnExpression, threshold: Span | ColumnExpression, *, idle: timedelta | None = None
) -> Table:
    """Drop each change whose time is at least `threshold` before that of a row in an earlier commit, with a warning.

    Times are those in `time_column`. It stores no rows. For `idle`, see `pw.temporal.common_behavior`.
    """
    return _by_threshold(self, time_column, threshold, idle, lambda plan, *given: plan.ignore_late(*given))


def forget(
    self: Table,
    time_column: ColumnExpression,
    threshold: Span | ColumnExpression,
    mark_forgetting_records: bool = False,
    *,
    idle: timedelta | None = None,
) -> Table:
    """Retract each row once an earlier commit had one whose `time_column` is at least `threshold` later.

    That frees what later steps keep for it. With `mark_forgetting_records` the retractions get commits of their own,
    which `filter_out_results_of_forgetting` can hide. For `idle`, see `pw.temporal.common_behavior`.

    >>> events = pw.debug.table_from_markdown("t | __time__ \\n 1 | 2 \\n 7 | 4 \\n 8 | 6")
    >>> pw.debug.compute_and_print_update_stream(events.forget(events.t, 5), include_id=False)
    t | __time__ | __diff__
    1 | 2        | 1
    7 | 4        | 1
    1 | 6        | -1
    8 | 6        | 1
    """

    def build(plan: Plan, table: _Table, threshold: _Threshold) -> _Table:
        return plan.forget(table, threshold, mark_forgetting_records)

    return _by_threshold(self, time_column, threshold, idle, build, retracts=True)


def filter_out_results_of_forgetting(self: Table, ensure_consistency: bool = False) -> Table:
    """Hide the changes that `forget(mark_forgetting_records=True)` caused, so results stand while their state is freed.

    If an id whose row was forgotten can get a row again, `ensure_consistency` retracts the old one first. Memory then
    grows with the number of ids.
    """
    input = Projection(self._node, self._columns.values(), self._columns)
    gate = _Gate(input, None, lambda plan, built: plan.hide_forgetting(built, ensure_consistency), retracts=False)
    return gate.table_like(self)
