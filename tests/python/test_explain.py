"""`pw.explain` and `Run.explain`, and through the latter the findings that every display shows."""

import logging
import os
import socket
import threading
import time

import pytest

import thalweg as pw
from helpers import T, follow, here, output_of, rows
from servers import wait_until
from thalweg._monitoring import findings, observer, units

pytestmark = pytest.mark.usefixtures("in_fresh_folder")


def input_of(**types):
    return pw.io.python.input(pw.schema_from_types(**types))


def marks(run):
    """The findings: "!!" starts a warning, and "->" a note."""
    return [line.strip() for line in run.explain().splitlines() if line.strip().startswith(("!!", "->"))]


def figures(run, kind):
    lines = run.explain().splitlines()
    return next(lines[number + 1].strip() for number, line in enumerate(lines) if line.split()[1] == kind)


def short(origin):
    return os.path.basename(origin)


def counted_windows(events, behavior):
    windows = events.windowby(events.t, window=pw.temporal.tumbling(10), behavior=behavior)
    return windows.reduce(n=pw.reducers.count()), short(here())


def test_explain_gives_kind_columns_changes_state_and_line():
    orders = pw.io.csv.read("orders", schema=pw.schema_from_types(account=str, price=int, note=str))
    totals, line = orders.groupby(orders.account).reduce(total=pw.reducers.sum(orders.price)), here()
    source, *rest = pw.explain(totals).splitlines()
    assert "source" in source and "account, price" in source and "note" not in source
    (group,) = [each for each in rest if " group " in each]
    assert "retracts" in group and "grows with the distinct account" in group and group.endswith(line)


def test_explain_covers_the_declared_sinks_and_leaves_them_to_a_run(tmp_path):
    class Numbers(pw.io.python.ConnectorSubject):
        def run(self):
            self.next(a=1)

    with pytest.raises(ValueError, match="nothing to explain"):
        pw.explain()
    (tmp_path / "out.csv").write_text("earlier")
    numbers = pw.io.python.read(Numbers(), schema=pw.schema_from_types(a=int))
    pw.io.csv.write(numbers, "out.csv")
    changes = follow(numbers.select(b=pw.apply_with_type(str, str, numbers.a)))
    assert pw.explain().count(" sink ") == 2
    assert (tmp_path / "out.csv").read_text() == "earlier" and not changes
    pw.run()
    assert [row for row, _, _ in changes] == [("1",)]


def test_explain_opens_nothing(tmp_path):
    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def later(a: int) -> int:
        return a

    with socket.create_server(("127.0.0.1", 0)) as server:
        port, schema = server.getsockname()[1], pw.schema_from_types(a=int)
        address = f"127.0.0.1:{port}"
        database = {"host": "127.0.0.1", "port": port, "dbname": "d"}
        brokers = {"bootstrap.servers": address, "group.id": "g"}
        keys = {"access_key": "k", "secret_access_key": "s", "region": "r"}
        bucket = pw.io.s3.AwsS3Settings(bucket_name="b", endpoint=f"http://{address}", **keys)
        tables = [
            pw.io.kafka.read(brokers, "t", schema=schema, format="json"),
            pw.io.postgres.read(database, "t", schema, mode="static"),
            pw.io.nats.read(f"nats://{address}", "t", schema=schema, format="json"),
            pw.io.mqtt.read(f"mqtt://{address}?client_id=c", "t", schema=schema, format="json"),
            pw.io.s3.read("t", "csv", aws_s3_settings=bucket, schema=schema),
            pw.io.http.read(f"http://{address}", schema=schema),
            pw.io.http.rest_connector(
                webserver=pw.io.http.PathwayWebserver("127.0.0.1", port), schema=schema, delete_completed_queries=False
            )[0],
            pw.io.deltalake.read("s3://b/t", schema, mode="static", s3_connection_settings=bucket),
            pw.io.sqlite.read("in.db", "t", schema),
            input_of(a=int),
        ]
        table = pw.Table.concat_reindex(*tables).select(a=later(pw.this.a)).await_futures()
        pw.io.kafka.write(table, brokers, "t")
        pw.io.postgres.write(table, database, "t")
        pw.io.nats.write(table, f"nats://{address}", "t")
        pw.io.http.write(table, f"http://{address}")
        pw.io.deltalake.write(table, "s3://b/u", s3_connection_settings=bucket)
        pw.io.sqlite.write(table, "out.db", "t")
        pw.io.jsonlines.write(table, "out.jsonl")
        threads = set(threading.enumerate())
        assert pw.explain().count(" source ") == len(tables) + 1
        assert set(threading.enumerate()) <= threads and not list(tmp_path.iterdir())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_explain_leaves_a_running_pipeline_alone():
    may_end = threading.Event()

    class Numbers(pw.io.python.ConnectorSubject):
        def run(self):
            may_end.wait()
            self.next(a=1)

    numbers = pw.io.python.read(Numbers(), schema=pw.schema_from_types(a=int))
    pw.io.csv.write(numbers, "out.csv")
    with pw.start(numbers) as run:
        pw.io.csv.write(numbers, "out.csv")
        assert " sink " in pw.explain()
        may_end.set()
        wait_until(lambda: run.status == "finished")
        assert run.read(numbers).rows() == [{"a": 1}]


def test_figures_outlast_the_run_and_a_healthy_one_has_no_findings():
    orders, prices = input_of(item=str), input_of(item=str, price=int)
    priced = orders.join(prices, orders.item == prices.item).select(prices.item, prices.price)
    totals = priced.groupby(priced.item).reduce(total=pw.reducers.sum(pw.apply_with_type(abs, int, priced.price)))
    nothing = totals.filter(totals.total < 0)
    pw.io.null.write(totals.difference(nothing).update_rows(nothing))  # Their joins match nothing.
    pw.io.null.write(pw.rejected_rows())
    with pw.start() as run:
        run.step({prices: [{"item": "tea", "price": 2}]})
        run.step({orders: [{"item": "tea"}, {"item": "jam"}]})
        run.step({orders: [{"item": "tea"}]})
    assert figures(run, "join").startswith("4 in, +2 -0 out, unmatched 1 left and 1 right, state ")
    assert figures(run, "group").startswith("2 in, +2 -1 out")
    assert marks(run) == []


@pytest.mark.parametrize("how", [pw.JoinMode.INNER, pw.JoinMode.LEFT])
def test_a_join_that_matches_nothing(how):
    orders, prices = input_of(item=str), input_of(item=str, price=int)
    priced, line = orders.join(prices, orders.item == prices.item, how=how).select(prices.price), short(here())
    with pw.start(priced) as run:
        run.step({orders: [{"item": "tea"}, {"item": "jam"}], prices: [{"item": "TEA", "price": 1}]})
        (mark,) = marks(run)
        assert mark.startswith(f"!! The join at {line} has matched nothing, of 2 rows on the left and 1 on the right")
        run.step({prices: [{"item": "tea", "price": 1}]})
        assert marks(run) == []


def test_only_the_first_step_with_no_output_is_marked():
    orders, line = pw.io.python.input(pw.schema_from_types(price=int), name="orders"), short(here())
    large, filter_line = orders.filter(orders.price > 100), short(here())
    paired = large.join(orders.copy(), pw.left.price == pw.right.price).select(pw.left.price)
    with pw.start(paired.groupby(paired.price).reduce(n=pw.reducers.count())) as run:
        run.wait()
        assert marks(run) == [f"-> The source orders at {line} has given no rows."]
        run.step({orders: [{"price": 1}]})
        assert marks(run) == [f"-> The filter at {filter_line} has had 1 row and has no output."]


def test_a_source_whose_every_record_is_rejected(tmp_path):
    (tmp_path / "in.csv").write_text("a\nx\ny\n")
    table, line = pw.io.csv.read("in.csv", schema=pw.schema_from_types(a=int), mode="static"), short(here())
    with pw.start(table, bad_rows="reject") as run:
        run.wait()
        assert marks(run) == [f"!! The source in.csv at {line} has no output: it has rejected 2 rows."]


def test_a_stuck_watermark(monkeypatch):
    events = input_of(t=int)
    counts, line = counted_windows(events, pw.temporal.exactly_once_behavior())
    with pw.start(counts) as run:
        run.step({events: [{"t": 4}]})
        (mark,) = marks(run)
        assert mark.startswith(f"-> The window at {line} has had 1 row") and mark.endswith("of t to go from 4 to 10.")
        run.step({events: [{"t": 12}]})
        assert marks(run) == []

        for module, names in [(findings, "STILL STUCK"), (observer, "POINT")]:
            for name in names.split():
                monkeypatch.setattr(module, f"{name}_SECONDS", 0)
        (mark,) = marks(run)
        assert mark.startswith(f"-> The window at {line} has a stuck watermark: t has stayed at 12 for ")

        monkeypatch.setattr(observer, "FINDING_SECONDS", 1e-3)
        time.sleep(0.002)
        run.step({events: [{"t": 11}]})
        (mark,) = marks(run)
        assert mark.startswith("!!") and mark.endswith("rows keep coming, and results are held until it reaches 20.")


def test_a_watermark_of_dates_is_shown_without_importing_pandas(tmp_path):
    (tmp_path / "in.csv").write_text("t\n2024-05-01T10:20:00\n")
    text = output_of("""
        import datetime, sys
        import thalweg as pw
        events = pw.io.csv.read("in.csv", schema=pw.schema_from_types(t=pw.DateTimeNaive))
        hourly, once = pw.temporal.tumbling(datetime.timedelta(hours=1)), pw.temporal.exactly_once_behavior()
        with pw.start(events.windowby(events.t, window=hourly, behavior=once).reduce(n=pw.reducers.count())) as run:
            run.wait()
            print(run.explain(), "pandas" in sys.modules)
    """)
    assert "watermark t = 2024-05-01T10:20:00, results held until 2024-05-01T11:00:00" in text
    assert text.endswith("False\n")


def test_a_watermark_that_has_run_away():
    events = input_of(t=int)
    counts, line = counted_windows(events, pw.temporal.common_behavior(cutoff=5))
    with pw.start(counts) as run:
        run.step({events: [{"t": 1}, {"t": 1_000_000}]})
        assert marks(run) == []
        run.step({events: [{"t": t} for t in range(20)]})
        (mark,) = marks(run)
    assert mark.startswith(f"!! The window at {line} has dropped 20 of its last 22 rows as late")
    assert "t has reached 1000000" in mark


def test_a_slow_udf(monkeypatch):
    @pw.udf
    def geocode(a: int) -> int:
        time.sleep(0.05)
        return a

    @pw.udf
    def quick(a: int) -> int:
        return a

    monkeypatch.setattr(findings, "SLOW_SECONDS", 0.1)
    numbers = input_of(a=int)
    some = numbers.select(a=quick(numbers.a)).filter(pw.this.a > 0)
    located, line = some.select(b=geocode(some.a)), short(here())
    with pw.start(located) as run:
        run.step({numbers: [{"a": a} for a in range(5)]})
        (mark,) = marks(run)
    assert f"The UDF geocode at {line} is slow: " in mark and "for 4 rows" in mark


def test_the_fully_async_calls_of_a_line_are_one_step():
    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def later(a: int) -> int:
        return a

    numbers = input_of(a=int)
    with pw.start(numbers.select(b=later(numbers.a), c=later(later(numbers.a)))) as run:
        steps = run._driver.monitor.observer().look().steps
    assert [step.kind for step in steps if step.kind in ("source", "udf", "sink")] == ["source", "udf", "sink"]
    assert all(input < step.number for step in steps for input in step.inputs)


def test_lines_are_named_in_a_run_with_an_error_log():
    numbers = input_of(a=int)
    none, line = numbers.filter(numbers.a > 9), short(here())
    pw.io.null.write(pw.global_error_log())
    with pw.start(none, terminate_on_error=False) as run:
        run.step({numbers: [{"a": 1}]})
        assert marks(run) == [f"-> The filter at {line} has had 1 row and has no output."]
        assert "at operator" not in run.explain()


def test_a_run_warns_of_an_output_that_a_join_has_left_empty(caplog):
    left, right = T("k\n1"), T("k\n2")
    pairs, line = left.join(right, left.k == right.k).select(left.k), short(here())
    assert rows(pairs) == [] and not caplog.records
    pw.io.csv.write(pairs, "out.csv")
    pw.run()
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert f"The join at {line} has matched nothing" in caplog.text


def test_a_run_says_nothing_of_other_empty_outputs(caplog):
    left, right = T("k\n1"), T("k\n2")
    pw.io.null.write(left.filter(left.k > 1))
    pw.io.null.write(left.join(right.filter(right.k > 2), pw.left.k == pw.right.k).select(left.k))
    pw.io.null.write(left.intersect(right.with_id_from(right.k, 0)))
    pw.run()
    assert not caplog.records


def test_units():
    assert [units.short(each) for each in (0, 0.254, 999, 999.7, 12_345, 4.56e6)] == [
        *("0", "0.25", "999", "1k", "12.3k", "4.56M")
    ]
    assert [units.duration(each) for each in (0.0000123, 0.9999, 59.99, 3725)] == [
        *("12.3 µs", "1 s", "1 min 0 s", "1 h 2 min")
    ]
    assert [units.size(each) for each in (10, 1536, 2**30)] == ["10 B", "1.5 KiB", "1 GiB"]
