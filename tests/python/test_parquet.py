import datetime
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thalweg as pw
from every_type import EveryType, assert_has_every_type, every_type
from helpers import T, rows
from live_runs import Feed, failure_of_run, killed_afterwards, visit
from restarts import Number, config, news, numbers
from servers import wait_until
from streaming import following
from thalweg.internals.parse_graph import G
from thalweg.io import _parquet

pytestmark = pytest.mark.usefixtures("in_fresh_folder")


def save(path, **columns):
    Path(path).parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=40_000)


def read(path="in", mode="static", **options):
    return pw.io.parquet.read(path, mode=mode, **options)


def logged(folder="out"):
    parts = sorted(Path(folder).glob("part-*.parquet"), key=lambda path: int(path.stem[5:]))
    return [[tuple(row.values()) for row in pq.read_table(part).to_pylist()] for part in parts]


def logged_numbers():
    return [row[0] for part in logged() for row in part]


# Reading


def test_every_type_makes_the_round_trip():
    matrix = np.ndarray[tuple[int, int], np.dtype[np.float64]]
    table = every_type().with_columns(an_array=pw.declare_type(matrix, pw.this.an_array))
    pw.io.parquet.write(table, "a.parquet", output_table_type="snapshot")
    pw.run()
    G.clear()
    assert_has_every_type(read("a.parquet", schema=EveryType))


def test_the_first_file_gives_the_schema_and_markers_are_not_data():
    fields = [
        pa.field("n", pa.int16(), nullable=False),
        ("day", pa.date32()),
        ("tag", pa.dictionary(pa.int8(), "utf8")),
    ]
    Path("in").mkdir()
    pq.write_table(pa.table([[7], [datetime.date(2024, 1, 2)], ["x"]], schema=pa.schema(fields)), "in/a.parquet")
    Path("in/_SUCCESS").touch()
    Path("in/.a.parquet.crc").write_text("sum")
    for path in ("in", "in/*"):
        table = read(path)
        assert table.typehints() == {"n": int, "day": pw.DateTimeNaive | None, "tag": str | None}
        assert rows(table) == [(7, datetime.datetime(2024, 1, 2), "x")]
    with pytest.raises(ValueError, match=r"no file matches in/\*.pq"):
        read("in/*.pq")


def test_only_used_columns_are_read_and_ids_differ(monkeypatch):
    save("in/a", n=range(300_000), other=range(300_000))
    asked, batches_of = [], _parquet.batches_of
    monkeypatch.setattr(
        _parquet, "batches_of", lambda file, columns: asked.append(columns) or batches_of(file, columns)
    )
    assert rows(read().reduce(total=pw.reducers.sum(pw.unwrap(pw.this.n)))) == [(sum(range(300_000)),)]
    assert rows(read().groupby(pw.this.id).reduce().reduce(count=pw.reducers.count())) == [(300_000,)]
    assert asked == [["n"], []]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-5], "in/a: it has no Parquet footer"),
        (lambda data: b"n\n1\n2\n", "in/a: it is not a Parquet file"),
        (lambda data: data[:20] + data[-8:], "in/a: it cannot be read as Parquet"),
        (lambda data: save("b", m=[1]) or Path("b").read_bytes(), "in/a: there is no column 'n'"),
        (lambda data: save("b", n=["x"]) or Path("b").read_bytes(), "in/a: column `n`"),
        (lambda data: save("b", n=[1, None]) or Path("b").read_bytes(), "in/a, row 2: column `n` holds"),
    ],
)
def test_a_malformed_file_is_named(spoil, words):
    save("in/a", n=[1, 2])
    save("in/b", n=[3])
    Path("in/a").write_bytes(spoil(Path("in/a").read_bytes()))
    pw.io.null.write(read(schema=Number))
    assert words in failure_of_run(Exception)
    assert (3,) in rows(read(schema=Number).remove_errors(), terminate_on_error=False)


def test_edits_and_deletions_are_followed_and_a_footer_is_waited_for():
    save("in/a", n=[1, 2])
    save("whole", n=[2, 3])
    whole = Path("whole").read_bytes()
    with following(read(mode="streaming")) as seen:
        seen.wait_for((1,), (2,))
        Path("in/a").write_bytes(whole[:50])
        Path("in/b").write_bytes(whole[:50])
        wait_until(lambda: Path("in/b").stat().st_mtime + 0.15 < datetime.datetime.now().timestamp())
        save("in/c", n=[9])
        seen.wait_for((1,), (2,), (9,))
        with open("in/b", "ab") as file:
            file.write(whole[50:])
        seen.wait_for((1,), (2,), (9,), (2,), (3,))
        save("in/a", n=[1, 4])
        os.remove("in/b")
        seen.wait_for((1,), (4,), (9,))


def test_a_restart_gives_only_what_changed():
    save("in/a", n=range(100_000))
    save("in/b", n=[-1])
    assert len(news(read(), config("state"))) == 100_001
    assert news(read(), config("state")) == []
    save("in/a", n=[*range(99_999), -2])
    os.remove("in/b")
    assert news(read(), config("state")) == [(-1, -1), (-2, 1), (99_999, -1)]
    assert len(news(read().filter(pw.this.n == 10), config("state"))) == 0


# Change logs


def test_a_log_replaces_the_last_and_has_whole_commits_in_zstd():
    save("out/part-77.parquet", n=[0])
    Path("out/notes").touch()
    table = T("""
          | n | __time__ | __diff__
        1 | 1 | 2        | 1
        2 | 2 | 4        | 1
        1 | 1 | 6        | -1
    """)
    pw.io.parquet.write(table, "out")
    pw.run()
    assert sorted(os.listdir("out")) == ["notes", "part-2.parquet", "part-4.parquet"]
    assert logged() == [[(1, 2, 1)], [(2, 4, 1), (1, 6, -1)]]
    assert pq.read_metadata("out/part-2.parquet").row_group(0).column(0).compression == "ZSTD"


def test_a_run_that_fails_shows_the_commits_that_it_finished():
    feed = Feed()
    pw.io.parquet.write(feed.table, "out")
    seen = []
    pw.io.subscribe(feed.table, lambda row, **_: seen.append(row["n"]))

    def client():
        for n in (1, 2):
            feed.send([n])
            wait_until(lambda n=n: n in seen)
        feed.send(None)

    visit(client)
    assert logged_numbers() == [1, 2]


@pytest.mark.parametrize("mode", ["static", "streaming"])
def test_a_log_is_not_written_where_it_would_be_read(mode):
    save("in/part-1.parquet", n=[1])
    pw.io.parquet.write(read(mode=mode), "in" if mode == "static" else "in/new")
    with pytest.raises(ValueError, match="cannot write to in"):
        pw.run()
    assert os.path.exists("in/part-1.parquet")


def test_a_log_is_exactly_once_across_kills():
    program = """
        import thalweg as pw
        table = pw.io.csv.read("in", schema=pw.schema_from_types(n=int))
        pw.io.parquet.write(table, "out")
        pw.io.csv.write(table, "seen.csv", output_table_type="snapshot", min_commit_frequency=0)
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("state")))
    """
    seen = Path("seen.csv")
    for first in (0, 3):
        numbers(Path("in"), **{str(first): [first]})
        with killed_afterwards(program) as wait_for:
            for n in range(first, first + 3):
                Path("new").write_text(f"n\n{n}\n")
                os.rename("new", f"in/{n}")
                wait_for(lambda n=n: seen.exists() and str(n) in seen.read_text())
        assert first + 2 not in logged_numbers()
    pw.io.parquet.write(numbers(Path("in")), "out")
    pw.run(persistence_config=config("state"))
    assert logged_numbers() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("was_renamed", [False, True])
def test_a_part_that_the_journal_never_heard_of_is_not_repeated(was_renamed):
    def run(**files):
        pw.io.parquet.write(numbers(Path("in"), **files), "out")
        pw.run(persistence_config=config("state"))
        G.clear()

    run(a=[1])
    run(b=[2])
    # As after a loss of power: the journal ends with the commit, and lacks the note of its publishing.
    last = max(Path("state").glob("journal-*"))
    last.unlink()
    max(Path("state").glob("checkpoint-*")).unlink()
    journal = max(Path("state").glob("journal-*"))
    os.truncate(journal, journal.stat().st_size - 8)
    if not was_renamed:
        part = max(Path("out").glob("part-*"))
        shutil.move(part, part.with_name(f".{part.name}.thalweg"))
    run(c=[3])
    assert logged_numbers() == [1, 2, 3]
