import os
import signal
import subprocess

import paho.mqtt.client as paho
import pytest

import thalweg as pw
from helpers import T, follow, table_of
from live_runs import Feed, await_count, failure_of_run, first_cells, killed_afterwards, numbers_in, visit
from queue_servers import Mosquitto, Nats, Relay, as_json
from restarts import Number, config, contents
from servers import free_port, wait_until
from thalweg.internals.parse_graph import G

JSON = {"format": "json", "schema": Number}


@pytest.fixture
def server(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


def read_stored(uri, storage, client, topic="a/+"):
    """`client` gets the list of changes."""
    changes = follow(pw.io.mqtt.read(uri, topic, name="numbers", **JSON))
    visit(lambda: client(changes), persistence_config=storage and config(storage))
    return sorted(first_cells(changes))


def until(last):
    return lambda changes: wait_until(lambda: last in first_cells(changes))


# Reading


@pytest.mark.parametrize("qos", [1, 2])
def test_a_killed_pipeline_loses_nothing(server, tmp_path, qos):
    output, count = tmp_path / "out.csv", 3000
    program = f"""
        import thalweg as pw
        options = dict(format="json", schema=pw.schema_from_types(n=int), qos={qos}, max_backlog_size=20)
        pw.io.mqtt.write(pw.io.mqtt.read("{server.uri}", "a", **options), "{server.uri}", "b", qos={qos})
        pw.io.csv.write(pw.io.mqtt.read("{server.uri}", "b", **options), "{output}")
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("{tmp_path}/state")))
    """
    server.publish("a", as_json([0]), retain=True)
    for least in (1, 500, count):
        with killed_afterwards(program) as wait_for:
            wait_for(lambda least=least: len(set(numbers_in(output))) >= least)
        if least == 1:
            server.publish("a", as_json(range(1, count)), qos)
    assert set(numbers_in(output)) == set(range(count))


@pytest.mark.parametrize("qos", [1, 2])
def test_nothing_is_acknowledged_before_its_commit_is_published(server, qos):
    def on_change(key, row, time, is_addition):
        if row["n"] == 2:
            raise ZeroDivisionError
        server.publish("a/b", as_json([2]), qos)

    uri = f"{server.uri}?client_id=me&clean_session=false"
    pw.io.subscribe(pw.io.mqtt.read(uri, "a/+", **JSON), on_change)
    pw.io.mqtt.write(T("n\n1"), server.uri, "a/b", qos=qos)
    failure_of_run(ZeroDivisionError)
    server.publish("a/b", as_json([3]), qos)
    assert read_stored(uri, None, until(3)) == [2, 3]


def test_each_persisted_pipeline_has_a_session_of_its_own(server, tmp_path):
    server.publish("a/retained", as_json([1]), retain=True)
    folders = [tmp_path / "first", tmp_path / "second"]
    assert [read_stored(server.uri, folder, until(1)) for folder in folders] == [[1], [1]]
    server.publish("a/b", as_json([2]))

    def client(changes):
        server.publish("a/b", as_json([3]))
        until(3)(changes)

    assert [set(read_stored(server.uri, folder, client)) for folder in folders] == [{2, 3}, {2, 3}]


def test_a_session_is_kept_before_any_message_and_follows_its_topic(server, tmp_path):
    def is_stored(_):
        wait_until(lambda: any(b'["thalweg' in data for data in contents(tmp_path / "state").values()))

    read_stored(server.uri, tmp_path / "state", is_stored)
    server.publish("a/b", as_json([1]))

    def client(changes):
        server.publish("a/b", as_json([2]))
        server.publish("c", as_json([3]))
        until(3)(changes)

    assert read_stored(server.uri, tmp_path / "state", client, topic="c") == [1, 3]


def test_a_run_without_persistence_leaves_no_session(server):
    read_stored(f"{server.uri}?client_id=me", None, lambda _: None)
    assert not server.has_session("me")


@pytest.mark.parametrize("loses", ["deliveries", "acknowledgements"])
def test_qos_2_is_read_once_over_a_cut(server, loses):
    def client(changes):
        relay.mute_server() if loses == "deliveries" else relay.mute_clients()
        server.publish("a/b", as_json([1, 1]))
        relay.cut(b'{"n": 1}' if loses == "deliveries" else b"\x50\2\0\2")
        server.publish("a/b", as_json([2]))
        until(2)(changes)

    with Relay(server) as relay:
        assert read_stored(relay.uri, None, client) == [1, 1, 2]


def test_properties_are_no_part_of_a_payload(server):
    sender = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    sender.connect("127.0.0.1", server.port)
    for size in (1, 300):
        properties = paho.Properties(paho.PacketTypes.PUBLISH)
        properties.UserProperty = ("name", "x" * size)
        sent = sender.publish(f"a/{size}", *as_json([size]), qos=1, retain=True, properties=properties)
        wait_until(lambda sent=sent: sender.loop() == 0 and sent.is_published())
    sender.disconnect()
    assert read_stored(server.uri, None, lambda changes: await_count(changes, 2)) == [1, 300]


def test_a_broker_that_has_forgotten_is_asked_again(server, caplog):
    def client(changes):
        server.stop(signal.SIGKILL)
        server.start()
        server.publish("a/b", as_json([1]), retain=True)
        until(1)(changes)

    assert read_stored(server.uri, None, client) == [1]
    assert "the broker has lost the session" in caplog.text


def test_a_broker_of_version_3(tmp_path):
    port = free_port()
    with Nats(tmp_path, f'server_name: test\nmqtt {{ listen: "127.0.0.1:{port}" }}'):
        uri = f"mqtt://127.0.0.1:{port}"
        for n in (1, 2):
            pw.io.mqtt.write(table_of(n=(int, [n])), uri, "a/b", qos=1)
            if n == 2:
                pw.run()
                G.clear()
            assert n in read_stored(uri, tmp_path / "state", until(n))


# Writing


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_topics_from_a_column_and_retained_messages(server, qos):
    table = table_of(topic=(str, ["a/é", "a/with space", "b"]), n=(int, [1, 2, 3]))
    pw.io.mqtt.write(table, server.uri, table.topic, qos=qos, retain=True)
    pw.run()
    G.clear()
    assert read_stored(server.uri, None, lambda changes: await_count(changes, 2)) == [1, 2]


def test_what_was_not_confirmed_is_sent_again(server):
    def client(changes):
        relay.mute_clients()
        feed.send([1, 2])
        feed.send(None)
        relay.cut(b'"n":2')
        await_count(changes, 2)

    with Relay(server) as relay:
        feed = Feed()
        pw.io.mqtt.write(feed.table, relay.uri, "a/b")
        assert read_stored(server.uri, None, client) == [1, 2]


def test_the_limits_of_the_broker(tmp_path):
    limits = "allow_anonymous true\nmax_qos 1\nretain_available false\nmax_packet_size 200\nmessage_size_limit 100"
    with Mosquitto(tmp_path, limits) as server:
        for size, options, cause in [
            (1, {"retain": True}, "retains no messages"),
            (300, {}, "the broker takes 200"),
            (150, {}, "rejected a message to 'a': packet too large"),
        ]:
            pw.io.mqtt.write(table_of(data=(bytes, [b"x" * size])), server.uri, "a", format="raw", **options)
            assert cause in failure_of_run((ValueError, ConnectionError))
        pw.io.mqtt.write(T("n\n1"), server.uri, "a/b", qos=2)
        assert read_stored(server.uri, None, until(1)) == [1]


@pytest.mark.parametrize(
    ("topic", "cause"),
    [("a/#", "wildcard"), ("", "no topic"), ("a\r\n", "control"), ("$CONTROL/a", "belongs to the broker")],
)
def test_a_topic_that_cannot_be_used_fails_the_run(server, topic, cause):
    pw.io.mqtt.write(table_of(topic=(str, [topic])), server.uri, pw.this.topic)
    assert cause in failure_of_run(ValueError)


# Mistakes


def test_logins_and_permissions(tmp_path, caplog):
    secret, users, rights = os.urandom(8).hex(), tmp_path / "users", tmp_path / "rights"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", f"@{secret}"], check=True)
    rights.write_text("user me\ntopic a/#\n")
    with Mosquitto(tmp_path, f"password_file {users}\nacl_file {rights}") as server:
        uri = server.uri.replace("//", f"//me:%40{secret}@")
        follow(pw.io.mqtt.read(uri.replace("%40", ""), "a"))
        told = failure_of_run()
        for qos in (1, 2):
            pw.io.mqtt.write(T("n\n1"), uri, "b", qos=qos)
            told += failure_of_run()
        pw.io.mqtt.write(T("n\n1"), uri, "a/b")
        assert read_stored(uri, tmp_path / "state", until(1)) == [1]
    assert "the broker refused the connection: not authorized" in told
    assert told.count("ConnectionError: cannot write") == told.count("rejected a message to 'b': not authorized") == 2
    assert secret not in told + caplog.text + repr(contents(tmp_path / "state"))


def test_two_connectors_cannot_share_an_id(server):
    uri = f"{server.uri}?client_id=me"
    pw.io.mqtt.write(pw.io.mqtt.read(uri, "a"), uri, "b")
    assert "two connectors have client_id=me" in failure_of_run(ValueError)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pw.io.mqtt.read("mqtt://host?clientid=a", "a"), "no option 'clientid'"),
        (lambda: pw.io.mqtt.read("mqtt://host?clean_session=false", "a"), "needs a client_id"),
        (lambda: pw.io.mqtt.read("host", "a/#/b"), "a whole level"),
        (lambda: pw.io.mqtt.read("host", "a+"), "a whole level"),
        (lambda: pw.io.mqtt.read("host", "a", qos=3), "0, 1 or 2"),
        (lambda: pw.io.mqtt.write(T("n\n1"), "host", "a/+"), "has a wildcard"),
        (lambda: pw.io.mqtt.write(T("n\n1"), "host", ""), "cannot be empty"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
