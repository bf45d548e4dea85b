"""`write`, and the checks of its options."""

from __future__ import annotations

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io import _options
from thalweg.io._sinks import TableSink, add_sink
from thalweg.io.deltalake import _columns
from thalweg.io.deltalake._lake import Lake
from thalweg.io.deltalake._optimizer import TableOptimizer
from thalweg.io.deltalake._target import SNAPSHOT_DIFF, SNAPSHOT_TIME
from thalweg.io.deltalake._writer import Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Iterable
    from typing import Any

    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table


class DeltaSink(TableSink):
    lake: Lake
    is_snapshot: bool
    fields: dict[str, Any]
    partition_by: list[str] | None  # None takes an existing table as it is.
    interval: float  # The least seconds between versions.
    optimizer: TableOptimizer | None

    def build(self, lowering: Lowering, frame: Frame) -> None:
        added = (_columns.ID, SNAPSHOT_TIME, SNAPSHOT_DIFF) if self.is_snapshot else (None, "time", "diff")
        destination = self.lake.label + ", a snapshot" * self.is_snapshot
        if context_of(lowering.plan).is_dry:  # A writer looks at its table at once.
            lowering.plan.subscribe(frame.table, (print, None, None), False, self.sort_by)
            return
        writer = Writer(self, lowering.plan, frame.table)
        _engine.subscribe_arrow(frame.table, writer, _engine.ARROW_LAKE, added, self.sort_by, destination)


def write(
    table: Table,
    uri: str | os.PathLike[str],
    *,
    s3_connection_settings: Any = None,
    partition_columns: Iterable[ColumnReference] | None = None,
    min_commit_frequency: int | None = 60000,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
    output_table_type: str = "stream_of_changes",
    table_optimizer: TableOptimizer | None = None,
) -> None:
    """Have a run write a table to Delta Lake. With persistence, each change is written exactly once.

    Args:
        table: The table to write.
        uri: A folder, or "s3://bucket/folder". The Delta table is made if it is missing, and must otherwise match.
        s3_connection_settings: How to reach the bucket. The default is to use the `AWS_` variables.
        partition_columns: The columns of `table` that the Delta table is partitioned by.
        min_commit_frequency: The least milliseconds between two versions. None makes one of each commit. What still
            waits is written when the run ends.
        name: A name for the sink.
        sort_by: Columns of `table` that order the changes of each commit.
        output_table_type: "stream_of_changes" adds a row for each change, with the commit's `time` and a `diff` of 1 or
            -1. "snapshot" keeps the current rows, each with its id as `_id`, in place of any that were there.
        table_optimizer: Compacts and vacuums old partitions.
    """
    sink = DeltaSink(table, sort_by)
    sink.is_snapshot = _options.is_snapshot(output_table_type)
    sink.lake = Lake(uri, s3_connection_settings)
    sink.fields = _columns.fields_to_write(table.schema, sink.is_snapshot)
    positions = sink.positions_of("partition_columns", table, partition_columns)
    sink.partition_by = None if partition_columns is None else [sink.input.names[at - 1] for at in positions]
    _check_partitions(sink.partition_by or [], sink.fields)
    sink.interval = _options.interval_ms(min_commit_frequency) / 1000
    sink.optimizer = table_optimizer
    if table_optimizer is not None:
        _check_optimizer(table_optimizer, sink)
    add_sink(sink, name)


def _check_partitions(names: list[str], fields: dict[str, Any]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"partition_columns has {name!r} twice")
        if not isinstance(fields[name]["type"], str) or fields[name]["type"] == "binary":
            raise TypeError(f"a Delta table cannot be partitioned by {name!r}, which holds bytes or several values")


def _check_optimizer(optimizer: object, sink: DeltaSink) -> None:
    if not isinstance(optimizer, TableOptimizer):
        raise TypeError(f"table_optimizer must be a pw.io.deltalake.TableOptimizer, not {optimizer!r}")
    name = optimizer.tracked_column.name
    if name not in (sink.partition_by or ()):
        raise ValueError(f"the optimizer tracks {name!r}, which must then be one of partition_columns")
    if sink.fields[name]["type"] != "string":
        raise TypeError(f"the optimizer tracks {name!r}, which must then be of type str")
