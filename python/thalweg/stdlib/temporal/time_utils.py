"""Tables that go by the wall clock."""

from __future__ import annotations

import threading
from datetime import datetime, timedelta, timezone

from thalweg import reducers
from thalweg._context import wall_clock_ns
from thalweg._expression.functions import coalesce, if_else
from thalweg._expression.this import this
from thalweg._graph.nodes import Relabel
from thalweg._schema import schema_from_types
from thalweg._times import DateTimeUtc
from thalweg.stdlib.temporal._spans import check_lengths, check_wall_clock_spans
from thalweg.udfs import udf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._expression.expression import ColumnExpression
    from thalweg._table.table import Table

_SECOND = timedelta(seconds=1)
_ROWS_PER_READING = 1024


def utc_now(refresh_rate: timedelta = timedelta(seconds=60), initial_delay: timedelta = timedelta(0)) -> Table:
    """A table that gains a row after `initial_delay` and then every `refresh_rate`, for as long as the run lasts.

    Its one column, `timestamp_utc`, is the time at which the row came.
    """
    from thalweg.io.python._read import SubjectSource
    from thalweg.io.python._subject import ConnectorSubject

    check_wall_clock_spans(refresh_rate=refresh_rate, initial_delay=initial_delay)
    check_lengths(refresh_rate=refresh_rate)

    class Clock(ConnectorSubject):
        def run(self) -> None:
            pause = max(0, initial_delay.total_seconds())
            self.has_stopped = threading.Event()
            while not self.has_stopped.wait(pause):
                self.next(timestamp_utc=datetime.now(timezone.utc))
                self.commit()
                pause = refresh_rate.total_seconds()

        def on_stop(self) -> None:
            self.has_stopped.set()

    return SubjectSource(Clock(), schema_from_types(timestamp_utc=DateTimeUtc), timer_ms=0).table(is_endless=True)


def _read_clock(rows: list[bool]) -> list[int]:
    return [wall_clock_ns()] * len(rows)


def _stamped_changes(table: Table, stamp: str) -> tuple[Table, str]:
    """The table's changes, with the time at which each came; and the name of the column that tells upserts."""
    flag = "_".join(["is_upsert", stamp, *table.keys()])  # Longer than any other name.
    changes = table.to_stream(flag)
    nanoseconds = udf(_read_clock, return_type=int, max_batch_size=_ROWS_PER_READING)(changes[flag])
    return changes.with_columns(**{stamp: nanoseconds.dt.utc_from_timestamp("ns")}), flag


def add_update_timestamp_utc(
    self: Table, refresh_rate: timedelta = _SECOND, update_timestamp_column_name: str = "updated_timestamp_utc"
) -> Table:
    """The table, with a column for the time at which each row came or last changed.

    The clock is read as the row passes, so `refresh_rate` has no effect.
    """
    check_wall_clock_spans(refresh_rate=refresh_rate)
    changes, flag = _stamped_changes(self, update_timestamp_column_name)
    stamped = changes.stream_to_table(changes[flag]).without(flag)
    node = Relabel(stamped._node, self._node.universe, self._node.id.dtype)
    return stamped._moved_to(node, node.reach)


def inactivity_detection(
    self: Table,
    allowed_inactivity_period: timedelta,
    refresh_rate: timedelta = _SECOND,
    instance: ColumnExpression | None = None,
) -> Table:
    """A row for each stretch of wall-clock time, longer than `allowed_inactivity_period`, in which no row came.

    `inactivity_timestamp_utc` is when the last row before it came, or when the run began if none has yet.
    `resumed_activity_timestamp_utc` is when the next one came, or None until then. The check is made every
    `refresh_rate`, so the run never ends by itself.

    With `instance`, each of its values is watched apart, and is shown in a column `instance`. That is None for a
    stretch before the first row.
    """
    check_wall_clock_spans(allowed_inactivity_period=allowed_inactivity_period)
    ticks = utc_now(refresh_rate)
    changes, flag = _stamped_changes(self.select(instance=instance, **self.slice.with_prefix("own_")), "at")
    arrivals = changes.filter(changes[flag]).select(this.instance, this.at)

    first = arrivals.reduce(at=reducers.min(this.at))
    start = ticks.reduce(instance=None, since=reducers.min(this.timestamp_utc)).difference(first)
    latest = arrivals.groupby(this.instance).reduce(this.instance, since=reducers.max(this.at)).concat_reindex(start)
    checks = ticks.asof_now_join(latest).filter(ticks.timestamp_utc - latest.since > allowed_inactivity_period)
    silences = checks.select(latest.instance, latest.since).groupby(this.instance, this.since).reduce(*this)

    last = silences.groupby(this.instance).reduce(this.instance, since=reducers.max(this.since))
    after = arrivals.asof_now_join(last, arrivals.instance == last.instance).select(*last, arrivals.at)
    ends = after.groupby(this.instance, this.since).reduce(this.instance, this.since, at=reducers.min(this.at))
    pairs = silences.join_left(ends, silences.instance == ends.instance, silences.since == ends.since).join_left(first)
    began_late = if_else(silences.since < coalesce(first.at, silences.since), first.at, None)
    return pairs.select(
        *([] if instance is None else [silences.instance]),
        inactivity_timestamp_utc=silences.since,
        resumed_activity_timestamp_utc=coalesce(ends.at, began_late),
    )
