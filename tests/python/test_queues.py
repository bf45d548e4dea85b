"""What holds for core NATS, JetStream and MQTT alike."""

import os
import signal
import sys
from functools import partial
from types import SimpleNamespace

import pytest

import thalweg as pw
from helpers import failures_in, follow, rows, start_program, table_of
from live_runs import Feed, await_count, every_type, failure_of_run, first_cells, make_certificate, visit
from queue_servers import Mosquitto, Nats, Relay
from restarts import Number
from servers import free_port, wait_until
from thalweg.io import _links

JSON = {"format": "json", "schema": Number}


def connectors(kind, server, uri=None):
    module = pw.io.mqtt if kind == "mqtt" else pw.io.nats
    options = {"topic": "s.a"} | (server.add_stream("s") if kind == "jetstream" else {})
    return SimpleNamespace(
        server=server,
        publish=partial(server.publish, "s.a"),
        read=partial(module.read, uri=uri or server.uri, **options),
        write=partial(module.write, uri=uri or server.uri, **options),
    )


@pytest.fixture(params=["core", "jetstream", "mqtt"])
def broker(request, tmp_path):
    with (Mosquitto if request.param == "mqtt" else Nats)(tmp_path) as server:
        yield connectors(request.param, server)


def test_every_type_makes_the_round_trip_to_each_reader(broker):
    table = every_type()
    expected = rows(table)
    broker.write(table)
    readers = [follow(broker.read(format="json", schema=table.schema)) for _ in range(2)]
    visit(lambda: wait_until(lambda: all(readers)))
    assert [repr([row for row, _, _ in changes]) for changes in readers] == [repr(expected)] * 2


def test_formats(broker):
    raw, text = follow(broker.read()), follow(broker.read(format="plaintext", max_backlog_size=1))
    broker.write(table_of(data=(bytes | None, [b" \xc3\xa9\r\n", None])), format="raw")
    broker.write(table_of(text=(str, ["*COMMIT*"])), format="plaintext")
    numbers = table_of(n=(int, [1]))
    start = follow(numbers)
    broker.write(numbers, format="dsv", delimiter=";")
    visit(lambda: (await_count(raw, 5), await_count(text, 5)))
    expected = ["", " é\r\n", f'"1";"{start[0][1]}";"1"', '"n";"time";"diff"', "*COMMIT*"]
    assert sorted(first_cells(raw)) == [payload.encode() for payload in expected]
    assert sorted(first_cells(text)) == sorted(payload.strip() for payload in expected)


def test_many_windows_arrive_once_and_in_order(broker):
    table = table_of(n=(int, range(9000)))
    broker.write(table, sort_by=[table.n])
    changes = follow(broker.read(**JSON))
    visit(lambda: await_count(changes, 9000))
    assert [n for _, n in sorted((time, row[0]) for row, time, _ in changes)] == list(range(9000))


def test_a_bad_message_is_reported_and_can_be_passed_over(broker, caplog):
    changes = follow(broker.read(**JSON, json_field_paths={"n": "/a/0"}))
    payloads = [b"{", b"", b'{"a": [7]}']
    visit(lambda: (broker.publish(payloads), await_count(changes, 1)), terminate_on_error=False)
    assert first_cells(changes) == [7]
    assert len(failures_in(caplog)) == 1


def test_the_server_restarts(broker, caplog):
    feed = Feed()
    broker.write(feed.table)
    changes = follow(broker.read(**JSON))

    def client():
        feed.send([1])
        await_count(changes, 1)
        broker.server.stop(signal.SIGINT)
        wait_until(lambda: "cannot read" in caplog.text)
        broker.server.start()
        if "jetstream_stream_name" not in broker.read.keywords and isinstance(broker.server, Nats):
            wait_until(lambda: "has not kept what was published meanwhile" in caplog.text)
        feed.send([2])
        feed.send(None)
        wait_until(lambda: 2 in first_cells(changes))

    visit(client)
    assert set(first_cells(changes)) == {1, 2}


def test_a_sink_that_cannot_deliver_fails_the_run(broker, monkeypatch):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "0")
    table = table_of(n=(int, [1]))
    broker.write(table.select(n=pw.apply_with_type(lambda n: broker.server.stop() or n, int, table.n)))
    assert "Gave up" in failure_of_run()


def test_connections_that_fall_silent_are_replaced(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(_links, "SILENCE_S", 2)
    with Nats(tmp_path) as nats, Mosquitto(tmp_path) as mqtt, Relay(nats) as to_nats, Relay(mqtt) as to_mqtt:
        stream = connectors("jetstream", nats, to_nats.uri)
        topic = connectors("mqtt", mqtt, f"{to_mqtt.uri}?keep_alive_secs=1")
        follow(pw.io.nats.read(to_nats.uri, "core"))
        feed, readers = Feed(), [follow(each.read(**JSON)) for each in (stream, topic)]
        stream.write(feed.table)
        topic.write(feed.table)

        def client():
            for relay in (to_nats, to_mqtt):
                relay.mute_clients()
                relay.mute_server()
            feed.send([1])
            feed.send(None)
            wait_until(lambda: all(readers) and "connected again" in caplog.text)

        visit(client)
    assert [first_cells(changes) for changes in readers] == [[1], [1]]


def test_ctrl_c_ends_a_wait_for_the_server(tmp_path):
    with Nats(tmp_path) as nats, Mosquitto(tmp_path) as mqtt:
        programs = [
            start_program(f"""
                import os, signal, thalweg as pw
                def freeze(n):
                    os.kill({server.process.pid}, signal.SIGSTOP)
                    print(flush=True)
                    return n
                table = pw.debug.table_from_markdown("n\\n1")
                pw.io.null.write(pw.io.{module}.read("{server.uri}", "a"))
                pw.io.{module}.write(table.select(n=pw.apply(freeze, table.n)), "{server.uri}", "a")
                pw.run()
            """)
            for module, server in [("nats", nats), ("mqtt", mqtt)]
        ]
        for program in programs:
            program.stdout.readline()
            program.send_signal(signal.SIGINT)
        told = [program.communicate(timeout=60)[1] for program in programs]
    assert [program.returncode for program in programs] == [-signal.SIGINT] * 2, told
    assert not any("Trying again" in text for text in told)


@pytest.mark.parametrize("module", ["nats", "mqtt"])
def test_a_wrong_address_fails_the_start_and_touches_no_output(module, tmp_path):
    address, secret = f"127.0.0.1:{free_port()}", os.urandom(8).hex()
    uri, output = f"{module}://me:{secret}@{address}", tmp_path / "out.csv"
    output.write_text("earlier")
    pw.io.csv.write(getattr(pw.io, module).read(uri, "a"), output)
    told = failure_of_run()
    getattr(pw.io, module).write(table_of(n=(int, [])), uri, "a")
    told += failure_of_run()
    assert told.count(f"'a' at {module}://{address}: Connection refused (declared at {__file__}") == 2
    assert (secret in told, output.read_text()) == (False, "earlier")


@pytest.mark.parametrize("module", ["nats", "mqtt"])
@pytest.mark.parametrize("form", ["me:{}/x@host", "me:1#{}@host", "me:1?{}@host", "me:{}", "me:[{}@host", "me:{}@"])
def test_a_malformed_uri_is_not_repeated(module, form):
    secret = "x" + os.urandom(8).hex()
    with pytest.raises(ValueError, match="Percent-encode") as failure:
        getattr(pw.io, module).read(f"{module}://{form.format(secret)}", "a")
    assert (secret in str(failure.value), failure.value.__context__) == (False, None)


@pytest.mark.parametrize("kind", ["core", "mqtt"])
def test_tls_checks_the_certificate(kind, tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    if kind == "mqtt":
        server = Mosquitto(tmp_path, f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}")
    else:
        server = Nats(tmp_path, f'tls {{ cert_file: "{certificate}", key_file: "{key}", timeout: 60 }}')
    with server:
        broker = connectors(kind, server, server.uri.replace("mqtt:", "mqtts:").replace("nats:", "tls:"))
        follow(broker.read())
        assert "certificate verify failed" in failure_of_run()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        broker.write(table_of(data=(bytes, [b"x" * 500_000])), format="raw")
        changes = follow(broker.read())
        visit(lambda: await_count(changes, 1))
    assert first_cells(changes) == [b"x" * 500_000]


@pytest.mark.parametrize(("module", "package"), [("nats", "nats"), ("mqtt", "paho")])
def test_a_missing_client_is_named(module, package, monkeypatch):
    for name in [name for name in sys.modules if name.startswith((f"thalweg.io.{module}._", f"{package}."))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, package)
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(ModuleNotFoundError, match=rf"pip install 'thalweg\[{module}\]'"):
        getattr(pw.io, module).read("127.0.0.1", "a")


def test_a_bad_message_is_rejected_with_its_number(broker):
    changes = follow(broker.read(**JSON, name="queue"))
    rejected = follow(pw.rejected_rows().select(pw.this.source, pw.this.position, pw.this.column, pw.this.row))
    payloads = [b'{"n": 7}', b'{"n": "x"}']
    visit(lambda: (broker.publish(payloads), await_count(changes, 1), await_count(rejected, 1)))
    assert first_cells(changes) == [7]
    assert [row for row, _, _ in rejected] == [("queue", pw.Json({"row": 2}), "n", pw.Json('{"n": "x"}'))]
