"""What all readers share: how a schema becomes columns and ids, and debug data that stands in for a source."""

from __future__ import annotations

from thalweg import _dtype, _engine
from thalweg._caller import no_such_column
from thalweg._context import context_of
from thalweg._graph import terms
from thalweg._graph.lower import Frame
from thalweg._graph.nodes import Source
from thalweg._schema import as_schema, column_definition, schema_builder
from thalweg._table.table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd

    from thalweg._engine import Plan, _Expr, _Table
    from thalweg._graph.lower import Lowering
    from thalweg._graph.nodes import Node
    from thalweg._schema import ColumnDefinition, Schema
    from thalweg.io._synchronization import Group

METADATA = "_metadata"


def checked_schema(schema: type | None) -> type[Schema]:
    """The schema of a source whose messages have only a payload."""
    if schema is None:
        raise ValueError("this source needs a schema, such as schema=pw.schema_from_types(name=str, age=int)")
    schema = as_schema(schema)
    for name, column in schema.__columns__.items():
        if column.source_component != "payload":
            raise ValueError(f"column {name!r} is read from the {column.source_component}, which this source lacks")
    return schema


def dtypes_of(schema: type[Schema]) -> dict[str, _dtype.DType]:
    return {name: column.dtype for name, column in schema.__columns__.items()}


def default_of(column: ColumnDefinition) -> tuple[object, ...]:
    """The end of a field as the engine takes it."""
    if not column.has_default_value():
        return ()
    if not column.dtype.holds(column.default_value):
        raise TypeError(
            f"column {column.name!r} is of type {column.dtype}, but its default is {column.default_value!r}"
        )
    return (column.default_value,)


def pushed_fields(schema: type[Schema]) -> list[tuple[Any, ...]]:
    return [(name, column.dtype.for_engine, *default_of(column)) for name, column in schema.__columns__.items()]


def decoded_fields(schema: type[Schema], pointers: dict[str, str]) -> list[tuple[Any, ...]]:
    for name, pointer in pointers.items():
        if name not in schema.__columns__:
            raise ValueError(f"in json_field_paths, {no_such_column(name, schema.__columns__)}")
        if pointer and not pointer.startswith("/"):
            raise ValueError(f"the JSON Pointer for column {name!r} must start with /, as {pointer!r} does not")
    return [
        (name, column.dtype.for_engine, pointers.get(name), column.primary_key, *default_of(column))
        for name, column in schema.__columns__.items()
    ]


def is_append_only(schema: type[Schema]) -> bool:
    return bool(schema.__columns__) and all(column.append_only for column in schema.__columns__.values())


def with_metadata_column(schema: type[Schema]) -> type[Schema]:
    metadata = column_definition(dtype=dict, append_only=is_append_only(schema))
    return schema_builder({METADATA: metadata, **schema.__columns__})


class Connector(Source):
    """A reader's node, which has the columns of `schema`. `label` says what it reads, for messages."""

    guessed_name: str | None = None  # For persistence, if the user gave none. Otherwise the engine guesses.
    group: Group | None = None
    has_atomic_units = False  # Such as files, which a group lets through whole.

    def __init__(self, schema: type[Schema], label: str, name: str | None, debug_data: pd.DataFrame | None) -> None:
        super().__init__(dtypes_of(schema))
        self.schema = schema
        self.name = name
        self.is_append_only = is_append_only(schema)
        self.key_names = schema.primary_key_columns() or []
        self._label = label if name is None else f"{name!r} ({label})"
        self._stand_in = None if debug_data is None else _stand_in(debug_data, schema)
        self._is_endless = False

    @property
    def never_ends(self) -> bool:  # type: ignore[override]
        """Asked before a table is printed, which takes any debug data."""
        return self._is_endless and not self._stand_in

    def table(self, *, is_endless: bool = False) -> Table:
        self._is_endless = is_endless
        table = Table(self, self.fields)
        table._declared_schema = self.schema
        return table

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return self.group.table_of(self, lowering) if self.group else self.build_alone(lowering)

    def build_alone(self, lowering: Lowering) -> _Table:
        if context_of(lowering.plan).is_test:
            return lowering.named(self.name, _engine.NAME_GIVEN, self.read_steps, lowering)
        if self._stand_in and lowering.options.get("debug"):
            return self._stand_in.build(lowering, [])
        if self.name is None:
            return lowering.named(self.guessed_name, _engine.NAME_GUESSED, self.read, lowering)
        return lowering.named(self.name, _engine.NAME_GIVEN, self.read, lowering)

    def read(self, lowering: Lowering) -> _Table:
        """Adds the real source to the plan."""
        raise NotImplementedError

    def read_steps(self, lowering: Lowering) -> _Table:
        """Adds an input with the same columns and key, which the run's handle changes."""
        context = context_of(lowering.plan)
        if not (context.driver or context.is_dry):
            raise ValueError(f"only a run's handle can feed the input at {self.origin}. Use pw.start, and its step")
        key = [list(self.fields).index(name) for name in self.key_names]
        rows, input = lowering.plan.read_steps(pushed_fields(self.schema), key, is_append_only(self.schema))
        if context.driver:
            context.driver.inputs[self] = input
        return rows

    def primary_key(self, plan: Plan, rows: _Table) -> _Expr | None:
        """The id that the schema gives each of `rows`, whose first columns are the schema's, if it has a key."""
        keys = [self.fields[name] for name in self.key_names]
        if not keys:
            return None
        is_id = len(keys) == 1 and keys[0].dtype.is_pointer and not keys[0].dtype.holds_none
        return Frame(plan, rows, self.columns).emit(keys[0] if is_id else terms.pointer_from(keys))

    def without_bad_keys(self, plan: Plan, rows: _Table) -> _Table:
        """Drops the rows whose key could not be read. That has been reported, and making their ids would be too."""
        key = self.primary_key(plan, rows)
        if key is None or context_of(plan).terminates_on_error:
            return rows
        return plan.filter(rows, plan.call("fill_error", [plan.call("is_not_none", [key]), plan.constant(False)]))

    def with_key_as_id(self, plan: Plan, rows: _Table) -> _Table:
        """Gives rows that have the schema's columns the ids of its key, if it has one."""
        rows = self.without_bad_keys(plan, rows)
        key = self.primary_key(plan, rows)
        return rows if key is None else self.require_unique_ids(plan, plan.with_id(rows, key))

    def select_fields(self, plan: Plan, rows: _Table, names: list[str]) -> _Table:
        """The schema's columns, in its order, out of `rows`, whose fields have `names`."""
        positions = {name: position for position, name in enumerate(names, 1)}
        return plan.select(rows, [(name, plan.column(rows, positions[name])) for name in self.fields])

    def require_unique_ids(self, plan: Plan, rows: _Table) -> _Table:
        """A repeated key is reported here, and not by whichever operator would trip over it later."""
        key = f", whose primary key is {', '.join(self.key_names)}," if self.key_names else ""
        return plan.unique_ids(rows, f"the source {self._label}{key}", False, 0, 0)


def _stand_in(debug_data: pd.DataFrame, schema: type[Schema]) -> Node:
    import pandas as pd

    from thalweg.debug import table_from_pandas

    if not isinstance(debug_data, pd.DataFrame):
        raise TypeError(f"debug_data must be a pandas DataFrame, not {type(debug_data).__name__}")
    return table_from_pandas(debug_data, schema=schema)._node
