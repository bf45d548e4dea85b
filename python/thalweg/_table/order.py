"""The methods of `Table` that go by an order of rows."""

from __future__ import annotations

import enum

from thalweg import _dtype
from thalweg._counts import as_count
from thalweg._expression.expression import ColumnExpression, ColumnReference
from thalweg._expression.functions import cast, coalesce, if_else, require
from thalweg._expression.scope import expand
from thalweg._graph.neighbours import Neighbours, Ordered, TopK
from thalweg._table.joinable import new_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from thalweg._graph.terms import Column
    from thalweg._table.table import Table


class InterpolateMode(enum.Enum):
    """How `interpolate` fills a gap."""

    LINEAR = 0


def sort(self: Table, key: ColumnExpression, instance: ColumnExpression | None = None) -> Table:
    """For each row, the ids `prev` and `next` of its neighbours in the order of `key`, or None at an end.

    Ties go by id. With `instance`, rows are neighbours only if they are equal in that.

    >>> runners = pw.debug.table_from_markdown("name | time \\n Ada | 31 \\n Bo | 28 \\n Cy | 35")
    >>> order = runners.sort(runners.time)
    >>> pw.debug.compute_and_print(runners.select(runners.name, won=order.prev.is_none()), include_id=False)
    name | won
    Ada  | False
    Bo   | True
    Cy   | False
    """
    rows = _ordered(self, key, instance, [])
    node = Neighbours(rows)
    return new_table(node, {"prev": node.before[rows.node.id], "next": node.after[rows.node.id]})


def diff(
    self: Table, timestamp: ColumnReference, *values: ColumnReference, instance: ColumnReference | None = None
) -> Table:
    """For each of `values`, a column `diff_<name>`: its value less that of the row before, in the order of `timestamp`.

    It is None for the first row of each `instance`, and where either value is None.

    >>> meter = pw.debug.table_from_markdown("day | total \\n 1 | 10 \\n 2 | 14 \\n 3 | 21")
    >>> pw.debug.compute_and_print(meter + meter.diff(meter.day, meter.total), include_id=False)
    day | total | diff_total
    1   | 10    |
    2   | 14    | 4
    3   | 21    | 7
    """
    references = _references(self, "diff", values)
    rows = _ordered(self, timestamp, instance, references)
    node = Neighbours(rows)
    differences = {}
    for reference, column in zip(references, rows.given, strict=True):
        pair = new_table(node, {"now": node.carried[column], "before": node.before[column]})
        differences[f"diff_{reference.name}"] = pair.select(
            difference=require(pair.now - pair.before, pair.now, pair.before)
        )._columns["difference"]
    return new_table(node, differences)


def lag(
    self: Table,
    timestamp: ColumnExpression,
    *values: ColumnReference,
    n: int = 1,
    instance: ColumnExpression | None = None,
) -> Table:
    """For each of `values`, a column `lag_<name>`: its value `n` rows earlier, in the order of `timestamp` and then id.

    It is None where the row's `instance` has no such row. A row that comes late revises those after it.

    >>> quotes = pw.debug.table_from_markdown("time | price \\n 1 | 10 \\n 2 | 14 \\n 3 | 21")
    >>> pw.debug.compute_and_print(quotes + quotes.lag(quotes.time, quotes.price), include_id=False)
    time | price | lag_price
    1    | 10    |
    2    | 14    | 10
    3    | 21    | 14
    """
    return _shifted(self, "lag", timestamp, values, n, instance)


def lead(
    self: Table,
    timestamp: ColumnExpression,
    *values: ColumnReference,
    n: int = 1,
    instance: ColumnExpression | None = None,
) -> Table:
    """For each of `values`, a column `lead_<name>`: its value `n` rows later. Otherwise it is as `lag`."""
    return _shifted(self, "lead", timestamp, values, n, instance)


def _shifted(table: Table, method: str, timestamp: object, values: Iterable[object], n: int, instance: object) -> Table:
    references = _references(table, method, values)
    rows = _ordered(table, timestamp, instance, references)
    node = Neighbours(rows, distance=as_count("n", n, least=1))
    found = node.before if method == "lag" else node.after
    pairs = zip(references, rows.given, strict=True)
    return new_table(node, {f"{method}_{reference.name}": found[column] for reference, column in pairs})


def top_k(
    self: Table,
    k: int,
    *,
    by: ColumnExpression | Sequence[ColumnExpression],
    instance: ColumnExpression | None = None,
    descending: bool = True,
) -> Table:
    """The `k` rows of each `instance` that have the greatest `by`, or the least if not `descending`.

    `by` is an expression or a list of them. None comes last either way, and ties go to the smaller id. The rows keep
    their ids and columns.

    >>> scores = pw.debug.table_from_markdown("player | points \\n Ada | 12 \\n Bo | 9 \\n Cy | 15")
    >>> pw.debug.compute_and_print(scores.top_k(2, by=scores.points), include_id=False)
    player | points
    Ada    | 12
    Cy     | 15
    """
    keys = by if isinstance(by, list | tuple) else [by]
    if not keys or not all(isinstance(key, ColumnExpression) for key in keys):
        raise TypeError(f"by must be an expression, such as pw.this.price, or a list of them, not {by!r}")
    order = [(key, descending, True) for key in keys]
    return first_rows(self, as_count("k", k), order, [] if instance is None else [instance])


def first_rows(
    table: Table, count: int, order: Sequence[tuple[object, bool, bool]], instance: Sequence[object]
) -> Table:
    """`order` is as in `TopK`, with expressions."""
    expressions = [*(key for key, _, _ in order), *instance, *table]
    read = table.select(**{f"value_{index}": each for index, each in enumerate(expressions)})
    columns = iter(read._columns.values())
    keys = [(next(columns), descends, none_last) for _, descends, none_last in order]
    instances = [next(columns) for _ in instance]
    _refuse_futures([*(key for key, _, _ in keys), *instances])
    node = TopK(read._node, count, keys, instances)
    return new_table(node, dict(zip(table._columns, map(node.reach, columns), strict=True)))


def interpolate(
    self: Table, timestamp: ColumnReference, *values: ColumnReference, mode: InterpolateMode = InterpolateMode.LINEAR
) -> Table:
    """The table, with each None in the columns `values` filled in from the nearest rows that have a number there.

    A gap between two is filled linearly in `timestamp`, and one at an end with the nearest value. The columns become
    optional floats, and stay None only while they have no number at all.

    >>> readings = pw.debug.table_from_markdown("hour | level \\n 0 | 2 \\n 1 | None \\n 4 | 8 \\n 5 | None")
    >>> pw.debug.compute_and_print(readings.interpolate(readings.hour, readings.level), include_id=False)
    hour | level
    0    | 2.0
    1    | 3.5
    4    | 8.0
    5    | 8.0
    """
    if mode is not InterpolateMode.LINEAR:
        raise ValueError(f"the only mode of interpolate is InterpolateMode.LINEAR, not {mode!r}")
    filled = {
        reference.name: _interpolated(self.select(time=timestamp, value=reference), reference.name)
        for reference in _references(self, "interpolate", values)
    }
    return self._select(self.slice._columns | filled)


def _interpolated(series: Table, name: str) -> ColumnReference:
    dtype = series._columns["value"].dtype
    if not _dtype.FLOAT.optional().accepts(dtype):
        raise TypeError(f"only numbers can be interpolated, but column {name!r} is {dtype}")
    series = series.with_columns(value=cast(float | None, series.value))
    known = series.filter(series.value.is_not_none())
    node = Neighbours(*(Ordered([side._columns["value"]], side._columns["time"]) for side in (series, known)))
    columns = {name: node.carried[column] for name, column in series._columns.items()}
    for prefix, found in [("first", node.before), ("last", node.after)]:
        columns |= {f"{prefix}_{name}": found[column] for name, column in known._columns.items()}
    gap = new_table(node, columns)

    elapsed, span = gap.time - gap.first_time, gap.last_time - gap.first_time
    if columns["time"].dtype in (_dtype.NAIVE_TIME, _dtype.UTC_TIME, _dtype.DURATION):
        elapsed, span = elapsed.dt.nanoseconds(), span.dt.nanoseconds()
    rise = elapsed * (gap.last_value - gap.first_value) / span
    on_line = if_else(gap.first_time == gap.last_time, gap.first_value, gap.first_value + rise)
    between = require(on_line, gap.first_time, gap.first_value, gap.last_time, gap.last_value)
    return gap.select(value=coalesce(gap.value, between, gap.first_value, gap.last_value)).value


def _references(table: Table, method: str, values: Iterable[object]) -> list[ColumnReference]:
    references = expand(table, values)
    for value in references:
        if not isinstance(value, ColumnReference):
            raise TypeError(f"{method} takes columns, not {value!r}; give an expression a name with select first")
    return references


def _refuse_futures(columns: Iterable[Column]) -> None:
    if any(column.dtype.is_future for column in columns):
        raise TypeError("rows cannot be ordered by a Future; call await_futures() on the table first")


def _ordered(table: Table, key: object, instance: object, values: Iterable[ColumnExpression]) -> Ordered:
    named = {f"value_{index}": value for index, value in enumerate(values)}
    columns = table.select(key=key, instance=instance, **named)._columns
    _refuse_futures([columns["key"], columns["instance"]])
    return Ordered(map(columns.__getitem__, named), columns["key"], [] if instance is None else [columns["instance"]])
