"""`read`, and how a table's rows get their ids."""

from __future__ import annotations

from thalweg import _dtype
from thalweg._caller import choose
from thalweg._context import context_of
from thalweg.io import _options, _sources
from thalweg.io.deltalake import _columns
from thalweg.io.deltalake._follower import Follower, is_append_only
from thalweg.io.deltalake._lake import Lake

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table


class DeltaSource(_sources.Connector):
    lake: Lake
    is_streaming: bool
    start_ms: int | None
    timer_ms: int

    def read(self, lowering: Lowering) -> _Table:
        plan = lowering.plan
        if context_of(plan).is_dry:  # Whether it can lose rows is then known from the schema alone.
            only_adds = self.is_append_only or not self.key_names
            rows, input = plan.read_input(_sources.pushed_fields(self.schema), only_adds, False, self.timer_ms, 0)
            if not self.is_streaming:
                input.close()
            return self.with_key_as_id(plan, rows)
        table = self.lake.attempt(None, self.lake.open_existing)
        dtypes = _sources.dtypes_of(self.schema)
        only_adds = self.is_append_only or is_append_only(table)
        uses_stored_ids = (
            not self.key_names
            and _columns.holds_row_ids(_columns.fields_of(table))
            and dtypes.setdefault(_columns.ID, _dtype.POINTER).is_pointer
        )
        has_ids = bool(self.key_names) or uses_stored_ids
        if self.is_streaming and not (has_ids or only_adds):
            raise ValueError(
                f"{self.lake.label} can lose rows, so following it needs a schema that has a primary key. If rows "
                "are only ever added, make the schema append_only, or set the table's delta.appendOnly"
            )
        rows = Follower(self, lowering, table, dtypes, has_ids and not only_adds).rows
        if not uses_stored_ids:
            return self.with_key_as_id(plan, rows)
        rows = plan.with_id(rows, plan.column(rows, 1 + list(dtypes).index(_columns.ID)))
        return self.require_unique_ids(plan, self.select_fields(plan, rows, list(dtypes)))


def read(
    uri: str | os.PathLike[str],
    schema: type | None = None,
    *,
    mode: str = "streaming",
    s3_connection_settings: Any = None,
    start_from_timestamp_ms: int | None = None,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the rows of a Delta table. Each later version of that is one commit.

    Args:
        uri: The table's folder, or "s3://bucket/folder".
        schema: The columns to read. Following a table that can lose rows needs a primary key, unless it is a snapshot
            from `write`. For a table that `write` made, it may be left out, and is then read from the table at once.
        mode: "streaming" follows the table for ever, and "static" reads its latest version.
        s3_connection_settings: How to reach the bucket. The default is to use the `AWS_` variables.
        start_from_timestamp_ms: A Unix time. An append-only table gives only the versions after it. Any other gives
            its rows at that time, and then each change.
        autocommit_duration_ms: Has no effect: a version is committed as soon as it is seen.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Has no effect: rows are read only as the pipeline takes them.
        debug_data: A frame whose rows replace those of the table under `pw.run(debug=True)`, and in `pw.debug`.
    """
    name = _options.connector_name(name, kwargs)
    is_streaming = choose("mode", mode, {"streaming": True, "static": False})
    _options.backlog_rows(max_backlog_size)
    if isinstance(start_from_timestamp_ms, bool) or not isinstance(start_from_timestamp_ms, int | None):
        raise TypeError(f"start_from_timestamp_ms must be a whole number or None, not {start_from_timestamp_ms!r}")
    lake = Lake(uri, s3_connection_settings)
    if schema is None:
        schema = _columns.stored_schema(_columns.fields_of(lake.attempt(None, lake.open_existing)), lake.label)
    source = DeltaSource(_sources.checked_schema(schema), lake.label, name, debug_data)
    source.guessed_name = lake.uri
    source.lake = lake
    source.is_streaming = is_streaming
    source.start_ms = start_from_timestamp_ms
    source.timer_ms = _options.timer_ms(autocommit_duration_ms)
    return source.table(is_endless=is_streaming)
