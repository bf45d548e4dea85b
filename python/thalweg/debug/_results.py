"""Runs some tables by themselves, and collects what they hold."""

from __future__ import annotations

import itertools
import operator

from thalweg import _engine
from thalweg._caller import warn
from thalweg._graph.lower import nodes_behind
from thalweg._run import execute, terminates_on_error
from thalweg.debug._columns import columns_of, order_of, rows_of, taken
from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from thalweg._engine import Pointer
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

    Row = tuple[Any, ...]
    Change = tuple[Pointer, Row, int, int]  # With the time and the diff.
    Columns = list[list[Any]]  # The ids, and then each column.


# Python and the engine do not order these alike.
_ORDERED_OTHERWISE = (_engine.ANY, _engine.JSON, _engine.TUPLE)
_ID = 0


class Recording(TableSink):
    """Keeps every change, column by column, in the order of time."""

    waits_for_end = False

    def __init__(self, table: Table) -> None:
        super().__init__(table, None, shows_all=True)
        self.columns: Columns = [[] for _ in range(1 + len(self.input.columns))]
        self.times: list[int] = []
        self.diffs: list[int] = []

    def build(self, lowering: Lowering, frame: Frame) -> None:
        lowering.plan.subscribe_chunks(frame.table, self._take_chunk, self.sort_by, self.waits_for_end)

    def _take_chunk(self, columns: Sequence[list[Any]], weight_bytes: bytes | None, time: int) -> bool:
        diffs = [1] * len(columns[_ID]) if weight_bytes is None else memoryview(weight_bytes).cast("q").tolist()
        if weight_bytes is not None and not {*diffs} <= {1, -1}:
            copies = [position for position, weight in enumerate(diffs) for _ in range(abs(weight))]
            columns, diffs = taken(columns, copies), [1 if diffs[position] > 0 else -1 for position in copies]
        return self._record(columns, diffs, time)

    def _record(self, columns: Sequence[list[Any]], diffs: list[int], time: int) -> bool:
        """Returns whether it has enough."""
        for kept, cells in zip(self.columns, columns, strict=True):
            kept += cells
        self.times += [time] * len(diffs)
        self.diffs += diffs
        return False

    def __iter__(self) -> Iterator[Change]:
        ids, *columns = self.columns
        return zip(ids, rows_of(columns, len(ids)), self.times, self.diffs, strict=True)

    def final(self, options: dict[str, Any]) -> Columns:
        """The rows that the changes add up to."""
        if -1 not in self.diffs and not self._repeats_an_id():
            return self.columns
        rows = _added_up(self, options)
        return [list(rows), *columns_of(rows.values(), len(self.input.columns))]

    def _repeats_an_id(self) -> bool:
        return len({*self.columns[_ID]}) < len(self.diffs)


class _LeastRows(Recording):
    """Has the engine sort all changes by value, and takes only as many as make up the least rows."""

    waits_for_end = True

    def __init__(self, table: Table, row_count: int) -> None:
        super().__init__(table)
        self.sort_by = [*range(1, len(self.columns)), _ID]
        self._lacking = row_count

    def _record(self, columns: Sequence[list[Any]], diffs: list[int], time: int) -> bool:
        count = 0
        # A row's retractions come before its insertions, so this falls below zero only past the last row wanted.
        while count < len(diffs) and self._lacking >= 0:
            self._lacking -= diffs[count]
            count += 1
        super()._record([cells[:count] for cells in columns], diffs[:count], time)
        return self._lacking < 0

    def __iter__(self) -> Iterator[Change]:
        return iter(sorted(super().__iter__(), key=lambda change: -change[3]))


class _RowsById(Recording):
    """Has the engine sort each commit by id."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.sort_by = [_ID]

    def final(self, options: dict[str, Any]) -> Columns:
        columns = super().final(options)
        return columns if self._is_one_commit() else taken(columns, order_of(columns[_ID]))

    def _repeats_an_id(self) -> bool:
        ids = self.columns[_ID]
        if self._is_one_commit():
            return any(map(operator.eq, ids, itertools.islice(ids, 1, None)))
        return super()._repeats_an_id()

    def _is_one_commit(self) -> bool:
        return self.times[:1] == self.times[-1:]


def _recording_of(table: Table, least_row_count: int | None) -> Recording:
    recording = Recording(table)
    is_sortable = all(column.dtype.kind not in _ORDERED_OTHERWISE for column in recording.input.columns)
    return _LeastRows(table, least_row_count) if is_sortable and least_row_count and least_row_count > 0 else recording


def compute_alone(sinks: Sequence[TableSink], options: dict[str, Any]) -> None:
    """Runs what `sinks` depend on, to the end, with the options of `pw.run`."""
    for node in nodes_behind(sinks):
        if node.never_ends:
            label = f" {node._label}" if hasattr(node, "_label") else ""
            raise ValueError(
                f"the source{label} at {node.origin} never ends, so there is no final table. "
                'Read it with mode="static", or follow its changes with pw.start or pw.io.subscribe'
            )
    options = {"debug": True} | options
    execute(sinks, **options)


def compute_changes(
    tables: Sequence[Table], options: dict[str, Any], least_row_count: int | None = None
) -> list[Recording]:
    """Every change to each table; or enough to give at least so many of its least final rows."""
    sinks = [_recording_of(table, least_row_count) for table in tables]
    compute_alone(sinks, options)
    return sinks


def compute_by_id(table: Table, options: dict[str, Any]) -> Columns:
    """The table's final rows, in the order of their ids."""
    sink = _RowsById(table)
    compute_alone([sink], options)
    return sink.final(options)


def _added_up(changes: Iterable[Change], options: dict[str, Any]) -> dict[Pointer, Row]:
    rows: dict[Pointer, Row] = {}
    clashes: dict[Pointer, list[Row]] = {}  # Further rows under an id.
    for key, row, _, diff in changes:
        if diff > 0 and key in rows:
            clashes.setdefault(key, []).append(row)
        elif diff > 0:
            rows[key] = row
        elif key not in rows:
            raise KeyError(f"a row with id {key} is retracted, but was never added")
        elif clashes.get(key):
            held = [rows[key], *clashes[key]]
            del held[max(range(len(held)), key=lambda index: repr(held[index]) == repr(row))]
            rows[key], *clashes[key] = held
        else:
            del rows[key]
    for key in (key for key, further in clashes.items() if further):
        problem = f"several rows have the id {key}, such as {rows[key]} and {clashes[key][0]}"
        if terminates_on_error(options):
            raise KeyError(problem)
        warn(problem)
        rows[key] = (_engine.ERROR,) * len(rows[key])
    return rows


def table_to_dicts(table: Table, **kwargs: Any) -> tuple[list[Pointer], dict[str, dict[Pointer, Any]]]:
    """Compute a table, with the options of `pw.run`. Returns its ids in order, and for each column a dict by id.

    >>> ids, columns = pw.debug.table_to_dicts(pw.debug.table_from_markdown("n\\n7"))
    >>> columns["n"][ids[0]]
    7
    """
    ids, *columns = compute_by_id(table, kwargs)
    return ids, {name: dict(zip(ids, cells, strict=True)) for name, cells in zip(table._columns, columns, strict=True)}
