"""`LiveTable`: a table with a run of its own."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from thalweg._engine import Pointer
from thalweg._handle.driver import is_finite
from thalweg._handle.run import Run
from thalweg._handle.snapshot import Snapshot
from thalweg._table.table import Table
from thalweg._tracebacks import hide_frames_of
from thalweg.internals.parse_graph import G


class LiveTableSnapshot(NamedTuple):
    """Each row's id and values, after all commits before `frontier`."""

    frontier: int
    data: list[tuple[Pointer, list[Any]]]


class LiveTable(Table):
    """A table that is kept current in the background for as long as the program refers to it. It displays its rows."""

    def __init__(self, table: Table) -> None:
        super().__init__(table._node, table._columns)
        G.tables.remove(self)  # Or else it would never be dropped.
        self._source = table
        self._run = Run([table], [], {})
        weakref.finalize(self, self._run._driver.ask_to_stop)

    def live(self) -> LiveTable:
        """The table itself."""
        return self

    def failed(self) -> bool:
        """Whether the run that keeps it current has failed."""
        return self._run.status == "failed"

    def frontier(self) -> int:
        """The earliest time that a further commit can have."""
        return self._read().time + 2

    def snapshot(self) -> LiveTableSnapshot:
        """The rows as they are now."""
        now = self._read()
        return LiveTableSnapshot(now.time + 2, [(key, row) for key, *row in zip(*now._columns_by_id(), strict=True)])

    def snapshot_at(self, frontier: int) -> LiveTableSnapshot:
        """The rows as they are now, unless the table has moved past `frontier`. Earlier rows are not kept."""
        now = self.snapshot()
        if frontier < now.frontier - 1:
            raise ValueError(f"only the latest rows are kept, and those are past time {frontier}")
        return now

    def _read(self) -> Snapshot:
        snapshot: Snapshot = self._run.read(self._source)
        return snapshot

    def __repr__(self) -> str:
        return repr(self._read())

    def _repr_html_(self) -> str:
        return self._read()._repr_html_()


def final_snapshot(table: Table) -> Snapshot | None:
    """Computes the table by itself, if it is sure to stop changing."""
    if not is_finite(table):
        return None
    with Run([table], [], {"debug": True}) as run:
        run.wait()
        snapshot: Snapshot = run.read(table)
        return snapshot


def enable_interactive_mode() -> None:
    """Do nothing. Tables and live tables display their rows without it."""


hide_frames_of(LiveTable)
