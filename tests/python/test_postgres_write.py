"""Postgres outputs: types, checks at the start, lost connections, and runs that resume."""

import signal
import socket
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import thalweg as pw
from helpers import T, rows, start_program, table_of
from postgres_runs import Once, Proxy, Script
from restarts import config
from servers import free_port, wait_until
from thalweg import _engine
from thalweg.internals.parse_graph import G

pytest_plugins = ["postgres_server"]
pytestmark = pytest.mark.usefixtures("in_fresh_folder")

MANY = 3000  # Too many to be sent as parameters.
VALUES = {
    "flag": (bool, True),
    "n": (int, -(2**63)),
    "x": (float, 0.1 + 0.2),
    "infinite": (float, float("-inf")),
    'Odd "name"': (str, "tab\t \\N 'é' \"😀\"\n\\"),
    "pointer": (pw.Pointer, _engine.pointer_from([1])),
    "blob": (bytes, bytes(range(256))),
    "doc": (pw.Json, pw.Json({"a": [1, 2.5, None, "x\ty"]})),
    "naive": (pw.DateTimeNaive, pd.Timestamp("1969-12-31 23:59:59.999999")),
    "utc": (pw.DateTimeUtc, pd.Timestamp("2024-01-02T03:04:05.678Z")),
    "span": (pw.Duration, pd.Timedelta(days=-3, microseconds=5)),
    "words": (list[str | None], ("a b", "NULL", None, "", '{"\\,}', "[x]")),
    "grid": (list[list[float]], ((1.0, 2.5), (3.0, 4.0))),
    "empty": (list[int], ()),
    "pair": (tuple[bytes, bytes], (b"\0", b"")),
    "times": (list[pw.DateTimeUtc], (pd.Timestamp("1999-01-01T00:00Z"),)),
    "absent": (int | None, None),
    "ints": (pw.Type.array(2, pw.Type.INT), np.array([[1, 2, 3], [4, 5, 6]])),
    "floats": (np.ndarray, np.array([1.0, 2.0])),
    "wrapped": (pw.PyObjectWrapper, pw.PyObjectWrapper({1, 2})),
}


def write_snapshot(table, settings, name="t", **options):
    options = {"init_mode": "replace", "primary_key": [table.k]} | options
    pw.io.postgres.write(table, settings, name, output_table_type="snapshot", **options)


def run(**options):
    try:
        pw.run(**options)
    finally:
        G.clear()


def comparable(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return value.value if isinstance(value, pw.PyObjectWrapper | pw.Json) else value


@pytest.mark.parametrize("way", ["log", "parameters", "staged"])
def test_every_type_makes_a_round_trip(database, way):
    count = 200 if way == "staged" else 1
    table = table_of(k=(int, range(count)), **{name: (hint, [v] * count) for name, (hint, v) in VALUES.items()})
    if way == "log":
        pw.io.postgres.write(table, database.settings, "t", init_mode="replace")
    else:  # The second run finds rows in the table.
        write_snapshot(table.filter(table.k < 1), database.settings)
        run()
        write_snapshot(table, database.settings, init_mode="default")
    run()
    database.execute(f"ALTER DATABASE {database.settings['dbname']} SET DateStyle = German")
    schema = pw.schema_from_types(**{name: hint for name, (hint, _) in VALUES.items()})
    read = rows(pw.io.postgres.read(database.settings, "t", schema, mode="static"))
    assert [list(map(comparable, row)) for row in read] == [[comparable(v) for _, v in VALUES.values()]] * count


def test_created_columns_have_the_types_and_nullability_of_the_table(database):
    names = ["n", "x", "pointer", "blob", "doc", "naive", "utc", "span", "grid", "absent", "ints"]
    table = table_of(**{name: (VALUES[name][0], [VALUES[name][1]]) for name in names})
    pw.io.postgres.write(table, database.settings, "t", init_mode="create_if_not_exists")
    run()
    columns = (
        "SELECT udt_name, is_nullable FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position"
    )
    types = "int8 float8 text bytea jsonb timestamp timestamptz int8 _float8 int8 _int8 int8 int2"
    assert database.query(columns) == [(name, "YES" if at == 9 else "NO") for at, name in enumerate(types.split())]
    assert database.query("SELECT span, naive FROM t") == [(-259199999995, VALUES["naive"][1])]


OTHER_COLUMNS = [
    ("int2", int, -32768, "-32768"),
    ("int4", int, 2**31 - 1, "2147483647"),
    ("float4", float, 0.1, "0.1"),
    ("numeric(6, 2)", float, 1.25, "1.25"),
    ("varchar(3)", str, "abc", "abc"),
    ("char(3)", str, "abc", "abc"),
    ("name", str, "abc", "abc"),
    ("uuid", str, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("inet", str, "2001:db8::1/64", "2001:db8::1/64"),
    ("cidr", str, "10.1.0.0/16", "10.1.0.0/16"),
    ("macaddr", str, "08:00:2b:01:02:03", "08:00:2b:01:02:03"),
    ("mood", str, "glad", "glad"),
    ("positive", int, 5, "5"),
    ("json", pw.Json, pw.Json([1]), "[1]"),
    ("date", pw.DateTimeNaive, pd.Timestamp("1969-12-31"), "1969-12-31"),
    ("interval", pw.Duration, pd.Timedelta(hours=-25, microseconds=-1), "-25:00:00.000001"),
    ("time", pw.Duration, pd.Timedelta(hours=1, milliseconds=5), "01:00:00.005"),
    ("int2[]", list[int], (1, 2), "{1,2}"),
    ("mood[]", list[str], ("glad",), "{glad}"),
]


@pytest.mark.parametrize("is_cast", [False, True])
@pytest.mark.parametrize("count", [1, 200])
def test_other_column_types_are_written_and_read(database, count, is_cast):
    cast = ("numeric", "uuid", "inet", "cidr", "macaddr", "mood")
    columns = {f"c{at}": each for at, each in enumerate(OTHER_COLUMNS) if is_cast or not each[0].startswith(cast)}
    definitions = ", ".join(f"{name} {declared}" for name, (declared, *_) in reversed(columns.items()))
    database.execute(f"""CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN positive AS int4 CHECK (VALUE > 0);
        CREATE TABLE t (diff int4, {definitions}, time int8, extra serial)""")
    table = table_of(**{name: (hint, [value] * count) for name, (_, hint, value, _) in columns.items()})
    pw.io.postgres.write(table, database.settings, "t")
    run()
    texts = database.query(f"SELECT {', '.join(f'{name}::text' for name in columns)} FROM t")
    assert texts == [tuple(text for *_, text in columns.values())] * count
    read = pw.io.postgres.read(database.settings, "t", table.schema, mode="static")
    assert rows(read) == [tuple(value for _, _, value, _ in columns.values())] * count


@pytest.mark.parametrize(
    ("declared", "hint", "value", "message"),
    [
        ("int2", int, 32768, "column 'v', of type smallint, .* out of range"),
        ("float4", float, 1e39, "out of range"),
        ("time", pw.Duration, pd.Timedelta(-1), "out of range"),
        ("text", str, "a\0b", "U\\+0000"),
        ("varchar(2)", str, "abc", "too long"),
        ("uuid", str, "abc", "invalid input syntax for type uuid"),
        ("int8[]", list[list[int]], ((1,), (2, 3)), "rectangular"),
        ("int8", Any, "abc", "of another type"),
        ("int8 CHECK (v > 0)", int, 0, "violates check constraint"),
        ("text", int, 1, "column 'v' is of type text, which cannot take values of type int"),
        ("int8 NOT NULL", int | None, 1, "NOT NULL"),
        ("int8 GENERATED ALWAYS AS IDENTITY", int, 1, "generated"),
        ("int8, w int8 NOT NULL", int, 1, "'w' is NOT NULL and has no default"),
    ],
)
def test_a_value_that_does_not_fit_fails_the_run_and_writes_nothing(database, declared, hint, value, message):
    database.execute(f"CREATE TABLE t (k int8 PRIMARY KEY, v {declared})")
    write_snapshot(table_of(k=(int, [1]), v=(hint, [value])), database.settings, init_mode="default")
    with pytest.raises(Exception, match=f"cannot write to table 'public.t' of postgres://127.0.0.1:.*{message}"):
        run()
    assert database.query("SELECT * FROM t") == []


def test_mistakes_fail_at_the_start_by_name_and_show_no_password(database):
    database.execute("""CREATE TABLE keyless (k int8); CREATE VIEW seen AS SELECT 1 AS k;
        CREATE TABLE t (k int8 PRIMARY KEY); CREATE ROLE guarded LOGIN PASSWORD 'hunter2'""")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for name, settings, message in [
            ("absent", {}, "'public.absent' .* no such table"),
            ("T", {}, "no such table"),
            ("seen", {}, "not a table"),
            ("keyless", {}, 'PRIMARY KEY or a whole UNIQUE index on exactly \\("k"\\)'),
            ("t", {"user": "guarded", "password": "hunter2"}, "needs the right to"),
            ("t", {"user": "guarded", "password": "hunter3"}, "password authentication failed"),
            ("t", {"dbname": "other"}, 'database "other" does not exist'),
            ("t", {"dbname": "postgres://u:hunter2@127.0.0.1/db"}, "dbname is a database's name"),
            ("t", {"port": free_port(), "password": "hunter2"}, "Connection refused"),
            ("t", {"port": silent.getsockname()[1], "connect_timeout": 1}, "did not answer"),
            ("t", {"hots": "x"}, 'invalid connection option "hots"'),
        ]:
            write_snapshot(T("k\n1"), database.settings | settings, name, init_mode="default")
            with pytest.raises(Exception, match=message) as caught:
                run()
            assert "hunter" not in str(caught.value)
    database.execute("DROP ROLE guarded")


def test_outputs_that_cannot_work_are_refused_before_any_table_is_touched(database):
    write_snapshot(T("k\n1"), database.settings)
    write_snapshot(T("k\n2"), database.settings | {"application_name": "other"})
    with pytest.raises(ValueError, match="an earlier output writes that table too"):
        run()
    write_snapshot(T("k\n1"), database.settings)
    write_snapshot(table_of(k=(int, [1]), v=(tuple[int, str], [(1, "a")])), database.settings, "u")
    with pytest.raises(TypeError, match="Postgres has no type for column 'v'"):
        run()
    assert database.query("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    with pytest.raises(ValueError, match="its own column 'time'"):
        pw.io.postgres.write(T("Time\n1"), database.settings, "t")
    with pytest.raises(Exception, match="at most 63 bytes"):
        pw.io.postgres.write(T("k\n1"), database.settings, "t" * 64)


CHANGES = """
      | k | v  | __time__ | __diff__
    1 | 1 | 20 | 2        | 1
    2 | 2 | 5  | 2        | 1
    1 | 1 | 20 | 4        | -1
    1 | 1 | 10 | 4        | 1
    2 | 2 | 5  | 4        | -1
"""


def test_a_change_log_has_each_change_in_order_and_in_batches(database):
    database.execute('CREATE SCHEMA "it\'s"')
    table = T(CHANGES)
    options = {"init_mode": "replace", "schema_name": "it's", "max_batch_size": 2}
    pw.io.postgres.write(table, database.settings, 'a"; b\\', sort_by=[table.v], **options)
    run()
    written = database.query('SELECT *, xmin::text FROM "it\'s"."a""; b\\"')
    assert [row[:4] for row in written] == [(2, 5, 2, 1), (1, 20, 2, 1), (2, 5, 4, -1), (1, 10, 4, 1), (1, 20, 4, -1)]
    assert len({row[4] for row in written}) == 3


@pytest.mark.parametrize("second_index", ["", "UNIQUE"])
def test_a_sorted_snapshot_in_batches_keeps_an_updated_row(database, second_index):
    database.execute(f"CREATE TABLE t (k int8 PRIMARY KEY, v int8 {second_index})")
    table = T(CHANGES)
    write_snapshot(table, database.settings, init_mode="default", sort_by=[table.v], max_batch_size=1)
    run()
    assert database.query("SELECT * FROM t") == [(1, 10)]


def test_the_old_snapshot_has_time_and_diff(database):
    with pytest.warns(DeprecationWarning, match="write_snapshot"):
        pw.io.postgres.write_snapshot(T(CHANGES), database.settings, "t", ["k"], init_mode="replace")
    run()
    assert database.query("SELECT * FROM t") == [(1, 10, 4, 1)]


@pytest.mark.parametrize("count", [4, 2 * MANY])
def test_a_snapshot_updates_in_place_and_deletes_by_rounded_keys(database, count):
    database.execute("CREATE TABLE t (k numeric(9, 1) PRIMARY KEY, v int8, mine serial)")
    numbers = Script([(k, 1) for k in range(count)], [(k, k % 2 + 1) for k in range(count)]).table()
    sums = numbers.groupby(numbers.k).reduce(k=numbers.k + 0.25, v=pw.reducers.sum(numbers.v))
    write_snapshot(sums.filter(sums.v < 3), database.settings, init_mode="default")
    write_snapshot(sums.filter(sums.v < 3).select(pw.this.k), database.settings, "keys")
    run()
    assert database.query("SELECT k - 0.3, v FROM t ORDER BY k") == [(k, 2) for k in range(0, count, 2)]
    assert database.query("SELECT max(mine) <= %s FROM t", count) == [(True,)]
    assert database.query("SELECT * FROM keys ORDER BY k") == [(k + 0.25,) for k in range(0, count, 2)]


def test_a_snapshot_takes_over_a_key_that_is_added_as_it_loads(database):
    def add_a_key(data, is_request):
        if data.startswith(b"Q") and b'COPY "public"' in data:
            database.execute("INSERT INTO t VALUES (7, 0)")

    with Proxy(database, add_a_key) as proxy:
        write_snapshot(Script([(k, 1) for k in range(MANY)]).table(), proxy.settings)
        run()
    assert database.query("SELECT count(*), sum(v) FROM t") == [(MANY, MANY)]


@pytest.mark.parametrize("is_persisted", [False, True])
@pytest.mark.parametrize(
    ("verdict", "mark"),
    [
        ("cut", b"PGCOPY"),
        ("abandon", b"\xff\xff"),
        ("cut", b"COMMIT\0"),
        ("abandon", b"COMMIT\0"),
        ("pass and cut", b"COMMIT\0"),
    ],
)
def test_a_lost_connection_neither_loses_nor_repeats_rows(database, verdict, mark, is_persisted):
    # With the index, the rows of a transaction that was abandoned hold up those of the next.
    database.execute(
        "CREATE TABLE t (k int8, v int8, time int8, diff int2)"
        + "; CREATE UNIQUE INDEX ON t (k)" * (verdict == "abandon")
    )
    rule = Once(verdict, mark, after=b"PGCOPY")
    with Proxy(database, rule) as proxy:
        pw.io.postgres.write(Script([(1, 1), (2, 2)], [(3, 3)]).table(), proxy.settings, "t")
        run(persistence_config=config("state") if is_persisted else None)
    assert rule.was_used
    assert database.query("SELECT k FROM t ORDER BY k") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("was_committed", [False, True])
def test_a_server_that_crashes_at_commit_neither_loses_nor_repeats_rows(database, was_committed):
    once = Once("pass and cut" if was_committed else "cut", b"COMMIT\0", after=b"PGCOPY")

    def crash():
        database.server.stop(signal.SIGQUIT)
        database.server.start()
        for _ in range(3):  # These may get the id of a transaction that never reached the log.
            database.query("SELECT txid_current()")

    def rule(data, is_request):
        if (verdict := once(data, is_request)) == "cut":
            crash()
        return verdict

    with Proxy(database, rule) as proxy:
        proxy.on_cut = crash
        pw.io.postgres.write(Script([(1, 1)], [(2, 2)]).table(), proxy.settings, "t", init_mode="replace")
        run()
    assert once.was_used
    assert database.query("SELECT k FROM t ORDER BY k") == [(1,), (2,)]


def test_a_sink_that_cannot_deliver_fails_the_run(database, monkeypatch):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "1")
    with Proxy(database, lambda data, _: "cut" if b"PGCOPY" in data else None) as proxy:
        pw.io.postgres.write(T("k\n1"), proxy.settings, "t", init_mode="replace")
        with pytest.raises(OSError, match=r"cannot write to table 'public\.t'.*Gave up after"):
            run()


def test_ctrl_c_ends_a_wait_for_a_lock(database):
    database.execute("CREATE TABLE t (k int8, time int8, diff int2)")
    source = f"""
        import signal, thalweg as pw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pw.io.postgres.write(pw.debug.table_from_markdown("k\\n1"), {database.settings}, "t")
        pw.run()
    """
    with database.connect() as other, other.transaction():
        other.execute("LOCK t")
        with start_program(source) as program:
            wait_until(lambda: database.query("SELECT FROM pg_locks WHERE NOT granted"))
            program.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in program.communicate(timeout=60)[1]


def run_on(database, records):
    Path("in.csv").write_text("k,v\n" + "".join(f"{record}\n" for record in records.split()))
    table = pw.io.csv.read("in.csv", schema=pw.schema_from_types(k=int, v=int), mode="static")
    settings = database.settings | {"password": "hunter2"}
    pw.io.postgres.write(table, settings, "log", init_mode="replace")
    write_snapshot(table, settings, "now")
    run(persistence_config=config("state"))


def test_a_rerun_keeps_the_tables_and_adds_what_changed(database):
    for records in ["1,1 2,2 3,3", "1,1 2,2 3,3", "1,1 2,5"]:
        run_on(database, records)
    assert database.query("SELECT * FROM now ORDER BY k") == [(1, 1), (2, 5)]
    changes = [(1, 1, 1), (2, 2, 1), (3, 3, 1), (2, 2, -1), (3, 3, -1), (2, 5, 1)]
    assert database.query("SELECT k, v, diff FROM log ORDER BY time, diff, k") == changes
    assert not any(b"hunter2" in path.read_bytes() for path in Path("state").iterdir())
    database.execute("DROP TABLE now")
    with pytest.raises(Exception, match="lacks rows that an earlier run wrote"):
        run_on(database, "1,1")


def test_a_run_that_is_killed_just_after_a_commit_does_not_repeat_it(database):
    Path("in.csv").write_text("k\n1\n2\n")
    with Proxy(database, Once("pass and cut", b"COMMIT\0", after=b"PGCOPY")) as proxy:
        source = f"""
            import thalweg as pw
            table = pw.io.csv.read("in.csv", schema=pw.schema_from_types(k=int), mode="static")
            pw.io.postgres.write(table, {proxy.settings}, "t", init_mode="replace")
            pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("state")))
        """
        proxy.on_cut = lambda: program.kill()
        for expected in (-signal.SIGKILL, 0):
            with start_program(source) as program:
                errors = program.communicate(timeout=60)[1]
            assert program.returncode == expected, errors
    assert database.query("SELECT k FROM t ORDER BY k") == [(1,), (2,)]
