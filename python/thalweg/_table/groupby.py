"""Grouping rows, and reducing each group to one."""

from __future__ import annotations

from thalweg._caller import warn
from thalweg._expression.expression import ColumnReference, Reducer, as_expression
from thalweg._expression.scope import Scope, expand, name_arguments, parts_with_pointers, pointers_of, resolve
from thalweg._expression.slice import column_as_attribute
from thalweg._graph.group import Group, Reduction
from thalweg._graph.nodes import Reindex
from thalweg._table.joinable import Joinable, new_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, KeysView
    from typing import Any

    from thalweg._expression.expression import ColumnExpression
    from thalweg._graph.group import Reducing
    from thalweg._graph.nodes import Node
    from thalweg._graph.terms import Column
    from thalweg._table.table import Table

_BY_EVENT_TIME = {"earliest": "argmin", "latest": "argmax"}  # For each reducer that goes by the order of arrival.


class GroupedTable:
    """A table's rows in groups, waiting for `reduce`."""

    def __init__(
        self,
        source: Joinable,
        keys: Iterable[object],
        id: ColumnReference | None,
        instance: ColumnReference | None,
        sort_by: ColumnReference | None = None,
        skips_errors: bool = True,
    ) -> None:
        self._source = source
        self._order = [] if sort_by is None else [as_expression(sort_by)]
        self._skips_errors = skips_errors
        self._has_instance = instance is not None
        self._key_is_id = id is not None
        given = [*expand(source, keys), *(extra for extra in (id, instance) if extra is not None)]
        distinct = {}
        for key in given:
            if not isinstance(key, ColumnReference):
                advice = f"write pw.this[{key!r}]" if isinstance(key, str) else "name an expression with select first"
                raise TypeError(f"groupby takes columns, not {key!r}; {advice}")
            key = resolve(source, key)
            distinct[key.table, key.name] = key
        self._keys = list(distinct.values())
        if self._key_is_id and len(self._keys) > 1:
            raise ValueError("with id=, groupby can group by no other column")

    def keys(self) -> KeysView[str]:
        """The names of the columns that were grouped."""
        return self._source.keys()

    def reduce(self, *args: ColumnReference, **kwargs: Any) -> Table:
        """A table with a row for each group that has rows, and columns given as `select` takes them.

        Columns that are not grouped by may be used only inside a reducer::

            orders.groupby(orders.account).reduce(orders.account, total=pw.reducers.sum(orders.price * orders.count))
        """
        named = name_arguments(self._source, args, kwargs)
        parts = parts_with_pointers(named.values())
        references = [part for part in parts if isinstance(part, ColumnReference) and not pointers_of(part)]
        reducers = [part for part in parts if isinstance(part, Reducer)]
        operands = [self._operands_of(reducer) for reducer in reducers]
        scope = Scope(self._source, [*self._keys, *(operand for each in operands for operand in each)])
        keys = [scope.compute(key.name, key) for key in self._keys]
        reductions = [
            Reduction(reducer._function, [scope.bind(operand) for operand in own], **reducer._options)
            for reducer, own in zip(reducers, operands, strict=True)
        ]
        for function in _BY_EVENT_TIME.keys() & (reduction.function for reduction in reductions):
            self._warn_of_arrival_order(function, _BY_EVENT_TIME[function], scope.node)
        node = self._group(scope.node, keys)
        results = {
            id(reducer): self._result(node, reduction) for reducer, reduction in zip(reducers, reductions, strict=True)
        }
        if any(reduction.step for reduction in reductions):
            node.reduce(Reduction("count", []))  # With states alone, an emptied group would keep its row.
        for reference in references:
            if not (column := self._shared(node, self._source._find(resolve(self._source, reference)))):
                raise ValueError(f"{reference!r} varies within a group: group by it, or put it in one of pw.reducers")
            results[id(reference)] = column

        new_ids = [node.carried[keys[0]]] if self._key_is_id else []
        groups = Scope(_Groups(self._looked_up(), node, results), named.values(), new_ids)
        columns = {name: groups.compute(name, expression) for name, expression in named.items()}
        return _keyed_by(groups.kept(new_ids[0]), columns) if new_ids else new_table(groups.node, columns)

    def _group(self, rows: Node, keys: list[Column]) -> Reducing:
        return Group(rows, keys, self._has_instance, not self._skips_errors)

    def _result(self, node: Reducing, reduction: Reduction) -> Column:
        return node.reduce(reduction)

    def _shared(self, node: Reducing, column: Column) -> Column | None:
        """The groups' column for one of the rows', if a group's rows agree in it."""
        rows = node.inputs[0].node
        return node.carried.get(rows.reach(column)) if rows.descends_from(column.node) else None

    def _looked_up(self) -> Joinable:
        """The rows that `pw.this.ix` finds, outside a reducer."""
        return self._source

    def _warn_of_arrival_order(self, function: str, alternative: str, rows: Node) -> None:
        if not rows.is_append_only:
            warn(
                f"pw.reducers.{function} is for append-only tables, and this one is not known to be. If it is, "
                f"say so with assert_append_only(); if not, use {alternative} of a time column"
            )

    def _operands_of(self, reducer: Reducer) -> list[ColumnExpression]:
        return [*reducer._operands, *(self._order if reducer._function in ("tuple", "ndarray") else [])]

    def __getitem__(self, name: str) -> Any:
        return self._source[name]

    def __getattr__(self, name: str) -> ColumnReference:
        return column_as_attribute(self, name)


class GroupedJoinResult(GroupedTable):
    """A join's rows in groups, waiting for `reduce`."""


class _Groups(Joinable):
    """The rows that `reduce` makes. `results` has a column for each reducer and key in its arguments, by identity."""

    def __init__(self, source: Joinable, node: Reducing, results: dict[int, Column]) -> None:
        super().__init__(node, {})
        self._source = source
        self._results = results

    def _side(self, side: str) -> Joinable:
        return self._source._side(side)

    def _column_for(self, part: ColumnExpression) -> Column | None:
        return self._results.get(id(part)) or super()._column_for(part)


def _keyed_by(key: Column, columns: dict[str, Column]) -> Table:
    if not key.dtype.is_pointer:
        raise TypeError(f"groupby's id must be a Pointer, not {key.dtype}")
    node = Reindex(key.node, list(columns.values()), key)
    return new_table(node, {name: node.carried[column] for name, column in columns.items()})


def groupby(
    self: Table,
    *args: ColumnReference,
    id: ColumnReference | None = None,
    sort_by: ColumnReference | None = None,
    instance: ColumnReference | None = None,
    _skip_errors: bool = True,
) -> GroupedTable:
    """Put rows that are equal in the columns `args` into groups. Follow it with `reduce`.

    Args:
        args: The columns to group by. A group's id is `pointer_from` of their values.
        id: A column of Pointers to group by instead, which become the groups' ids.
        sort_by: The order of the values in `pw.reducers.tuple` and `ndarray`. Ties go by row id.
        instance: One more column to group by, whose groups stay on one worker.
        _skip_errors: If False, a reducer gives an Error while it has one among its arguments, and does not skip it.

    >>> sales = pw.debug.table_from_markdown("shop | sold \\n a | 1 \\n b | 3 \\n a | 4")
    >>> totals = sales.groupby(sales.shop).reduce(sales.shop, sold=pw.reducers.sum(sales.sold))
    >>> pw.debug.compute_and_print(totals, include_id=False)
    shop | sold
    a    | 5
    b    | 3
    """
    return GroupedTable(self, args, id, instance, sort_by, _skip_errors)


def reduce(self: Table, *args: ColumnReference, **kwargs: Any) -> Table:
    """Reduce all rows as one group. The result has one row, or none while this table is empty."""
    return self.groupby().reduce(*args, **kwargs)
