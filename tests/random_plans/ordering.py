"""The operators that go by an order of rows."""

import thalweg as pw

from .grouping import groups_of
from .operators import _has_error, _project, _references, operator
from .plan import Plan, Snapshot, Table
from .values import ERROR, kind_of, optional, rank, stored_as


def pick_with_unique_ids(plan: Plan) -> Table:
    table = plan.pick()
    return table if table.has_unique_ids else plan.tables[0]


def _with_column(plan: Plan, table: Table, hints: list) -> tuple[Table, str]:
    name = plan.new_name("c")
    value = plan.expressions(table).of(plan.rng.choice(hints), depth=0)
    return _project(plan, table, {name: value}, "with_columns"), name


def _in_order(rows: list[dict], key: str) -> list[dict]:
    return sorted((row for row in rows if row[key] is not ERROR), key=lambda row: (rank(row[key]), row["id"]))


def _beside(plan: Plan, table: Table, call: str, results: dict, compute, distance: int = 1) -> Table:
    """Adds the columns of `call`. `results` has their names there, with their types; `compute` gives their values."""
    key, *instance = plan.some(table.columns, 1, 2)
    names = {plan.new_name("c"): result for result in results}

    def recompute(now: Snapshot):
        for rows in groups_of(now.rows(table), instance).values():
            line = [*[None] * distance, *_in_order(rows, key), *[None] * distance]
            for before, row, after in zip(line, line[distance:], line[2 * distance :], strict=False):
                yield row | dict(zip(names, map(now.noted, compute(before, row, after)), strict=True))

    made = call.format(key=f"{table.name}.{key}", instance=f"{table.name}.{instance[0]}" if instance else None)
    taken = ", ".join(f"{name}=made.{result}" for name, result in names.items())
    code = f"(lambda made: {table.name}.with_columns({taken}))({table.name}.{made})"
    return plan.add(code, table.columns | {name: results[result] for name, result in names.items()}, recompute, True)


@operator(weight=2, in_loops=False)
def sort(plan: Plan) -> Table:
    results = dict.fromkeys(["prev", "next"], pw.Pointer | None)

    def compute(before, row, after):
        return before and before["id"], after and after["id"]

    return _beside(plan, pick_with_unique_ids(plan), "sort({key}, {instance})", results, compute)


@operator(in_loops=False)
def diff(plan: Plan) -> Table:
    table, name = _with_column(plan, pick_with_unique_ids(plan), [int, float, int | None])

    def compute(before, row, after):
        for value in (row[name], before and before[name]):
            if value is None or value is ERROR:
                return [value]
        return [stored_as(kind_of(table.columns[name]), row[name] - before[name])]

    call = f"diff({{key}}, {table.name}.{name}, instance={{instance}})"
    return _beside(plan, table, call, {f"diff_{name}": optional(table.columns[name])}, compute)


@operator(in_loops=False)
def lag_or_lead(plan: Plan) -> Table:
    table = pick_with_unique_ids(plan)
    method, distance = plan.rng.choice(["lag", "lead"]), plan.rng.choice([1, 2, 3, 70])
    names = plan.some(table.columns, 1, 2)

    def compute(before, row, after):
        other = before if method == "lag" else after
        return [other and other[name] for name in names]

    call = f"{method}({{key}}, {', '.join(_references(table, names))}, n={distance}, instance={{instance}})"
    results = {f"{method}_{name}": optional(table.columns[name]) for name in names}
    return _beside(plan, table, call, results, compute, distance)


@operator(weight=2, in_loops=False)
def top_k(plan: Plan) -> Table:
    table = pick_with_unique_ids(plan)
    count, descending = plan.rng.choice([1, 2, 3, 5, 100]), plan.rng.random() < 0.5
    by, instance = plan.some(table.columns, 1, 2), plan.some(table.columns, 0, 1)

    def recompute(now: Snapshot):
        for rows in groups_of(now.rows(table), instance).values():
            line = sorted(
                (row for row in rows if not _has_error([row[name] for name in by])), key=lambda row: row["id"]
            )
            line.sort(
                key=lambda row: [((row[name] is None) != descending, rank(row[name])) for name in by],
                reverse=descending,
            )
            yield from line[:count]

    options = [
        f"by=[{', '.join(_references(table, by))}]",
        *(f"instance={each}" for each in _references(table, instance)),
    ]
    code = f"{table.name}.top_k({count}, {', '.join(options)}, descending={descending})"
    return plan.add(code, table.columns, recompute, has_unique_ids=True)


def _on_line(first: tuple | None, last: tuple | None, time):
    """`first` and `last` are a time and a value."""
    if not first or not last or first[0] == last[0]:
        return (first or last or (None, None))[1]
    elapsed, span = (stored_as(type(time), end - first[0]) for end in (time, last[0]))
    return ERROR if _has_error([elapsed, span]) else first[1] + elapsed * (last[1] - first[1]) / span


@operator(weight=2, in_loops=False)
def interpolate(plan: Plan) -> Table:
    table, time = _with_column(plan, pick_with_unique_ids(plan), [int, float])
    table, name = _with_column(plan, table, [int | None, float | None])

    def recompute(now: Snapshot):
        gap, first = [], None
        for row in _in_order(now.rows(table), time):
            if row[name] is None:
                gap.append(row)
                continue
            yield row | {name: stored_as(float, row[name])}
            if row[name] is not ERROR:
                last = row[time], float(row[name])
                yield from (each | {name: now.noted(_on_line(first, last, each[time]))} for each in gap)
                gap, first = [], last
        yield from (each | {name: _on_line(first, None, each[time])} for each in gap)

    code = f"{table.name}.interpolate({table.name}.{time}, {table.name}.{name})"
    return plan.add(code, table.columns | {name: float | None}, recompute, has_unique_ids=True)
