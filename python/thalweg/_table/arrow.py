"""The methods by which Polars, DuckDB, pyarrow and pandas take a `Table`: Arrow's PyCapsule interface."""

from __future__ import annotations

from thalweg import _engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._table.table import Table


def arrow_c_schema(self: Table) -> object:
    """The Arrow types of the columns. This runs nothing."""
    fields = [(name, column.dtype.awaited().for_engine) for name, column in self._columns.items()]
    return _engine.arrow_schema(fields, _engine.ARROW_NATIVE).__arrow_c_schema__()


def arrow_c_stream(self: Table, requested_schema: object = None) -> object:
    """Runs what the table depends on, and gives its final rows, in no order and without their ids."""
    from thalweg.debug._arrow import table_to_arrow

    return table_to_arrow(self).__arrow_c_stream__()
