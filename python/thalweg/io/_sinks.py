"""What all writers share, and `subscribe`."""

from __future__ import annotations

from types import SimpleNamespace

from thalweg import _callables, _engine
from thalweg._context import context_of
from thalweg._expression.expression import ColumnReference
from thalweg._expression.this import this
from thalweg._graph.nodes import Projection, Sink
from thalweg._table.table import Table
from thalweg.internals.parse_graph import G

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from thalweg._graph.lower import Frame, Lowering

_CHANGE_PARAMETERS = ("key", "row", "time", "is_addition")


class TableSink(Sink):
    """Takes all columns of a table. `sort_by` has the positions of those that order each commit.

    A row is withheld while it holds a Pending, unless the sink shows everything.
    """

    def __init__(self, table: Table, sort_by: Iterable[ColumnReference] | None, shows_all: bool = False) -> None:
        if not isinstance(table, Table):
            raise TypeError(f"expected a table, got {table!r}. A join needs select(), and a groupby reduce()")
        waits = not shows_all and any(column.dtype.is_future for column in table._columns.values())
        shown = table.await_futures() if waits else table
        super().__init__(Projection(shown._node, shown._columns.values(), shown._columns))
        self.sort_by = self.positions_of("sort_by", table, sort_by)

    def positions_of(self, parameter: str, table: Table, columns: Iterable[ColumnReference] | None) -> list[int]:
        if isinstance(columns, ColumnReference | str):
            raise TypeError(f"{parameter} takes a list of columns, as in {parameter}=[table.name]")
        positions = []
        for column in columns or ():
            is_own = isinstance(column, ColumnReference) and (column.table is table or column.table is this)
            if not is_own or column.name not in self.input.names:
                raise ValueError(f"{parameter} takes columns of the table that is written, not {column!r}")
            positions.append(1 + self.input.names.index(column.name))
        return positions


class Subscription(TableSink):
    """Calls functions, by position, with a table's changes. With none, the table is computed and dropped."""

    def __init__(
        self,
        table: Table,
        on_change: Callable[..., object] | None = None,
        on_time_end: Callable[[int], object] | None = None,
        on_end: Callable[[], object] | None = None,
        sort_by: Iterable[ColumnReference] | None = None,
        wants_errors: bool = False,
    ) -> None:
        super().__init__(table, sort_by, shows_all=wants_errors)
        self._callbacks = (on_change, on_time_end, on_end)
        self._wants_errors = wants_errors

    def build(self, lowering: Lowering, frame: Frame) -> None:
        callbacks = self._callbacks
        if any(callback and _callables.is_async(callback) for callback in callbacks):
            from thalweg.io._async_callbacks import awaited_callbacks

            callbacks = awaited_callbacks(callbacks, bool(self.sort_by), lowering)
        lowering.plan.subscribe(frame.table, callbacks, self._wants_errors, self.sort_by)


class _BatchSubscription(TableSink):
    """Calls functions with a table's changes as Arrow batches."""

    def __init__(
        self,
        table: Table,
        on_batch: Callable[[Any], object],
        on_time_end: Callable[[int], object] | None,
        on_end: Callable[[], object] | None,
        sort_by: Iterable[ColumnReference] | None,
    ) -> None:
        super().__init__(table, sort_by)
        self._callbacks = (on_batch, on_time_end, on_end)
        if taken := {"time", "diff"} & {*self.input.names}:
            raise ValueError(f"on_batch adds a column {min(taken)!r}, so rename the table's column of that name")
        table.__arrow_c_schema__()  # So that a type that Arrow lacks is raised here.

    def build(self, lowering: Lowering, frame: Frame) -> None:
        from thalweg.io._async_callbacks import awaited

        on_batch, on_time_end, on_end = (awaited(callback, context_of(lowering.plan)) for callback in self._callbacks)
        receiver = SimpleNamespace(
            open=lambda history: history and history[-1],  # It goes on from the time that it is told.
            write=lambda batch, _: on_batch and on_batch(batch),
            publish=on_time_end or (lambda _: None),
            settle=bytes,
            end=on_end or (lambda: None),
        )
        _engine.subscribe_arrow(frame.table, receiver, _engine.ARROW_NATIVE, (None, "time", "diff"), self.sort_by, None)


def add_sink(sink: Sink, name: str | None) -> None:
    sink.name = name
    G.sinks.append(sink)


def subscribe(
    table: Table,
    on_change: Callable[..., object] | None = None,
    on_end: Callable[[], object] | None = None,
    on_time_end: Callable[[int], object] | None = None,
    *,
    on_batch: Callable[[Any], object] | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run call functions with a table's changes. They are called one at a time, and all on one thread.

    Args:
        table: The table to follow.
        on_change: Gets the keywords `key`, `row` (a dict), `time` and `is_addition`. An update is a retraction and
            then an addition, at one time. If it is async, a commit's retractions are awaited many at once on the
            run's event loop, and then its additions. That rules out `sort_by`.
        on_end: Called once, when all sources of the table have ended.
        on_time_end: Gets the time, after the last change of each commit that had any.
        on_batch: Gets changes in bulk, as Arrow data that `polars.DataFrame` or `pyarrow.table` takes. It has the
            table's columns, then `time` and `diff` (1 or -1). A commit comes as one batch or more, retractions first.
        name: A name for the sink.
        sort_by: Columns of `table` that order the changes of each commit.
    """
    callbacks = [callback for callback in (on_change, on_batch, on_end, on_time_end) if callback is not None]
    if not callbacks:
        raise TypeError("subscribe needs a function to call, such as on_change or on_batch")
    for callback in callbacks:
        if not callable(callback):
            raise TypeError(f"expected a function, got {callback!r}")
    on_change = None if on_change is None else _by_position(on_change)
    if on_batch is None:
        add_sink(Subscription(table, on_change, on_time_end, on_end, sort_by), name)
        return
    sort_by = list(sort_by) if hasattr(sort_by, "__next__") else sort_by  # type: ignore[arg-type]
    batches = _BatchSubscription(table, on_batch, on_time_end, on_end, sort_by)
    if on_change is not None:
        add_sink(Subscription(table, on_change, sort_by=sort_by), None)
    add_sink(batches, name)


def _by_position(on_change: Callable[..., object]) -> Callable[..., object]:
    if _callables.leading_parameters(on_change)[:4] == _CHANGE_PARAMETERS:
        return on_change

    def call(key: object, row: object, time: int, is_addition: bool) -> Any:
        return on_change(key=key, row=row, time=time, is_addition=is_addition)

    async def call_async(*change: Any) -> None:
        await call(*change)

    return call_async if _callables.is_async(on_change) else call
