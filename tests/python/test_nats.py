import json
import os
import random

import pytest

import thalweg as pw
from helpers import T, follow, table_of
from live_runs import Feed, await_count, failure_of_run, first_cells, killed_afterwards, numbers_in, visit
from queue_servers import Nats, Relay, as_json
from restarts import Number, config, contents
from servers import free_port, wait_until
from thalweg.io.nats import _connection, _subscribers
from thalweg.io.nats._progress import Progress

JSON = {"format": "json", "schema": Number}
SOON_NS = 200_000_000


@pytest.fixture
def server(tmp_path):
    with Nats(tmp_path) as server:
        yield server


def stream_of(kind, server):
    """The options that read it."""
    options = server.add_stream("s", retention="limits" if kind == "given" else kind)
    return options | (server.add_consumer("s", "mine", ack_wait=SOON_NS) if kind == "given" else {})


# Reading


@pytest.mark.parametrize("kind", ["limits", "workqueue", "given"])
def test_a_killed_pipeline_reads_each_message_once(server, tmp_path, kind):
    output, count = tmp_path / "out.csv", 6000
    program = f"""
        import thalweg as pw
        from thalweg.io.nats import _subscribers
        _subscribers.ACK_WAIT_S = 0.2
        options = {stream_of(kind, server)} | dict(format="json", schema=pw.schema_from_types(n=int))
        pw.io.csv.write(pw.io.nats.read("{server.uri}", "s.a", max_backlog_size=50, **options), "{output}")
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("{tmp_path}/state")))
    """
    server.publish("s.a", as_json(range(count)))
    for least in (500, 3000, count):
        with killed_afterwards(program) as wait_for:
            wait_for(lambda least=least: len(set(numbers_in(output))) >= least)
            if least == count and kind != "limits":
                wait_for(lambda: not server.consumers("s")[0]["num_ack_pending"])
    assert sorted(numbers_in(output)) == list(range(count))


@pytest.mark.parametrize("kind", ["limits", "interest", "given"])
@pytest.mark.parametrize("loses", ["deliveries", "acknowledgements"])
def test_what_goes_astray_is_read_once(server, monkeypatch, kind, loses):
    monkeypatch.setattr(_subscribers, "ACK_WAIT_S", SOON_NS / 1e9)
    with Relay(server) as relay:
        changes = follow(pw.io.nats.read(relay.uri, "s.a", **stream_of(kind, server), **JSON))

        def client():
            server.publish("s.a", as_json([1]))
            await_count(changes, 1)
            relay.mute_server() if loses == "deliveries" else relay.mute_clients()
            server.publish("s.a", as_json([2, 3]))
            relay.cut(b'{"n": 3}') if loses == "deliveries" else (await_count(changes, 3), relay.cut())
            server.publish("s.a", as_json([4]))
            await_count(changes, 4)
            wait_until(lambda: not server.consumers("s")[0]["num_ack_pending"])

        visit(client)
    assert sorted(first_cells(changes)) == [1, 2, 3, 4]
    assert [consumer["name"] for consumer in server.consumers("s")] == ["mine"] * (kind == "given")


def test_nothing_is_acknowledged_before_its_commit_is_published(server):
    def on_change(key, row, time, is_addition):
        if row["n"] == 2:
            raise ZeroDivisionError
        server.publish("s.a", as_json([2]))

    pw.io.subscribe(pw.io.nats.read(server.uri, "s.a", **stream_of("workqueue", server), **JSON), on_change)
    server.publish("s.a", as_json([1]))
    failure_of_run(ZeroDivisionError)
    assert server.ask("STREAM.INFO.s")["state"]["first_seq"] == 2


def test_a_run_that_ends_leaves_nothing_that_it_published_in_a_work_queue(server):
    def on_change(key, row, time, is_addition):
        if row["n"] < 0:
            raise ZeroDivisionError
        seen.append(row["n"])

    def on_time_end(time):
        if len(seen) == count:
            server.publish("s.a", as_json([-1]))

    seen, count = [], 8000
    numbers = pw.io.nats.read(server.uri, "s.a", **stream_of("workqueue", server), **JSON)
    pw.io.subscribe(numbers, on_change, on_time_end=on_time_end)
    server.publish("s.a", as_json(range(count)))
    failure_of_run(ZeroDivisionError)
    assert server.count("s") == 1
    assert server.consumers("s") == []


def test_deliveries_in_any_order_are_each_admitted_once():
    for seed in range(200):
        draw, progress, admitted, owed = random.Random(seed), Progress(), [], {}
        wanted = sorted(draw.sample(range(1, 60), 30))
        fresh = iter(wanted)
        for delivery in range(1, 10_000):
            sequence = (next(fresh, None) if draw.random() < 0.5 else None) or (owed and draw.choice([*owed]))
            if not sequence and not (sequence := next(fresh, None)):
                break
            owed[sequence] = owed.get(sequence, 0) + 1
            if draw.random() < 0.7:
                reply = b"$JS.ACK.s.c.%d.%d.%d.0.0" % (owed[sequence], sequence, delivery)
                admitted += [sequence] * progress.admit(reply)
                if draw.random() < 0.7:
                    del owed[sequence]
            if draw.random() < 0.1:
                progress.close_gaps(min(owed, default=progress.last + 1) - 1)
                progress = Progress(progress.last, 0, progress.gaps)
        assert sorted(admitted) == wanted


def read_stored(server, storage, count, **options):
    changes = follow(pw.io.nats.read(server.uri, "s.*", jetstream_stream_name="s", **JSON, **options))
    visit(lambda: await_count(changes, count), persistence_config=config(storage))
    return sorted(first_cells(changes))


def test_a_restart_notices_discarded_messages_and_a_new_stream(server, tmp_path, caplog):
    server.add_stream("s", max_msgs=2)
    server.publish("s.a", as_json([1]))
    assert read_stored(server, tmp_path / "state", 1) == [1]
    server.publish("s.b", as_json([2, 3, 4]))
    wait_until(lambda: server.ask("STREAM.INFO.s")["state"]["last_seq"] == 4)
    assert read_stored(server, tmp_path / "state", 2) == [3, 4]
    assert "discarded its messages 2 to 2" in caplog.text
    server.ask("STREAM.DELETE.s")
    server.add_stream("s")
    for _ in range(2):
        with pytest.raises(ConnectionError, match="made anew"):
            read_stored(server, tmp_path / "state", 0)
        server.publish("s.a", as_json(range(5)))


def test_large_messages_are_pulled_a_few_at_a_time(server):
    options = server.add_stream("s") | server.add_consumer("s", "mine", max_batch=7, max_bytes=2500)
    server.publish("s.a", [b"x" * 1000] * 20 + [b"x" * 3000])
    changes = follow(pw.io.nats.read(server.uri, "s.a", **options))
    assert "a message is over the 2500 bytes" in failure_of_run()
    assert len(changes) == 20


def test_a_pipeline_that_is_too_far_behind_core_nats_fails(server, monkeypatch):
    monkeypatch.setattr(_connection, "MAX_WAITING_BYTES", 1000)
    follow(pw.io.nats.read(server.uri, "a"))
    pw.io.nats.write(table_of(data=(bytes, [b"x" * 1000])), server.uri, "a", format="raw")
    assert "behind, and only JetStream can wait" in failure_of_run()


# Writing


def test_subjects_and_headers(server):
    table = table_of(topic=(str, ["s.é"]), text=(str, ["a: b"]), data=(bytes, [b"\r\n"]), n=(int | None, [None]))
    headers = [table.text, table.data, table.n]
    pw.io.nats.write(
        table, server.uri, table.topic, format="raw", value=table.data, headers=headers, **server.add_stream("s")
    )
    pw.run()
    [message] = server.stored("s")
    assert (message.subject, message.data, bool(message.headers.pop("Nats-Msg-Id"))) == ("s.é", b"\r\n", True)
    assert message.headers == {"pathway_time": "0", "pathway_diff": "1", "text": "a: b", "data": "DQo=", "n": "None"}


def test_a_message_that_is_sent_again_is_stored_once(server):
    with Relay(server) as relay:
        feed = Feed()
        pw.io.nats.write(feed.table, relay.uri, "s.a", **server.add_stream("s"))
        done = follow(pw.io.nats.read(server.uri, "s.a", **JSON))

        def client():
            relay.mute_server()
            feed.send([1, 1])
            relay.cut(b"2}")
            feed.send([2])
            feed.send(None)
            wait_until(lambda: 2 in first_cells(done) and server.count("s") >= 3)

        visit(client)
    assert first_cells(done).count(1) == 4
    assert [json.loads(message.data)["n"] for message in server.stored("s")] == [1, 1, 2]


def test_a_killed_writer_loses_nothing(server, tmp_path):
    server.add_stream("s")
    server.add_stream("t")
    server.publish("s.a", as_json(range(3000)))
    program = f"""
        import thalweg as pw
        table = pw.io.nats.read("{server.uri}", "s.a", jetstream_stream_name="s", max_backlog_size=20)
        pw.io.nats.write(table, "{server.uri}", "t.a", jetstream_stream_name="t", format="raw")
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("{tmp_path}/state")))
    """
    with killed_afterwards(program) as wait_for:
        wait_for(lambda: server.count("t"))
    with killed_afterwards(program) as wait_for:
        wait_for(lambda: server.count("t") >= 3000 and len({message.data for message in server.stored("t")}) == 3000)
    assert len({(message.data, message.headers["pathway_time"]) for message in server.stored("t")}) == 3000


@pytest.mark.parametrize(
    ("subject", "text", "cause"),
    [
        ("s.a 0\r\n\r\nPUB s.b", "", "no spaces or control characters"),
        ("s.*", "", "has a wildcard"),
        ("$JS.API.STREAM.DELETE.s", "", "would be a command to the server"),
        ("s." + "a" * 5000, "", "is over 3900 bytes"),
        ("s.a", "a\r\nNats-Rollup: all", "the header 'text' would hold a line break"),
        ("s.a", "a" * 600_000, "with its headers, and the server takes 1048576"),
        ("s.a", "a" * 500, "the stream 's' rejected a message: message size exceeds"),
        ("elsewhere", "", "the stream 's' does not take the subject 'elsewhere'"),
        ("t.a", "", "the stream 's' does not take the subject 't.a'"),
    ],
    ids=range(9),
)
def test_a_message_that_cannot_be_sent_fails_the_run(server, subject, text, cause):
    server.add_stream("t")
    table = table_of(topic=(str, [subject]), text=(str, [text]))
    pw.io.nats.write(table, server.uri, table.topic, headers=[table.text], **server.add_stream("s", max_msg_size=400))
    assert cause in failure_of_run((ValueError, ConnectionError))
    assert server.count("s") == 0


# Mistakes


def test_wrong_names_fail_the_start(server):
    options = server.add_stream("s")
    server.add_consumer("s", "lax", ack_policy="all")
    for subject, changed, cause in [
        ("s.a", {"jetstream_stream_name": "z"}, "there is no stream 'z'"),
        ("t.a", {}, "does not take the subject 't.a'"),
        ("s.a", {"durable_consumer_name": "z"}, "has no consumer 'z'"),
        ("s.a", {"durable_consumer_name": "lax"}, "acknowledgements are explicit"),
    ]:
        follow(pw.io.nats.read(server.uri, subject, **options | changed))
        assert cause in failure_of_run()
        if "durable_consumer_name" not in changed:
            pw.io.nats.write(table_of(n=(int, [])), server.uri, subject, **options | changed)
            assert cause in failure_of_run()


def test_logins_and_permissions(tmp_path, caplog):
    secret = os.urandom(8).hex()
    rights = '{publish: "a", subscribe: "a"}'
    with Nats(
        tmp_path, f'authorization {{ users: [{{user: me, password: "/{secret}", permissions: {rights}}}] }}'
    ) as server:
        uri = server.uri.replace("//", f"//me:%2F{secret}@")
        follow(pw.io.nats.read(uri.replace("%2F", ""), "a"))
        told = failure_of_run()
        follow(pw.io.nats.read(uri, "b"))
        told += failure_of_run()
        pw.io.nats.write(T("n\n1"), uri, "b")
        told += failure_of_run()
        cluster = f"nats://127.0.0.1:{free_port()}, {uri}"
        pw.io.nats.write(T("n\n1"), cluster, "a")
        changes = follow(pw.io.nats.read(cluster, "a"))
        visit(lambda: await_count(changes, 1), persistence_config=config(tmp_path / "state"))
    for cause in ["Authorization Violation", 'violation for subscription to "b"', 'violation for publish to "b"']:
        assert cause in told
    assert secret not in told + caplog.text + repr(contents(tmp_path / "state"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pw.io.nats.read("http://host", "a"), "nats://, tls://"),
        (lambda: pw.io.nats.read("host", "a queue"), "no spaces"),
        (lambda: pw.io.nats.read("host", "a..b"), "words joined by dots"),
        (lambda: pw.io.nats.read("host", ">.a"), "must come last"),
        (lambda: pw.io.nats.read("host", "a", jetstream_stream_name="a.b"), "must be one word"),
        (lambda: pw.io.nats.read("host", "a", durable_consumer_name="c"), "needs jetstream_stream_name"),
        (lambda: pw.io.nats.write(T("n\n1"), "host", "a.>"), "has a wildcard"),
        (lambda: pw.io.nats.write(T("n:\n1"), "host", "a", headers=[pw.this["n:"]]), "no space or colon"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
