"""A table's columns in Delta's types, with our own kept in their metadata."""

from __future__ import annotations

import json

from thalweg import _dtype, _engine
from thalweg._schema import column_definition, schema_builder
from thalweg._schema.as_json import column_from_json, column_to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from deltalake import DeltaTable

    from thalweg._schema import Schema

    Field = dict[str, Any]  # As Delta's log has it.

ID = "_id"
_DEFINITION = "pathway.column.metadata"
_HOLDS_IDS = "thalweg.column.holdsRowIds"


def fields_of(table: DeltaTable) -> dict[str, Field]:
    return {field["name"]: field for field in json.loads(table.schema().to_json())["fields"]}


def holds_row_ids(fields: dict[str, Field]) -> bool:
    return ID in fields and _HOLDS_IDS in fields[ID]["metadata"]


def _holds(dtype: _dtype.DType, kind: int) -> bool:
    return dtype.kind == kind or (dtype.kind == _engine.TUPLE and any(_holds(item, kind) for item in dtype.items or ()))


def _has_empty_struct(dtype: _dtype.DType) -> bool:
    return dtype.kind == _engine.TUPLE and (dtype.items == () or any(map(_has_empty_struct, dtype.items or ())))


def fields_to_write(schema: type[Schema], is_snapshot: bool) -> dict[str, Field]:
    import deltalake

    dtypes = {name: column.dtype.awaited() for name, column in schema.__columns__.items()}
    added = {ID: _dtype.POINTER} if is_snapshot else {"time": _dtype.INT, "diff": _dtype.INT}
    taken = {name: name for name in added}
    for name, dtype in dtypes.items():
        if name.lower() in added:
            raise ValueError(f"this output adds a column {name.lower()!r}, so rename the table's column {name!r}")
        if taken.setdefault(name.lower(), name) != name:
            raise ValueError(f"Delta Lake cannot tell the columns {taken[name.lower()]!r} and {name!r} apart")
        if "`" in name and is_snapshot:
            raise ValueError(f"a snapshot cannot have a backquote in a column's name, as {name!r} has")
        if _holds(dtype, _engine.NONE) or _has_empty_struct(dtype):
            raise TypeError(f"column {name!r} is {dtype}, for which Delta Lake has no type")
    arrow_schema = _engine.arrow_schema(
        [(name, dtype.for_engine) for name, dtype in (dtypes | added).items()], _engine.ARROW_LAKE
    )
    fields = {
        field["name"]: field for field in json.loads(deltalake.Schema.from_arrow(arrow_schema).to_json())["fields"]
    }
    for name, dtype in dtypes.items():
        definition = column_definition(dtype=dtype, name=name, primary_key=schema.__columns__[name].primary_key)
        fields[name]["metadata"] = {_DEFINITION: json.dumps(column_to_json(definition))}
    if is_snapshot:
        fields[ID]["metadata"] = {_HOLDS_IDS: "true"}
    return fields


def _definition(field: Field) -> Any:
    """Only the type and the key are taken, since a table may come from anywhere."""
    stored = json.loads(field["metadata"][_DEFINITION])
    return column_from_json({"dtype": stored["dtype"], "primary_key": bool(stored.get("primary_key"))})


def stored_schema(fields: dict[str, Field], label: str) -> type[Schema]:
    columns = {name: _definition(field) for name, field in fields.items() if _DEFINITION in field["metadata"]}
    if not columns:
        raise ValueError(f"{label} was not written by pw.io.deltalake.write, so reading it needs a schema")
    for name, column in columns.items():
        if _holds(column.dtype, _engine.OBJECT):
            raise ValueError(f"column {name!r} of {label} holds pickles, which can run code. To read it, give a schema")
    return schema_builder(columns)


def _type_name(delta_type: Any) -> str:
    if isinstance(delta_type, str):
        return delta_type
    if delta_type["type"] == "array":
        return f"array<{_type_name(delta_type['elementType'])}>"
    parts = (f"{field['name']}: {_type_name(field['type'])}" for field in delta_type.get("fields", ()))
    return f"{delta_type['type']}<{', '.join(parts)}>"


def _nullability(field: Field) -> list[bool]:
    """Of the field, and of all that it holds."""
    inner = field["type"]
    if isinstance(inner, str):
        return [field["nullable"]]
    items = inner.get("fields") or [{"type": inner["elementType"], "nullable": inner["containsNull"]}]
    return [field["nullable"], *(flag for item in items for flag in _nullability(item))]


def _difference(name: str, ours: Field | None, theirs: Field | None) -> str | None:
    if not ours or not theirs:
        return f"it has no column {name!r}" if ours else f"its column {name!r} is not written"
    if _type_name(ours["type"]) != _type_name(theirs["type"]):
        return f"its column {name!r} is {_type_name(theirs['type'])}, and not {_type_name(ours['type'])}"
    if any(given > taken for given, taken in zip(_nullability(ours), _nullability(theirs), strict=True)):
        return f"its column {name!r} cannot hold None"
    if _DEFINITION in ours["metadata"] and _DEFINITION in theirs["metadata"]:
        given, taken = (_definition(field).dtype for field in (ours, theirs))
        if given.kind != taken.kind:
            return f"its column {name!r} is {taken}, and not {given}"
    return None


def check_match(fields: dict[str, Field], partition_by: list[str] | None, table: DeltaTable, label: str) -> None:
    existing = fields_of(table)
    differences = [_difference(name, fields.get(name), existing.get(name)) for name in fields | existing]
    if partition_by is not None and partition_by != table.metadata().partition_columns:
        differences.append(f"it is partitioned by {table.metadata().partition_columns}, and not by {partition_by}")
    if any(differences):
        raise TypeError(f"{label} does not match what is written to it: {'; '.join(filter(None, differences))}")
