"""Tables in SQLite databases."""

from __future__ import annotations

import contextlib
import functools
import os

from thalweg import _engine
from thalweg.io import _options, _sources
from thalweg.io._sinks import add_sink
from thalweg.io._sql_output import SqlSink, checked_name, fields_and_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

__all__ = ["read", "write"]


@functools.cache
def _share_library() -> None:
    """Has the engine use the copy of SQLite that `sqlite3` does, since two copies do not see each other's locks.

    Where that is a shared library, the import is enough: the engine then finds it loaded. A copy that is built into
    Python shows its calls only to extensions.
    """
    with contextlib.suppress(ImportError):
        import sqlite3

        if hasattr(sqlite3.Connection, "enable_load_extension"):
            with contextlib.closing(sqlite3.connect(":memory:")) as connection:
                connection.enable_load_extension(True)
                connection.load_extension(_engine.__file__)


class _SqliteSource(_sources.Connector):
    path: bytes
    table_name: str
    timer_ms: int

    def read(self, lowering: Lowering) -> _Table:
        _share_library()
        fields, key = fields_and_key(self.schema)
        rows = lowering.plan.read_sqlite(self.path, self.table_name, fields, key, self.is_append_only, self.timer_ms)
        return self.with_key_as_id(lowering.plan, rows)


def read(
    path: str | os.PathLike[str],
    table_name: str,
    schema: type,
    *,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
) -> Table:
    """A table that follows one in a SQLite database for ever. A transaction there is never seen in part.

    Args:
        path: The database file.
        table_name: A table or a view.
        schema: The columns to read. Its primary key identifies a row; with none, the rowid does.
        autocommit_duration_ms: The longest that a change may wait, once it has been noticed.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Has no effect: the database is not read again until its last changes have gone through.
        debug_data: A frame whose rows replace those of the database under `pw.run(debug=True)`, and in `pw.debug`.
    """
    _options.backlog_rows(max_backlog_size)
    label = f"table {table_name!r} of {os.fsdecode(path)}"
    source = _SqliteSource(_sources.checked_schema(schema), label, _options.connector_name(name, {}), debug_data)
    source.path = os.fsencode(path)
    source.table_name = checked_name("table_name", table_name)
    source.timer_ms = _options.timer_ms(autocommit_duration_ms)
    return source.table(is_endless=True)


class _SqliteSink(SqlSink):
    path: bytes

    def build(self, lowering: Lowering, frame: Frame) -> None:
        _share_library()
        lowering.plan.write_sqlite(frame.table, self.path, self.output)


def write(
    table: Table,
    path: str | os.PathLike[str],
    table_name: str,
    *,
    max_batch_size: int | None = None,
    init_mode: str = "default",
    output_table_type: str = "stream_of_changes",
    primary_key: Iterable[ColumnReference] | None = None,
    name: str | None = None,
) -> None:
    """Have a run write a table to a SQLite database. With persistence, each change is written exactly once.

    Args:
        table: The table to write.
        path: The database file, which is made if the table may be.
        table_name: The table in the database. Its columns are matched by name.
        max_batch_size: The most rows in a transaction. By default, and always with persistence, a commit is not split.
        init_mode: "default" needs the table to exist. "create_if_not_exists" makes it if it is missing. "replace" drops
            it and makes it anew, unless the run resumes an earlier one.
        output_table_type: "stream_of_changes" adds a row for each change, with the commit's `time` and a `diff` of 1 or
            -1. "snapshot" keeps the current rows.
        primary_key: For a snapshot, the columns of `table` that identify a row. Two rows with one key are an error.
        name: A name for the sink.
    """
    sink = _SqliteSink(table, table_name, max_batch_size, init_mode, output_table_type, primary_key)
    sink.path = os.fsencode(path)
    _engine.Plan().check_sqlite_output(sink.written_fields, sink.output)
    add_sink(sink, name)
