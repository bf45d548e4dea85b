"""Sources that are kept abreast of each other."""

import datetime
import queue
import random

import pytest

import thalweg as pw
from helpers import T, follow, rows
from restarts import Batches, Number, config, news, numbers
from streaming import following

synchronize = pw.io.register_input_synchronization_group


class Fed(pw.io.python.ConnectorSubject):
    def __init__(self):
        super().__init__()
        self.batches = queue.Queue()

    def run(self):
        for batch in iter(self.batches.get, None):
            for n in batch:
                self.next(n=n)
            self.commit()


@pytest.fixture
def members():
    """Makes a source for each dict of options. Gives their subjects, and a table of (which source, n)."""
    subjects = []

    def make(*options):
        subjects.extend(Fed() for _ in options)
        tables = [pw.io.python.read(subject, schema=Number, autocommit_duration_ms=None) for subject in subjects]
        columns = [pw.io.SynchronizedColumn(table.n, **own) for table, own in zip(tables, options, strict=True)]
        synchronize(*columns, max_difference=10)
        labelled = [table.select(source=label, n=table.n) for table, label in zip(tables, "abc", strict=False)]
        return (*(subject.batches for subject in subjects), pw.Table.concat_reindex(*labelled))

    yield make
    for subject in subjects:
        subject.batches.put(None)


def of(**sources):
    return [(source, n) for source, values in sources.items() for n in values]


def test_a_row_waits_until_the_other_source_comes_near(members):
    a, b, table = members({}, {})
    with following(table) as seen:
        a.put([1])
        b.put([1, 11, 12, 30])
        seen.wait_for(*of(a=[1], b=[1, 11]))
        a.put([2])
        seen.wait_for(*of(a=[1, 2], b=[1, 11, 12]))
        a.put([100])  # Both wait now, so the one that is behind goes on.
        seen.wait_for(*of(a=[1, 2], b=[1, 11, 12, 30]))
        b.put(None)
        seen.wait_for(*of(a=[1, 2, 100], b=[1, 11, 12, 30]))


def test_a_source_does_not_pass_one_of_a_higher_priority(members):
    a, b, table = members({"priority": 1}, {})
    with following(table) as seen:
        a.put([0, 100, 200])
        b.put([0])
        seen.wait_for(*of(a=[0], b=[0]))
        b.put([1])
        seen.wait_for(*of(a=[0, 100], b=[0, 1]))


def test_an_idle_source_holds_no_other_back(members):
    a, b, table = members({"idle_duration": 0.05}, {})
    with following(table) as seen:
        a.put([0])
        b.put([0, 50])
        seen.wait_for(*of(a=[0], b=[0, 50]))


@pytest.mark.parametrize("seed", range(40))
def test_random_sources_stay_within_the_bound_and_lose_nothing(seed):
    draw = random.Random(seed)
    values = [sorted(draw.sample(range(400), draw.randrange(1, 200))) for _ in range(draw.choice([2, 3, 4]))]
    priorities = [draw.choice([0, seed % 3]) for _ in values]
    tables = []
    for own in values:
        step = draw.randrange(1, 50)
        batches = Batches(*(own[start : start + step] for start in range(0, len(own), step)))
        tables.append(pw.io.python.read(batches, schema=Number, autocommit_duration_ms=None))
    synchronize(*(pw.io.SynchronizedColumn(t.n, p) for t, p in zip(tables, priorities, strict=True)), max_difference=10)
    logs = [follow(table) for table in tables]
    pw.run()
    times = [{n: time for (n,), time, _ in log} for log in logs]
    assert [sorted(own) for own in times] == values
    assert max(max(own.values()) for own in times) < 2**62
    for own, priority in zip(times, priorities, strict=True):
        for other, other_priority in zip(times, priorities, strict=True):
            if other_priority >= priority:
                assert all(other[m] <= own[n] for n in own for m in other if m < n - 10)


def test_a_source_that_is_ahead_is_not_read_on(members):
    a, b, table = members({}, {})
    with following(table) as seen:
        b.put([0])
        for _ in range(100):
            a.put(range(1000, 11000))
        for n in range(1, 20):
            b.put([n])
            seen.wait_for(*of(b=range(n + 1)))
        assert a.qsize() > 80


def test_a_file_goes_through_whole(tmp_path):
    folders = [tmp_path / "a", tmp_path / "b"]
    numbers(folders[0], first=[1], second=[2, 20])
    numbers(folders[1], first=[1])
    a, b = (pw.io.csv.read(folder, schema=Number) for folder in folders)
    synchronize(a.n, b.n, max_difference=10)
    with following(a.concat_reindex(b)) as seen:
        seen.wait_for((1,), (1,))
        numbers(folders[1], second=[15])
        seen.wait_for((1,), (1,), (2,), (15,), (20,))
        numbers(folders[0], second=[2, 21])
        seen.wait_for((1,), (1,), (2,), (15,), (21,))


def test_held_rows_outlast_a_restart(tmp_path):
    def program(**files):
        numbers(tmp_path / "a", first=[1], second=[50])
        numbers(tmp_path / "b", **files)
        a, b = (pw.io.csv.read(tmp_path / name, schema=Number) for name in "ab")
        synchronize(a.n, b.n, max_difference=10)
        return a.concat_reindex(b)

    with following(program(first=[2]), persistence_config=config(tmp_path / "state")) as seen:
        seen.wait_for((1,), (2,))
    with following(program(second=[45]), persistence_config=config(tmp_path / "state")) as seen:
        seen.wait_for((45,), (50,))


def test_sources_that_end_give_all_their_rows_in_each_run(tmp_path):
    for files, expected in [({"first": [1], "second": [50]}, [(1, 2), (50, 1)]), ({"third": [99]}, [(99, 1)])]:
        a, b = numbers(tmp_path / "a", first=[1]), numbers(tmp_path / "b", **files)
        synchronize(a.n, b.n, max_difference=5)
        assert news(a.concat_reindex(b), config(tmp_path / "state")) == expected


def test_times_are_bounded_by_a_timedelta(tmp_path):
    (tmp_path / "in").write_text("at\n2024-01-01T00:00:00\n")
    a, b = (
        pw.io.csv.read(tmp_path / "in", schema=pw.schema_from_types(at=pw.DateTimeNaive), mode="static") for _ in "ab"
    )
    with pytest.raises(ValueError, match="must all be int"):
        synchronize(a.at, b.at, max_difference=1)
    synchronize(a.at, b.at, max_difference=datetime.timedelta(0))
    assert rows(a) == [(datetime.datetime(2024, 1, 1),)]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda a, b: synchronize(a.n, max_difference=1), "at least two"),
        (lambda a, b: synchronize(a.n, a.n, max_difference=1), "one too many"),
        (lambda a, b: synchronize(a.n, b.select(n=b.n + 1).n, max_difference=1), "straight from a reader"),
        (lambda a, b: synchronize(a.n, T("n\n1").n, max_difference=1), "straight from a reader"),
        (lambda a, b: synchronize(a.n, b.n, max_difference=-1), "negative"),
        (lambda a, b: synchronize(a.n, b.n, max_difference="1"), "int or a timedelta"),
        (lambda a, b: synchronize(a.n, b.n, max_difference=datetime.timedelta(1)), "are int, int"),
    ],
)
def test_mistakes(tmp_path, mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake(numbers(tmp_path), numbers(tmp_path))
