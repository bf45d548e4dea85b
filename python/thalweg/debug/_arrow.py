"""Tables to and from Arrow data: that of Polars, DuckDB, pyarrow, pandas or any other producer."""

from __future__ import annotations

import sys

from thalweg import _engine
from thalweg._arrow import schema_from_arrow, take_arrow
from thalweg._caller import no_such_column
from thalweg._graph import terms
from thalweg._graph.lower import Frame
from thalweg._graph.nodes import Source
from thalweg._graph.universe import Universe
from thalweg._schema import as_schema
from thalweg._table.table import Table
from thalweg.debug._results import compute_alone
from thalweg.debug._universes import universe_of_positions
from thalweg.io._sinks import TableSink
from thalweg.io._sources import dtypes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from thalweg._dtype import DType
    from thalweg._engine import Plan, _Table
    from thalweg._graph.lower import Lowering


class _ArrowSource(Source):
    is_append_only = True

    def __init__(self, data: _engine.ArrowData, dtypes: dict[str, DType], key: list[str] | None) -> None:
        universe = universe_of_positions(len(data)) if key is None else Universe()
        if not len(data):
            universe.promise_covered_by([])
        super().__init__(dtypes, universe)
        self._data = data
        self._key = key
        self._read(_engine.Plan())  # So that a column of the wrong type is raised where the table is written.

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return self._read(lowering.plan)

    def _read(self, plan: Plan) -> _Table:
        rows = plan.read_arrow(self._data, [(name, column.dtype.for_engine) for name, column in self.fields.items()])
        if self._key is None:
            return rows
        ids = terms.pointer_from([self.fields[name] for name in self._key])
        return plan.with_id(rows, Frame(plan, rows, self.columns).emit(ids))


def table_from_arrow(data: object, *, schema: type | None = None, id_from: Iterable[str] | None = None) -> Table:
    """A table of the rows of anything that has `__arrow_c_stream__`. It is consumed at once, and not copied.

    Args:
        data: Such as a Polars or pandas frame, a pyarrow table, or a DuckDB relation.
        schema: The columns to take, and their types. By default all are taken, and a column is optional only if it
            holds a null.
        id_from: The columns that make a row's id. By default those are the schema's primary key, or else its position.

    >>> import polars as pl
    >>> levels = pw.debug.table_from_arrow(pl.DataFrame({"gauge": ["weir", "ford"], "level": [0.5, None]}))
    >>> levels
    <Table gauge: str, level: float | None>
    >>> pl.DataFrame(levels.filter(levels.level.is_not_none())).rows()
    [('weir', 0.5)]
    """
    if schema is not None and id_from is not None:
        raise ValueError("id_from cannot be given with a schema; mark the schema's primary key instead")
    if isinstance(id_from, str):
        raise TypeError(f"id_from takes a list of names, as in id_from=[{id_from!r}]")
    batches = take_arrow(_detached(data))
    names = batches._column_names()
    if schema is None and "id" in names:
        raise ValueError("a column cannot be named 'id', which is the name of each row's id; give it another")
    declared = schema_from_arrow(batches) if schema is None else as_schema(schema)
    dtypes = dtypes_of(declared)
    if missing := [name for name in dtypes if name not in names]:
        raise ValueError(f"the data does not fit the schema: {no_such_column(missing[0], names)}")
    key = declared.primary_key_columns() if id_from is None else list(id_from)
    if unknown := [name for name in key or () if name not in dtypes]:
        raise KeyError(no_such_column(unknown[0], dtypes))
    source = _ArrowSource(batches, dtypes, key)
    table = Table(source, source.fields)
    table._declared_schema = None if schema is None else declared
    return table


def _detached(data: object) -> object:
    """pandas lends memory that it may later write to, and makes a column even of an index that has no name."""
    if (pd := sys.modules.get("pandas")) and isinstance(data, pd.DataFrame):
        return data.reset_index(drop=data.index.names == [None]).copy()
    return data


class _Collection(TableSink):
    def build(self, lowering: Lowering, frame: Frame) -> None:
        self.take = lowering.plan.collect_arrow(frame.table)


def table_to_arrow(table: Table) -> _engine.ArrowData:
    sink = _Collection(table, None)
    compute_alone([sink], {})
    return sink.take()
