"""Compares runs with the reference."""

import functools
import itertools
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest

from .plan import Plan, Snapshot, TooLarge
from .running import Knobs, Program
from .sinks import SINKS, Change, Sink
from .values import ERROR

_EVERY_PASS = 2**32 - 1
_FINAL_TIME = 2**64 - 2


class Expectation:
    """What the sinks hold after a commit."""

    def __init__(self, sinks: list[Sink], now: Snapshot):
        now.has_failed = self.withholds_rows = False
        self.contents = [self._content(sink, now) for sink in sinks]
        self.has_failed = now.has_failed

    def _content(self, sink: Sink, now: Snapshot) -> Counter:
        """Changes cancel only if they agree in id and in value, whether or not the sink shows those in full."""
        rows = [row for row in now.rows(sink.table) if all(row[name] is not ERROR for name in sink.columns)]
        self.withholds_rows |= len(rows) < len(now.rows(sink.table))
        return Counter((row["id"], repr([row[name] for name in sink.columns]), sink.show(row)) for row in rows)


def _check_commit(where: str, sink: Sink, changes: list[Change], before: Counter, after: Counter) -> None:
    actual = Counter((change.diff, sink.show(change.row)) for change in changes)
    wanted = Counter((-1, shown) for *_, shown in (before - after).elements())
    wanted.update((1, shown) for *_, shown in (after - before).elements())
    missing, surplus = wanted - actual, actual - wanted
    assert not missing and not surplus, f"{where} lacks {missing.most_common(5)} and has {surplus.most_common(5)} too"
    _check_order(where, sink, changes)


def _check_order(where: str, sink: Sink, changes: list[Change]) -> None:
    places = list(map(sink.place, changes))
    assert places == sorted(places), f"{where} is out of order"


def _check_late_sink(sink: Sink, changes: list[Change], content: Counter) -> None:
    """What holds whenever the results arrive: it retracts only rows that it has, and ends with the right ones."""
    held = Counter()
    for time, group in itertools.groupby(changes, lambda change: change.time):
        where, in_commit = f"{sink.name} at time {time}", list(group)
        _check_order(where, sink, in_commit)
        retracted, added = (Counter(sink.show(each.row) for each in in_commit if each.diff == diff) for diff in (-1, 1))
        assert retracted <= held, f"{where} retracts {(retracted - held).most_common(5)}, which it does not have"
        held -= retracted
        held += added
    wanted = Counter(shown for *_, shown in content.elements())
    missing, surplus = wanted - held, held - wanted
    assert not missing and not surplus, (
        f"{sink.name} ends without {missing.most_common(5)} and with {surplus.most_common(5)}"
    )


def _check_run(plan: Plan, program: Program, knobs: Knobs, terminates: bool, expecting: Callable) -> None:
    failure = None
    try:
        program.run(knobs, terminates)
    except Exception as error:
        failure = error
    expect = expecting()
    has_ended = len(program.times) == len(program.last_steps)
    evens = [*program.times, *([_FINAL_TIME] if has_ended else [])]
    times = {2 * commit + is_odd: time + is_odd for commit, time in enumerate(evens) for is_odd in (0, 1)}
    if not plan.has_timed_tables:
        times = {2 * commit: time for commit, time in enumerate(program.times)}
    # The clock shows only which of the steps' commits were finished.
    last_sure = 2 * len(program.times) - 2 if failure else max(times)
    if failure:
        suspects = [index for index in times if index > last_sure] + [2 * len(program.times)] * (not has_ended)
        if not terminates or not any(expect(index).has_failed for index in suspects):
            raise failure
    assert failure or has_ended
    withholds_rows = any(expect(index).withholds_rows for index in times if index <= last_sure)
    assert not (terminates and withholds_rows), "an Error did not end the run"

    for number, sink in enumerate(program.sinks):
        changes = program.changes(sink)
        own_times = [change.time for change in changes]
        assert own_times == sorted(own_times), f"{sink.name} went back in time"
        # While calls are pending, held rows are let go at a time of the wall clock.
        if sink.table.is_late or (sink.table.is_timed and plan.has_late_tables):
            _check_late_sink(sink, changes, expect(max(times)).contents[number])
            continue
        assert set(own_times) <= set(times.values()), f"{sink.name} got changes at wrong times"
        before = Counter()
        for index, time in times.items():
            in_commit = [change for change in changes if change.time == time]
            after = expect(index).contents[number]
            if in_commit or index <= last_sure:
                _check_commit(f"{sink.name} at time {time}", sink, in_commit, before, after)
            before = after


def _random_sinks(plan: Plan, most: int) -> list[Sink]:
    return [
        plan.rng.choice(SINKS)(
            plan.new_name("sink"), table, plan.some(table.columns, *plan.rng.choice([(0, 2), (9, 9)]))
        )
        for table in [plan.tables[-1], *plan.some(plan.tables, 0, most - 1)]
    ]


def _random_knobs(rng: random.Random, chunk_sizes: list[int]) -> list[Knobs]:
    """With every pass, with some, and with none."""
    masks = [0, rng.getrandbits(32), _EVERY_PASS]
    return [Knobs(rng.randint(1, 4), rng.choice(chunk_sizes), mask) for mask in masks]


def _rejecting_changes_nothing(plan: Plan, program: Program, expecting: Callable) -> bool:
    """It differs from going on only where a group gets an Error."""
    if not any(word in str(program) for word in ("reduce", "deduplicate")):
        return True
    indexes = range(2 * len(program.last_steps) + 2 * plan.has_timed_tables)
    return (
        not plan.calls_unsteady_udf
        and not plan.has_late_tables
        and not any(expecting()(index).has_failed for index in indexes)
    )


def _check_runs(plan: Plan, program: Program, expecting: Callable, chunk_sizes: list[int]) -> None:
    program.lists_rejections = plan.rng.random() < 0.4 and _rejecting_changes_nothing(plan, program, expecting)
    for knobs in _random_knobs(plan.rng, chunk_sizes):
        # A row may fail only because another is late, as when `ix` looks for it.
        terminates = plan.rng.random() < (0.3 if plan.may_fail else 0.8) and not plan.has_late_tables
        try:
            _check_run(plan, program, knobs, terminates, expecting)
        except TooLarge:
            raise
        except Exception as failure:
            listing = program.folder / "program.txt"
            listing.write_text(str(program))
            raise AssertionError(f"{knobs}, {terminates=}, {program.lists_rejections=}; see {listing}") from failure


def _expectations(sinks: list[Sink], snapshots: list[Snapshot]) -> Callable[[int], Expectation]:
    return functools.cache(lambda index: Expectation(sinks, snapshots[index]))


def _expecting(plan: Plan, program: Program, of_trial: Callable) -> Callable[[], Callable[[int], Expectation]]:
    """After a run, gives what to expect of each snapshot. All that a run cannot affect is worked out once."""
    if plan.calls_unsteady_udf:
        return lambda: _expectations(program.sinks, program.snapshots())
    if len(program.last_steps) == plan.size.step_count:
        return lambda: of_trial
    if not plan.depends_on_commits:
        return lambda: lambda index: of_trial(2 * program.last_steps[index // 2])
    snapshots = program.snapshots()
    for snapshot, sink in itertools.product(snapshots, program.sinks):
        snapshot.rows(sink.table)  # What is too large for the reference is not run.
    return functools.cache(lambda: _expectations(program.sinks, snapshots))


def check(plan: Plan, folder: Path, chunk_sizes: list[int], most_sinks: int = 3) -> None:
    """Runs the plan with a commit for each step, and again with fewer commits, each under several knobs."""
    sinks = _random_sinks(plan, most_sinks)
    *earlier_steps, last_step = range(plan.size.step_count)
    of_trial = _expectations(sinks, plan.snapshots)
    for cuts in (earlier_steps, sorted(plan.some(earlier_steps, 0, 2))):
        is_live = plan.has_late_tables and cuts is earlier_steps
        program = Program(plan, sinks, [*cuts, last_step], folder, is_live)
        try:
            _check_runs(plan, program, _expecting(plan, program, of_trial), chunk_sizes)
        except TooLarge:
            pytest.skip(f"with commits after the steps {program.last_steps}, a table is too large for the reference")
