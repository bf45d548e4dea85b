"""What the connectors of message brokers share: their formats, and how a change becomes a message."""

from __future__ import annotations

from thalweg import _dtype, _engine
from thalweg._caller import choose
from thalweg._expression.expression import ColumnReference
from thalweg._schema import schema_from_types
from thalweg.io import _sources
from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from thalweg._engine import Input, Plan, _MessageOutput, _Table
    from thalweg._schema import Schema
    from thalweg._table.table import Table

_PAYLOADS = {
    "json": _engine.PAYLOAD_JSON,
    "dsv": _engine.PAYLOAD_DSV,
    "plaintext": _engine.PAYLOAD_VALUE,
    "raw": _engine.PAYLOAD_VALUE,
}


def payload_type(format: str, schema: type | None, json_field_paths: dict[str, str] | None) -> type | None:
    """That of the column `data`, or None if messages are decoded by the schema."""
    data_type = choose("format", format, {"raw": bytes, "plaintext": str, "json": None})
    for option, value in [("schema", schema), ("json_field_paths", json_field_paths)]:
        if data_type and value is not None:
            raise ValueError(f"{option} does not apply to format {format!r}")
    return data_type


class PayloadFormat:
    """For a source whose client is in Python, and hands each payload to the engine with `push({"data": payload})`."""

    def __init__(self, format: str, schema: type | None, json_field_paths: dict[str, str] | None) -> None:
        self._type = payload_type(format, schema, json_field_paths)
        self.schema: type[Schema] = (
            schema_from_types(data=self._type) if self._type else _sources.checked_schema(schema)
        )
        self._fields = [] if self._type is bytes else _sources.decoded_fields(self.schema, json_field_paths or {})

    def open_input(self, plan: Plan, timer_ms: int, backlog_rows: int) -> tuple[_Table, Input]:
        """It is prompt, and only adds rows."""
        pushed = [("data", _dtype.BYTES.for_engine)]
        return plan.read_input(
            pushed, True, False, timer_ms, backlog_rows, False, self._fields, True, self._type is str
        )


class BrokerSink(TableSink):
    """Its `output` is for `Plan.publish` and its like."""

    def __init__(
        self,
        table: Table,
        topic: str | ColumnReference,
        format: str,
        *,
        delimiter: str = ",",
        key: ColumnReference | None = None,
        value: ColumnReference | None = None,
        headers: Iterable[ColumnReference] | None = None,
        sort_by: Iterable[ColumnReference] | None = None,
    ) -> None:
        super().__init__(table, sort_by)
        payload = choose("format", format, _PAYLOADS)
        if not isinstance(topic, str | ColumnReference):
            raise TypeError(f"the topic must be a str or a column, not {topic!r}")
        if len(delimiter.encode()) != 1:
            raise ValueError(f"the delimiter must be one ASCII character, not {delimiter!r}")
        if payload != _engine.PAYLOAD_VALUE and value is not None:
            raise ValueError(f"value does not apply to format {format!r}, which sends whole rows")
        if payload == _engine.PAYLOAD_VALUE and value is None and (key is not None or len(self.input.names) != 1):
            raise ValueError(f"format {format!r} sends one column. Say which, as in value=table.data")

        def position(parameter: str, column: ColumnReference | None) -> int:
            return 0 if column is None else self.positions_of(parameter, table, [column])[0]

        self.output: _MessageOutput = (
            topic if isinstance(topic, str) else None,
            0 if isinstance(topic, str) else position("the topic", topic),
            payload,
            delimiter.encode(),
            position("value", value) or 1,
            position("key", key),
            self.positions_of("headers", table, headers),
            self.sort_by,
        )
        fields = [
            (name, column.dtype.for_engine) for name, column in zip(self.input.names, self.input.columns, strict=True)
        ]
        _engine.Plan().check_message_output(fields, self.output)
