"""Whole queries, and the tables that their FROM clauses name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlglot import exp

import thalweg as pw
from thalweg._sql import limits, sets
from thalweg._sql.joins import join_all
from thalweg._sql.rows import Field, Rows, fresh
from thalweg._sql.select import finish
from thalweg._sql.subqueries import Subquery, correlate
from thalweg._sql.syntax import Node, allow_only, conjuncts, is_subquery, literal, named, parts, quote, unsupported
from thalweg.debug._scripted import table_from_cells


class Translator:
    """Translates one statement, over `tables`."""

    def __init__(self, tables: Mapping[str, pw.Table]) -> None:
        self.tables = tables
        self._remembered: dict[int, tuple[Node, Rows]] = {}  # By identity, which holding the node keeps unique.

    def query(self, node: Node, domain: Rows | None = None) -> Rows:
        """A subquery in an expression gets a `domain`, as `correlate` describes."""
        if isinstance(node, exp.Subquery):
            allow_only(node, "this", "with_", *limits.CLAUSES)
            return limits.cut_result(node, self.query(node.this, domain))
        if isinstance(node, exp.SetOperation):
            allow_only(node, "this", "expression", "distinct", "by_name", "with_", *limits.CLAUSES)
            sides = self.query(node.this, domain), self.query(node.expression, domain)
            return limits.cut_result(node, sets.combine(node, *sides))
        if isinstance(node, exp.Values):
            return self.constants([row.expressions for row in node.expressions])
        if not isinstance(node, exp.Select):
            raise unsupported(node, "any statement but a query")
        allow_only(
            node, "expressions", "distinct", "from_", "joins", "where", "group", "having", "with_", *limits.CLAUSES
        )
        joins, where = node.args.get("joins") or [], conjuncts(node.args.get("where"))
        return finish(node, join_all(self._items(node), joins, where, domain), domain)

    def subquery(self, node: Node, rows: Rows) -> Subquery:
        references = [reference for reference in self._free_columns(node) if rows.find(reference)]
        domain, links = correlate(rows, references) if references else (replace(rows, outer={}), [])
        return self.query(node, domain), links

    def one_row(self) -> pw.Table:
        """It has the id that `reduce` gives."""
        return table_from_cells(({}, 1, None), id_from=[], shares_universe=False)

    def constants(self, rows: Sequence[Sequence[Node]]) -> Rows:
        if len(set(map(len, rows))) > 1:
            raise ValueError(f"the rows differ in length, in {quote(rows[0][0].parent.parent)}")
        fields = [Field(None, f"_col_{position}", fresh("constant")) for position in range(len(rows[0]))]
        cells = {field.column: [literal(row[position]) for row in rows] for position, field in enumerate(fields)}
        return Rows(self, table_from_cells((cells, len(rows), None), shares_universe=False), fields)

    def _free_columns(self, query: Node) -> list[Node]:
        """The references in `query` to columns that none of its own tables has."""
        if not isinstance(query, exp.Select):
            sides = [side for side in (query.this, query.expression) if is_subquery(side)]
            return [reference for side in sides for reference in self._free_columns(side)]
        clauses = [query.args[name] for name in ("where", "group", "having", "order") if query.args.get(name)]
        references = []
        for part in parts([*query.expressions, *clauses]):
            if is_subquery(part):
                references += self._free_columns(part)
            elif isinstance(part, exp.Column) and not part.is_star:
                references.append(part)
        items = self._items(query)
        return [reference for reference in references if not any(item.candidates(reference) for item in items)]

    def _once(self, node: Node, translate: Callable[[Any], Rows]) -> Rows:
        if id(node) not in self._remembered:
            self._remembered[id(node)] = node, translate(node)
        return self._remembered[id(node)][1]

    def _items(self, select: Node) -> list[Rows]:
        if not select.args.get("from_"):
            return [self._once(select, lambda _: Rows(self, self.one_row(), []))]
        clauses = [select.args["from_"], *(select.args.get("joins") or [])]
        return [self._once(clause.this, self._item) for clause in clauses]

    def _item(self, node: Node) -> Rows:
        """One thing in a FROM clause, which in brackets may bring joins of its own."""
        joins = node.args.get("joins") or []
        first = self._lone_item(node)
        return join_all([first, *(self._item(join.this) for join in joins)], joins, []) if joins else first

    def _lone_item(self, node: Node) -> Rows:
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            allow_only(node, "this", "alias", "joins")
            return _aliased(self._named_table(node), node.args.get("alias"), node.name)
        if isinstance(node, exp.Values):
            return _aliased(self.query(node), node.args.get("alias"))
        if not isinstance(node, exp.Subquery):
            raise unsupported(node)
        allow_only(node, "this", "alias", "joins")
        if isinstance(node.this, exp.Table | exp.Subquery):
            return _aliased(self._item(node.this), node.args["alias"]) if node.alias else self._item(node.this)
        return _aliased(self.query(node.this), node.args.get("alias"))

    def _named_table(self, node: Node) -> Rows:
        if definition := _definition_of(node):
            return self._once(definition, lambda cte: _aliased(self.query(cte.this), cte.args["alias"]))
        found = named(node.this, self.tables, lambda name: name)
        if len(found) != 1:
            raise KeyError(f"there is no table {quote(node.this)}; pw.sql was given {', '.join(self.tables) or 'none'}")
        table = self.tables[found[0]]
        return Rows(self, table, []).select((column.name, column) for column in table.slice)


def _definition_of(table: Node) -> Node | None:
    """The nearest WITH item of that name. One item sees only those before it."""
    inner, within = table, None
    while outer := inner.parent:
        within = inner if isinstance(inner, exp.CTE) else within
        clause = outer.args.get("with_")
        if clause:
            allow_only(clause, "expressions")
            visible = clause.expressions[: within.index] if inner is clause and within else clause.expressions
            if found := named(table.this, visible, lambda cte: cte.alias):
                return found[-1]
        inner = outer
    return None


def _aliased(rows: Rows, alias: Node | None, default: str | None = None) -> Rows:
    """A copy of the rows, with any names that the alias gives to the table and its first columns."""
    qualifier = (alias.name if alias else None) or default
    fields = [field for field in rows.fields if field.is_bare and field.is_listed]
    names = [name.name for name in alias.columns] if alias else []
    if len(names) > len(fields):
        raise ValueError(f"{quote(alias)} names {len(names)} columns, but there are {len(fields)}")
    names += [field.name for field in fields[len(names) :]]
    outputs = [(name, pw.this[field.column]) for name, field in zip(names, fields, strict=True)]
    copy = rows.select([*outputs, ("id", pw.this.id)], qualifier)
    copy.fields[-1] = replace(copy.fields[-1], is_listed=False)
    return copy
