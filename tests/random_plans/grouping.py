"""Groups whose results depend only on the rows that they have now."""

from collections.abc import Iterable

import thalweg as pw

from . import ids
from .expressions import Expression
from .operators import _BARE_IDS, _has_error, _references, operator
from .plan import Plan, Snapshot, Table
from .reducers import QUANTILES, REDUCERS, SPREADS, UNIQUE, Entry, Reducer
from .values import ERROR, canonical, rank, stored_as

COPY_ID = "copy id"  # Of a row's copy for one window.


def groups_of(rows: list[dict], keys: list[str]) -> dict[tuple, list[dict]]:
    groups = {}
    for row in rows:
        if not _has_error(key := [row[name] for name in keys]):
            groups.setdefault(tuple(map(rank, key)), []).append(row)
    return groups


def _result(reducer: Reducer, entries: list[Entry], skips_errors: bool):
    sound = [each for each in entries if not _has_error([each.value, each.place if reducer.reads_place else None])]
    if len(sound) < len(entries) and not skips_errors:
        return ERROR
    return reducer.reduce(sound) if sound else reducer.of_nothing


class Reductions:
    """The reducers of a group. `count` names a column for the number of rows."""

    def __init__(
        self,
        plan: Plan,
        table: Table,
        calls: dict[str, tuple[Reducer, Expression]],
        count: str | None,
        skips_errors: bool = True,
        sort_by: str | None = None,
    ):
        self._table, self._calls, self._count = table, calls, count
        self._skips_errors, self._sort_by = skips_errors, sort_by
        self._second = plan.expressions(table).constant(pw.Pointer)
        self.columns = {count: int} if count else {}
        self.columns |= {name: reducer.result_type(argument.type) for name, (reducer, argument) in calls.items()}
        key = f"pw.if_else({table.name}.id < {self._second.code}, {table.name}.id, {self._second.code})"
        self.code = [f"{count}=pw.reducers.count()"] if count else []
        for name, (reducer, argument) in calls.items():
            self.code.append(f"{name}={reducer.template.format(value=argument.code, key=key)}")

    def with_arguments(self, now: Snapshot, rows: Iterable[dict]) -> list[dict]:
        calls = self._calls.items()
        return [row | {(name, "argument"): now.noted(each.compute(row)) for name, (_, each) in calls} for row in rows]

    def results(self, now: Snapshot, rows: list[dict]) -> dict:
        """Of one group's rows, which have their arguments."""
        results = {self._count: len(rows)} if self._count else {}
        for name, (reducer, _) in self._calls.items():
            value = _result(reducer, [self._entry(row, name) for row in rows], self._skips_errors)
            results[name] = now.noted(stored_as(self.columns[name], value))
        return results

    def _entry(self, row: dict, name: str) -> Entry:
        place, key = self._sort_by and row[self._sort_by], min(row["id"], self._second.compute(row))
        return Entry(row[name, "argument"], row["id"], row.get(COPY_ID, row["id"]), place, key)


def reduce(
    plan: Plan,
    table: Table,
    keys: list[str],
    shown: list[str],
    calls: dict[str, tuple[Reducer, Expression]],
    count: str | None = None,
) -> Table:
    """`shown` are the keys to keep."""
    has_instance = bool(keys) and plan.rng.random() < 0.15
    skips_errors = plan.rng.random() < 0.7
    sort_by = plan.rng.choice([None, plan.rng.choice(list(table.columns))])
    reductions = Reductions(plan, table, calls, count, skips_errors, sort_by)

    def recompute(now: Snapshot):
        for rows in groups_of(reductions.with_arguments(now, now.rows(table)), keys).values():
            result = {"id": ids.of(*(rows[0][name] for name in keys), has_instance=has_instance)}
            yield result | reductions.results(now, rows) | {name: canonical(rows[0][name]) for name in shown}

    grouping = _references(table, keys)
    if has_instance:
        grouping[-1] = f"instance={grouping[-1]}"
    grouping += [f"_skip_errors={skips_errors}", *([f"sort_by={table.name}.{sort_by}"] if sort_by else [])]
    results = [*_references(table, shown), *reductions.code]
    code = f"{table.name}.groupby({', '.join(grouping)}).reduce({', '.join(results)}){_BARE_IDS}"
    columns = {name: table.columns[name] for name in shown} | reductions.columns
    return plan.add(code, columns, recompute, has_unique_ids=True)


def random_keys(plan: Plan, table: Table) -> list[str]:
    return plan.some(table.columns, *plan.rng.choice([(0, 0), (1, 1), (1, 1), (1, 3)]))


def random_calls(plan: Plan, table: Table, reducers: list[Reducer], most: int) -> dict[str, tuple[Reducer, Expression]]:
    make = plan.expressions(table)
    calls = {}
    choices = [each for each in reducers if table.has_unique_ids or not each.breaks_ties_by_id]
    for reducer in plan.rng.choices(choices, k=plan.rng.randint(1, most)):
        at_hand = [hint for hint in table.columns.values() if hint in reducer.accepted_types]
        argument = make.of(plan.rng.choice(at_hand or reducer.accepted_types), depth=plan.rng.choice([0, 0, 1]))
        calls[plan.new_name("c")] = reducer, argument
    return calls


@operator(weight=6)
def groupby(plan: Plan) -> Table:
    table = plan.pick()
    keys = random_keys(plan, table)
    calls = random_calls(plan, table, REDUCERS + [UNIQUE] * 3 * plan.may_fail, most=5)
    return reduce(plan, table, keys, plan.some(keys, 0, 3), calls, count=plan.new_name("c"))


@operator()
def statistics(plan: Plan) -> Table:
    table = plan.pick()
    keys = random_keys(plan, table)
    return reduce(plan, table, keys, keys, random_calls(plan, table, [*SPREADS, *QUANTILES], most=3))
