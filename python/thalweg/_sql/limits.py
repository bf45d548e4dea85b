"""ORDER BY with LIMIT or OFFSET, which chooses rows. Those that it keeps have no order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

import thalweg as pw
from thalweg._counts import as_count
from thalweg._sql.expressions import translate
from thalweg._sql.rows import Rows, columns
from thalweg._sql.syntax import Node, allow_only, literal, named, quote, unsupported
from thalweg._table.order import first_rows

CLAUSES = ("order", "limit", "offset")


def sort_keys(query: Node, names: Sequence[str]) -> list[int | Node]:
    """For each item of ORDER BY, the position among `names` of the output that it names, or else its expression."""
    order, cut = query.args.get("order"), query.args.get("limit") or query.args.get("offset")
    if not order and not cut:
        return []
    if not cut:
        raise unsupported(order, "ORDER BY without LIMIT, since a table's rows have no order")
    if not order:
        raise unsupported(cut, "LIMIT or OFFSET without ORDER BY")
    allow_only(order, "expressions")
    return [_sort_key(item, names) for item in order.expressions]


def _sort_key(item: Node, names: Sequence[str]) -> int | Node:
    allow_only(item, "this", "desc", "nulls_first")
    key = item.this.unnest() if isinstance(item.this, exp.Paren) else item.this
    if key.is_int:
        if not 1 <= literal(key) <= len(names):
            raise ValueError(f"ORDER BY {quote(key)}: the outputs are numbered from 1 to {len(names)}")
        return literal(key) - 1
    is_bare = isinstance(key, exp.Column) and not key.table
    found = named(key.this, range(len(names)), names.__getitem__) if is_bare else []
    return found[0] if found else key


def keep_first(query: Node, rows: Rows, keys: Sequence[str]) -> Rows:
    """`keys` has the column for each item of ORDER BY."""
    if not keys:
        return rows
    items = zip(keys, query.args["order"].expressions, strict=True)
    order = [(pw.this[key], bool(item.args.get("desc")), not item.args.get("nulls_first")) for key, item in items]
    skipped_count = _count(query.args["offset"]) if query.args.get("offset") else 0
    table, instance = rows.table, columns(rows.outer_columns)
    if query.args.get("limit"):
        table = first_rows(table, as_count("LIMIT", skipped_count + _count(query.args["limit"])), order, instance)
    if skipped_count:
        table = table.difference(first_rows(table, skipped_count, order, instance))
    return replace(rows, table=table)


def cut_result(query: Node, result: Rows) -> Rows:
    """For clauses that follow a set operation or brackets, and so see only the outputs."""
    rows = replace(result)
    keys = sort_keys(query, [field.name for field in rows.fields])
    found = [
        rows.fields[key].column if isinstance(key, int) else rows.add(translate(key, rows).expression()) for key in keys
    ]
    return keep_first(query, rows, found)


def _count(clause: Node) -> int:
    allow_only(clause, "expression", "count", "direction", "limit_options")
    options = clause.args.get("limit_options")
    if options and (options.args.get("percent") or options.args.get("with_ties")):
        raise unsupported(clause)
    given = clause.args.get("count") or clause.expression
    count = literal(given) if given else 1
    if type(count) is not int or count < 0:
        raise ValueError(f"{quote(clause)}: the number of rows must be a whole number of at least 0")
    return as_count("the number of rows", count)
