"""Runs some tables by themselves, and collects what they hold."""

from __future__ import annotations

from thalweg import _engine
from thalweg._caller import warn
from thalweg._graph.lower import nodes_behind
from thalweg._run import execute, terminates_on_error
from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from thalweg._engine import Pointer
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

    Row = tuple[Any, ...]
    Change = tuple[Pointer, Row, int, int]  # With the time and the diff.


# Python and the engine do not order these alike.
_ORDERED_OTHERWISE = (_engine.ANY, _engine.JSON, _engine.TUPLE)


class _Recording(TableSink):
    """Keeps every change."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, None, shows_all=True)
        self.changes: list[Change] = []

    def record(self, key: Pointer, row: dict[str, Any], time: int, is_added: bool) -> bool | None:
        self.changes.append((key, tuple(row.values()), time, 1 if is_added else -1))
        return None

    def build(self, lowering: Lowering, frame: Frame) -> None:
        lowering.plan.subscribe(frame.table, (self.record, None, None), True, [])


class _LeastRows(_Recording):
    """Has the engine sort all changes by value, and takes only as many as make up the least rows."""

    def __init__(self, table: Table, row_count: int) -> None:
        super().__init__(table)
        self._lacking = row_count

    def record(self, key: Pointer, row: dict[str, Any], time: int, is_added: bool) -> bool:
        super().record(key, row, time, is_added)
        # A row's retractions come before its insertions, so this falls below zero only past the last row wanted.
        self._lacking -= 1 if is_added else -1
        return self._lacking < 0

    def build(self, lowering: Lowering, frame: Frame) -> None:
        by_value_then_id = [*range(1, 1 + len(self.input.columns)), 0]
        lowering.plan.subscribe(frame.table, (self.record, None, self._put_in_order), True, by_value_then_id, True)

    def _put_in_order(self) -> None:
        self.changes.sort(key=lambda change: -change[3])


def _recording_of(table: Table, least_row_count: int | None) -> _Recording:
    recording = _Recording(table)
    is_sortable = all(column.dtype.kind not in _ORDERED_OTHERWISE for column in recording.input.columns)
    return _LeastRows(table, least_row_count) if is_sortable and least_row_count and least_row_count > 0 else recording


def compute_changes(
    tables: Sequence[Table], options: dict[str, Any], least_row_count: int | None = None
) -> list[list[Change]]:
    """Every change to each table, in the order of time; or enough to give at least so many of its least final rows."""
    sinks = [_recording_of(table, least_row_count) for table in tables]
    for node in nodes_behind(sinks):
        if node.never_ends:
            raise ValueError(
                f"the source at {node.origin} never ends, so there is no final table to show. "
                'Read it with mode="static", or follow its changes with pw.io.subscribe and pw.run'
            )
    options = {"debug": True} | options
    execute(sinks, **options)
    return [sink.changes for sink in sinks]


def final_rows(changes: list[Change], options: dict[str, Any]) -> dict[Pointer, Row]:
    """What the changes add up to."""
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
    rows = dict(sorted(final_rows(compute_changes([table], kwargs)[0], kwargs).items(), key=lambda row: row[0]))
    columns = {name: {key: row[index] for key, row in rows.items()} for index, name in enumerate(table._columns)}
    return list(rows), columns
