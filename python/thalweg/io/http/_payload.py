"""Turns a request's body and query string into the values of a row. Every fault is a ValueError."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any

from thalweg import _engine
from thalweg._json import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._dtype import DType
    from thalweg._schema import Schema

_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "off", "0"], False
)


def from_text(body: bytes, query: Mapping[str, str], charset: str | None) -> dict[str, Any]:
    try:
        return {"query": body.decode(charset or "utf-8-sig") if body else query.get("query", "")}
    except LookupError:
        raise ValueError(f"the charset {charset} is unknown") from None


def from_json(body: bytes, query: Mapping[str, str], charset: str | None) -> dict[str, Any]:
    try:
        fields = json.loads(body) if body.strip() else {}
    except (RecursionError, ValueError) as error:
        raise ValueError(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ValueError("the body is not a JSON object")
    return {**query, **fields}


def row_of(payload: Mapping[str, Any], schema: type[Schema]) -> dict[str, Any]:
    """The engine then checks ranges and the items of lists, and adds defaults."""
    row = {}
    for name, column in schema.__columns__.items():
        if name in payload:
            try:
                row[name] = _converted(payload[name], column.dtype)
            except Exception:
                raise ValueError(f"`{name}` must be of type {column.dtype}") from None
        elif not column.has_default_value():
            raise ValueError(f"`{name}` is required")
    if check := getattr(schema, "__check_request__", None):  # For what would otherwise fail in the pipeline.
        check(row)
    return row


def _converted(value: Any, dtype: DType) -> Any:
    if value is None and dtype.kind != _engine.JSON:
        if not dtype.holds_none:
            raise TypeError
        return None
    if dtype.is_array:
        import numpy as np

        array = _from_text(value)
        return np.array(array["elements"]).reshape(array["shape"]) if isinstance(array, dict) else np.array(array)
    if dtype.kind == _engine.JSON:
        return None if value is None and dtype.is_optional else Json(value)
    return _CONVERSIONS.get(dtype.kind, dtype.required().typehint)(value)


def _from_text(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _int(value: Any) -> int:
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return int(value)


def _str(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError
    return str(value)


_CONVERSIONS: dict[int, Callable[[Any], Any]] = {
    _engine.ANY: lambda value: Json(value) if isinstance(value, dict) else value,
    _engine.BOOL: lambda value: _TRUTHS[str(value).lower()],
    _engine.INT: _int,
    _engine.STR: _str,
    _engine.BYTES: lambda value: base64.b64decode(value, validate=True),
    _engine.TUPLE: _from_text,
}
