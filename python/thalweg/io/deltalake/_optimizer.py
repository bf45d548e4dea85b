"""Compacts the partitions that have gone quiet, and frees their old files."""

from __future__ import annotations

import datetime
import math
import re

from thalweg._expression.expression import ColumnReference
from thalweg.io import _options
from thalweg.io.deltalake import _log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deltalake import DeltaTable

    from thalweg.io._aliases import DurationLike
    from thalweg.io.deltalake._lake import Lake


class TableOptimizer:
    """Keeps down the number of files in a table that is partitioned by date. Give it to `write`.

    Intervals are seconds or timedeltas.

    Args:
        tracked_column: A partition column of type str, which holds a date or a time in UTC.
        time_format: How that is spelt, as for `datetime.strptime`.
        quick_access_window: Partitions that are more recent than this are left alone.
        compression_frequency: The least time between two rounds. A round follows a commit to the table.
        retention_period: How long a file that is no longer in the table is kept, rounded up to hours. A reader that
            is further behind than that may fail.
        remove_old_checkpoints: Whether each round also deletes all checkpoints of the log but the latest.
    """

    def __init__(
        self,
        tracked_column: ColumnReference,
        time_format: str,
        quick_access_window: DurationLike,
        compression_frequency: DurationLike,
        retention_period: DurationLike = datetime.timedelta(0),
        remove_old_checkpoints: bool = False,
    ) -> None:
        if not isinstance(tracked_column, ColumnReference):
            raise TypeError(f"tracked_column must be a column, as in table.day, not {tracked_column!r}")
        self.tracked_column = tracked_column
        self.time_format = time_format
        self.quick_access_window = _interval("quick_access_window", quick_access_window)
        self.compression_frequency = _interval("compression_frequency", compression_frequency)
        self.retention_period = _interval("retention_period", retention_period)
        self.remove_old_checkpoints = remove_old_checkpoints


def _interval(parameter: str, interval: object) -> datetime.timedelta:
    return datetime.timedelta(seconds=_options.seconds(parameter, interval))


def optimize(lake: Lake, table: DeltaTable, optimizer: TableOptimizer) -> list[str]:
    """Returns the partitions that are not in the time format, and so were left alone."""
    table.update_incremental()
    column = optimizer.tracked_column.name
    horizon = datetime.datetime.now(datetime.timezone.utc) - optimizer.quick_access_window
    old, unreadable = [], []
    for value in sorted({partition[column] for partition in table.partitions() if partition[column]}):
        try:
            time = datetime.datetime.strptime(value, optimizer.time_format)
        except ValueError:
            unreadable.append(value)
            continue
        if time.replace(tzinfo=time.tzinfo or datetime.timezone.utc) < horizon:
            old.append(value)
    if old:
        table.optimize.compact([(column, "in", old)])
    # Not a full vacuum, which would also take the files that another writer has yet to commit.
    hours = math.ceil(optimizer.retention_period / datetime.timedelta(hours=1))
    table.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=False)
    if optimizer.remove_old_checkpoints:
        checkpoints = [name for name in lake.names_in(_log.FOLDER) if re.fullmatch(r"\d+\.checkpoint\.parquet", name)]
        for name in checkpoints[:-1]:
            lake.files.delete_file(f"{_log.FOLDER}/{name}")
    return unreadable
