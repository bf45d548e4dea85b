"""Draws programs with the generator of the random-plan tests, less the values that Pathway is known to get wrong."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import thalweg as pw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from random_plans import expressions, grouping, ids, ordering, reducers, test_random_plans, values
from random_plans.late_calls import LATE_OPERATORS
from random_plans.operators import call_vectorised_udfs
from random_plans.plan import Plan
from random_plans.sources import add_source
from random_plans.temporal import TEMPORAL_OPERATORS

_POINTERS = [ids.of(key) for key in range(4)]
# Late results' times differ by chance, and `differences` does not know Pathway's faults with event time.
_LEFT_OUT = [*LATE_OPERATORS, *TEMPORAL_OPERATORS]
# Pathway lacks these.
_LEFT_OUT += [ordering.lag_or_lead, ordering.top_k, grouping.statistics, call_vectorised_udfs]
reducers.REDUCERS[:] = [each for each in reducers.REDUCERS if each not in reducers.SPREADS + reducers.QUANTILES]
_DRAWS = [each for each in test_random_plans.DRAWS if each not in _LEFT_OUT]


def _is_plain(value) -> bool:
    """Whether arithmetic on it is exact, it equals itself, and both packages can write it."""
    match value:
        case int() | float():
            return abs(value) < 2**20 and value * 4 == math.floor(value * 4) and repr(value) != "-0.0"
        case tuple():
            return all(map(_is_plain, value))
        case pw.Pointer():
            return value in _POINTERS
        case pw.Json():
            return json.dumps(value.value) == json.dumps(value.value, sort_keys=True)
    return True


for _kind in values.KINDS:
    values._COMMON[_kind] = list(filter(_is_plain, values._COMMON[_kind]))
    values._RARE[_kind] = list(filter(_is_plain, values._RARE[_kind])) or values._COMMON[_kind]
values._DISTINCT[float] = lambda number: number / 4


def _is_shared(function) -> bool:
    """Pathway does not check a declared type, converts no tuple, and has no `if_else` for Any."""
    is_declaration = function.template.startswith("pw.declare_type")
    is_cast_of_tuple = function.template.startswith("pw.cast") and values.kind_of(function.result) in values.LISTS
    mixes_lists = set(values.LISTS) <= {values.kind_of(hint) for hint in function.parameters}
    is_choice_of_any = function.template.startswith("pw.if_else") and function.result is Any
    return not (is_declaration or is_cast_of_tuple or mixes_lists or is_choice_of_any)


for _hint, _families in expressions._GIVING.items():
    _kept = [[shared for each in family if (shared := list(filter(_is_shared, each)))] for family in _families]
    _families[:] = filter(None, _kept)


class _Plan(Plan):
    """Remembers the tables inside loops too."""

    def __init__(self, seed: int):
        super().__init__(f"comparison {seed}", test_random_plans.SMALL)
        self.all_tables = []

    def add(self, *arguments, **keywords):
        self.all_tables.append(super().add(*arguments, **keywords))
        return self.all_tables[-1]


def draw(seed: int) -> dict:
    plan = _Plan(seed)
    for _ in range(plan.rng.randint(1, 2)):
        add_source(plan)
    for _ in range(plan.rng.randint(1, 4)):
        test_random_plans.add_operator(plan, _DRAWS)
    return {
        "data": {
            name: repr([(*row, 2 * step, diff) for *row, step, diff in changes])
            for name, changes in plan.histories.items()
        },
        "statements": [(table.name, table.code) for table in plan.tables],
        "may_fail": plan.may_fail,
        "repeat_ids": [table.name for table in plan.all_tables if not table.has_unique_ids],
        "types": {
            f"{table.name}.{name}": values.spell(hint)
            for table in plan.all_tables
            for name, hint in table.columns.items()
        },
        "samples": {
            values.spell(hint): repr([values.nth_value(hint, 101 * n) for n in range(9)]) for hint in values.TYPES
        },
    }
