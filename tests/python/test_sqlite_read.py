"""Following a table in SQLite."""

import collections
import math
import os
import random
import threading

import numpy as np
import pytest

import thalweg as pw
from helpers import failures_in, here, table_of
from sqlite_files import connect, execute, query
from thalweg import _engine
from thalweg.internals.parse_graph import G

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Plain = pw.schema_from_types(k=int, v=str)
TABLE = "CREATE TABLE t (k INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')"


class Keyed(pw.Schema):
    k: int = pw.column_definition(primary_key=True)
    v: str


class Finished(Exception):
    pass


def commits(table, *steps, **options):
    """Each commit's (row, diff). After each comes the next step, which is SQL or a function, and must cause one."""
    found, remaining = [[]], list(steps)

    def on_change(key, row, time, is_addition):
        found[-1].append((tuple(row.values()), 1 if is_addition else -1))

    def take_step(time):
        if not remaining:
            raise Finished
        found.append([])
        step = remaining.pop(0)
        step() if callable(step) else execute(step)

    pw.io.subscribe(table, on_change, on_time_end=take_step)
    with pytest.raises(Finished):
        pw.run(**options)
    return [sorted(changes, key=repr) for changes in found]


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
@pytest.mark.parametrize("schema", [Plain, Keyed])
def test_a_transaction_is_one_commit_of_what_changed(schema, journal_mode):
    query(f"PRAGMA journal_mode = {journal_mode}")
    execute(TABLE)
    assert commits(
        pw.io.sqlite.read("db", "T", schema),
        "UPDATE t SET v = 'c' WHERE k = 1; UPDATE t SET v = v; INSERT INTO t VALUES (3, '')",
        "ALTER TABLE t ADD COLUMN w; DELETE FROM t WHERE k < 3",
        "DROP TABLE t; CREATE TABLE t (v, k); INSERT INTO t VALUES ('d', 4)",
    ) == [
        [((1, "a"), 1), ((2, "b"), 1)],
        [((1, "a"), -1), ((1, "c"), 1), ((3, ""), 1)],
        [((1, "c"), -1), ((2, "b"), -1)],
        [((3, ""), -1), ((4, "d"), 1)],
    ]


@pytest.mark.parametrize(("schema", "key"), [(Plain, 7), (Keyed, 1)])
def test_an_id_is_that_of_the_key_or_else_of_the_rowid(schema, key):
    execute("CREATE TABLE t (k, v, _rowid_, rowid); INSERT INTO t (oid, k, v) VALUES (7, 1, 'a')")
    table = pw.io.sqlite.read("db", "t", schema)
    assert commits(table.select(key=table.id)) == [[((_engine.pointer_from([key]),), 1)]]


def test_random_edits_add_up_to_the_table():
    generator = random.Random(3)
    execute("CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)")
    states = []

    def edit():
        values = ", ".join(
            f"({k}, '{len(states)}{'x' * generator.randrange(900)}')" for k in generator.sample(range(9000), 4500)
        )
        execute(f"DELETE FROM t WHERE k % 3 = {len(states) % 3}; REPLACE INTO t VALUES {values}")
        states.append(collections.Counter(query("SELECT * FROM t")))

    edit()
    rows = collections.Counter()
    for changes, state in zip(commits(pw.io.sqlite.read("db", "t", Plain), *[edit] * 7), states, strict=True):
        for row, diff in changes:
            rows[row] += diff
        assert rows == state


def test_a_busy_writers_transactions_are_never_seen_in_part():
    execute("CREATE TABLE t (k, balance); INSERT INTO t VALUES (1, 100), (2, 0)")

    def transfer():
        for _ in range(100):
            execute("UPDATE t SET balance = balance - 1 WHERE k = 1; UPDATE t SET balance = balance + 1 WHERE k = 2")

    totals = set()

    def on_change(key, row, time, is_addition):
        totals.add(row["total"])
        if row["moved"] == 100:
            raise Finished

    table = pw.io.sqlite.read("db", "t", pw.schema_from_types(k=int, balance=int))
    sums = table.reduce(total=pw.reducers.sum(table.balance), moved=pw.reducers.sum(table.balance * (table.k - 1)))
    pw.io.subscribe(sums, on_change)
    writer = threading.Thread(target=transfer)
    writer.start()
    with pytest.raises(Finished):
        pw.run()
    writer.join()
    assert totals == {100}


def test_a_change_under_a_long_lock_comes_when_that_ends():
    execute(TABLE)
    with connect() as other:

        def lock():
            other.executescript("BEGIN EXCLUSIVE; DELETE FROM t WHERE k = 1")
            threading.Timer(0.3, other.commit).start()

        assert commits(pw.io.sqlite.read("db", "t", Plain), lock)[1] == [((1, "a"), -1)]


def test_a_file_that_takes_the_databases_place_is_followed():
    execute(TABLE)
    execute(TABLE.replace("'b'", "'c'"), "new")
    found = commits(pw.io.sqlite.read("db", "t", Plain), lambda: os.replace("new", "db"), "DELETE FROM t WHERE k = 1")
    assert found[1:] == [[((2, "b"), -1), ((2, "c"), 1)], [((1, "a"), -1)]]


def test_another_table_of_the_same_database_can_be_written():
    execute(TABLE)
    table = pw.io.sqlite.read("db", "t", Keyed)
    pw.io.sqlite.write(table, "db", "u", init_mode="replace", output_table_type="snapshot", primary_key=[table.k])
    commits(table, "UPDATE t SET v = 'c' WHERE k = 1", "DELETE FROM t WHERE k = 2")
    assert query("SELECT * FROM u") == [(1, "c")]


@pytest.mark.parametrize(
    "write", [lambda t: pw.io.csv.write(t, "db"), lambda t: pw.io.sqlite.write(t, "./db", "T", init_mode="replace")]
)
def test_the_input_cannot_be_an_output(write):
    execute(TABLE)
    write(pw.io.sqlite.read("db", "t", Plain))
    with pytest.raises(ValueError, match="also an input"):
        pw.run()
    assert query("SELECT count(*) FROM t") == [(2,)]


def test_every_type_reads_back_as_it_was_written():
    values = {
        "flag": (bool, True, 1),
        "number": (int, -(2**63), -(2**63)),
        "infinity": (float, -math.inf, -math.inf),
        "nan": (float, math.nan, "NaN"),
        "text": (str, "007\0é", "007\0é"),
        "empty": (bytes, b"", b""),
        "nothing": (str | None, None, None),
        "json": (pw.Json, pw.Json({"a": [1]}), '{"a":[1]}'),
        "naive": (pw.DateTimeNaive, pw.DateTimeNaive("2024-01-02 03:04"), "2024-01-02T03:04:00.000000000"),
        "utc": (pw.DateTimeUtc, pw.DateTimeUtc("2024-01-02", tz="UTC"), "2024-01-02T00:00:00.000000000+0000"),
        "duration": (pw.Duration, pw.Duration("1s"), 10**9),
        "pair": (tuple[int, str], (1, "a"), '[1,"a"]'),
        "array": (np.ndarray, np.array([1, 2]), '{"shape":[2],"elements":[1,2]}'),
        "pointer": (pw.Pointer, _engine.pointer_from([5]), "^3S2X6B265PV8BRY8MZJ91KQ0Z4"),
    }
    table = table_of(**{name: (hint, [value]) for name, (hint, value, _) in values.items()})
    pw.io.sqlite.write(table, "db", "t", init_mode="replace")
    pw.run()
    assert query("SELECT * FROM t")[0][:-2] == tuple(stored for _, _, stored in values.values())
    G.clear()
    [[(row, _)]] = commits(pw.io.sqlite.read("db", "t", table.schema))
    assert list(map(str, row)) == [str(value) for _, value, _ in values.values()]


@pytest.mark.parametrize(
    ("literal", "hint", "value"),
    [
        ("2", float, 2.0),
        ("' 12 '", int, 12),
        ("'yes'", bool, True),
        ("1.5", pw.Json, pw.Json(1.5)),
        ("'2024-01-02 03:04:05'", pw.DateTimeNaive, pw.DateTimeNaive("2024-01-02T03:04:05")),
    ],
)
def test_other_programs_spellings_are_read(literal, hint, value):
    execute(f"CREATE TABLE t (v); INSERT INTO t VALUES ({literal})")
    assert commits(pw.io.sqlite.read("db", "t", pw.schema_from_types(v=hint))) == [[((value,), 1)]]


@pytest.mark.parametrize(
    ("literal", "hint", "cause"),
    [
        ("NULL", int, "NULL is not of type int"),
        ("1.5", int, "1.5 is not an int"),
        ("''", pw.Json, "'' is not JSON"),
        ("2", bool, "2 is not a bool"),
        ("x'41'", str, "the BLOB 'A' is not of type str"),
        ("'A'", bytes, "'A' is not of type bytes"),
        ("CAST(x'ff' AS TEXT)", str, r"'\\xFF' is not valid UTF-8"),
    ],
)
def test_a_bad_cell_ends_the_run_and_is_located(literal, hint, cause):
    execute(f"CREATE TABLE t (v); INSERT INTO t (rowid, v) VALUES (4, {literal})")
    table, line = pw.io.sqlite.read("db", "t", pw.schema_from_types(v=hint)), here()
    with pytest.raises(ValueError, match=f"db, table 't', where rowid = 4, column 'v': {cause}.*{line}"):
        commits(table)


def test_a_run_can_go_on_past_bad_rows_until_they_are_mended(caplog):
    execute("CREATE TABLE t (k, v); INSERT INTO t VALUES (1, 5), ('x', 'b')")
    table = pw.io.sqlite.read("db", "t", Keyed)
    assert commits(
        table.select(table.k, v=pw.fill_error(table.v, "?")),
        "UPDATE t SET v = 'a' WHERE k = 1; UPDATE t SET k = 2 WHERE k = 'x'",
        terminate_on_error=False,
    ) == [[((1, "?"), 1)], [((1, "?"), -1), ((1, "a"), 1), ((2, "b"), 1)]]
    assert [message.split(":")[0] for message in failures_in(caplog)] == [
        "db, table 't', where k = 1, column 'v'",
        "db, table 't', where k = 'x', column 'k'",
    ]


def test_a_view_may_repeat_a_key_only_as_an_error():
    execute(f"{TABLE}; CREATE VIEW w AS SELECT * FROM t")
    with pytest.raises(KeyError, match="table 'w' of db, whose primary key is k"):
        commits(pw.io.sqlite.read("db", "w", Keyed), "INSERT INTO t VALUES (1, 'a')")


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("CREATE TABLE u (k, v)", "no such table"),
        ("CREATE TABLE t (k)", "no column 'v'"),
        ("CREATE VIEW t AS SELECT 1 AS k, 'a' AS v", "no rowid"),
        ("CREATE TABLE t (k PRIMARY KEY, v) WITHOUT ROWID", "no rowid"),
    ],
)
def test_an_unfit_table_is_refused(definition, cause):
    execute(definition)
    with pytest.raises(ValueError, match=f"cannot read table 't' of db: .*{cause}"):
        commits(pw.io.sqlite.read("db", "t", Plain))


def test_a_missing_file_is_refused_and_not_made():
    with pytest.raises(FileNotFoundError, match="no such file"):
        commits(pw.io.sqlite.read("db", "t", Plain))
    assert os.listdir() == []


def test_a_column_that_goes_is_not_read_as_its_name():
    execute(TABLE)
    with pytest.raises(ValueError, match="no such column"):
        commits(pw.io.sqlite.read("db", "t", Plain), "ALTER TABLE t RENAME v TO w")


def test_an_append_only_table_is_held_to_that():
    class Growing(pw.Schema, append_only=True):
        k: int

    execute(TABLE)
    with pytest.raises(ValueError, match="append-only, but 1 of the rows"):
        commits(pw.io.sqlite.read("db", "t", Growing), "INSERT INTO t VALUES (3, 'c')", "DELETE FROM t WHERE k = 1")
