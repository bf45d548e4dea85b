"""Row-wise operators and joins. Each function picks its inputs, and adds its code and its reference to a plan."""

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any

import thalweg as pw

from . import ids
from .expressions import Expression
from .functions import scrambler
from .plan import Plan, Snapshot, Table, Unforeseeable
from .values import ERROR, PAIR, TYPES, common_type, kind_of, optional, rank, stored_as

OPERATORS = {}  # Each with its weight.
NOT_IN_LOOPS = set()
JOIN_KINDS = ["inner", "inner", "left", "right", "outer"]
_BARE_IDS = ".update_id_type(pw.Pointer)"  # Lets ids be compared with those made from other types of key.


def operator(weight: int = 1, in_loops: bool = True):
    """Has the tests draw the function, `weight` times as often as one that keeps no state."""

    def register(function):
        OPERATORS[function] = weight
        if not in_loops:
            NOT_IN_LOOPS.add(function)
        return function

    return register


def _keywords(named: dict[str, Expression]) -> str:
    return ", ".join(f"{name}={expression.code}" for name, expression in named.items())


def _references(table: Table, names) -> list[str]:
    return [f"{table.name}.{name}" for name in names]


def _has_error(values) -> bool:
    return any(value is ERROR for value in values)


def _project(plan: Plan, table: Table, named: dict[str, Expression], method: str = "select") -> Table:
    kept = table.columns if method == "with_columns" else {}

    def recompute(now: Snapshot):
        for row in now.rows(table):
            computed = {name: now.noted(expression.compute(row)) for name, expression in named.items()}
            yield {name: row[name] for name in ["id", *kept]} | computed

    columns = kept | {name: expression.type for name, expression in named.items()}
    return plan.add(f"{table.name}.{method}({_keywords(named)})", columns, recompute, table.has_unique_ids)


@operator()
def select(plan: Plan) -> Table:
    table = plan.pick()
    make = plan.expressions(table)
    kept = {name: make.column(name) for name in plan.some(table.columns, 0, 3)}
    return _project(plan, table, kept | {plan.new_name("c"): make.of(depth=3) for _ in range(plan.rng.randint(1, 3))})


@operator()
def with_columns(plan: Plan) -> Table:
    table = plan.pick()
    names = [plan.new_name("c"), *plan.some(table.columns, 0, 1)]
    return _project(plan, table, {name: plan.expressions(table).of() for name in names}, "with_columns")


@operator(weight=3, in_loops=False)
def call_unsteady_udf(plan: Plan) -> Table:
    """Each call gives a new result, so the reference looks up the last that the row was given."""
    if plan.has_timed_tables:  # Calls are recorded by the steps' commits.
        raise Unforeseeable
    table = plan.pick()
    if not table.has_unique_ids:
        table = plan.tables[0]
    name, argument = plan.new_name("c"), plan.rng.choice(list(table.columns))
    plan.calls_unsteady_udf = True

    def recompute(now: Snapshot):
        for row in now.rows(table):
            yield row | {name: ERROR if row[argument] is ERROR else now.unsteady_result(name, row["id"], row[argument])}

    function = f"{plan.rng.choice(['pw.udf', 'vectorised'])}(unsteady, return_type=int)"
    call = f"{function}({name!r}, {table.name}.id, {table.name}.{argument})"
    return plan.add(f"{table.name}.with_columns({name}={call})", table.columns | {name: int}, recompute, True)


@operator()
def call_gathered_udf(plan: Plan) -> Table:
    """A batched or async function, for which rows are held until there are enough."""
    table = plan.pick()
    name, argument = plan.new_name("c"), plan.rng.choice(list(table.columns))
    function = plan.rng.choice(
        [
            "lambda values: [*map(scrambler(int, False), values)], max_batch_size=3",
            "scrambler(int, False), executor=pw.udfs.async_executor()",
        ]
    )

    def recompute(now: Snapshot):
        for row in now.rows(table):
            yield row | {name: ERROR if row[argument] is ERROR else scrambler(int, False)(row[argument])}

    call = f"pw.udf({function}, return_type=int, deterministic=True)({table.name}.{argument})"
    code = f"{table.name}.with_columns({name}={call})"
    return plan.add(code, table.columns | {name: int}, recompute, table.has_unique_ids)


@operator()
def call_vectorised_udfs(plan: Plan) -> Table:
    """One on the results of another, as numpy arrays of ints, in batches of several chunks."""
    table = plan.pick()
    name, argument = plan.new_name("c"), plan.rng.choice(list(table.columns))

    def recompute(now: Snapshot):
        for row in now.rows(table):
            number = ERROR if row[argument] is ERROR else scrambler(int | None, False)(row[argument])
            yield row | {name: number if number in (None, ERROR) else number // 3}

    options = f"deterministic={plan.rng.random() < 0.5 or not table.has_unique_ids}"
    inner = f"vectorised(scrambler(int | None, False), return_type=int | None, {options})({table.name}.{argument})"
    options += f", max_batch_size={plan.rng.choice([None, 5, 3000])}"
    outer = f"pw.udf(lambda n: n // 3, batch='numpy', return_type=int, propagate_none=True, {options})"
    code = f"{table.name}.with_columns({name}={outer}({inner}))"
    return plan.add(code, table.columns | {name: int | None}, recompute, table.has_unique_ids)


def _where(plan: Plan, table: Table, condition: Expression, outcome: bool = True) -> Table:
    return plan.add(
        f"{table.name}.filter({'' if outcome else '~'}{condition.code})",
        table.columns,
        lambda now: (row for row in now.rows(table) if now.noted(condition.compute(row)) is outcome),
        table.has_unique_ids,
    )


@operator(weight=2)
def filter_rows(plan: Plan) -> Table:
    table = plan.pick()
    return _where(plan, table, plan.expressions(table).of(bool, depth=plan.rng.randint(1, 2)))


@operator(weight=2)
def flatten(plan: Plan) -> Table:
    table = plan.pick()
    item_types = {list[int]: int, list[float]: float, PAIR: Any, str: str} | (
        {pw.Json: pw.Json} if plan.may_fail else {}
    )
    name, origin, hint = plan.new_name("c"), plan.new_name("c"), plan.rng.choice(list(item_types))
    table = _project(plan, table, {name: plan.expressions(table).of(hint, depth=0)}, "with_columns")

    def recompute(now: Snapshot):
        for row in now.rows(table):
            items = ERROR if type(row[name]) is pw.Json and type(row[name].value) is not list else row[name]
            for position, item in enumerate(() if now.noted(items) is ERROR else items):
                new_id = ids.with_shard(ids.of(row["id"], position), row["id"])
                yield row | {"id": new_id, name: item, origin: row["id"]}

    columns = {name: None} | table.columns | {name: item_types[hint], origin: pw.Pointer}
    code = f"{table.name}.flatten({table.name}.{name}, origin_id={origin!r})"
    return plan.add(code, columns, recompute, table.has_unique_ids)


@operator()
def with_id_from(plan: Plan) -> Table:
    """Keys may repeat: a table is a multiset."""
    table = plan.pick()
    key = [plan.expressions(table).of(depth=plan.rng.randint(0, 1)) for _ in range(plan.rng.randint(1, 2))]
    has_instance = len(key) > 1 and plan.rng.random() < 0.3

    def recompute(now: Snapshot):
        for row in now.rows(table):
            values = [now.noted(part.compute(row)) for part in key]
            if not _has_error(values):
                yield row | {"id": ids.of(*values, has_instance=has_instance)}

    arguments = (", instance=" if has_instance else ", ").join(part.code for part in key)
    code = f"{table.name}.with_id_from({arguments}){_BARE_IDS}"
    return plan.add(code, table.columns, recompute, has_unique_ids=False)


def _shaped_like(plan: Plan, table: Table, model: Table) -> Table:
    """A projection of `table` that can be concatenated with `model`."""
    make = plan.expressions(table)
    named = {}
    for name, hint in reversed(model.columns.items()):
        other = plan.rng.choice([other for other in TYPES if common_type(hint, other)])
        named[name] = make.of(other if plan.rng.random() < 0.3 else hint, depth=0)
    return _project(plan, table, named)


def _stack(plan: Plan, code: str, parts: list[Table], new_id) -> Table:
    columns = {name: functools.reduce(common_type, (part.columns[name] for part in parts)) for name in parts[0].columns}

    def recompute(now: Snapshot):
        for number, part in enumerate(parts):
            for row in now.rows(part):
                cells = {name: stored_as(hint, row[name]) for name, hint in columns.items()}
                yield {"id": new_id(row["id"], number), **cells}

    return plan.add(code, columns, recompute, all(part.has_unique_ids for part in parts))


@operator()
def concat(plan: Plan) -> Table:
    """Of two parts of one table, which therefore share no row."""
    table = plan.pick()
    condition = plan.expressions(table).of(bool, depth=1)
    first = _where(plan, table, condition)
    second = _shaped_like(plan, _where(plan, table, condition, outcome=False), first)
    code = f"{first.name}.promise_universes_are_disjoint({second.name}).concat({second.name})"
    return _stack(plan, code, [first, second], lambda old_id, number: old_id)


@operator()
def concat_reindex(plan: Plan) -> Table:
    first = plan.pick()
    others = [
        other if other.columns == first.columns else _shaped_like(plan, other, first)
        for other in plan.some(plan.tables, 1, 2)
    ]
    code = f"{first.name}.concat_reindex({', '.join(other.name for other in others)})"
    return _stack(plan, code, [first, *others], ids.of)


def _key_pairs(plan: Plan, left: Table, right: Table) -> list[tuple[str, str]]:
    pairs = [
        (left_name, right_name)
        for left_name, left_type in {"id": pw.Pointer, **left.columns}.items()
        for right_name, right_type in {"id": pw.Pointer, **right.columns}.items()
        if common_type(left_type, right_type) and (left_type is Any) == (right_type is Any)
    ]
    return plan.rng.sample(pairs, min(len(pairs), plan.rng.choice([0, 1, 1, 1, 1, 2, 2])))


def _with_whole_floats_as_ints(value):
    if type(value) is tuple:
        return tuple(map(_with_whole_floats_as_ints, value))
    return int(value) if type(value) is float and value.is_integer() else value


def _join_key(row: dict, table: Table, names: list[str]):
    """Equal for rows that match. Numbers match by value, except under Any; an Error matches nothing."""
    key = []
    for name in names:
        value = row[name]
        if value is ERROR:
            return object()
        holds_floats = kind_of(table.columns.get(name, pw.Pointer)) in (float, list[float])
        key.append(rank(_with_whole_floats_as_ints(value) if holds_floats else value))
    return tuple(key)


def _pair_id(pair: tuple, keys: list[list[str]], has_instance: bool):
    row, names = (pair[0], keys[0]) if pair[0] else (pair[1], keys[1])
    key = [row[name] for name in names]
    owner = row["id"] if _has_error(key) else ids.of(*(key[-1:] if has_instance else key))
    return ids.with_shard(ids.of(*(side and side["id"] for side in pair)), owner)


def _pairs(left: list[dict], right: list[dict], key_of: Callable, is_kept: list[bool]):
    """`key_of` takes a side's number and a row."""
    rights = {}
    for row in right:
        rights.setdefault(key_of(1, row), []).append(row)
    unmatched = dict(rights)
    for row in left:
        key = key_of(0, row)
        unmatched.pop(key, None)
        yield from ((row, match) for match in rights.get(key, [None] * is_kept[0]))
    yield from ((None, row) for rows in unmatched.values() for row in rows if is_kept[1])


class Joining:
    """What every join draws: its kind, its keys, and the columns to take."""

    def __init__(self, plan: Plan, sides: list[Table], kinds: list[str], mixes_types: bool = True):
        if sides[0] is sides[1]:
            table = sides[0]
            copy = plan.add(f"{table.name}.copy()", table.columns, lambda now: now.rows(table), table.has_unique_ids)
            sides = [table, copy]
        self.sides = sides
        self.has_unique_ids = all(side.has_unique_ids for side in sides)
        self.kind = plan.rng.choice(kinds)
        self.is_kept = [self.kind in ("left", "outer"), self.kind in ("right", "outer")]
        pairs = _key_pairs(plan, *sides) if plan.draws_keys else []
        pairs = [pair for pair in pairs if mixes_types or self._type(0, pair[0]) == self._type(1, pair[1])]
        self.keys = [[pair[side] for pair in pairs] for side in (0, 1)]
        self.has_instance = bool(pairs) and plan.rng.random() < 0.15

        offered = [(side, name) for side in (0, 1) for name in ["id", *sides[side].columns]]
        self._taken = {plan.new_name("c"): column for column in plan.some(offered, 2, 6)}
        self.columns = {
            name: optional(self._type(side, old_name)) if self.is_kept[1 - side] else self._type(side, old_name)
            for name, (side, old_name) in self._taken.items()
        }

    def _type(self, side: int, name: str):
        return self.sides[side].columns.get(name, pw.Pointer)

    def key(self, side: int, row: dict):
        return _join_key(row, self.sides[side], self.keys[side])

    def cells(self, pair: tuple) -> dict:
        return {name: pair[side] and pair[side][old_name] for name, (side, old_name) in self._taken.items()}

    def code(self, method: str, arguments: Iterable[str] = (), options: Iterable[str] = ()) -> str:
        left, right = self.sides
        conditions = list(map(" == ".join, zip(*map(_references, self.sides, self.keys), strict=True)))
        if self.has_instance:
            conditions[-1] = "left_instance=" + conditions[-1].replace(" == ", ", right_instance=")
        given = ", ".join([right.name, *arguments, *conditions, *options])
        taken = ", ".join(f"{name}={self.sides[side].name}.{old}" for name, (side, old) in self._taken.items())
        return f"{left.name}.{method}_{self.kind}({given}).select({taken})"


def _joined(plan: Plan, joining: Joining) -> Table:
    def recompute(now: Snapshot):
        for pair in _pairs(*map(now.rows, joining.sides), joining.key, joining.is_kept):
            yield {"id": _pair_id(pair, joining.keys, joining.has_instance), **joining.cells(pair)}

    return plan.add(joining.code("join"), joining.columns, recompute, joining.has_unique_ids)


@operator(weight=4)
def join(plan: Plan) -> Table:
    return _joined(plan, Joining(plan, plan.rng.sample([plan.pick(), plan.rng.choice(plan.tables)], 2), JOIN_KINDS))


@operator()
def join_twice(plan: Plan) -> Table:
    """One table by one key, with another and with a part of that. The joins can then share a store."""
    whole = Joining(plan, [plan.pick(), plan.rng.choice(plan.tables)], ["inner", "inner", "left"])
    part = copy.copy(whole)
    part.sides = [whole.sides[0], _where(plan, whole.sides[1], plan.expressions(whole.sides[1]).of(bool, depth=1))]
    first, second = _joined(plan, whole), _joined(plan, part)
    return _stack(plan, f"{first.name}.concat_reindex({second.name})", [first, second], ids.of)


@operator(weight=2)
def filter_pairs(plan: Plan) -> Table:
    """A plain test right after a join, which the optimiser will try to move into one side."""
    pairs = join(plan)
    return _where(plan, pairs, plan.expressions(pairs).comparison(plan.rng.choice(list(pairs.columns))))
