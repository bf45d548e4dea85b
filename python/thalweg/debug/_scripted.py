"""Tables whose every change is known before the run."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from types import NoneType

from thalweg import _dtype, _engine
from thalweg._caller import no_such_column, warn
from thalweg._graph.nodes import Source
from thalweg._graph.universe import Universe
from thalweg._schema import as_schema
from thalweg._table.table import Table
from thalweg.debug._columns import columns_of, order_of, rows_of, taken
from thalweg.debug._universes import History, universe_of_history
from thalweg.io._sources import dtypes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from thalweg._engine import Plan, Pointer, _Table
    from thalweg._graph.lower import Frame, Lowering

    Cells = tuple[Mapping[str, Sequence[Any]], int, Sequence[Any] | None]  # By column; the row count; any labels.

TIME, DIFF, SHARD = "__time__", "__diff__", "__shard__"

_SCALARS = {NoneType, bool, int, float, str, bytes, _engine.Pointer}  # The class of such a value gives its type.


class _ScriptedSource(Source):
    def __init__(
        self, dtypes: dict[str, _dtype.DType], history: History, columns: Sequence[Sequence[Any]], universe: Universe
    ) -> None:
        super().__init__(dtypes, universe)
        self._changes = [history.ids, history.diffs, *columns]  # In the order of time.
        self._counts_by_time = Counter(history.times)
        self.is_append_only = -1 not in history.diffs
        self._play(_engine.Plan())  # So that a value of the wrong type is raised where the table is written.

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return self._play(lowering.plan)

    def _play(self, plan: Plan) -> _Table:
        fields = [(name, column.dtype.for_engine) for name, column in self.fields.items()]
        table, input = plan.read_input(fields, self.is_append_only, True, 0, 0)
        changes = zip(*self._changes, strict=True)
        for time, count in self._counts_by_time.items():
            input.push_scripted(itertools.islice(changes, count))
            input.commit_at(time)
        input.close()
        return table


def table_from_cells(
    data: Cells,
    id_from: Iterable[str] | None = None,
    unsafe_trusted_ids: bool = False,
    schema: type | None = None,
    *,
    shares_universe: bool = True,
    uses_primary_key: bool = True,
) -> Table:
    """Ids come from `id_from` or the schema's key, else from the labels, else from the positions."""
    cells, row_count, labels = data
    columns = {name: values for name, values in cells.items() if name not in (TIME, DIFF, SHARD)}
    if schema is None:
        dtypes = {name: _infer_type(name, values) for name, values in columns.items()}
    else:
        if id_from is not None:
            raise ValueError("id_from cannot be given with a schema; mark the schema's primary key instead")
        schema = as_schema(schema)
        dtypes, id_from = dtypes_of(schema), schema.primary_key_columns() if uses_primary_key else None
        if unmatched := dtypes.keys() ^ columns.keys():
            raise ValueError(f"the schema and the data need the same columns, but only one has {min(unmatched)!r}")
    if "id" in dtypes and schema is None:
        raise ValueError("a column cannot be named 'id', which is the name of each row's id; give it another")

    if id_from is not None:
        ids = _ids_from_key(list(id_from), columns, row_count)
    else:
        ids = _ids_from_labels(range(row_count) if labels is None else labels, unsafe_trusted_ids)
    times, diffs = _times_and_diffs(cells, row_count)
    fields: Sequence[Sequence[Any]] = [columns[name] for name in dtypes]
    if TIME in cells:
        ids, times, diffs, *fields = taken([ids, times, diffs, *fields], order_of(times))
    if id_from is None and labels is None and -1 in diffs:
        ids = _match_retractions(ids, diffs, rows_of(fields, row_count))

    history = History(ids, times, diffs)
    universe = universe_of_history(history) if shares_universe else Universe()
    if not row_count:
        universe.promise_covered_by([])
    source = _ScriptedSource(dtypes, history, fields, universe)
    table = Table(source, source.fields)
    table._declared_schema = schema
    return table


def _infer_type(name: str, values: Sequence[Any]) -> _dtype.DType:
    if (samples := dict(zip(map(type, values), values, strict=True))).keys() <= _SCALARS:
        values = list(samples.values())
    try:
        # An empty list says nothing of the items of the others.
        telling = [value for value in values if not (isinstance(value, list) and not value)]
        found = dict.fromkeys(map(_dtype.of_value, telling if any(v is not None for v in telling) else values))
    except TypeError as error:
        raise TypeError(f"column {name!r}: {error}") from None
    return functools.reduce(lambda one, other: one.common(other) or _dtype.ANY, found) if found else _dtype.ANY


def _ids_from_key(key: list[str], columns: Mapping[str, Sequence[Any]], row_count: int) -> list[Pointer]:
    for name in key:
        if name not in columns:
            raise KeyError(no_such_column(name, columns))
    return list(map(_engine.pointer_from, rows_of([columns[name] for name in key], row_count)))


def _ids_from_labels(labels: Sequence[Any], is_trusted: bool) -> list[Pointer]:
    if is_trusted:
        return [label if type(label) is _engine.Pointer else _engine.Pointer(label) for label in labels]
    return [label if type(label) is _engine.Pointer else _engine.pointer_from((label,)) for label in labels]


def _times_and_diffs(cells: Mapping[str, Sequence[Any]], row_count: int) -> tuple[Sequence[int], Sequence[int]]:
    times, diffs = cells.get(TIME, [0] * row_count), cells.get(DIFF, [1] * row_count)
    for time in cells.get(TIME, ()):
        if not isinstance(time, int) or time < 0:
            raise ValueError(f"{TIME} must be a whole number that is not negative, not {time!r}")
    for diff in cells.get(DIFF, ()):
        if not isinstance(diff, int) or diff not in (1, -1):
            raise ValueError(f"{DIFF} must be 1 or -1, not {diff!r}")
    if any(time % 2 for time in cells.get(TIME, ())):
        warn(f"times must be even, so every {TIME} of this table is doubled")
        times = [2 * time for time in times]
    return times, diffs


def _match_retractions(ids: list[Pointer], diffs: Sequence[int], rows: Iterable[tuple[Any, ...]]) -> list[Pointer]:
    """Where ids are only positions, a retraction means an equal row that is there, and so takes its id."""
    present: dict[str, list[Pointer]] = {}
    matched = []
    for key, diff, row in zip(ids, diffs, rows, strict=True):
        equal_rows = present.setdefault(repr(row), [])
        if diff > 0:
            equal_rows.append(key)
        matched.append(equal_rows.pop() if diff < 0 and equal_rows else key)
    return matched


def table_from_rows(
    schema: type, rows: Iterable[Sequence[Any]], unsafe_trusted_ids: bool = False, is_stream: bool = False
) -> Table:
    """A table of tuples, each with a value for every column of `schema`.

    Args:
        schema: The columns. Ids come from its primary key, or else from the rows' positions.
        rows: The tuples.
        unsafe_trusted_ids: Use the positions as ids as they are, without hashing them.
        is_stream: Whether each tuple ends with a time, and a diff of 1 to add the row or -1 to retract it.

    >>> sales = pw.debug.table_from_rows(pw.schema_from_types(item=str, sizes=list[int]), [("boot", [41, 42])])
    >>> pw.debug.compute_and_print(sales, include_id=False)
    item | sizes
    boot | (41, 42)
    """
    names = [*as_schema(schema).__columns__, *([TIME, DIFF] if is_stream else [])]
    rows = list(rows)
    lengths = set(map(len, rows))
    if any(length < len(names) for length in lengths):
        shorter = next(row for row in rows if len(row) < len(names))
        raise ValueError(f"the row {shorter!r} needs one value for each of {', '.join(names)}")
    if any(length > len(names) for length in lengths):
        longer = next(row for row in rows if len(row) > len(names))
        warn(f"the row {longer!r} has more values than there are columns, {len(names)}; the rest are left out")
    cells = dict(zip(names, columns_of(rows, len(names)), strict=True))
    return table_from_cells((cells, len(rows), None), None, unsafe_trusted_ids, schema)
