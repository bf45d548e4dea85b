import json
import os
import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import thalweg as pw
from helpers import T, table_of
from live_runs import Feed, numbers_in, visit
from restarts import config, numbers
from servers import wait_until
from thalweg.internals.parse_graph import G

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

SNAPSHOT = {"output_table_type": "snapshot"}


def run(**options):
    pw.run(**options)
    G.clear()


def history():
    return T("""
          | time | name | __time__ | __diff__
        1 | 3    | c    | 2        | 1
        2 | 1    | z    | 2        | 1
        3 | 1    | z    | 2        | 1
        4 | 2    | gone | 2        | 1
        4 | 2    | gone | 4        | -1
        5 | 1    | c    | 6        | 1
    """)


def test_a_snapshot_has_the_rows_in_value_order_or_that_of_sort_by():
    table = history()
    pw.io.csv.write(table, "a.csv", **SNAPSHOT)
    pw.io.jsonlines.write(table, "a.jsonl", sort_by=[table.name], **SNAPSHOT)
    pw.io.parquet.write(table, "a.parquet", **SNAPSHOT)
    run()
    assert Path("a.csv").read_text() == "time,name\n1,c\n1,z\n1,z\n3,c\n"
    lines = [tuple(json.loads(line).values()) for line in Path("a.jsonl").read_text().splitlines()]
    assert lines == [(1, "c"), (3, "c"), (1, "z"), (1, "z")]
    assert pq.read_table("a.parquet").to_pydict() == {"time": [1, 1, 1, 3], "name": ["c", "z", "z", "c"]}
    assert sorted(os.listdir()) == ["a.csv", "a.jsonl", "a.parquet"]


def test_an_empty_table_gives_a_valid_empty_file():
    table = history().filter(pw.this.time > 9)
    for format in ["csv", "json", "parquet"]:
        Path(format).write_text("old")
        pw.io.fs.write(table, format, format, **SNAPSHOT)
    run()
    assert (Path("csv").read_text(), Path("json").read_text()) == ("time,name\n", "")
    assert pq.read_table("parquet").to_pydict() == {"time": [], "name": []}


def test_a_lone_none_is_no_blank_line():
    pw.io.csv.write(table_of(n=(int | None, [1, None])), "a.csv", **SNAPSHOT)
    run()
    assert Path("a.csv").read_text() == 'n\n""\n1\n'


def test_a_snapshot_keeps_the_permissions_and_the_link_of_its_file():
    Path("real.csv").touch(0o640)
    os.symlink("real.csv", "link.csv")
    pw.io.csv.write(table_of(n=(int, [1])), "link.csv", **SNAPSHOT)
    run()
    assert (os.readlink("link.csv"), Path("real.csv").read_text()) == ("real.csv", "n\n1\n")
    assert os.stat("real.csv").st_mode & 0o777 == 0o640


@pytest.mark.parametrize("options", [SNAPSHOT, {}])
def test_changes_wait_for_the_interval_or_the_end(options):
    feed = Feed()
    pw.io.csv.write(feed.table, "slow.csv", min_commit_frequency=10**9, **options)
    pw.io.csv.write(feed.table, "quick.csv", min_commit_frequency=20, **options)
    slow, quick = Path("slow.csv"), Path("quick.csv")

    def client():
        for n in (1, 2, 3):
            feed.send([n])
            wait_until(lambda n=n: numbers_in(quick) == [*range(1, n + 1)])
        assert numbers_in(slow) in ([], [1])
        feed.send(None)
        wait_until(lambda: numbers_in(slow) == [1, 2, 3])
        return True

    assert visit(client)


def test_a_commit_that_changes_no_value_leaves_the_file_alone():
    feed = Feed()
    pw.io.csv.write(feed.table.reduce(n=pw.reducers.max(pw.this.n)), "max.csv", min_commit_frequency=None, **SNAPSHOT)
    pw.io.csv.write(feed.table, "all.csv", min_commit_frequency=None, **SNAPSHOT)

    def client():
        times = []
        for sent in ([5], [5, 1], [5, 1, 2]):
            feed.send(sent[-1:])
            wait_until(lambda sent=sent: numbers_in(Path("all.csv")) == sorted(sent))
            times.append(os.stat("max.csv").st_mtime_ns)
        feed.send(None)
        return times

    assert len(set(visit(client))) == 1


def test_a_failed_run_leaves_the_old_file():
    Path("a.csv").write_text("old")
    pw.io.csv.write(table_of(n=(int, [1, 0])).select(n=1 // pw.this.n), "a.csv", **SNAPSHOT)
    with pytest.raises(ZeroDivisionError):
        pw.run()
    assert (os.listdir(), Path("a.csv").read_text()) == (["a.csv"], "old")


@pytest.mark.parametrize("mode", ["PERSISTING", "OPERATOR_PERSISTING"])
def test_snapshots_are_whole_after_each_restart(mode):
    draw, files = random.Random(1), {}
    for step in range(6):
        edit = (
            {draw.choice("abc"): [draw.randrange(300) for _ in range(draw.choice([0, 3, 5000]))]}
            if step % 3 < 2
            else {}
        )
        files |= edit
        table = numbers(Path("in"), **edit)
        for name in ("a.csv", "b.csv"):
            Path(name).unlink(missing_ok=True)
            pw.io.csv.write(table, name, **SNAPSHOT)
        run(persistence_config=config("state", mode))
        assert any(name.startswith("checkpoint") for name in os.listdir("state"))
        assert (
            numbers_in(Path("a.csv"))
            == numbers_in(Path("b.csv"))
            == sorted(n for values in files.values() for n in values)
        )


@pytest.mark.parametrize(("target", "words"), [("/dev/null", "a stream"), (".", "a folder"), ("in/a", "also an input")])
def test_what_cannot_be_replaced_is_refused(target, words):
    pw.io.csv.write(numbers(Path("in"), a=[1]), target, **SNAPSHOT)
    with pytest.raises(ValueError, match=words):
        pw.run()


@pytest.mark.parametrize("is_persisted", [False, True])
def test_wait_and_stop_show_what_the_interval_would_hold_back(is_persisted):
    rows = pw.io.python.input(pw.schema_from_types(n=int), name="rows")
    pw.io.csv.write(rows, "out.csv", min_commit_frequency=10**9, **SNAPSHOT)
    pw.io.parquet.write(rows, "log", min_commit_frequency=10**9)

    def shown():
        return Path("out.csv").read_text().split()[1:], sorted(pq.read_table("log")["n"].to_pylist())

    with pw.start(persistence_config=config("state") if is_persisted else None) as handle:
        for n in (1, 2, 3):
            handle.step({rows: [{"n": n}]})
        handle.wait()
        assert shown() == (["1", "2", "3"], [1, 2, 3])
        handle.step({rows: [{"n": 4}]})
    assert shown() == (["1", "2", "3", "4"], [1, 2, 3, 4])


def test_a_cell_that_is_run_again_does_not_write_over_its_live_run():
    def cell():
        rows = pw.io.python.input(pw.schema_from_types(n=int))
        pw.io.csv.write(rows, "out.csv")
        return rows, pw.start()

    rows, first = cell()
    with first:
        first.step({rows: [{"n": 1}]})
        with pytest.raises(ValueError, match="Stop that run first"):
            cell()
        first.step({rows: [{"n": 2}]})
    assert [line[0] for line in Path("out.csv").read_text().split()] == ["n", "1", "2"]
    cell()[1].stop()
