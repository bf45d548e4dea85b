import numpy as np
import pytest

import thalweg as pw
from helpers import T, follow, rows

# Group b is emptied, and comes back.
SCORES = """
    id | team | score | __time__ | __diff__
    1  | a    | 5     | 2        | 1
    2  | a    | 3     | 2        | 1
    3  | a    | 3     | 2        | 1
    4  | b    | 7     | 2        | 1
    2  | a    | 3     | 4        | -1
    2  | a    | 4     | 4        | 1
    4  | b    | 7     | 6        | -1
    5  | b    | 1     | 8        | 1
"""


def by_team(**reducers):
    return T(SCORES).groupby(pw.this.team).reduce(pw.this.team, **reducers)


def only(table, reducer, **options):
    ((value,),) = rows(table.reduce(value=reducer), **options)
    return value


def test_values_in_order():
    table = T("id v place \n 1 30 2 \n 2 None 1 \n 3 10 2 \n 4 20 None", unsafe_trusted_ids=True)
    lists = table.groupby(sort_by=table.place).reduce(
        placed=pw.reducers.tuple(table.v),
        present=pw.reducers.tuple(table.v, skip_nones=True),
        ascending=pw.reducers.sorted_tuple(table.v),
    )
    assert rows(lists) == [((20, None, 30, 10), (20, 30, 10), (None, 10, 20, 30))]
    assert lists.typehints() == {"placed": list[int | None], "present": list[int], "ascending": list[int | None]}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (pw.this.a, [1, 3]),
        ((pw.this.a, pw.this.b), [[1, 2], [3, 4]]),
        ((pw.this.a, pw.this.b / 4), [[1.0, 0.5], [3.0, 1.0]]),
        (((pw.this.a,), (pw.this.b,)), [[[1], [2]], [[3], [4]]]),
        (pw.apply_with_type(lambda a: np.array([a, -a]), np.ndarray, pw.this.a), [[1, -1], [3, -3]]),
    ],
)
def test_ndarray_stacks(item, expected):
    table = T("id a b \n 1 1 2 \n 2 3 4", unsafe_trusted_ids=True)
    np.testing.assert_array_equal(only(table, pw.reducers.ndarray(item)), np.array(expected), strict=True)


def test_ndarray_needs_numbers_of_one_shape():
    table = T("a b \n 1 None \n 2 1")
    with pytest.raises(TypeError, match=r"int \| None"):
        table.reduce(array=pw.reducers.ndarray(table.b))
    with pytest.raises(ValueError, match="one shape"):
        only(table, pw.reducers.ndarray(pw.apply_with_type(lambda a: (0,) * a, list[int], table.a)))


def test_ties_of_argmin_and_argmax_go_to_the_least_result():
    table = T("v name \n 1 d \n 1 c \n 2 b \n 2 a")
    ends = table.reduce(low=pw.reducers.argmin(table.v, table.name), high=pw.reducers.argmax(table.v, table.name))
    assert rows(ends) == [("c", "a")]


def test_unique_is_an_error_only_while_values_differ():
    table = T("id v __time__ __diff__ \n 1 1 2 1 \n 2 2 4 1 \n 1 1 6 -1")
    changes = follow(table.reduce(v=pw.fill_error(pw.reducers.unique(table.v), 0)))
    pw.run(terminate_on_error=False)
    assert [(row, time) for row, time, diff in changes if diff > 0] == [((1,), 2), ((0,), 4), ((2,), 6)]


def test_the_approximate_count_is_near():
    table = pw.debug.table_from_rows(pw.schema_from_types(n=int), [(n // 2,) for n in range(40000)])
    assert only(table, pw.reducers.count_distinct(table.n)) == 20000
    assert only(table, pw.reducers.count_distinct_approximate(table.n)) == pytest.approx(20000, rel=0.05)
    small = pw.reducers.count_distinct_approximate(pw.this.n, precision=8)
    assert only(table.filter(table.n < 256), small) == 256
    estimates = {only(each, small) for each in (table, table.groupby(table.n).reduce(table.n))}
    assert len(estimates) == 1 and estimates.pop() == pytest.approx(20000, rel=0.2)  # Whatever the order.
    with pytest.raises(ValueError, match="from 4 to 18"):
        pw.reducers.count_distinct_approximate(table.n, precision=19)


@pytest.mark.parametrize(("skips", "expected"), [(True, [(6,)]), (False, [(-1,), (6,)])])
def test_errors_are_skipped_or_spread_until_retracted(skips, expected):
    table = T("id v __time__ __diff__ \n 1 1 2 1 \n 2 0 2 1 \n 2 0 4 -1")
    total = pw.fill_error(pw.reducers.sum(6 // table.v), -1)
    changes = follow(table.groupby(_skip_errors=skips).reduce(total=total))
    pw.run(terminate_on_error=False)
    assert [row for row, _, diff in changes if diff > 0] == expected


def test_groupby_as_a_function():
    assert rows(pw.groupby(T(SCORES), pw.this.team).reduce(n=pw.reducers.count())) == [(1,), (3,)]


def test_a_state_outlasts_the_rows_of_its_group():
    log = pw.reducers.stateful_many(lambda state, changes: f"{state or ''}{changes}")
    changes = follow(by_team(log=log(pw.this.score), least=pw.reducers.min(pw.this.score)))
    pw.run()
    assert [(row[1:], time, diff) for row, time, diff in changes if row[0] == "b"] == [
        (("[([7], 1)]", 7), 2, 1),
        (("[([7], 1)]", 7), 6, -1),
        (("[([7], 1)][([7], -1)][([1], 1)]", 1), 8, 1),
    ]
    assert (("a", "[([3], 2), ([5], 1)][([3], -1), ([4], 1)]", 3), 4, 1) in changes


def test_a_group_whose_state_is_none_has_no_row():
    crowded = pw.reducers.stateful_many(lambda state, changes: state or (changes[0][1] > 1 or None))
    assert rows(by_team(is_crowded=crowded())) == [("a", True)]


def test_stateful_single_refuses_a_retraction():
    with pytest.raises(ValueError, match="retraction"):
        rows(by_team(last=pw.reducers.stateful_single(lambda state, score: score)(pw.this.score)))


class Listing(pw.BaseCustomAccumulator):
    def __init__(self, values):
        self.values = values

    @classmethod
    def from_row(cls, row):
        return cls(row[:1])

    def update(self, other):
        self.values += other.values

    def compute_result(self) -> list[int]:
        return self.values


class Descending(Listing):
    @classmethod
    def sort_by(cls, row):
        return -row[0]


class Signed(Listing):
    @classmethod
    def neutral(cls):
        return cls([0])

    def retract(self, other):
        self.values.append(-other.values[0])

    def serialize(self):
        return tuple(self.values)

    @classmethod
    def deserialize(cls, val):
        return cls(list(val))


@pytest.mark.parametrize(
    ("cls", "first", "second"),
    [(Listing, (3, 5, 4), (1,)), (Descending, (5, 4, 3), (1,)), (Signed, (0, 3, 3, 5, 4, -3), (0, 1))],
)
def test_accumulators(cls, first, second):
    table = by_team(seen=pw.reducers.udf_reducer(cls)(pw.this.score))
    assert table.typehints()["seen"] == list[int]
    assert rows(table) == [("a", first), ("b", second)]


def test_an_accumulator_is_replayed_over_values_that_python_cannot_hash():
    table = by_team(seen=pw.reducers.udf_reducer(Listing)(pw.this.score, np.array([1.5, np.nan])))
    assert rows(table) == [("a", (3, 5, 4)), ("b", (1,))]


@pytest.mark.parametrize(("reducer", "advice"), [(pw.reducers.earliest, "argmin"), (pw.reducers.latest, "argmax")])
def test_reducers_by_arrival_warn_unless_input_is_append_only(reducer, advice):
    with pytest.warns(UserWarning, match=f"append-only.*{advice}"):
        by_team(score=reducer(pw.this.score))


def test_reducers_by_arrival():
    table = T("v __time__ \n 5 2 \n 9 4 \n 7 6")
    ends = table.reduce(first=pw.reducers.earliest(table.v), last=pw.reducers.latest(table.v))
    assert rows(ends) == [(5, 7)]


def test_an_accumulator_over_append_only_input():
    table = T("v __time__ \n 5 2 \n 9 4 \n 7 6")
    assert only(table, pw.reducers.udf_reducer(Listing)(table.v)) == (5, 9, 7)
