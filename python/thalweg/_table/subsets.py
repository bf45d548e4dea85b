"""The methods of `Table` that keep some of its rows, as they are."""

from __future__ import annotations

from thalweg import _engine
from thalweg._caller import warn
from thalweg._graph import terms
from thalweg._graph.group import Group
from thalweg._graph.joins import Match
from thalweg._graph.nodes import Filter
from thalweg._graph.universe import Universe
from thalweg._table.joinable import check_tables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from thalweg._expression.expression import ColumnExpression
    from thalweg._graph.nodes import Node
    from thalweg._table.table import Table


def split(self: Table, split_expression: ColumnExpression) -> tuple[Table, Table]:
    """The rows where `split_expression` is true, and those where it is false. `concat` can put them together again."""
    accepted, rejected = self._partition(split_expression, [True, False])
    halves = [accepted._node.universe, rejected._node.universe]
    Universe.promise_disjoint(halves)
    self._node.universe.promise_covered_by(halves)
    return accepted, rejected


def intersect(self: Table, *tables: Table) -> Table:
    """The rows whose ids are in all of `tables` too."""
    check_tables(tables)
    if not tables:
        warn("intersect has no effect, since it was given no table")
        return self
    node = self._node
    for table in tables:
        universe = Universe.intersection([node.universe, table._node.universe])
        _warn_if_empty(universe, [node.universe, table._node.universe])
        # Grouping keeps an id that the other table has twice from repeating the row.
        ids = Group(table._node, [table._node.id])
        is_append_only = node.is_append_only and table.is_append_only
        node = Match(node, ids, other_key=ids.carried[table._node.id], kind=_engine.JOIN_INNER, universe=universe)
        node.is_append_only = is_append_only
    return self._moved_to(node, node.reach)


def difference(self: Table, other: Table) -> Table:
    """The rows whose ids are not in `other`."""
    check_tables([other])
    universe = self._node.universe.difference(other._node.universe)
    _warn_if_empty(universe, [self._node.universe])
    node = unmatched_rows(self._node, other._node, universe)
    return self._moved_to(node, node.reach)


def remove_errors(self: Table) -> Table:
    """The rows that hold no Error. Only a run that goes on after failures has any; see `pw.run`."""
    # Any operator passes an Error on. Pairing the results keeps the expression shallow, however wide the table.
    tests = [terms.call("is_pending", column) for column in self._columns.values()] or [terms.constant(True)]
    while len(tests) > 1:
        tests = [terms.call("^", *pair) for pair in zip(tests[::2], tests[1::2], strict=False)] + tests[
            len(tests) & ~1 :
        ]
    is_sound = terms.call("fill_error", terms.call("|", tests[0], terms.constant(True)), terms.constant(False))
    node = Filter(self._node, self._columns.values(), is_sound)
    return self._moved_to(node, node.reach)


def unmatched_rows(node: Node, other: Node, universe: Universe) -> Node:
    """The rows of `node` whose ids `other` lacks."""
    match = Match(node, other)
    return Filter(match, [], terms.call("~", match.is_matched), universe)


def _warn_if_empty(result: Universe, inputs: Sequence[Universe]) -> None:
    if result.is_empty() and not any(input.is_empty() for input in inputs):
        warn("the result is always empty, given how these tables were made and what was promised of them")
