"""The operators that match rows by id, written as those of `operators` are."""

from collections import defaultdict

import thalweg as pw

from .operators import _join_key, _key_pairs, _keywords, _project, _shaped_like, _where, operator
from .plan import Plan, Snapshot, Table, TooLarge
from .values import ERROR, common_type, optional, stored_as

# Gives a table a universe of its own, so that nothing is known of it and no false promise outlives its operator.
_AFRESH = ".with_id(pw.this.id)"


def _rows_by_id(now: Snapshot, table: Table) -> dict:
    rows = defaultdict(list)
    for row in now.rows(table):
        rows[row["id"]].append(row)
    return rows


def _unique_rows(now: Snapshot, table: Table, drops_rows: bool = False) -> dict:
    """Rows that share an id are a failure. They are dropped, or become one of Errors."""
    unique = {}
    for key, rows in _rows_by_id(now, table).items():
        if len(rows) == 1:
            unique[key] = rows[0]
        elif now.noted(ERROR) and not drops_rows:
            unique[key] = {"id": key} | dict.fromkeys(table.columns, ERROR)
    return unique


def _missing_row(now: Snapshot, table: Table) -> dict:
    return dict.fromkeys(table.columns, now.noted(ERROR))


def _part_of(plan: Plan, table: Table) -> Table:
    return _where(plan, table, plan.expressions(table).of(bool, depth=1))


def _overlapping(plan: Plan, table: Table) -> Table:
    """Sources draw their keys from one range, so most tables that kept a source's ids share some."""
    return _part_of(plan, table) if plan.rng.random() < 0.4 else plan.rng.choice(plan.tables)


def _promised_part(plan: Plan, table: Table) -> Table:
    """Only in a plan that may fail can it have other ids."""
    return _overlapping(plan, table) if plan.may_fail else _part_of(plan, table)


@operator(weight=3)
def ix(plan: Plan) -> Table:
    base, table = plan.pick(), plan.rng.choice(plan.tables)
    name, make = plan.new_name("c"), plan.expressions(base)
    is_optional, allows_misses = plan.rng.random() < 0.3, not plan.may_fail or plan.rng.random() < 0.5
    pointer = (
        make.column("id") if plan.rng.random() < 0.5 else make.of(optional(pw.Pointer) if is_optional else pw.Pointer)
    )
    base = _project(plan, base, {name: pointer}, "with_columns")
    taken = {plan.new_name("c"): old for old in plan.some(table.columns, 1, 3)}
    can_be_none = allows_misses or pointer.type != pw.Pointer

    def recompute(now: Snapshot):
        rows = _unique_rows(now, table)
        for row in now.rows(base):
            key = row[name]
            is_blank = key is None or (allows_misses and key is not ERROR)
            found = rows.get(key) or (dict.fromkeys(table.columns) if is_blank else _missing_row(now, table))
            yield row | {new: found[old] for new, old in taken.items()}

    owner = plan.rng.choice([base.name, "pw.this"])
    found = f"{table.name}.ix({owner}.{name}, optional={is_optional}, allow_misses={allows_misses})"
    renamed = f"{found}[{list(taken.values())}].slice.rename({dict(zip(taken.values(), taken, strict=True))})"
    columns = {new: optional(table.columns[old]) if can_be_none else table.columns[old] for new, old in taken.items()}
    return plan.add(f"{base.name}.with_columns(**{renamed})", base.columns | columns, recompute, base.has_unique_ids)


@operator(weight=2)
def restrict(plan: Plan) -> Table:
    table = plan.pick()
    other, method = _promised_part(plan, table), plan.rng.choice(["restrict", "with_universe_of"])
    if method == "with_universe_of" and not plan.may_fail:
        other = table

    def recompute(now: Snapshot):
        rows = _unique_rows(now, table)
        if method == "with_universe_of" and rows.keys() - _rows_by_id(now, other).keys():
            now.noted(ERROR)
        return ((rows.get(row["id"]) or _missing_row(now, table)) | {"id": row["id"]} for row in now.rows(other))

    whole = plan.new_name("t")
    code = f"({whole} := {table.name}{_AFRESH}).{method}({other.name}{_AFRESH}.promise_universe_is_subset_of({whole}))"
    return plan.add(code + _AFRESH, table.columns, recompute, other.has_unique_ids)


@operator()
def restrict_to_filter(plan: Plan) -> Table:
    """The filter takes on the columns, with no join."""
    table = plan.pick()
    part = _part_of(plan, table)
    code = f"{table.name}.restrict({part.name}.select())"
    return plan.add(code, table.columns, lambda now: now.rows(part), table.has_unique_ids)


@operator(weight=2)
def intersect_or_difference(plan: Plan) -> Table:
    table = plan.pick()
    other, method = _overlapping(plan, table), plan.rng.choice(["intersect", "difference"])

    def recompute(now: Snapshot):
        present = _rows_by_id(now, other)
        return (row for row in now.rows(table) if (row["id"] in present) == (method == "intersect"))

    return plan.add(f"{table.name}.{method}({other.name}{_AFRESH})", table.columns, recompute, table.has_unique_ids)


def _updated_types(table: Table, other: Table) -> dict:
    return {name: common_type(hint, other.columns.get(name, hint)) for name, hint in table.columns.items()}


def _converted(row: dict, columns: dict) -> dict:
    return {"id": row["id"]} | {name: stored_as(hint, row[name]) for name, hint in columns.items()}


@operator(weight=2)
def update_rows(plan: Plan) -> Table:
    table = plan.pick()
    other = _shaped_like(plan, _overlapping(plan, table), table)
    columns = _updated_types(table, other)

    def recompute(now: Snapshot):
        replaced = _rows_by_id(now, other)
        kept = [row for key, row in _unique_rows(now, table, drops_rows=True).items() if key not in replaced]
        return (_converted(row, columns) for row in [*kept, *_unique_rows(now, other, drops_rows=True).values()])

    return plan.add(f"{table.name}{_AFRESH}.update_rows({other.name}{_AFRESH})", columns, recompute, True)


@operator(weight=2)
def update_cells(plan: Plan) -> Table:
    table = plan.pick()
    is_filter = plan.rng.random() < 0.4
    whole = _shaped_like(plan, _part_of(plan, table) if is_filter else _promised_part(plan, table), table)
    other = _project(
        plan, whole, {name: plan.expressions(whole).column(name) for name in plan.some(table.columns, 1, 2)}
    )
    columns = _updated_types(table, other)

    def recompute(now: Snapshot):
        rows, updates = _unique_rows(now, table, drops_rows=True), _unique_rows(now, other)
        if updates.keys() - rows.keys():
            now.noted(ERROR)
        return (_converted(row | updates.get(key, {}), columns) for key, row in rows.items())

    promised = other.name if is_filter else f"{other.name}{_AFRESH}.promise_universe_is_subset_of({table.name})"
    return plan.add(f"({table.name} << {promised}){_AFRESH}", columns, recompute, has_unique_ids=True)


@operator(weight=2)
def join_with_id(plan: Plan) -> Table:
    """The side that gives the ids has unique ones: if not, which of its rows stands for the rest is left open."""
    own = plan.rng.choice([table for table in plan.tables if table.has_unique_ids])
    other = plan.pick()
    other = plan.add(f"{other.name}.copy()", other.columns, lambda now, table=other: now.rows(table), False)
    is_left, keeps_all = plan.rng.random() < 0.5, plan.rng.random() < 0.5
    pairs = _key_pairs(plan, own, other) if plan.rng.random() < 0.7 else [("id", "id")]
    own_keys, other_keys = ([pair[side] for pair in pairs] for side in (0, 1))
    kept = {plan.new_name("c"): old for old in plan.some(own.columns, 1, 2)}
    taken = {plan.new_name("c"): old for old in plan.some(other.columns, 1, 2)}

    def recompute(now: Snapshot):
        others = defaultdict(list)
        for row in now.rows(other):
            others[_join_key(row, other, other_keys)].append(row)
        # The engine makes every pair before it finds that they share an id.
        if sum(len(others[_join_key(row, own, own_keys)]) for row in now.rows(own)) > 10**6:
            raise TooLarge
        for row in now.rows(own):
            if matches := others[_join_key(row, own, own_keys)] or [dict.fromkeys(other.columns)] * keeps_all:
                match = matches[0] if len(matches) == 1 else _missing_row(now, other)
                cells = {new: match[old] for new, old in taken.items()}
                yield {"id": row["id"], **{new: row[old] for new, old in kept.items()}, **cells}

    step = 1 if is_left else -1
    left, right = [own, other][::step]
    conditions = [f"{left.name}.{pair[::step][0]} == {right.name}.{pair[::step][1]}" for pair in pairs]
    kind = ("left" if is_left else "right") if keeps_all else "inner"
    named = {new: plan.expressions(own).column(old) for new, old in kept.items()}
    named |= {new: plan.expressions(other).column(old) for new, old in taken.items()}
    columns = {new: optional(each.type) if keeps_all and new in taken else each.type for new, each in named.items()}
    code = f"{left.name}.join_{kind}({', '.join([right.name, *conditions])}, id={own.name}.id)"
    return plan.add(f"{code}.select({_keywords(named)})", columns, recompute, has_unique_ids=True)


@operator()
def split(plan: Plan) -> Table:
    table, half = plan.pick(), plan.rng.randrange(2)
    condition = plan.expressions(table).of(bool, depth=1)
    rows = _where(plan, table, condition, outcome=half == 0)
    code = f"{table.name}.split({condition.code})[{half}]"
    return plan.add(code, table.columns, lambda now: now.rows(rows), table.has_unique_ids)


@operator()
def remove_errors(plan: Plan) -> Table:
    table = plan.pick()

    def recompute(now: Snapshot):
        return (row for row in now.rows(table) if not any(value is ERROR for value in row.values()))

    return plan.add(f"{table.name}.remove_errors()", table.columns, recompute, table.has_unique_ids)
