"""Tables in PostgreSQL."""

from __future__ import annotations

from collections.abc import Mapping

from thalweg import _engine
from thalweg._caller import choose, warn
from thalweg._optional import use_bundled_library
from thalweg.io import _options, _sources
from thalweg.io._sinks import add_sink
from thalweg.io._sql_output import SqlSink, checked_name, fields_and_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

__all__ = ["read", "write", "write_snapshot"]


class _Database:
    """Holds libpq's settings where no repr shows them."""

    def __init__(self, postgres_settings: Mapping[str, Any], schema_name: str, connector_name: str | None) -> None:
        if not isinstance(postgres_settings, Mapping):
            raise TypeError(
                "postgres_settings must be a dict of libpq's keywords, such as host, port, dbname, user and password, "
                f"not a {type(postgres_settings).__name__}"
            )
        self.schema_name = checked_name("schema_name", schema_name)
        self._settings = {"fallback_application_name": f"thalweg:{connector_name}"} if connector_name else {}
        for keyword, value in postgres_settings.items():
            if value is not None:
                self._settings[keyword] = str(int(value) if isinstance(value, bool) else value)

    def label(self, table_name: str) -> str:
        return f"table {self.schema_name}.{table_name} of the Postgres database {self._settings.get('dbname', '')!r}"

    def for_engine(self) -> tuple[list[tuple[str, str]], str]:
        use_bundled_library("pq", "psycopg_binary")
        return list(self._settings.items()), self.schema_name


class _PostgresSource(_sources.Connector):
    database: _Database
    table_name: str
    publication_name: str | None
    refuses_removals: bool
    pacing: tuple[int, int]

    def read(self, lowering: Lowering) -> _Table:
        rows = _engine.read_postgres(
            lowering.plan,
            *self.database.for_engine(),
            self.table_name,
            self.publication_name,
            *fields_and_key(self.schema),
            self.refuses_removals,
            *self.pacing,
        )
        return self.with_key_as_id(lowering.plan, rows)


def read(
    postgres_settings: Mapping[str, Any],
    table_name: str,
    schema: type,
    *,
    mode: str = "streaming",
    is_append_only: bool = False,
    publication_name: str | None = None,
    schema_name: str = "public",
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
) -> Table:
    """A table with the rows of one in PostgreSQL. A transaction there is never seen in part.

    Args:
        postgres_settings: libpq's keywords, such as `host`, `port`, `dbname`, `user`, `password` and `sslmode`.
        table_name: A table or, for a static read, a view. Names are case-sensitive.
        schema: The columns to read. To follow a table, its primary key is the table's.
        mode: "streaming" follows the table for ever, by logical replication. With persistence, that leaves a
            replication slot on the server, from which the next run goes on. "static" reads it once.
        is_append_only: Rows are only ever inserted, so no key is needed. An update or a deletion ends the run.
        publication_name: For streaming, a publication that has the table.
        schema_name: The schema in the database that holds the table.
        autocommit_duration_ms: The longest that a change may wait, once it has come.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: No further transaction is read while this many changes wait.
        debug_data: A frame whose rows replace those of the database under `pw.run(debug=True)`, and in `pw.debug`.
    """
    is_streaming = choose("mode", mode, {"streaming": True, "static": False})
    if is_streaming and publication_name is None:
        raise ValueError(
            'following a table needs a publication_name. Make one with CREATE PUBLICATION, or pass mode="static"'
        )
    if not is_streaming and publication_name is not None:
        raise ValueError('a static read has no publication_name. Leave that out, or pass mode="streaming"')
    database = _Database(postgres_settings, schema_name, name)
    label = database.label(checked_name("table_name", table_name))
    source = _PostgresSource(_sources.checked_schema(schema), label, _options.connector_name(name, {}), debug_data)
    source.guessed_name = label
    source.database = database
    source.table_name = table_name
    source.publication_name = checked_name("publication_name", publication_name) if is_streaming else None
    source.refuses_removals = bool(is_append_only) or source.is_append_only
    source.is_append_only = source.refuses_removals or not is_streaming
    source.pacing = (_options.timer_ms(autocommit_duration_ms), _options.backlog_rows(max_backlog_size))
    return source.table(is_endless=is_streaming)


class _PostgresSink(SqlSink):
    database: _Database

    def add(self, database: _Database, name: str | None) -> None:
        self.database = database
        _engine.check_postgres_output(self.written_fields, self.output)
        add_sink(self, name)

    def build(self, lowering: Lowering, frame: Frame) -> None:
        _engine.write_postgres(lowering.plan, frame.table, *self.database.for_engine(), self.output, self.sort_by)


def write(
    table: Table,
    postgres_settings: Mapping[str, Any],
    table_name: str,
    *,
    schema_name: str = "public",
    max_batch_size: int | None = None,
    init_mode: str = "default",
    output_table_type: str = "stream_of_changes",
    primary_key: Iterable[ColumnReference] | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run write a table to PostgreSQL. Each change is written once, and with persistence even after a crash.

    Args:
        table: The table to write.
        postgres_settings: libpq's keywords, such as `host`, `port`, `dbname`, `user`, `password` and `sslmode`.
        table_name: The table in the database. Its columns are matched by name. Names are case-sensitive.
        schema_name: The schema in the database that holds it.
        max_batch_size: The most rows in a transaction. By default, and always with persistence, a commit is not split.
        init_mode: "default" needs the table to exist. "create_if_not_exists" makes it if it is missing. "replace" drops
            it and makes it anew, unless the run resumes an earlier one.
        output_table_type: "stream_of_changes" adds a row for each change, with the commit's `time` and a `diff` of 1 or
            -1. "snapshot" keeps the current rows.
        primary_key: For a snapshot, the columns of `table` that identify a row. Two rows with one key are an error.
        name: A name for the sink.
        sort_by: Columns of `table` that order the changes of each commit.
    """
    sink = _PostgresSink(table, table_name, max_batch_size, init_mode, output_table_type, primary_key, sort_by)
    sink.add(_Database(postgres_settings, schema_name, name), name)


def write_snapshot(
    table: Table,
    postgres_settings: Mapping[str, Any],
    table_name: str,
    primary_key: Iterable[str],
    *,
    max_batch_size: int | None = None,
    init_mode: str = "default",
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """The old way to `write` a snapshot. `primary_key` has names, and rows also have the columns `time` and `diff`."""
    warn('write_snapshot is deprecated. Use write with output_table_type="snapshot"', DeprecationWarning)
    if isinstance(primary_key, str):
        raise TypeError(f"primary_key takes a list of names, as in primary_key=[{primary_key!r}]")
    key = [table[column] for column in primary_key]
    sink = _PostgresSink(table, table_name, max_batch_size, init_mode, "snapshot", key, sort_by, has_time=True)
    sink.add(_Database(postgres_settings, "public", name), name)
