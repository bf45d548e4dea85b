"""GROUP BY, and the aggregates of a SELECT."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

import thalweg as pw
from thalweg._sql import reducing, values
from thalweg._sql.expressions import signature, translate, translate_condition
from thalweg._sql.reducing import AGGREGATES, COUNTS, is_aggregate
from thalweg._sql.rows import Rows, distinct, fresh
from thalweg._sql.subqueries import look_up
from thalweg._sql.syntax import Node, allow_only, is_subquery, literal, parts, quote, unsupported
from thalweg._sql.values import Mismatch, Value

_TAKE_DISTINCT = ("count", "min", "max", "anyvalue", "logicaland", "logicalor")


def aggregates_in(roots: list[Node]) -> list[Node]:
    found = parts(roots, lambda part: is_aggregate(part) or is_subquery(part) or isinstance(part, exp.Window))
    return [part for part in found if is_aggregate(part)]


def group(rows: Rows, keys: list[Node], aggregates: list[Node], domain: Rows | None) -> Rows:
    """`domain` has the outer query's values, if this is a subquery in an expression."""
    key_columns = {signature(key, rows): _key_column(key, rows) for key in keys}
    calls = {signature(aggregate, rows): aggregate for aggregate in aggregates}
    reduced = {name: _reduce(aggregate, rows) for name, aggregate in calls.items()}
    results = {name: fresh("aggregate") for name in calls}
    group_columns = list(dict.fromkeys([*key_columns.values(), *rows.outer_columns]))
    table = distinct(rows.table, group_columns, **{results[name]: reduced[name] for name in calls})
    groups = replace(rows, table=table)

    if not keys and (domain is not None or all(_can_be_empty(each, groups, results, rows) for each in aggregates)):
        # With no GROUP BY, there is a row of aggregates even for no rows at all.
        groups = replace(rows, table=domain.table if domain and domain.outer else rows.translator.one_row())
        look_up(groups, table, [(column, column) for column in rows.outer_columns])
        zeros = {results[name]: pw.coalesce(pw.this[results[name]], 0) for name in calls if _is_count(calls[name])}
        groups.table = groups.table.with_columns(**zeros)
    groups.grouped = {name: groups.value_of(column) for name, column in (key_columns | results).items()}
    return groups


def _can_be_empty(aggregate: Node, groups: Rows, results: dict[str, str], rows: Rows) -> bool:
    """Whether its result for no rows fits the type that it has otherwise, or is never shown as it is."""
    is_hidden = not isinstance(aggregate.find_ancestor(exp.Coalesce, exp.Having, exp.Select), exp.Select)
    return is_hidden or _is_count(aggregate) or groups.value_of(results[signature(aggregate, rows)]).is_nullable


def _call_of(aggregate: Node) -> Node:
    return aggregate.this if isinstance(aggregate, exp.Filter) else aggregate


def _is_count(aggregate: Node) -> bool:
    return _call_of(aggregate).key in COUNTS


def _key_column(key: Node, rows: Rows) -> str:
    return rows.column_for(key) if isinstance(key, exp.Column) else rows.add(translate(key, rows).expression())


def _argument_and_reducer(call: Node) -> tuple[Node, Callable[[Value], object]]:
    if not reducing.is_quantile(call):
        allow_only(call, "this")
        return call.this, AGGREGATES[call.key]
    operands, descends = call.expressions, False
    if isinstance(call, exp.WithinGroup):
        allow_only(call.this, "this")
        items = call.expression.expressions
        operands, descends = [*(item.this for item in items), call.this.this], items[0].args.get("desc")
    fraction = literal(operands[1]) if len(operands) == 2 else None
    if fraction is None or type(fraction) not in (int, float) or not 0 <= fraction <= 1:
        raise ValueError(f"{quote(call)} needs one value, and a fraction from 0 to 1")
    return operands[0], lambda value: reducing.quantile(value, 1 - fraction if descends else fraction)


def _reduce(aggregate: Node, rows: Rows) -> object:
    call = _call_of(aggregate)
    argument, reducer = _argument_and_reducer(call)
    if isinstance(argument, exp.Distinct):
        if call.key not in _TAKE_DISTINCT or len(argument.expressions) != 1:
            raise unsupported(call)
        argument, reducer = argument.expressions[0], reducing.count_distinct if call.key == "count" else reducer
    references = [part for part in parts([argument] if argument else []) if isinstance(part, exp.Column)]
    if references and not any(part.is_star or rows.candidates(part) or not rows.find(part) for part in references):
        raise unsupported(call, "an aggregate of only an outer query's columns")

    is_star = call.key == "count" and (argument is None or isinstance(argument, exp.Star))
    value = values.constant(True) if is_star else translate(argument, rows)
    if call is not aggregate:
        value = value.null_also(values.negated(translate_condition(aggregate.expression.this, rows)))
    try:
        return reducer(_computed_once(value, rows))
    except Mismatch as mismatch:
        raise TypeError(f"in {quote(aggregate)}: {mismatch}") from None


def _computed_once(value: Value, rows: Rows) -> Value:
    return rows.value_of(rows.add(value.expression()))
