import datetime

import pytest

import thalweg as pw
from helpers import T, follow, rows, table_of
from thalweg.stdlib.temporal import common_behavior, intervals_over, session, sliding, tumbling

START, END = pw.this._pw_window_start, pw.this._pw_window_end
SECOND = datetime.timedelta(seconds=1)


def counts(table, window, **options):
    return table.windowby(table.t, window=window, **options).reduce(START, END, n=pw.reducers.count())


def test_an_origin_drops_earlier_windows():
    events = T("t \n -1 \n 3 \n 4")
    assert rows(counts(events, sliding(2, ratio=2, origin=1))) == [(1, 5, 2), (3, 7, 2)]


def test_int_times_in_float_windows():
    windows = counts(T("t \n 1 \n 2 \n 3"), tumbling(2.5))
    assert windows.typehints()["_pw_window_start"] is float
    assert rows(windows) == [(0.0, 2.5, 2), (2.5, 5.0, 1)]


def test_the_float_window_that_starts_at_zero():
    events = T("t \n 0.5 \n 1.5 \n 2.25")
    assert rows(counts(events, sliding(1.0, 2.5))) == [(-1.0, 1.5, 1), (0.0, 2.5, 3), (1.0, 3.5, 2), (2.0, 4.5, 1)]


def test_int_sessions_stay_ints_with_a_float_gap():
    windows = counts(T("t \n 1 \n 3 \n 6"), session(max_gap=2.5), behavior=common_behavior(cutoff=0.5))
    assert repr(rows(windows)) == "[(1, 3, 2), (6, 6, 1)]"


def test_weeks_start_on_mondays():
    events = table_of(t=(pw.DateTimeNaive, [pw.DateTimeNaive("1960-03-03 12:00")]))
    assert rows(counts(events, tumbling(datetime.timedelta(days=7)))) == [
        (pw.DateTimeNaive("1960-02-29"), pw.DateTimeNaive("1960-03-07"), 1)
    ]


@pytest.mark.parametrize("window", [tumbling(10), session(max_gap=10)])
def test_an_error_as_a_time_is_logged_and_its_row_dropped(window, caplog):
    events = T("a | b \n 4 | 2 \n 1 | 0").select(t=pw.this.a // pw.this.b)
    windows = events.windowby(events.t, window=window).reduce(times=pw.reducers.tuple(pw.this.t))
    assert rows(windows, terminate_on_error=False) == [((2,),)]
    assert [record.levelname for record in caplog.records] == [
        "ERROR",
        "ERROR",
        "WARNING",
    ]  # The division, the row and the summary.


@pytest.mark.parametrize("window", [sliding(5, 10), session(max_gap=2)])
def test_reducers_see_the_original_rows(window):
    events = T("t | v | name \n 1 | 7 | a \n 2 | 9 | b")
    best = pw.reducers.argmax(events.v)
    found = events.windowby(events.t, window=window).reduce(own=pw.this.ix(best).name, named=events.ix(best).name)
    assert set(rows(found)) == {("b", "b")}


def test_the_instance_can_be_named_as_a_column():
    events = T("t | k \n 1 | a \n 2 | b")
    windows = events.windowby(events.t, window=tumbling(5), instance=events.k)
    assert rows(windows.reduce(events.k, pw.this._pw_window)) == [("a", ("a", 0, 5)), ("b", ("b", 0, 5))]
    with pytest.raises(ValueError, match="varies within a group"):
        windows.reduce(events.t)


def test_windows_of_windows():
    fine = counts(T("t \n 1 \n 2 \n 6 \n 11"), tumbling(5))
    coarse = fine.windowby(fine._pw_window_start, window=tumbling(10)).reduce(
        START, last=pw.reducers.max(fine._pw_window_start), n=pw.reducers.sum(pw.this.n)
    )
    assert rows(coarse) == [(0, 5, 3), (10, 10, 1)]


BRIDGED = """
    id | t | __time__ | __diff__
    1  | 1 | 2        | 1
    2  | 5 | 2        | 1
    3  | 3 | 4        | 1
    3  | 3 | 6        | -1
"""


@pytest.mark.parametrize("window", [session(max_gap=3), session(predicate=lambda a, b: b - a < 3)])
def test_sessions_merge_and_split(window):
    events = T(BRIDGED)
    offsets = pw.reducers.sorted_tuple(pw.this.t - START)
    changes = follow(events.windowby(events.t, window=window).reduce(START, END, offsets=offsets))
    pw.run()
    apart = [((1, 1, (0,)), 1), ((5, 5, (0,)), 1)]
    merge = [*((row, -1) for row, _ in apart), ((1, 5, (0, 2, 4)), 1)]
    split = [(row, -diff) for row, diff in merge]
    expected = [(row, time, diff) for time, step in [(2, apart), (4, merge), (6, split)] for row, diff in step]
    assert sorted(changes) == sorted(expected)


def test_a_stateful_reducer_in_windows():
    @pw.reducers.stateful_single
    def total(state, value):
        return (state or 0) + value

    events = T("t | __time__ \n 1 | 2 \n 7 | 4")
    windows = events.windowby(events.t, window=sliding(5, 10)).reduce(START, total=total(pw.this.t))
    assert rows(windows) == [(-5, 1), (0, 8), (5, 7)]


def test_intervals_over_counts_each_row_once_and_an_empty_window_as_none():
    events, probes = T("t \n 1"), T("at \n 1 \n 1 \n 50")
    windows = events.windowby(events.t, window=intervals_over(at=probes.at, lower_bound=0, upper_bound=0)).reduce(
        pw.this._pw_window_location,
        n=pw.reducers.count(),
        distinct=pw.reducers.count_distinct(pw.this.t),
        times=pw.reducers.tuple(pw.this.t),
    )
    assert rows(windows) == [(1, 1, 1, (1,)), (50, 0, 0, (None,))]


def test_latest_warns_that_it_ignores_event_time():
    events = T("t \n 1")
    with pytest.warns(UserWarning, match=r"use argmax\(time, value\)"):
        events.windowby(events.t, window=tumbling(2)).reduce(t=pw.reducers.latest(events.t))


def around(table):
    return intervals_over(at=table.t, lower_bound=-1, upper_bound=1)


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda t: tumbling(0), ValueError, "duration must be positive"),
        (lambda t: sliding(-SECOND, SECOND), ValueError, "hop must be positive"),
        (lambda t: sliding(1), ValueError, "either duration or ratio"),
        (lambda t: sliding(1, ratio=1.5), TypeError, "whole number of hops"),
        (lambda t: tumbling("5m"), TypeError, "duration must be a number"),
        (lambda t: session(max_gap=float("nan")), ValueError, "NaN"),
        (lambda t: counts(t, tumbling(1), n=pw.reducers.count()), ValueError, "follow it with reduce"),
        (lambda t: counts(t, tumbling), TypeError, "window must come from a call"),
        (lambda t: counts(t, tumbling(SECOND)), TypeError, "duration must be a number"),
        (lambda t: counts(t, tumbling(1, datetime.datetime(2020, 1, 1))), TypeError, "origin cannot be"),
        (lambda t: counts(t.select(t=t.maybe), tumbling(1)), TypeError, "Filter out its Nones"),
        (lambda t: counts(t, tumbling(1), behavior=common_behavior(cutoff=SECOND)), TypeError, "cutoff must be"),
        (lambda t: counts(t, tumbling(1), behavior=common_behavior(1, idle=SECOND)), TypeError, "must be datetimes"),
        (lambda t: common_behavior(keep_results=False), ValueError, "needs a cutoff"),
        (lambda t: counts(t, around(t), behavior=common_behavior(cutoff=1)), ValueError, "takes no behavior"),
        (lambda t: counts(t, session(predicate=max), behavior=common_behavior(1)), ValueError, "needs max_gap"),
        (
            lambda t: t.windowby(t.t, window=session(max_gap=1), behavior=common_behavior(cutoff=1)).reduce(
                start=pw.reducers.min(START)
            ),
            ValueError,
            "outside the reducers",
        ),
        (lambda t: t.buffer(t.t, None), TypeError, "threshold must be a number"),
        (lambda t: t.buffer(t.t, None), TypeError, "threshold"),
        (lambda t: t.forget(t.t, 1, idle=5), TypeError, "idle must be a timedelta"),
    ],
)
def test_mistakes_are_raised_where_they_are_made(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake(pw.Table.empty(t=int, maybe=int | None))
