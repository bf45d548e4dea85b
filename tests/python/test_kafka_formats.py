"""What other programs put around a message: a schema registry's frames, and Debezium's events."""

import json
import random

import pytest

import http_server
import kafka_cluster
import thalweg as pw
from helpers import T, rows
from http_server import reply
from restarts import Number, config
from servers import free_port
from streaming import following, run_until

server = http_server.server
cluster = kafka_cluster.cluster


class Pet(pw.Schema):
    tag: int = pw.column_definition(primary_key=True)
    name: str | None
    kilos: float


def event(op, tag, name="Rex", kilos=1, *, has_envelope=True, has_key=True):
    def enveloped(payload):
        return json.dumps({"schema": {"fields": [{"op": "?"}]}, "payload": payload} if has_envelope else payload)

    row = {"tag": tag, "name": name, "kilos": kilos}
    # With the default replica identity, the old row of a deletion has only its key.
    before, after = ({"tag": tag, "name": None, "kilos": None}, None) if op == "d" else (None, row)
    return {
        "key": enveloped({"tag": tag}) if has_key else None,
        "value": enveloped({"before": before, "after": after, "op": op}),
    }


def pets(cluster, topic, schema=Pet, **options):
    return pw.io.debezium.read(cluster.settings(), topic, schema=schema, **options)


@pytest.mark.parametrize(
    ("schema", "form"),
    [
        (Pet, {}),
        (Pet, {"has_envelope": False}),
        (Pet, {"has_key": False}),
        (pw.schema_from_types(**Pet.typehints()), {}),
    ],
)
def test_a_table_follows_random_events(cluster, schema, form):
    draw, expected, topic = random.Random(1), {}, cluster.topic()
    with following(pets(cluster, topic, schema)) as seen:
        for _ in range(3):
            events = []
            for _ in range(3000):
                op, tag, name, kilos = (
                    draw.choice("rcud"),
                    draw.randrange(50),
                    draw.choice([None, "Rex" * 9]),
                    draw.random(),
                )
                expected[tag] = (tag, name, kilos)
                events += [event(op, tag, name, kilos, **form)] * draw.choice([1, 1, 2])  # Debezium may repeat itself.
                if op == "d":
                    del expected[tag]
                    events.append(events[-1] | {"value": draw.choice([None, b'{"schema": null, "payload": null}'])})
            cluster.send(topic, *events)
            seen.wait_for(*expected.values())


def test_mongodbs_documents_are_strings(cluster):
    def change(op, key, document):
        payload = {"op": op, "after": document and json.dumps(document)}
        return {"key": json.dumps({"payload": {"id": key}}), "value": json.dumps({"payload": payload})}

    topic = cluster.topic(change("r", "1", {"name": 'a"é'}), change("c", "2", {"name": "b"}), change("d", "2", None))
    table = pets(cluster, topic, pw.schema_from_types(name=str), db_type=pw.io.debezium.DebeziumDBType.MONGO_DB)
    with following(table) as seen:
        seen.wait_for(('a"é',))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (event("c", 1, kilos="x"), 'field "kilos"'),
        (event("c", "x"), 'the key .*field "tag"'),
        (event("t", 1), "none of c, r, u and d"),
        ({"value": b'{"op": "u", "after": null}'}, "lacks the new row"),
        ({"value": b'{"op": "d"}'}, "which row"),
        ({"value": b'{"op": "c", '}, "a key in double quotes"),
        (event("c", 1) | {"key": b"1"}, "the key .*not a JSON object"),
    ],
)
def test_a_bad_event_is_named(cluster, message, cause):
    with pytest.raises(ValueError, match=f"partition 0, offset 0: .*{cause}"):
        run_until(pets(cluster, cluster.topic(message)), 1)


def test_events_resume_with_the_rows_that_they_replace(cluster, tmp_path):
    topic = cluster.topic(event("c", 1), event("c", 2))
    with following(pets(cluster, topic), persistence_config=config(tmp_path)) as seen:
        seen.wait_for((1, "Rex", 1.0), (2, "Rex", 1.0))
    cluster.send(topic, event("d", 1))
    with following(pets(cluster, topic), persistence_config=config(tmp_path)) as seen:
        seen.wait_for_changes({(1, "Rex", 1.0): -1})


def registry(url, **options):
    return pw.io.kafka.SchemaRegistrySettings([f"http://127.0.0.1:{free_port()}", url], **options)


def test_messages_carry_the_id_of_their_schema(cluster, server):
    topic = cluster.topic()
    server.answers.append(reply(b'{"id": 258, "schemaType": "JSON"}'))
    settings = registry(server.url, username="u", password="p", headers=[pw.io.kafka.SchemaRegistryHeader("a", "b")])
    pw.io.kafka.write(T("n\n1"), cluster.settings(), topic, schema_registry_settings=settings, subject="a/b")
    pw.run()
    (request,) = server.seen
    assert (request.path, request.headers["authorization"], request.headers["a"]) == (
        "/subjects/a%2Fb/versions/latest",
        "Basic dTpw",
        "b",
    )
    assert [message.value() for message in cluster.messages(topic)] == [b'\0\0\0\1\2{"n":1,"diff":1,"time":0}']
    table = pw.io.kafka.read(
        cluster.settings(), topic, format="json", schema=Number, mode="static", schema_registry_settings=settings
    )
    assert rows(table) == [(1,)]
    cluster.send(topic, b'{"n": 2}')
    with pytest.raises(ValueError, match=r"offset 1: .*five bytes"):
        rows(table)


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [(reply(status=401), ConnectionError, "answered 401"), (reply(b'{"id": 1}'), ValueError, "in AVRO")],
)
def test_a_subject_that_cannot_be_used_fails_at_the_start(cluster, server, answer, error, cause):
    server.answers.append(answer)
    settings = registry(server.url, token_authorization="hunter2")
    pw.io.kafka.write(T("n\n1"), cluster.settings(), "t", schema_registry_settings=settings, subject="s")
    with pytest.raises(error, match=cause) as raised:
        pw.run()
    assert "hunter2" not in f"{raised.value}{settings!r}"
