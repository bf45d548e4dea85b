"""`Joinable`: what tables and joins have in common."""

from __future__ import annotations

import enum

from thalweg import _dtype, _engine
from thalweg._caller import no_such_column
from thalweg._expression.expression import ColumnReference, as_expression
from thalweg._expression.scope import Scope, name_arguments, resolve
from thalweg._expression.slice import ColumnNamespace, TableSlice, column_as_attribute, name_of
from thalweg._expression.this import this
from thalweg._graph import terms
from thalweg._graph.nodes import Filter
from thalweg._table.table_like import TableLike

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, Sequence
    from typing import Any, NoReturn

    from typing_extensions import Self

    from thalweg._expression.expression import ColumnExpression
    from thalweg._graph.nodes import Node
    from thalweg._graph.terms import Column
    from thalweg._table.join import JoinResult
    from thalweg._table.table import Table


class JoinMode(enum.Enum):
    """Which sides of a join keep their rows that match nothing: neither, the left, the right, or both."""

    INNER = _engine.JOIN_INNER
    LEFT = _engine.JOIN_LEFT
    RIGHT = _engine.JOIN_RIGHT
    OUTER = _engine.JOIN_OUTER


class _Listed(ColumnReference):
    """One of a table's columns, even if a source has named it `id`. Any other reference by that name is to the ids."""


def new_table(node: Node, columns: dict[str, Column]) -> Table:
    """For the modules that `Table` is itself made from."""
    from thalweg._table.table import Table

    return Table(node, columns)


def check_tables(arguments: Iterable[object]) -> None:
    from thalweg._table.table import Table

    for argument in arguments:
        if not isinstance(argument, Table):
            raise TypeError(f"expected a table, got {argument!r}. A join needs select(), and a groupby reduce()")


def _join_as(how: JoinMode, kept: str) -> Callable[..., JoinResult]:
    def join(
        self: Joinable,
        other: Joinable,
        *on: ColumnExpression,
        id: ColumnReference | None = None,
        left_instance: ColumnReference | None = None,
        right_instance: ColumnReference | None = None,
        left_exactly_once: bool = False,
        right_exactly_once: bool = False,
        **misplaced: NoReturn,
    ) -> JoinResult:
        if "how" in misplaced:
            raise ValueError(f"{join.__name__} already says how to join; only join takes how=")
        return self.join(
            other,
            *on,
            id=id,
            how=how,
            left_instance=left_instance,
            right_instance=right_instance,
            left_exactly_once=left_exactly_once,
            right_exactly_once=right_exactly_once,
            **misplaced,
        )

    join.__name__ = f"join_{how.name.lower()}"
    join.__qualname__ = f"Joinable.{join.__name__}"
    join.__doc__ = f"A `join` that keeps {kept}. For the arguments, see `Table.join`."
    return join


class Joinable(TableLike):
    """Rows with named columns, which can be selected from, filtered and joined: a `Table` or a `JoinResult`."""

    _label: str

    def __init__(self, node: Node, columns: dict[str, Column]) -> None:
        self._node = node
        self._columns = columns

    @property
    def id(self) -> ColumnReference:
        """The column of row ids."""
        return ColumnReference(self, "id")

    @property
    def C(self) -> ColumnNamespace:
        """The columns as attributes, even those named like a method."""
        return ColumnNamespace(self)

    def keys(self) -> KeysView[str]:
        """The names of the columns."""
        return self._columns.keys()

    def select(self, *args: ColumnReference, **kwargs: Any) -> Table:
        """A table with a row for each row here, under the same id, and the columns given.

        A column passed by position keeps its name. Any other expression or constant is passed by keyword::

            people.select(people.name, is_adult=pw.this.age >= 18)
        """
        return self._select(name_arguments(self, args, kwargs))

    def filter(self, filter_expression: ColumnExpression) -> Self:
        """The rows where `filter_expression`, a bool, is true. They keep their ids.

        Combine conditions with `&`, `|` and `~`, and put each comparison in parentheses.

        >>> people = pw.debug.table_from_markdown("name | age \\n Ann | 34 \\n Bo | 9 \\n Cy | 71")
        >>> pw.debug.compute_and_print(people.filter((people.age >= 18) & (people.age < 65)), include_id=False)
        name | age
        Ann  | 34
        """
        return self._partition(filter_expression, [True])[0]

    def join(
        self,
        other: Joinable,
        *on: ColumnExpression,
        id: ColumnReference | None = None,
        how: JoinMode = JoinMode.INNER,
        left_instance: ColumnReference | None = None,
        right_instance: ColumnReference | None = None,
        left_exactly_once: bool = False,
        right_exactly_once: bool = False,
        **misplaced: NoReturn,
    ) -> JoinResult:
        """Pair the rows here with those of `other`. Follow it with `select`, `filter`, `groupby` or `reduce`.

        Args:
            other: The right side. To join a table with itself, pass its `copy()`.
            on: Conditions of the form `left column == right column`. None equals None. With none, all rows pair.
            id: The `id` of one side, for the pairs to take. A row of that side with several matches is an error.
            how: Which sides keep their unmatched rows, with None for the other side's columns.
            left_instance: With `right_instance`, one more pair of equal columns, whose rows stay on one worker.
            right_instance: See `left_instance`.
            left_exactly_once: Forget a left row once it has matched, and keep its pair for good. That bounds the
                join's memory. Several matches at once are an error.
            right_exactly_once: The same, for the right side.

        >>> pets = pw.debug.table_from_markdown("pet | owner \\n Rex | Ann \\n Tom | Bo")
        >>> homes = pw.debug.table_from_markdown("owner | city \\n Ann | Oslo")
        >>> pairs = pets.join(homes, pets.owner == homes.owner, how=pw.JoinMode.LEFT)
        >>> pw.debug.compute_and_print(pairs.select(pets.pet, homes.city), include_id=False)
        pet | city
        Rex | Oslo
        Tom |
        """
        from thalweg._table.join import JoinResult, join

        if misplaced.keys() & {"on", "left_on", "right_on"}:
            raise ValueError("a join takes its conditions by position, as in a.join(b, a.key == b.key)")
        if misplaced:
            raise ValueError(f"a join has no option {min(misplaced)!r}; to make columns, follow it with select()")
        instances, matches_once = (left_instance, right_instance), (left_exactly_once, right_exactly_once)
        return join(JoinResult, self, other, on, id, how, instances, matches_once)

    join_inner = _join_as(JoinMode.INNER, "only the pairs")
    join_left = _join_as(JoinMode.LEFT, "the pairs, and the left rows that match nothing")
    join_right = _join_as(JoinMode.RIGHT, "the pairs, and the right rows that match nothing")
    join_outer = _join_as(JoinMode.OUTER, "the pairs, and the rows of both sides that match nothing")

    def _partition(self, condition: object, outcomes: Sequence[bool]) -> list[Self]:
        """For each of `outcomes`, the rows where `condition` has it."""
        expression = as_expression(condition)
        held = list(self._held_columns())
        scope = Scope(self, [expression], held)
        truth = scope.bind(expression)
        if truth.dtype != _dtype.BOOL:
            raise TypeError(f"a filter needs a bool, but {expression!r} is of type {truth.dtype}")
        if len(outcomes) > 1:
            truth = scope.node.compute("condition", truth)

        parts = []
        for outcome in outcomes:
            node = Filter(scope.node, map(scope.kept, held), truth if outcome else terms.call("~", truth))
            not_none = [node.reach(old) for old in map(scope.column_for, expression._not_none_when(outcome)) if old]
            carried = {old: node.carried[scope.kept(old)] for old in held}
            narrowed = {old: node.compute(new.name, new.narrowed(not_none)) for old, new in carried.items()}
            parts.append(self._moved_to(node, narrowed.__getitem__))
        return parts

    def _members(self) -> Mapping[Joinable, Mapping[str, Column]]:
        """Itself and all that it was joined from, each with its columns and id as they are in these rows."""
        return {self: {**self._columns, "id": self._node.id}}

    def _column_for(self, part: ColumnExpression) -> Column | None:
        """The column that a part of an expression over these rows stands for, if it stands for one."""
        return self._find(resolve(self, part)) if isinstance(part, ColumnReference) else None

    def _find(self, reference: ColumnReference) -> Column:
        """The column that a resolved reference stands for in an expression over these rows."""
        table: Joinable = reference.table
        if table._node.universe is not self._node.universe:
            raise ValueError(
                f"column {reference.name!r} belongs to a table with other rows. Take it from this table, as pw.this "
                "does; or bring the two together with join, ix, restrict or with_universe_of"
            )
        is_row_id = reference.name == "id" and not isinstance(reference, _Listed)
        return self._node.id if is_row_id else table._columns[reference.name]

    def _moved_to(self, node: Node, move: Callable[[Column], Column]) -> Self:
        """The same names, for the columns of `node`."""
        raise NotImplementedError

    def _side(self, side: str) -> Joinable:
        """What `pw.this`, `pw.left` or `pw.right` stands for."""
        if side != "this":
            raise TypeError(f"pw.{side} has a meaning only in a join; use pw.this")
        return self

    def _held_columns(self) -> Iterable[Column]:
        return (column for columns in [*self._members().values(), self._columns] for column in columns.values())

    def _slice(self) -> TableSlice:
        return TableSlice(self, {name: _Listed(self, name) for name in self._columns})

    def _select(self, named: Mapping[str, ColumnExpression]) -> Table:
        scope = Scope(self, named.values())
        return new_table(scope.node, {name: scope.compute(name, expression) for name, expression in named.items()})

    def _select_named(self, columns: Mapping[str, object]) -> Table:
        """`select(**columns)` for names that come from data, where one may be `self`."""
        return self._select(name_arguments(self, (), columns))

    def _name_of(self, column: str | ColumnReference) -> str:
        if isinstance(column, ColumnReference) and column._table is not self and column._table is not this:
            raise ValueError(f"column {column._name!r} was taken from another table; take it from this one or pw.this")
        return name_of(column)

    def _no_such_column(self, name: str) -> str:
        return no_such_column(name, self._columns)

    def __getitem__(self, key: Any) -> Any:
        """A column, given its name or a reference; or a table of the columns in a list."""
        if not isinstance(key, str | ColumnReference):
            return self.select(*(self[self._name_of(column)] for column in key))
        name = self._name_of(key)
        if name != "id" and name not in self._columns:
            raise KeyError(self._no_such_column(name))
        return ColumnReference(self, name)

    def __getattr__(self, name: str) -> ColumnReference:
        return column_as_attribute(self, name)

    def __iter__(self) -> Iterator[ColumnReference]:
        return iter(self._slice())

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]
