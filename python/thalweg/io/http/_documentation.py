"""What the OpenAPI page says about a route."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from thalweg import _engine
from thalweg._json import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._schema import ColumnDefinition, Schema

_TYPES: dict[int, dict[str, Any]] = {
    _engine.BOOL: {"type": "boolean"},
    _engine.INT: {"type": "integer", "format": "int64"},
    _engine.FLOAT: {"type": "number", "format": "double"},
    _engine.STR: {"type": "string"},
    _engine.BYTES: {"type": "string", "format": "byte"},
    _engine.POINTER: {"type": "string"},
    _engine.NAIVE_TIME: {"type": "string"},
    _engine.UTC_TIME: {"type": "string", "format": "date-time"},
    _engine.DURATION: {"type": "integer", "format": "int64"},
    _engine.TUPLE: {"type": "array", "items": {}},
}
_RESPONSES = {
    "200": "The result, as JSON",
    "400": "The request does not fit the schema",
    "504": "No result came in time",
}


class EndpointExamples:
    """Sample bodies for the requests of a route."""

    def __init__(self) -> None:
        self._examples: dict[str, dict[str, Any]] = {}

    def add_example(self, id: str, summary: str, values: dict[str, Any]) -> EndpointExamples:
        """Add one, under an id of its own. Returns this object, so that calls can be chained."""
        if id in self._examples:
            raise ValueError(f"there is already an example with the id {id!r}")
        self._examples[id] = {"summary": summary, "value": values}
        return self


class EndpointDocumentation:
    """The text about a route on its server's page `/_schema`. If `method_types` is given, only those are listed."""

    def __init__(
        self,
        *,
        summary: str | None = None,
        description: str | None = None,
        tags: Sequence[str] | None = None,
        method_types: Sequence[str] | None = None,
        examples: EndpointExamples | None = None,
    ) -> None:
        self.summary = summary
        self.description = description
        self.tags = tags
        self.method_types = method_types
        self.examples = examples

    def _operation(self, method: str, schema: type[Schema], takes_text: bool) -> dict[str, Any] | None:
        if self.method_types is not None and method not in map(str.upper, self.method_types):
            return None
        columns = schema.__columns__
        required = [name for name, column in columns.items() if not column.has_default_value()]
        operation = _given(summary=self.summary, description=self.description, tags=self.tags)
        if method == "GET":
            operation["parameters"] = [
                {"in": "query", "name": name, "required": name in required, "schema": _described(column)}
                | _given(description=column.description, example=column.example)
                for name, column in columns.items()
            ]
        else:
            properties = {name: _described(column) for name, column in columns.items()}
            fields = _given(type="object", properties=properties, required=required or None)
            fields["additionalProperties"] = any(column.dtype.kind not in _TYPES for column in columns.values())
            body = _given(
                schema={"type": "string"} if takes_text else fields, examples=self.examples and self.examples._examples
            )
            operation["requestBody"] = {"content": {"text/plain" if takes_text else "application/json": body}}
        operation["responses"] = {status: {"description": text} for status, text in _RESPONSES.items()}
        plain: dict[str, Any] = json.loads(Json.dumps(operation))
        return plain


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _described(column: ColumnDefinition) -> dict[str, Any]:
    described = _TYPES.get(column.dtype.kind, {}) | _given(
        nullable=column.dtype.is_optional or None, description=column.description, example=column.example
    )
    if column.has_default_value() and not isinstance(column.default_value, bytes):
        described["default"] = column.default_value
    return described
