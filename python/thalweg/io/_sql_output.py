"""The options that the connectors of all SQL databases take."""

from __future__ import annotations

from thalweg import _engine
from thalweg._caller import choose
from thalweg.io import _options
from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from thalweg._engine import _Type
    from thalweg._expression.expression import ColumnReference
    from thalweg._schema import Schema
    from thalweg._table.table import Table

_INIT_MODES = {
    "default": _engine.SQL_MUST_EXIST,
    "create_if_not_exists": _engine.SQL_CREATE,
    "replace": _engine.SQL_REPLACE,
}


class SqlSink(TableSink):
    """A table in a database. `output` has the members of `tw_sql_output`."""

    def __init__(
        self,
        table: Table,
        table_name: str,
        max_batch_size: int | None,
        init_mode: str,
        output_table_type: str,
        primary_key: Iterable[ColumnReference] | None,
        sort_by: Iterable[ColumnReference] | None = None,
        has_time: bool = False,
    ) -> None:
        super().__init__(table, sort_by)
        self.written_fields = [(column, term.dtype.for_engine) for column, term in table._columns.items()]
        is_snapshot = _options.is_snapshot(output_table_type)
        key = self.positions_of("primary_key", table, primary_key)
        if is_snapshot and not key:
            raise ValueError("a snapshot needs the columns that identify a row, as in primary_key=[table.name]")
        if key and not is_snapshot:
            raise ValueError('a change log has no primary_key. Leave that out, or pass output_table_type="snapshot"')
        self.output = (
            checked_name("table_name", table_name),
            choose("init_mode", init_mode, _INIT_MODES),
            key,
            _options.batch_rows(max_batch_size),
            has_time,
        )


def checked_name(parameter: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{parameter} must be a str, not {name!r}")
    return name


def fields_and_key(schema: type[Schema]) -> tuple[list[tuple[str, _Type]], list[int]]:
    """Of a source, as the engine takes them."""
    names = list(schema.__columns__)
    fields = [(name, column.dtype.for_engine) for name, column in schema.__columns__.items()]
    return fields, [1 + names.index(name) for name in schema.primary_key_columns() or []]
