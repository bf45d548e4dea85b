"""`Table`. Its methods are written in a module for each topic, and gathered here."""

from __future__ import annotations

from types import GenericAlias

from thalweg import _schema
from thalweg._expression.slice import UnlessColumn
from thalweg._lazy import LazyMethods
from thalweg._table import (
    arrow,
    columns,
    deduplicate,
    display,
    flatten,
    futures,
    groupby,
    lookup,
    order,
    rows,
    streams,
    subsets,
    tracing,
    updates,
)
from thalweg._table.joinable import Joinable
from thalweg.internals.parse_graph import G

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, KeysView, Mapping
    from typing import Any

    from thalweg._expression.slice import TableSlice
    from thalweg._graph.nodes import Node
    from thalweg._graph.terms import Column
    from thalweg.stdlib import temporal
    from thalweg.stdlib.temporal import _watermarks as watermarks
else:
    temporal = LazyMethods("thalweg.stdlib.temporal")
    watermarks = LazyMethods("thalweg.stdlib.temporal._watermarks")


class Table(Joinable):
    """Rows that change over time, each with an id and a value for every column.

    A table holds no data: it says how to derive its rows from others', and `pw.run` keeps that up to date. Tables come
    from `pw.io`, `pw.debug` and other tables' methods, none of which changes the table that it is called on.

    `t.name` and `t["name"]` are a column, and `*t` gives all of them. `t + u` puts the columns of two tables with the
    same ids side by side, and `t << u` is `t.update_cells(u)`.
    """

    _label = "<table>"
    _declared_schema: type[_schema.Schema] | None = None  # Of a table as a source gives it.

    def __init__(self, node: Node, columns: dict[str, Column]) -> None:
        super().__init__(node, columns)
        G.tables.append(self)

    @property
    def schema(self) -> type[_schema.Schema]:
        """The names and types of the columns, as a schema. A source's table has the schema that it was read with."""
        if self._declared_schema is not None and list(self._declared_schema) == list(self._columns):
            return self._declared_schema
        schema = _schema.schema_from_dict({name: column.dtype for name, column in self._columns.items()})
        return schema.with_id_type(self._node.id.dtype)

    @property
    def slice(self) -> TableSlice:
        """All columns, as a `TableSlice`."""
        return self._slice()

    @property
    def is_append_only(self) -> bool:
        """Whether the program itself shows that no row is ever changed or removed."""
        return self._node.is_append_only

    def column_names(self) -> KeysView[str]:
        """The names of the columns."""
        return self.keys()

    def typehints(self) -> Mapping[str, Any]:
        """The type of each column, as an annotation."""
        return self.schema.typehints()

    @staticmethod
    def empty(**kwargs: Any) -> Table:
        """A table with no rows, and a column of each type given, as in `pw.Table.empty(name=str)`."""
        from thalweg.debug import table_from_rows

        return table_from_rows(_schema.schema_from_types(**kwargs), [])

    def to(self, sink: Callable[[Table], object]) -> None:
        """Send the table to `sink`, a function that writes one, such as `lambda t: pw.io.csv.write(t, "out.csv")`."""
        if not callable(sink):
            raise TypeError(f"a sink is a function that takes a table, not {sink!r}; see pw.io for those that write")
        sink(self)

    debug = tracing.DebugMethod()

    live = display.live
    show = display.show
    plot = display.plot
    _repr_html_ = display.repr_html

    with_columns = columns.with_columns
    without = columns.without
    copy = columns.copy
    rename = columns.rename
    rename_columns = columns.rename_columns
    rename_by_dict = columns.rename_by_dict
    with_prefix = columns.with_prefix
    with_suffix = columns.with_suffix
    cast_to_types = columns.cast_to_types
    update_types = columns.update_types
    from_columns = staticmethod(columns.from_columns)
    __add__ = columns.add

    pointer_from = rows.pointer_from
    with_id = rows.with_id
    with_id_from = rows.with_id_from
    concat = rows.concat
    concat_reindex = rows.concat_reindex
    update_id_type = rows.update_id_type

    ix = lookup.ix
    ix_ref = lookup.ix_ref
    restrict = lookup.restrict
    with_universe_of = lookup.with_universe_of

    split = subsets.split
    intersect = subsets.intersect
    difference = subsets.difference
    remove_errors = subsets.remove_errors

    update_rows = updates.update_rows
    update_cells = updates.update_cells
    __lshift__ = updates.update_cells

    flatten = flatten.flatten

    await_futures = futures.await_futures

    __arrow_c_schema__ = arrow.arrow_c_schema
    __arrow_c_stream__ = arrow.arrow_c_stream

    reduce = groupby.reduce
    groupby = groupby.groupby
    deduplicate = deduplicate.deduplicate

    sort = order.sort
    diff = order.diff
    interpolate = order.interpolate
    lag = UnlessColumn(order.lag)
    lead = UnlessColumn(order.lead)
    top_k = UnlessColumn(order.top_k)

    to_stream = streams.to_stream
    stream_to_table = streams.stream_to_table
    from_streams = streams.from_streams
    unpack_snapshots = streams.unpack_snapshots
    assert_append_only = streams.assert_append_only

    windowby = temporal.windowby
    interval_join = temporal.interval_join
    interval_join_inner = temporal.interval_join_inner
    interval_join_left = temporal.interval_join_left
    interval_join_right = temporal.interval_join_right
    interval_join_outer = temporal.interval_join_outer
    asof_join = temporal.asof_join
    asof_join_left = temporal.asof_join_left
    asof_join_right = temporal.asof_join_right
    asof_join_outer = temporal.asof_join_outer
    asof_now_join = temporal.asof_now_join
    asof_now_join_inner = temporal.asof_now_join_inner
    asof_now_join_left = temporal.asof_now_join_left
    window_join = temporal.window_join
    window_join_inner = temporal.window_join_inner
    window_join_left = temporal.window_join_left
    window_join_right = temporal.window_join_right
    window_join_outer = temporal.window_join_outer
    inactivity_detection = temporal.inactivity_detection
    add_update_timestamp_utc = temporal.add_update_timestamp_utc

    buffer = watermarks.buffer
    ignore_late = watermarks.ignore_late
    forget = watermarks.forget
    filter_out_results_of_forgetting = watermarks.filter_out_results_of_forgetting

    def _moved_to(self, node: Node, move: Callable[[Column], Column]) -> Table:
        return Table(node, {name: move(column) for name, column in self._columns.items()})

    def __class_getitem__(cls, schema: object) -> GenericAlias:
        return GenericAlias(cls, schema)

    def __repr__(self) -> str:
        return f"<Table {', '.join(f'{name}: {column.dtype}' for name, column in self._columns.items())}>"
