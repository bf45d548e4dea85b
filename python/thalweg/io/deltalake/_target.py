"""Makes a version of the table out of some changes, once, however often that is tried."""

from __future__ import annotations

import json

from thalweg.io.deltalake import _columns, _log
from thalweg.io.deltalake._columns import ID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from deltalake import CommitProperties, DeltaTable

    from thalweg.io.deltalake._write import DeltaSink

# A snapshot's changes have these two columns, and its table does not.
SNAPSHOT_TIME, SNAPSHOT_DIFF = "_thalweg_time", "_thalweg_diff"

_IN_ORDER = {"datafusion.execution.target_partitions": "1"}


def existing_table(sink: DeltaSink) -> DeltaTable | None:
    if (table := sink.lake.open()) is not None:
        _columns.check_match(sink.fields, sink.partition_by, table, sink.lake.label)
    return table


def _create_table(sink: DeltaSink) -> DeltaTable:
    import deltalake

    # Delta takes an empty partition value for a null, which a reader of a str column then turns back.
    fields = [
        field | {"nullable": True} if name in (sink.partition_by or ()) and field["type"] == "string" else field
        for name, field in sink.fields.items()
    ]
    try:
        return deltalake.DeltaTable.create(
            sink.lake.url,
            deltalake.Schema.from_json(json.dumps({"type": "struct", "fields": fields})),
            partition_by=sink.partition_by,
            configuration=None if sink.is_snapshot else {"delta.appendOnly": "true"},
            storage_options=sink.lake.options,
            commit_properties=deltalake.CommitProperties(max_commit_retries=0),
        )
    except (deltalake.exceptions.DeltaError, FileExistsError):
        if (table := existing_table(sink)) is None:  # Otherwise another writer was first.
            raise
        return table


class Target:
    """Each version notes, as an application transaction under `writer_id`, the time that its changes reach."""

    def __init__(self, sink: DeltaSink, table: DeltaTable | None, writer_id: str, is_durable: bool) -> None:
        self._sink = sink
        self._writer_id = writer_id
        self._is_durable = is_durable
        self._is_in_doubt = False
        self.table = table or _create_table(sink)
        self.reached = self.table.transaction_version(writer_id)  # None until this writer's first version.
        if table is None:
            self._sync(-1)
        stored = _columns.fields_of(self.table)
        self._never_empty = [
            name
            for name in self.table.metadata().partition_columns
            if stored[name]["type"] == "string" and (sink.fields[name]["nullable"] or not stored[name]["nullable"])
        ]

    def check_partitions(self, batch: Any) -> None:
        for name in self._never_empty:
            if batch[name].index("").as_py() >= 0:
                raise ValueError(
                    f"the partition column {name!r} holds '', which {self._sink.lake.label} would take for None"
                )

    def commit(self, batches: list[Any], next_time: int) -> None:
        """After a failure it may be called again, with the same changes."""
        start = self.table.version()
        self.table.update_incremental()
        if self._is_in_doubt:
            self.reached = self.table.transaction_version(self._writer_id)
        if self.reached is None or self.reached < next_time:
            self._is_in_doubt = True
            self._apply(batches, next_time)
        self._sync(start)
        self._is_in_doubt = False
        self.reached = next_time

    def _apply(self, batches: list[Any], next_time: int) -> None:
        import deltalake
        import pyarrow
        import pyarrow.compute

        noted = deltalake.CommitProperties(app_transactions=[deltalake.Transaction(self._writer_id, next_time)])
        nothing = pyarrow.schema(self.table.schema().to_arrow()).empty_table()
        changes = pyarrow.Table.from_batches(batches) if batches else None
        replaces = self._sink.is_snapshot and self.reached is None
        if changes and self._sink.is_snapshot and pyarrow.compute.min(changes[SNAPSHOT_DIFF]).as_py() < 0:
            changes = _last_of_each_id(changes)
            if replaces:
                changes = changes.filter(pyarrow.compute.greater(changes[SNAPSHOT_DIFF], 0))
            elif self._merge(changes, noted):
                return
            else:
                changes = None
        rows = changes.select(nothing.column_names) if changes else nothing
        mode: Any = "overwrite" if replaces else "append"
        deltalake.write_deltalake(self.table, rows, mode=mode, commit_properties=noted, session_config=_IN_ORDER)

    def _merge(self, changes: Any, noted: CommitProperties) -> bool:
        """Rewrites only the files that hold one of the ids. Returns whether that made a version."""
        extras, is_there = [SNAPSHOT_TIME, SNAPSHOT_DIFF], f"new.{SNAPSHOT_DIFF} > 0"
        merger = self.table.merge(changes, f"old.{ID} = new.{ID}", "new", "old", commit_properties=noted)
        merger.when_matched_update_all(is_there, extras).when_matched_delete()
        counts = merger.when_not_matched_insert_all(is_there, extras).execute()
        return bool(counts["num_target_files_added"] or counts["num_target_files_removed"])

    def _sync(self, start: int) -> None:
        """The package syncs nothing itself."""
        lake = self._sink.lake
        if self._is_durable and lake.is_local:
            versions = range(start + 1, self.table.version() + 1)
            added = [file.path for version in versions for file in _log.read_entry(lake, version).added]
            checkpoints = [f"{_log.FOLDER}/{version:020}.checkpoint.parquet" for version in versions]
            lake.sync([*added, *map(_log.entry_path, versions), *checkpoints, f"{_log.FOLDER}/_last_checkpoint"])


def _last_of_each_id(changes: Any) -> Any:
    import pyarrow

    changes = changes.sort_by([(SNAPSHOT_TIME, "ascending"), (SNAPSHOT_DIFF, "ascending")])
    places = pyarrow.table({ID: changes[ID], "place": pyarrow.arange(0, len(changes))})
    return changes.take(places.group_by(ID).aggregate([("place", "max")])["place_max"])
