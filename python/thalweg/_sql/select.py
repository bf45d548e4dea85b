"""The clauses of one SELECT that follow its joins: WHERE, GROUP BY, HAVING, the outputs, DISTINCT and ORDER BY."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from thalweg._sql.aggregates import aggregates_in, group
from thalweg._sql.expressions import keep_where, signature, translate
from thalweg._sql.limits import keep_first, sort_keys
from thalweg._sql.reducing import is_aggregate
from thalweg._sql.rows import Rows, distinct
from thalweg._sql.syntax import Node, allow_only, conjuncts, is_subquery, literal, named, parts, quote


def finish(select: Node, rows: Rows, domain: Rows | None) -> Rows:
    keep_where(rows, conjuncts(select.args.get("where")))
    outputs = _outputs(select, rows)
    keys = _group_keys(select.args.get("group"), outputs, rows)
    having = select.args.get("having")
    if having:
        _expand_aliases(having, outputs, keys, rows)
    shown_count = len(outputs)
    positions = [_position_of(key, select, outputs, rows) for key in sort_keys(select, [name for name, _ in outputs])]
    aggregates = aggregates_in([*(node for _, node in outputs), *conjuncts(having)])
    if keys or aggregates or having:
        rows = group(rows, keys, aggregates, domain)
        keep_where(rows, conjuncts(having))
    computed = [(name, translate(node, rows).expression()) for name, node in outputs]
    rows = rows.select(computed)
    if select.args.get("distinct"):
        allow_only(select.args["distinct"])
        rows.table = distinct(rows.table, [*(field.column for field in rows.fields), *rows.outer_columns])
    rows = keep_first(select, rows, [rows.fields[position].column for position in positions])
    return replace(rows, fields=rows.fields[:shown_count])


def _position_of(key: int | Node, select: Node, outputs: list[tuple[str, Node]], rows: Rows) -> int:
    """Finds an item of ORDER BY among the outputs, or adds it as one with no name."""
    if isinstance(key, int):
        return key
    for part in list(parts([key], lambda part: is_subquery(part) or is_aggregate(part))):
        output = _aliased(part, outputs)
        if output is not None and not rows.candidates(part):
            part.replace(exp.Paren(this=output.copy()))
    if not select.args.get("distinct"):
        outputs.append(("", key))
        return len(outputs) - 1
    signatures = [signature(node, rows) for _, node in outputs]
    if signature(key, rows) not in signatures:
        raise ValueError(f"with DISTINCT, ORDER BY can use only the outputs, and {quote(key)} is not one")
    return signatures.index(signature(key, rows))


def _outputs(select: Node, rows: Rows) -> list[tuple[str, Node]]:
    outputs = []
    for position, node in enumerate(select.expressions):
        if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
            outputs += _expand_star(node, rows)
        elif isinstance(node, exp.Column):
            outputs.append((next((field.name for field in rows.candidates(node)), node.name), node))
        else:
            name = node.output_name if isinstance(node, exp.Alias | exp.Literal) else ""
            outputs.append((name or f"_col_{position}", node.unalias()))
    return outputs


def _expand_star(node: Node, rows: Rows) -> list[tuple[str, Node]]:
    star = node.this if isinstance(node, exp.Column) else node
    allow_only(star, "except_")
    if star is node:
        fields = [field for field in rows.fields if field.is_bare]
    else:
        fields = named(node.args["table"], rows.fields, lambda field: field.qualifier)
        if not fields:
            raise KeyError(f"{quote(node)}: no table is named {node.table!r} here")
    excluded = {rows.column_for(reference) for reference in star.args.get("except_") or []}
    listed = [field for field in fields if field.is_listed and field.column not in excluded]
    return [(field.name, rows.reference_to(field)) for field in listed]


def _aliased(reference: Node, outputs: list[tuple[str, Node]]) -> Node | None:
    is_bare = isinstance(reference, exp.Column) and not reference.table
    found = named(reference.this, outputs, lambda output: output[0]) if is_bare else []
    return found[0][1] if found else None


def _group_keys(clause: Node | None, outputs: list[tuple[str, Node]], rows: Rows) -> list[Node]:
    if clause is None:
        return []
    allow_only(clause, "expressions", "all")
    if clause.args.get("all"):
        return [node for _, node in outputs if not aggregates_in([node])]
    keys = []
    for key in clause.expressions:
        if key.is_int:
            if not 1 <= literal(key) <= len(outputs):
                raise ValueError(f"GROUP BY {quote(key)}: the outputs are numbered from 1 to {len(outputs)}")
            key = outputs[literal(key) - 1][1]
        elif isinstance(key, exp.Column) and not rows.candidates(key):
            key = _aliased(key, outputs) or key
        while isinstance(key, exp.Paren):
            key = key.this
        keys += key.expressions if isinstance(key, exp.Tuple) else [key]
    return keys


def _expand_aliases(having: Node, outputs: list[tuple[str, Node]], keys: list[Node], rows: Rows) -> None:
    """Outside an aggregate, HAVING may name an output, unless a key reads a column of that name."""
    grouped = {rows.find(part) for part in parts(keys) if isinstance(part, exp.Column)} - {None}
    for part in list(parts([having], lambda part: is_subquery(part) or is_aggregate(part))):
        output = _aliased(part, outputs)
        if output is not None and not any(field.column in grouped for field in rows.candidates(part)):
            part.replace(exp.Paren(this=output.copy()))
