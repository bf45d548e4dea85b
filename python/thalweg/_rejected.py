"""The table of the rows that a run could not use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from thalweg import _dtype
from thalweg._graph.nodes import Source
from thalweg._table.table import Table
from thalweg.internals.parse_graph import G

if TYPE_CHECKING:
    from thalweg._engine import Plan, _Expr, _Table
    from thalweg._graph.lower import Frame, Lowering

_COLUMNS = {
    "reason": _dtype.STR,
    "message": _dtype.STR,
    "source": _dtype.STR.optional(),
    "position": _dtype.JSON.optional(),
    "column": _dtype.STR.optional(),
    "row": _dtype.JSON,
    "trace": _dtype.STR,
}


def rejected_rows() -> Table:
    """An append-only table with a row for each record that was malformed, came late, or made a computation fail.

    Its columns are `reason`, `message`, `source`, `position`, `column`, `row` and `trace`. A run that outputs it goes
    on after bad rows, as with `bad_rows="reject"`.

    >>> ratios = pw.debug.table_from_markdown("a | b \\n 6 | 2 \\n 6 | 0").select(ratio=pw.this.a // pw.this.b)
    >>> pw.io.null.write(ratios.remove_errors())
    >>> faults = pw.rejected_rows().select(pw.this.reason, pw.this.position, pw.this.column, pw.this.row)
    >>> pw.io.subscribe(faults, lambda key, row, time, is_addition: print(*row.values()))
    >>> pw.run()
    error {"row": 2} ratio {"a": 6, "b": 0}
    """
    if G.rejected_rows is None:
        node = _RejectedRows(_COLUMNS)
        node.is_append_only = True
        G.rejected_rows = Table(node, node.fields)
    return G.rejected_rows


class _RejectedRows(Source):
    lists_rejections = True

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        plan = lowering.plan
        table = plan.rejected_rows()
        if not lowering.labels_origins:
            return table
        columns = {name: plan.column(table, position) for position, name in enumerate(_COLUMNS, 1)}
        return plan.select(table, [*(columns | {"trace": _without_label(plan, columns["trace"])}).items()])


def _without_label(plan: Plan, origin: _Expr) -> _Expr:
    """Undoes `FailureRouter.label`."""
    end = plan.call("str.len", [origin])
    comma = plan.call("str.find", [origin, plan.constant(", "), plan.constant(0), end])
    return plan.call("str.slice", [origin, plan.call("+", [comma, plan.constant(2)]), end])
