"""Kafka, on librdkafka's mock cluster. tests/c/kafka has the transactions, which that does not model."""

import json
import logging
import signal
import threading

import pytest
from confluent_kafka import KafkaError

import kafka_cluster
import thalweg as pw
from every_type import EveryType, assert_has_every_type, every_type
from helpers import T, follow, here, ids, rows, start_program
from kafka_cluster import Cluster
from restarts import Number, config, news
from servers import free_port, wait_until
from streaming import following, run_until
from thalweg.internals.parse_graph import G

PRODUCE, FETCH = 0, 1
# The mock waits for a second less than this after a member has left.
QUICK_TO_REJOIN = {"session_timeout_ms": 1200, "heartbeat_interval_ms": 100}

cluster = kafka_cluster.cluster


def numbered(*numbers):
    return [b'{"n": %d}' % n for n in numbers]


def static(cluster, topic, **options):
    return pw.io.kafka.read(cluster.settings(), topic, mode="static", **options)


def stream(settings, topic, **options):
    return pw.io.kafka.read(settings, topic, format="json", schema=Number, **options)


def written(cluster, table, **options):
    topic = cluster.topic()
    pw.io.kafka.write(table, cluster.settings(), topic, **options)
    pw.run()
    G.clear()
    return topic


# Reading


def test_every_type_makes_the_round_trip(cluster):
    topic = written(cluster, every_type())
    assert_has_every_type(static(cluster, topic, format="json", schema=EveryType))


def test_raw_and_plaintext_give_the_key_and_the_payload(cluster):
    topic = cluster.topic({"value": b" a\n", "key": b" k "}, {"value": None, "key": b"gone"}, b"b", b"")
    assert rows(static(cluster, topic)) == [(None, b""), (None, b"b"), (b" k ", b" a\n"), (b"gone", None)]
    texts = static(cluster, topic, format="plaintext")
    assert rows(texts) == [("gone", None), ("k", "a"), (None, ""), (None, "b")]
    assert texts.typehints() == {"key": str, "data": str}
    assert rows(texts.filter(texts.data.is_not_none()).select(size=pw.this.data.str.len())) == [(0,), (1,), (1,)]


def test_ids_are_those_that_pathway_gives(cluster):
    topic = cluster.topic({"value": b"a", "key": b" k "}, b"b", b"c", name="topic-0")
    by_offset = "^92K3GZ2CM79JTG0M1BYETNTD0R"
    assert {"^EDMEMM6MSAT7HSZC4ST4FH2RXM", by_offset} < set(ids(static(cluster, topic)))
    assert {"^FPSEKTTXK73GGNNFMX1E0BGB4R", by_offset} < set(ids(static(cluster, topic, format="plaintext")))
    assert {"^NXX322Y53QYM4B9ZBRRAB5P304", by_offset} < set(ids(static(cluster, topic, autogenerate_key=True)))


def test_a_key_that_comes_twice_is_an_error_unless_ids_are_generated(cluster):
    topic = cluster.topic({"value": b"a", "key": b"k"}, {"value": b"b", "key": b"k"})
    with pytest.raises(KeyError, match=f"{topic}.*autogenerate_key"):
        rows(static(cluster, topic))
    assert rows(static(cluster, topic, autogenerate_key=True)) == [(b"k", b"a"), (b"k", b"b")]


def test_json_takes_columns_from_pointers_and_keys(cluster):
    class Order(pw.Schema):
        account: str = pw.column_definition(source_component="key", default_value="nobody")
        price: float

    topic = cluster.topic(
        {"key": b'{"account": "a"}', "value": b'\xef\xbb\xbf{\r\n  "item": {"price": 1}\r\n}\r\n'},
        {"key": b'{"account": "a"}', "value": None},
        b'{"item": {"price": 2.5}}',
    )
    orders = static(cluster, topic, format="json", schema=Order, json_field_paths={"price": "/item/price"})
    assert rows(orders) == [("a", 1.0), ("nobody", 2.5)]


def test_metadata(cluster):
    topic = cluster.topic(partitions=2)
    cluster.send(topic, *numbered(1), partition=1, timestamp=1234, headers=[('a"', b"x"), ("b", None)])
    ((metadata, n),) = rows(static(cluster, topic, format="json", schema=Number, with_metadata=True))
    headers = [['a"', "eA=="], ["b", None]]
    assert (n, metadata.value) == (
        1,
        {"timestamp_millis": 1234, "topic": topic, "partition": 1, "offset": 0, "headers": headers},
    )


@pytest.mark.parametrize(
    ("payload", "options", "cause"),
    [
        (b'{"n": "x"}', {"format": "json", "schema": Number}, 'field "n"'),
        (b'{"n": 1} {"n": 2}', {"format": "json", "schema": Number}, "bad JSON"),
        (b"\xff", {"format": "plaintext"}, "not UTF-8"),
    ],
)
def test_a_bad_message_is_named_by_its_offset(cluster, payload, options, cause):
    topic = cluster.topic(*numbered(1), payload, *numbered(3))
    with pytest.raises(ValueError, match=f"topic '{topic}', partition 0, offset 1: .*{cause}"):
        rows(static(cluster, topic, **options))
    assert len(rows(static(cluster, topic, **options).remove_errors(), terminate_on_error=False)) == 2


def test_a_static_read_takes_all_partitions_whatever_its_group_has_read(cluster):
    topic = cluster.topic(partitions=5)
    for partition in range(4):
        cluster.send(topic, *numbered(*range(partition, 50000, 4)), partition=partition)
    settings = cluster.settings(auto_offset_reset="latest")
    table = stream(settings, topic, mode="static")
    for _ in range(2):
        assert rows(table.reduce(count=pw.reducers.count(), sum=pw.reducers.sum(table.n))) == [
            (50000, sum(range(50000)))
        ]
    assert cluster.committed(settings, topic) < 0


def test_a_static_read_of_nothing_ends(cluster):
    assert rows(static(cluster, cluster.topic(partitions=3))) == []
    assert rows(static(cluster, cluster.topic(b"old"), start_from_timestamp_ms=2**62)) == []


def test_the_backlog_bounds_each_commit(cluster):
    changes = follow(
        stream(cluster.settings(), cluster.topic(*numbered(*range(10))), mode="static", max_backlog_size=4)
    )
    pw.run()
    times = [time for _, time, _ in changes]
    assert [times.count(time) for time in sorted(set(times))] == [4, 4, 2]


def test_a_static_read_that_loses_its_broker_fails(cluster, monkeypatch):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "1")
    topic = cluster.topic(b"a")
    cluster.fail_requests(FETCH, *[KafkaError._TRANSPORT] * 1000)
    with pytest.raises(OSError, match=f"{topic}.* not read to the end"):
        rows(static(cluster, topic))


def test_a_stream_goes_on_from_its_groups_offsets(cluster):
    settings, topic = cluster.settings(**QUICK_TO_REJOIN), cluster.topic(*numbered(1, 2))
    with following(stream(settings, topic)) as seen:
        seen.wait_for((1,), (2,))
        cluster.send(topic, *numbered(3))
        seen.wait_for((1,), (2,), (3,))
    assert cluster.committed(settings, topic) == 3
    cluster.send(topic, *numbered(4))
    with following(stream(settings, topic)) as seen:
        seen.wait_for((4,))


def test_a_group_is_not_told_of_rows_that_no_sink_took(cluster):
    settings, topic = cluster.settings(), cluster.topic(*numbered(1))
    run_until(stream(settings, topic), 1)
    assert cluster.committed(settings, topic) < 0


def test_reading_only_new_messages_misses_none_that_come_while_the_group_is_joined(cluster):
    topic = cluster.topic(*numbered(1))
    with following(
        pw.io.kafka.simple_read(cluster.address, topic, read_only_new=True, format="json", schema=Number)
    ) as seen:
        cluster.send(topic, *numbered(2))
        seen.wait_for((2,))


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_a_stream_outlives_its_brokers_restart(cluster, strategy, caplog):
    topic = cluster.topic(*numbered(1), partitions=2)
    with following(stream(cluster.settings(partition_assignment_strategy=strategy), topic)) as seen:
        seen.wait_for((1,))
        cluster.set_down()
        wait_until(lambda: "Trying again" in caplog.text)
        cluster.set_up()
        cluster.send(topic, *numbered(2, 3))
        seen.wait_for((1,), (2,), (3,))


def test_before_a_watermark_a_backlog_of_several_partitions_is_not_late(cluster):
    topic = cluster.topic(partitions=3)
    for partition in range(3):
        cluster.send(topic, *numbered(*range(20000)), partition=partition)
    table = stream(cluster.settings(), topic)
    windows = table.windowby(
        table.n, window=pw.temporal.tumbling(10000), behavior=pw.temporal.common_behavior(cutoff=0)
    )
    with following(windows.reduce(count=pw.reducers.count())) as seen:
        seen.wait_for((30000,), (30000,))


# Persistence


def test_a_static_read_resumes(cluster, tmp_path):
    topic = cluster.topic(*numbered(1), partitions=2)
    assert news(stream(cluster.settings(), topic, mode="static"), config(tmp_path)) == [(1, 1)]
    cluster.send(topic, *numbered(2), partition=0)
    cluster.send(topic, *numbered(3), partition=1)
    assert news(stream(cluster.settings(), topic, mode="static"), config(tmp_path)) == [(2, 1), (3, 1)]


def test_stored_offsets_count_although_the_group_is_ahead_or_nothing_was_read(cluster, tmp_path):
    settings, topic = cluster.settings(auto_offset_reset="latest"), cluster.topic(*numbered(0))
    with following(stream(cluster.settings(auto_offset_reset="latest"), topic), persistence_config=config(tmp_path)):
        pass
    cluster.send(topic, *numbered(1, 2))
    cluster.commit(settings, topic, 3)
    with following(stream(settings, topic), persistence_config=config(tmp_path)) as seen:
        seen.wait_for((1,), (2,))


def test_a_topic_that_is_not_the_stored_one_is_refused(cluster, tmp_path):
    news(stream(cluster.settings(), cluster.topic(*numbered(1), name="a"), mode="static", name="s"), config(tmp_path))
    with pytest.raises(OSError, match="those of topic 'a'"):
        news(stream(cluster.settings(), cluster.topic(), mode="static", name="s"), config(tmp_path))
    with Cluster() as other, pytest.raises(OSError, match="made anew"):
        news(stream(other.settings(), other.topic(name="a"), mode="static", name="s"), config(tmp_path))


def test_messages_that_were_deleted_unread_are_reported(cluster, tmp_path):
    topic = cluster.topic(b"first")
    news(static(cluster, topic), config(tmp_path))
    for _ in range(12):  # The mock keeps 5 MB.
        cluster.send(topic, bytes(900000))
    with pytest.raises(ValueError, match=r"offsets 1 to \d+ .* deleted before they were read"):
        news(static(cluster, topic), config(tmp_path))


def test_a_killed_pipeline_counts_each_message_once(cluster, tmp_path):
    source, target, log = cluster.topic(partitions=2), cluster.topic(), tmp_path / "log.jsonl"
    program = """
        import thalweg as pw
        table = pw.io.kafka.read(%r, %r, format="json", schema=pw.schema_from_types(n=int))
        pw.io.jsonlines.write(table, %r)
        pw.io.kafka.write(table, %r, %r)
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem(%r)))
    """
    for round in range(3):
        with start_program(
            program % (cluster.settings(), source, str(log), cluster.settings(), target, str(tmp_path / "state"))
        ) as process:
            try:
                for n in range(100 * round, 100 * round + 100, 10):
                    cluster.send(source, *numbered(*range(n, n + 10)))
                    wait_until(lambda n=n: log.exists() and log.read_text().count("\n") >= n - 20)
                if round == 2:
                    wait_until(lambda: len({m.value() for m in cluster.messages(target)}) >= 300)
            finally:
                process.kill()
    lines = log.read_text().splitlines()
    assert sorted(json.loads(line)["n"] for line in lines) == list(range(300))
    # The mock shows aborted messages, but those are copies, with the same time.
    assert {message.value().decode() for message in cluster.messages(target)} == set(lines)


# Writing


def test_each_change_is_a_message_with_headers(cluster):
    table = T("""
        id | k | n    | f   | __time__ | __diff__
        1  | a | None | 1.5 | 2        | 1
        1  | a | None | 1.5 | 4        | -1
    """).with_columns(b=b"\xff", yes=True)
    topic = written(cluster, table, key=table.k, headers=[table.n, table.f, table.b, table.yes])
    added, retracted = cluster.messages(topic)
    assert (added.key(), added.value()) == (b"a", b'{"k":"a","n":null,"f":1.5,"b":"/w==","yes":true,"diff":1,"time":2}')
    own = [("pathway_time", b"4"), ("pathway_diff", b"-1")]
    assert retracted.headers() == [*own, ("n", None), ("f", b"1.5"), ("b", b"\xff"), ("yes", b"True")]


def test_dsv_quotes_every_value_and_starts_with_the_names(cluster):
    table = pw.debug.table_from_rows(pw.schema_from_types(s=str, n=int | None, e=str), [('a";,\n', None, "")])
    messages = cluster.messages(written(cluster, table, format="dsv", delimiter=";"))
    assert [message.value() for message in messages] == [b'"s";"n";"e";"time";"diff"', b'"a"";,\n";;"";"0";"1"']
    assert messages[1].key() == bytes.fromhex("e869d8fbd027a806ad2006c48ed4ba27")  # The row's id.


def test_a_column_can_hold_the_topic_and_none_is_a_tombstone(cluster):
    first, second = cluster.topic(), cluster.topic()
    table = pw.debug.table_from_rows(
        pw.schema_from_types(target=str, text=str | None), [(first, "b"), (second, None), (first, "a")]
    )
    pw.io.redpanda.write(
        table, cluster.settings(), table.target, format="plaintext", value=table.text, sort_by=[table.text]
    )
    pw.run()
    assert [[message.value() for message in cluster.messages(topic)] for topic in (first, second)] == [
        [b"a", b"b"],
        [None],
    ]


class Stepped(pw.io.python.ConnectorSubject):
    """Calls `between` after its first row."""

    def __init__(self, between):
        super().__init__()
        self.between = between

    def run(self):
        for n in range(3):
            self.next(n=n)
            self.commit()
            if n == 0:
                self.between()


@pytest.mark.parametrize("is_persisted", [False, True])
def test_a_writer_outlives_its_brokers_restart(cluster, tmp_path, caplog, is_persisted):
    topic = cluster.topic()
    restart = threading.Thread(target=lambda: (wait_until(lambda: "Trying again" in caplog.text), cluster.set_up()))
    subject = Stepped(lambda: (wait_until(lambda: cluster.messages(topic)), cluster.set_down(), restart.start()))
    pw.io.kafka.write(pw.io.python.read(subject, schema=Number), cluster.settings(), topic)
    pw.run(persistence_config=config(tmp_path) if is_persisted else None)
    restart.join()
    assert [json.loads(message.value())["n"] for message in cluster.messages(topic)] == [0, 1, 2]


def test_a_writer_that_loses_its_broker_fails_the_run(cluster, monkeypatch):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "1")
    pw.io.kafka.write(pw.io.python.read(Stepped(cluster.set_down), schema=Number), cluster.settings(), cluster.topic())
    with pytest.raises(OSError, match="was not delivered"):
        pw.run()


def test_a_message_that_is_refused_fails_the_run(cluster):
    with pytest.raises(OSError, match=r"2000000 bytes .* too large"):
        written(cluster, T("n\n1").select(data=bytes(2000000)), format="raw")
    G.clear()
    cluster.fail_requests(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    with pytest.raises(OSError, match="authorization failed"):
        written(cluster, T("n\n1"))


# The start of a run


@pytest.mark.parametrize(
    "connect", [lambda s: pw.io.null.write(pw.io.kafka.read(s, "t")), lambda s: pw.io.kafka.write(T("n\n1"), s, "t")]
)
def test_a_wrong_address_is_named_and_the_password_is_not(connect, monkeypatch, caplog, capfd):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "0")
    address = f"127.0.0.1:{free_port()}"
    login = {
        "security.protocol": "sasl_plaintext",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "u",
        "sasl.password": "hunter2",
    }
    connect({"bootstrap.servers": address, "group.id": "g", **login})
    with caplog.at_level(logging.DEBUG), pytest.raises(OSError, match=f"topic 't' at {address}: .*refused") as raised:
        pw.run()
    assert "hunter2" not in f"{raised.value}{caplog.text}{capfd.readouterr()}"


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (KafkaError.UNKNOWN_TOPIC_OR_PART, "no such topic"),
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "authorization failed"),
    ],
)
def test_a_wrong_topic_is_named(cluster, monkeypatch, error, cause):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "1")
    cluster.fail_topic("wrong", error)
    table, line = pw.io.kafka.read(cluster.settings(), "wrong", mode="static"), here()
    with pytest.raises(OSError, match=f"'wrong' .*{cause}") as raised:
        rows(table)
    assert line in f"{raised.value}{getattr(raised.value, '__notes__', '')}"


def test_ctrl_c_ends_the_wait_for_a_broker():
    program = f"""
        import logging, signal, sys, thalweg as pw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        logging.basicConfig(stream=sys.stdout)
        pw.io.null.write(pw.io.kafka.simple_read("127.0.0.1:{free_port()}", "t"))
        pw.run()
    """
    with start_program(program) as process:
        assert "Trying again" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")


SETTINGS = {"bootstrap.servers": "127.0.0.1:1", "group.id": "g"}


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda t: pw.io.kafka.read({"group.id": "g"}, "t"), ValueError, "bootstrap.servers"),
        (lambda t: pw.io.kafka.read({"bootstrap.servers": "a"}, "t"), ValueError, "group.id"),
        (lambda t: pw.io.kafka.read(SETTINGS), ValueError, "which topic"),
        (lambda t: pw.io.kafka.read(SETTINGS, "^t"), ValueError, "not the name"),
        (lambda t: pw.io.kafka.read(SETTINGS, "t", format="json"), ValueError, "needs a schema"),
        (lambda t: pw.io.kafka.read(SETTINGS, "t", schema=Number), ValueError, "does not apply"),
        (lambda t: pw.io.kafka.read(SETTINGS, "t", formt="json"), TypeError, "formt"),
        (lambda t: stream(SETTINGS, "t", autogenerate_key=True), ValueError, "autogenerate_key"),
        (lambda t: rows(stream(SETTINGS | {"lingr.ms": 1}, "t", mode="static")), ValueError, "lingr.ms"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, "t", format="raw"), ValueError, "Say which"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, "t", format="raw", value=t.n), ValueError, "str or bytes"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, t.n), ValueError, "str or bytes"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, "t", headers=[t.n, t.n]), ValueError, "twice"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, "t", headers=[t.pathway_time]), ValueError, "already"),
        (lambda t: pw.io.kafka.write(t.select(time=t.n), SETTINGS, "t"), ValueError, "rename"),
        (lambda t: pw.io.kafka.write(t, SETTINGS, "t", subject="s"), ValueError, "both"),
    ],
)
def test_mistakes(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake(T("n | pathway_time\n1 | 2"))
