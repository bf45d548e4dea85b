"""Postgres inputs: static reads, change capture, and what can go wrong with either."""

import os
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import thalweg as pw
from helpers import rows, start_program
from postgres_runs import Following, Once, Proxy
from rejections import outcome
from restarts import commits, config
from servers import wait_until
from thalweg import _engine

pytest_plugins = ["postgres_server"]
pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Keyless = pw.schema_from_types(k=int, v=str)
# The source answers, moves its slot on, and looks at the catalog several times within this timeout.
BRISK = {"options": "-c wal_sender_timeout=900ms"}


class Keyed(pw.Schema):
    k: int = pw.column_definition(primary_key=True)
    v: str


def create(database, columns="k int8 PRIMARY KEY, v text", then=""):
    database.execute(f"""CREATE TABLE t ({columns}); CREATE PUBLICATION p FOR TABLE t;
        INSERT INTO t (k, v) VALUES (1, 'a'), (2, 'b'); {then}""")


def read(database, schema=Keyed, settings=(), **options):
    options = options if options.get("mode") == "static" else {"publication_name": "p"} | options
    return pw.io.postgres.read(database.settings | dict(settings), "t", schema, **options)


def slots(database, condition="true"):
    """The database's own, since those of the last test may not have gone yet."""
    own = "SELECT slot_name, temporary FROM pg_replication_slots WHERE database = current_database()"
    return database.query(f"{own} AND {condition}")


def await_stream(database):
    streaming = "active_pid IN (SELECT pid FROM pg_stat_replication WHERE state = 'streaming')"
    wait_until(lambda: slots(database, streaming), "the stream")


# Static reads


def test_a_static_read_takes_tables_and_views(database):
    create(database, "k int8, v text", "INSERT INTO t VALUES (1, 'a'); CREATE VIEW w AS SELECT * FROM t WHERE k > 5")
    assert rows(read(database, Keyless, mode="static")) == [(1, "a"), (1, "a"), (2, "b")]
    assert rows(pw.io.postgres.read(database.settings, "w", Keyed, mode="static")) == []
    with pytest.raises(KeyError, match="whose primary key is k"):
        rows(read(database, mode="static"))
    database.execute("DROP PUBLICATION p; DELETE FROM t WHERE k = 1")
    assert list(pw.debug.table_to_dicts(read(database, mode="static"))[0]) == [_engine.pointer_from([2])]


def test_intervals_and_numbers_as_the_server_spells_them(database):
    spans = ["-1 days +02:03:04.5", "1 year -2 mons", "-00:00:00.000001", "0", "1 day", "100000:00:00"]
    database.execute("CREATE TABLE t (v interval, x numeric, o oid, a int4[])")
    for span, number in zip(spans, ["NaN", "1e-30", "123456789012345678901234567890.5", "0", "-1", "2"], strict=True):
        database.execute(f"INSERT INTO t VALUES ('{span}', '{number}', 4000000000, '[0:1]={{5,6}}')")
    schema = pw.schema_from_types(v=pw.Duration, x=float, o=int, a=list[int])
    expected = database.query("SELECT (extract(epoch FROM v) * 1e6)::int8, x::float8, o, a FROM t")
    expected = [(pd.Timedelta(microseconds=v), x, o, tuple(a)) for v, x, o, a in expected]
    assert list(map(repr, rows(read(database, schema, mode="static")))) == sorted(
        repr((pw.Duration(v), *rest)) for v, *rest in expected
    )


@pytest.mark.parametrize(
    ("declared", "value", "hint", "message"),
    [
        ("text", "NULL", str, "where k = '1', column 'v': NULL is not of type str"),
        ("timestamp", "'infinity'", pw.DateTimeNaive, "'infinity' is not a time from 1678"),
        ("interval", "'300 years'", pw.Duration, "at most 292 years"),
        ("int8[]", "'{{1},{2}}'", list[int], "is not of type list"),
        ("int8[]", "'{1,2,3}'", tuple[int, int], "is not of type tuple"),
        ("int8[]", "'{1,NULL}'", pw.Type.array(1, pw.Type.INT), "is not of type"),
        ("int8", "1", str, "'v' is of type bigint, which cannot be read as str"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(database, declared, value, hint, message):
    database.execute(f"CREATE TABLE t (k int8, v {declared}); INSERT INTO t VALUES (1, {value})")
    with pytest.raises((ValueError, TypeError), match=message):
        rows(read(database, pw.schema_from_types(k=int, v=hint), mode="static"))


@pytest.mark.parametrize("change", ["", "UPDATE t SET v = 'new' WHERE k = 1"])
def test_a_static_read_that_is_cut_goes_on_only_if_it_stays_of_one_moment(database, change):
    create(
        database,
        then="""INSERT INTO t SELECT generate_series(3, 14999), 'row';
        INSERT INTO t SELECT generate_series(15000, 20000), 'late row'""",
    )
    once = Once("cut", b"late row")

    def rule(data, is_request):
        if (verdict := once(data, is_request)) and change:
            database.execute(change)
        return verdict

    with Proxy(database, rule) as proxy:
        table = read(database, settings=proxy.settings, mode="static")
        total = table.reduce(count=pw.reducers.count(), total=pw.reducers.sum(table.k))
        if change:
            with pytest.raises(ValueError, match="connection was lost during the read"):
                rows(total)
        else:
            assert rows(total) == [(20000, 200010000)]
    assert once.was_used


@pytest.mark.parametrize("schema", [Keyed, Keyless])
def test_a_persisted_static_read_gives_what_has_changed(database, schema):
    def run():
        return commits(read(database, schema, mode="static"), config("state"))

    create(database)
    assert run() == [[(1, "a", 1), (2, "b", 1)]]
    assert run() == []
    database.execute("UPDATE t SET v = 'c' WHERE k = 1; DELETE FROM t WHERE k = 2")
    assert run() == [[(1, "a", -1), (1, "c", 1), (2, "b", -1)]]
    assert slots(database) == []


def test_rows_that_an_earlier_run_took_away_are_not_retracted(database):
    def run():
        return commits(read(database, mode="static", name="t"), config("state", access="OFFSETS_ONLY"))

    create(database)
    assert run() == [[(1, "a", 1), (2, "b", 1)]]
    database.execute("UPDATE t SET v = 'c' WHERE k = 1")
    assert run() == [[(1, "c", 1)]]


# Change capture


@pytest.mark.parametrize(
    ("identity", "schema"), [("DEFAULT", Keyed), ("USING INDEX t_pkey", Keyed), ("FULL", Keyed), ("FULL", Keyless)]
)
def test_each_kind_of_change_is_followed(database, identity, schema):
    long = "".join(random.Random(1).choices("abcdef\t\\", k=20000))
    create(database, "n int4, v text, k int8 PRIMARY KEY", f"ALTER TABLE t REPLICA IDENTITY {identity}")
    with Following(read(database, schema)) as run:
        run.await_rows((1, "a"), (2, "b"))
        database.execute(f"""INSERT INTO t (k, v) VALUES (3, '{long}'), (4, 'gone'); DELETE FROM t WHERE k IN (2, 4);
            UPDATE t SET v = 'x'  WHERE k = 1; UPDATE t SET v = 'c' WHERE k = 1""")
        run.await_rows((1, "c"), (3, long))
        assert run.commits[1] == [(1, "a", -1), (1, "c", 1), (2, "b", -1), (3, long, 1)]
        database.execute("UPDATE t SET n = 1")  # The long value is TOASTed, and so is not sent.
        database.execute("UPDATE t SET k = k + 10")
        run.await_rows((11, "c"), (13, long))
        assert len(run.commits) == 3
        database.execute("INSERT INTO t (k, v) VALUES (5, 'gone'); TRUNCATE t; INSERT INTO t (k, v) VALUES (11, 'c')")
        run.await_rows((11, "c"))
        assert run.commits[3:] == [[(13, long, -1)]]
        assert [is_temporary for _, is_temporary in slots(database)] == [True]
    wait_until(lambda: slots(database) == [])


@pytest.mark.parametrize(("identity", "schema"), [("DEFAULT", Keyed), ("FULL", Keyless)])
def test_random_changes_over_several_runs_leave_the_same_rows(database, identity, schema):
    create(database, "k int8 PRIMARY KEY, v text" if schema is Keyed else "k int8, v text")
    database.execute(f"ALTER TABLE t REPLICA IDENTITY {identity}")
    draw = random.Random(7)
    statements = [
        "INSERT INTO t SELECT k, repeat('{a}', {b}) FROM generate_series({a}, {a} * 200) AS k ON CONFLICT DO NOTHING",
        "UPDATE t SET v = left(v || 'x', {b}) WHERE k % {a} = 1",
        "UPDATE t SET k = -k WHERE k % {a} = 0 AND -k NOT IN (SELECT k FROM t)",
        "DELETE FROM t WHERE k % {a} = {b} % 3",
    ]
    known = []
    for _ in range(3):
        with Following(read(database, schema), known, persistence_config=config("state")) as run:
            for _ in range(8):
                script = "; ".join(draw.choices([*statements, "TRUNCATE t"], [5, 5, 5, 5, 1], k=3))
                database.execute(script.format(a=draw.randrange(2, 30), b=draw.randrange(20)))
            database.execute(f"INSERT INTO t VALUES ({draw.randrange(10**6, 10**9)}, 'last')")
            run.await_rows(*(known := database.query("SELECT * FROM t")))


@pytest.mark.parametrize("change", ["UPDATE t SET v = 'z'", "DELETE FROM t", "TRUNCATE t"])
def test_an_append_only_table_needs_no_key(database, change):
    create(database, "k int8, v text")
    with Following(read(database, Keyless, is_append_only=True)) as run:
        run.await_rows((1, "a"), (2, "b"))
        database.execute("INSERT INTO t VALUES (1, 'a'), (1, 'a')")
        run.await_rows(*[(1, "a")] * 3, (2, "b"))
        database.execute(f"ALTER TABLE t REPLICA IDENTITY FULL; {change}")
        assert "it is read as append-only, but" in run.await_failure()


def test_nothing_is_lost_or_torn_between_the_scan_and_the_stream(database):
    create(database, "k int8 PRIMARY KEY, v text")
    is_done = threading.Event()

    def insert_pairs():
        with database.connect() as connection:
            for k in range(3, 10**9):
                connection.execute(f"INSERT INTO t VALUES ({k}, ''), ({-k}, '')")
                if is_done.is_set():
                    return

    writer = threading.Thread(target=insert_pairs)
    writer.start()
    with Following(read(database, max_backlog_size=3)) as run:
        try:
            wait_until(lambda: len(run.commits) > 20)
        finally:
            is_done.set()
            writer.join()
        run.await_rows(*database.query("SELECT * FROM t"))
    assert {sum(k for k, *_ in commit) for commit in run.commits[1:]} == {0}


@pytest.mark.parametrize(
    ("script", "schema", "message"),
    [
        ("DROP PUBLICATION p", Keyed, "there is no publication 'p'"),
        ("ALTER PUBLICATION p DROP TABLE t", Keyed, "it is not in the publication 'p'"),
        ("ALTER PUBLICATION p SET (publish = 'insert, update')", Keyed, "leaves out delete"),
        ("DROP TABLE t", Keyed, "no such table"),
        ("ALTER TABLE t DROP v", Keyed, "no column 'v'"),
        ("ALTER TABLE t DROP v, ADD v text GENERATED ALWAYS AS ('x') STORED", Keyed, "'v' is generated"),
        ("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (k, v)", Keyed, "primary key must have the columns"),
        ("ALTER TABLE t REPLICA IDENTITY NOTHING", Keyed, "replica identity"),
        ("SELECT", Keyless, "the schema has no key"),
    ],
)
def test_a_table_that_cannot_be_followed_fails_at_the_start(database, script, schema, message):
    create(database, then=script)
    pw.io.null.write(read(database, schema))
    with pytest.raises(ValueError, match=f"cannot read table 'public.t' of postgres://127.0.0.1:.*{message}"):
        pw.run()
    assert slots(database) == []


def test_a_publication_must_have_all_rows_and_the_columns_that_are_read(database):
    if database.query("SELECT current_setting('server_version_num')::int < 150000") == [(True,)]:
        pytest.skip("publications have had filters since version 15")
    create(database)
    pw.io.null.write(read(database))
    for part, message in [("WHERE (k > 1)", "only some of its rows"), ("(k)", "leaves out its column 'v'")]:
        database.execute(f"ALTER PUBLICATION p SET TABLE t {part}")
        with pytest.raises(ValueError, match=message):
            pw.run()


def test_a_partitioned_table_with_odd_names_is_followed(database):
    database.execute("""CREATE TABLE t (k int8 PRIMARY KEY, v text) PARTITION BY RANGE (k);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t DEFAULT;
        CREATE PUBLICATION "It's, ""p""\\" FOR ALL TABLES WITH (publish_via_partition_root);
        INSERT INTO t VALUES (1, 'a'), (2, 'b')""")
    with Following(read(database, settings=BRISK, publication_name='It\'s, "p"\\')) as run:
        run.await_rows((1, "a"), (2, "b"))
        database.execute("CREATE TABLE other AS SELECT 1; UPDATE t SET k = 20 WHERE k = 2")
        run.await_rows((1, "a"), (20, "b"))
        database.execute("TRUNCATE high")  # The stream does not tell of this.
        run.await_rows((1, "a"))


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("ALTER TABLE t ADD n int4 DEFAULT 7; INSERT INTO t VALUES (3, 'c')", [(1, "a"), (2, "b"), (3, "c")]),
        ("ALTER TABLE t ALTER v TYPE varchar USING upper(v); DELETE FROM t WHERE k = 2", [(1, "A")]),
        ("ALTER TABLE t DROP v; INSERT INTO t VALUES (3)", "no column 'v'"),
        ("DROP PUBLICATION p; DELETE FROM t WHERE k = 1; CREATE PUBLICATION p FOR TABLE t", [(2, "b")]),
        ("DROP TABLE t", "no such table"),
    ],
)
def test_a_change_of_the_definition_is_followed_or_fails(database, script, outcome):
    create(database)
    is_silent = script.startswith("DROP")
    with Following(read(database, settings=BRISK if is_silent else {})) as run:
        run.await_rows((1, "a"), (2, "b"))
        database.execute(script)
        if isinstance(outcome, str):
            assert outcome in run.await_failure()
        else:
            run.await_rows(*outcome)


def test_the_slot_of_an_idle_table_moves_on(database):
    create(database)
    with Following(read(database, settings=BRISK), persistence_config=config("state")) as run:
        await_stream(database)
        database.execute("CREATE TABLE busy AS SELECT generate_series(1, 1000)")
        [(lsn,)] = database.query("SELECT pg_current_wal_lsn()")
        wait_until(lambda: slots(database, f"confirmed_flush_lsn >= '{lsn}'"))
    assert len(run.commits) == 1


def test_the_slot_is_not_confirmed_before_the_sinks_have_a_change(database):
    create(database)
    table = read(database)
    pw.io.postgres.write(table, database.settings, "log", init_mode="replace")
    with Following(table, persistence_config=config("state")), database.connect() as other:
        await_stream(database)
        with other.transaction():
            other.execute("LOCK log")
            with database.connect() as writer, writer.transaction():
                writer.execute("INSERT INTO t VALUES (3, 'c')")
                [(before_commit,)] = writer.execute("SELECT pg_current_wal_insert_lsn()")
            wait_until(lambda: database.query("SELECT FROM pg_locks WHERE relation = 'log'::regclass AND NOT granted"))
            assert slots(database, f"confirmed_flush_lsn <= '{before_commit}'")
        wait_until(lambda: slots(database, f"confirmed_flush_lsn > '{before_commit}'"))


def test_a_user_needs_only_the_rights_that_are_documented(database):
    create(database, then="CREATE ROLE plain LOGIN REPLICATION; GRANT SELECT ON t TO plain")
    database.execute("GRANT CREATE ON SCHEMA public TO plain")
    rule = Once("abandon", b"COMMIT\0", after=b"PGCOPY")
    with Proxy(database, rule) as proxy:
        table = read(database, settings={"user": "plain"})
        pw.io.postgres.write(table, proxy.settings | {"user": "plain"}, "log", init_mode="replace")
        with Following(table, persistence_config=config("state")) as run:
            await_stream(database)
            database.execute("DELETE FROM t WHERE k = 1")
            run.await_rows((2, "b"))
    assert rule.was_used
    assert database.query("SELECT k, diff FROM log ORDER BY time, k") == [(1, 1), (2, 1), (1, -1)]


def test_ctrl_c_ends_the_wait_for_a_new_slot_and_leaves_none(database):
    create(database)
    source = f"""
        import signal, thalweg as pw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        options = dict(publication_name="p", is_append_only=True)
        pw.io.null.write(pw.io.postgres.read({database.settings}, "t", pw.schema_from_types(k=int), **options))
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("state")))
    """
    with database.connect() as other, other.transaction():
        other.execute("INSERT INTO t VALUES (3, 'c')")
        with start_program(source) as program:
            wait_until(lambda: slots(database))
            program.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in program.communicate(timeout=60)[1]
    wait_until(lambda: slots(database) == [])


def test_a_stream_that_falls_silent_is_replaced(database):
    create(database)
    rule = Once("mute", b"unheard")
    with Proxy(database, rule) as proxy, Following(read(database, settings=proxy.settings | BRISK)) as run:
        run.await_rows((1, "a"), (2, "b"))
        database.execute("UPDATE t SET v = 'unheard' WHERE k = 1")
        run.await_rows((1, "unheard"), (2, "b"))
    assert rule.was_used


@pytest.mark.parametrize("is_persisted", [False, True])
@pytest.mark.parametrize("is_append_only", [False, True])
def test_the_server_may_restart(database, is_persisted, is_append_only, caplog):
    create(database)
    table = read(database, Keyless if is_append_only else Keyed, is_append_only=is_append_only)
    pw.io.postgres.write(table, database.settings, "log", init_mode="replace")
    with Following(table, persistence_config=config("state") if is_persisted else None) as run:
        await_stream(database)
        database.execute("INSERT INTO t VALUES (3, 'c')")
        database.server.stop(signal.SIGQUIT if is_append_only else signal.SIGINT)
        database.server.start()
        database.execute("INSERT INTO t VALUES (4, 'd')" + ("" if is_append_only else "; DELETE FROM t WHERE k = 1"))
        run.await_rows(*database.query("SELECT * FROM t"))
    changes = [(1, -1)] * (not is_append_only) + [(1, 1), (2, 1), (3, 1), (4, 1)]
    assert database.query("SELECT k, diff FROM log ORDER BY k, diff") == changes
    assert "read again" not in caplog.text


@pytest.mark.parametrize("mode", ["PERSISTING", "OPERATOR_PERSISTING"])
def test_a_persisted_run_goes_on_from_its_slot(database, mode, caplog):
    create(database, then="INSERT INTO t SELECT k, repeat('x', 1000) FROM generate_series(10, 2000) AS k")
    known = []
    for step in range(3):
        database.execute(f"UPDATE t SET v = 'passing' WHERE k = 1; UPDATE t SET k = k + 5000 WHERE k = {10 + step}")
        database.execute(f"UPDATE t SET v = 'step {step}' WHERE k = 1")
        table = read(database, settings={"password": "hunter2"})
        with Following(table, known, persistence_config=config("state", mode)) as run:
            run.await_rows(*(known := database.query("SELECT * FROM t")))
            await_stream(database)
            wait_until(lambda: list(Path("state").glob("checkpoint-*[0-9]")), "a checkpoint")
        assert [is_temporary for _, is_temporary in slots(database)] == [False]
    assert "read again" not in caplog.text
    assert not any(b"hunter2" in path.read_bytes() for path in Path("state").iterdir())


@pytest.mark.parametrize("mishap", ["dropped slot", "advanced slot", "new table"])
def test_a_run_whose_slot_is_of_no_use_reads_the_table_again(database, mishap, caplog):
    create(database)
    with Following(read(database), persistence_config=config("state")):
        await_stream(database)
    wait_until(lambda: not slots(database, "active"))
    [(slot, _)] = slots(database)
    database.execute("DELETE FROM t WHERE k = 1")
    database.execute(
        {
            "dropped slot": f"SELECT pg_drop_replication_slot('{slot}')",
            "advanced slot": f"SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())",
            "new table": """ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL);
                INSERT INTO t TABLE old; ALTER PUBLICATION p ADD TABLE t""",
        }[mishap]
    )
    with Following(read(database), [(1, "a"), (2, "b")], persistence_config=config("state")) as run:
        run.await_rows((2, "b"))
        await_stream(database)
    assert run.commits == [[(1, "a", -1)]]
    assert "was read again, since" in caplog.text
    assert slots(database) == [(slot, False)]


def test_a_pipeline_that_is_killed_while_it_catches_up_stays_exact(database):
    create(database)
    source = f"""
        import thalweg as pw

        class Row(pw.Schema):
            k: int = pw.column_definition(primary_key=True)
            v: str

        settings = {database.settings}
        table = pw.io.postgres.read(settings, "t", Row, publication_name="p", max_backlog_size=1)
        pw.io.postgres.write(table, settings, "log", init_mode="create_if_not_exists")
        snapshot = dict(output_table_type="snapshot", primary_key=[table.k])
        pw.io.postgres.write(table, settings, "now", init_mode="replace", **snapshot)
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("state")))
    """
    database.execute("CREATE TABLE log (k int8, v text, time int8, diff int2)")
    differences = "(TABLE t EXCEPT TABLE now) UNION ALL (TABLE now EXCEPT TABLE t)"
    for step in range(5):
        with database.connect() as connection:
            for k in range(10 + 100 * step, 110 + 100 * step):
                connection.execute(f"INSERT INTO t VALUES ({k}, 'new'); UPDATE t SET v = '{k}' WHERE k = {k // 2}")
        logged = database.query("SELECT count(*) FROM log")
        with start_program(source) as program:
            try:
                wait_until(lambda: database.query("SELECT count(*) FROM log") != logged)  # noqa: B023
                if step == 4:
                    wait_until(lambda: not database.query(differences))
                    wait_until(lambda: database.query("SELECT FROM log WHERE k = 509"))
            finally:
                program.kill()
    net = "SELECT k, v, sum(diff) FROM log GROUP BY k, v HAVING sum(diff) <> 0 ORDER BY k"
    assert database.query(net) == database.query("SELECT k, v, 1 FROM t ORDER BY k")
    wait_until(lambda: [is_temporary for _, is_temporary in slots(database)] in ([], [False]))


def test_the_example_keeps_its_totals(database):
    example = Path(__file__).parents[2] / "examples/postgres_to_postgres"
    database.execute((example / "shop.sql").read_text())
    names = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "dbname": "PGDATABASE"}
    variables = {names[keyword]: str(value) for keyword, value in database.settings.items()}
    expected = (
        "SELECT name, count(*), sum(cents) FROM orders JOIN customers ON code = customer GROUP BY name ORDER BY name"
    )
    with subprocess.Popen([sys.executable, example / "totals.py"], env=os.environ | variables) as program:
        try:
            wait_until(lambda: database.query("SELECT FROM pg_tables WHERE tablename = 'totals'"))
            for change in [
                "SELECT",
                "UPDATE orders SET customer = 2 WHERE number = 1; UPDATE customers SET name = upper(name)",
            ]:
                database.execute(change)
                wait_until(lambda: database.query("TABLE totals ORDER BY name") == database.query(expected))
        finally:
            program.kill()


def test_a_row_that_does_not_fit_can_be_rejected(database):
    create(database, then="INSERT INTO t VALUES (3, NULL)")
    assert outcome(read(database, mode="static"), "reason", "column") == ([(1, "a"), (2, "b")], [("malformed", "v")])
