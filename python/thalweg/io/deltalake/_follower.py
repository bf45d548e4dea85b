"""Gives one run a table's versions. The engine pulls each one's rows while it computes the commit."""

from __future__ import annotations

import itertools

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io._polling import Polling
from thalweg.io._reader import Reader
from thalweg.io._retry import Retry
from thalweg.io.deltalake import _log
from thalweg.io.deltalake._files import Layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from deltalake import DeltaTable

    from thalweg._dtype import DType
    from thalweg._graph.lower import Lowering
    from thalweg.io.deltalake._read import DeltaSource

    Changes = Iterator[tuple[Any, bool, str, int]]

_LOCAL_POLL_SECONDS = 0.05
_REMOTE_POLL_SECONDS = 0.5


class Follower:
    """`dtypes` are the columns to read. Unless it `may_retract`, a version that removes rows ends the run."""

    def __init__(
        self, source: DeltaSource, lowering: Lowering, table: DeltaTable, dtypes: dict[str, DType], may_retract: bool
    ) -> None:
        context = context_of(lowering.plan)
        self._source = source
        self._lake = lake = source.lake
        self._table = table
        self._dtypes = dtypes
        self._may_retract = may_retract
        self._layout = Layout(lake, table, self._dtypes)
        self._table_id = str(table.metadata().id)
        # One for this thread and one for the engine's, which pulls the rows.
        self._retry, self._pull_retry = (
            Retry(context, "cannot read", source.origin, is_endless=source.is_streaming) for _ in range(2)
        )
        fields = [(name, dtype.for_engine) for name, dtype in dtypes.items()]
        self.rows, self._input = lowering.plan.read_input(fields, not may_retract, False, source.timer_ms, 0)
        _engine.push_arrow(self._input, (self._layout.empty_batch(), False, lake.label), _engine.ARROW_LAKE)

        if context.reads_sources and context.storage:
            lowering.producers.append(self)
        elif context.reads_sources:  # Rows that come before the run let the planner know their number, and their end.
            self._begin(None)
        if source.is_streaming:
            self._reader = Reader(lowering, source.origin, self._follow, self._input.abort)
            self._polling = Polling(lowering.plan, self.rows)
        context.after_close(lake.disconnect)

    def start(self) -> None:
        self._begin(self._input.stored_offset())

    def finish(self) -> None:
        pass

    def _begin(self, offset: bytes | None) -> None:
        """Pushes what belongs to the first commit."""
        latest = self._table.version()
        with self._lake.explained():
            self._version, has_snapshot = (self._resumed_version(offset), False) if offset else self._first_version()
            if has_snapshot:
                table = self._table if self._version == latest else self._table_at(self._version)
                self._layout = self._layout_of(table)
                files, row_count = _log.live_files(self._lake, table)
                units = [self._changes(self._layout, files, self._version, False)]
            else:
                units, row_count = [], 0
                if self._may_retract and 0 <= self._version < latest:
                    self._layout = self._layout_of(self._table_at(self._version))
            while not self._source.is_streaming and self._version < latest:
                units.append(self._next_version())
            self._stamp = _log.stamp(self._lake, max(self._version, 0))
        self._push(itertools.chain.from_iterable(units), self._may_retract and len(units) > has_snapshot, row_count)
        if not self._source.is_streaming:
            self._input.close()

    def _resumed_version(self, offset: bytes) -> int:
        table_id, _, version = offset.decode().rpartition(" ")
        self._check_identity(table_id, int(version), self._table)
        return int(version)

    def _first_version(self) -> tuple[int, bool]:
        """The version to go on from, and whether its own rows are wanted."""
        if self._source.start_ms is None:
            return self._table.version(), True
        version = _log.version_at(self._lake, self._source.start_ms, self._table.version())
        return version, version >= 0 and not is_append_only(self._table)

    def _check_identity(self, table_id: str, version: int, table: DeltaTable) -> None:
        if str(table.metadata().id) != table_id or table.version() < version:
            raise ValueError(
                f"{self._lake.label} is not the one that was read so far, but a new one or an older copy. Read it "
                "afresh, under a new name if the run is persisted"
            )

    def _table_at(self, version: int) -> DeltaTable:
        from deltalake.exceptions import DeltaError

        try:
            table = self._lake.open(version)
        except DeltaError:
            if _log.stamp(self._lake, 0):
                raise
            table = None
        if table is None:
            raise _log.cleaned_away(self._lake, version)
        return table

    def _layout_of(self, table: DeltaTable) -> Layout:
        """An old version may be from before a column was added."""
        return Layout(self._lake, table, self._dtypes, may_lack_columns=table.version() < self._table.version())

    def _follow(self) -> None:
        pause = _LOCAL_POLL_SECONDS if self._lake.is_local else _REMOTE_POLL_SECONDS
        while not self._reader.run_has_ended.is_set():
            if unit := self._lake.attempt(self._retry, self._poll):
                self._push(unit, self._may_retract, 0)
            else:
                self._polling.rest(pause)

    def _poll(self) -> Changes | None:
        next_stamp = _log.stamp(self._lake, self._version + 1)
        # If the last entry has gone or changed, the log has been cleaned or the table replaced.
        if (stamp := _log.stamp(self._lake, max(self._version, 0))) != self._stamp or not stamp:
            table = self._lake.open_existing()
            self._check_identity(self._table_id, self._version, table)
            if table.version() > self._version and not _log.stamp(self._lake, self._version + 1):
                raise _log.cleaned_away(self._lake, self._version + 1)
            self._stamp = stamp
        if not next_stamp:
            return None
        unit = self._next_version()
        self._stamp = next_stamp
        return unit

    def _next_version(self) -> Changes:
        """Moves on only if it succeeds."""
        version, before = self._version + 1, self._layout
        entry = _log.read_entry(self._lake, version)
        if entry.removed and not self._may_retract:
            raise ValueError(
                f"version {version} of {self._lake.label} removes rows, but it is read as append-only. To follow "
                "that, it needs a schema that has a primary key and is not append_only"
            )
        removed = entry.removed
        if before.partition_columns and any(file.partition is None for file in removed):
            known = {file.path: file for file in _log.live_files(self._lake, self._table_at(version - 1))[0]}
            removed = [known[file.path] for file in removed]
        after = self._layout_of(self._table_at(version)) if entry.changes_definition else before
        self._version, self._layout = version, after
        return itertools.chain(
            self._changes(before, removed, version - 1, True), self._changes(after, entry.added, version, False)
        )

    def _changes(self, layout: Layout, files: list[_log.DataFile], version: int, is_retraction: bool) -> Changes:
        """The rows that `files` have at `version`."""
        lake, retry = self._lake, self._pull_retry
        masks = {}
        if any(file.has_deletion_vector for file in files):
            masks = lake.attempt(retry, lambda: _log.deletion_vectors(lake, self._table_at(version)))
        for file in files:
            for batch, first_row in layout.batches(file, masks[file.path] if file.has_deletion_vector else None, retry):
                yield batch, is_retraction, f"{lake.uri}/{file.path}", first_row

    def _push(self, changes: Iterable[Any], may_retract: bool, row_guess: int) -> None:
        offset = f"{self._table_id} {self._version}".encode()
        _engine.push_feed(self.rows, self._input, changes, _engine.ARROW_LAKE, may_retract, row_guess, offset)


def is_append_only(table: DeltaTable) -> bool:
    return table.metadata().configuration.get("delta.appendOnly", "").lower() == "true"
