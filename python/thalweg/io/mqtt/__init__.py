"""MQTT, version 5 or 3.1.1."""

from __future__ import annotations

from thalweg.io import _options
from thalweg.io._brokers import PayloadFormat
from thalweg.io._receiving import SubscribedSource
from thalweg.io._sending import PublishingSink
from thalweg.io._sinks import add_sink
from thalweg.io.mqtt import _names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    import pandas as pd

    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table
    from thalweg.io._receiving import Subscriber, Terms
    from thalweg.io._sending import Publisher

__all__ = ["read", "write"]


def read(
    uri: str,
    topic: str,
    *,
    qos: int = 2,
    schema: type | None = None,
    format: str = "raw",
    autocommit_duration_ms: int | None = 1500,
    json_field_paths: dict[str, str] | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    **kwargs: Any,
) -> Table:
    """A table with a row for each message. It never ends.

    With persistence the broker keeps messages of QoS 1 and 2 between runs, and each is read at least once.

    Args:
        uri: As in "mqtt://user:password@host:1883?client_id=name". "mqtts://" uses TLS. The id may be left out.
        topic: It may have wildcards.
        qos: The highest quality of service at which messages come.
        schema: The columns, for the format "json".
        format: "json", or for one column named `data`, "raw" (bytes) or "plaintext" (str).
        autocommit_duration_ms: How long rows gather for a commit where a watermark follows. Elsewhere they do not wait.
        json_field_paths: A JSON Pointer for each column that is not a member of the message's top level.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Reading waits while this many rows have yet to go through the pipeline.
        debug_data: A frame whose rows replace the messages under `pw.run(debug=True)`, and in `pw.debug`.
    """
    from thalweg.io.mqtt._subscriber import TopicSubscriber

    broker = _names.Broker(uri)
    _names.check_topic(topic, may_be_pattern=True)
    _names.check_qos(qos)

    def subscribe(terms: Terms) -> Subscriber:
        broker.claim_client_id(terms.lowering, source.origin)
        return TopicSubscriber(terms, broker, topic, qos)

    source = SubscribedSource(
        subscribe,
        PayloadFormat(format, schema, json_field_paths),
        f"the topic {topic!r} at {broker}",
        f"mqtt {topic}",
        autocommit_duration_ms,
        max_backlog_size,
        _options.connector_name(name, kwargs),
        debug_data,
    )
    return source.table(is_endless=True)


def write(
    table: Table,
    uri: str,
    topic: str | ColumnReference,
    *,
    qos: int = 2,
    retain: bool = False,
    format: str = "json",
    delimiter: str = ",",
    value: ColumnReference | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run publish a message for each change of a table. Each commit waits until the broker has its messages.

    Args:
        uri: As for `read`.
        topic: The topic, or a str column that has each message's.
        qos: The quality of service, or the broker's highest if that is lower.
        retain: Whether the broker keeps each topic's last message for later subscribers.
        format: "json" or "dsv" for the line that a file would get, or "raw" or "plaintext" for the column `value`.
        delimiter: For "dsv".
        value: A str or bytes column. It may be left out if the table has no other.
        name: A name for the sink.
        sort_by: Columns of `table` that order the changes of each commit.
    """
    from thalweg.io.mqtt._publisher import TopicPublisher

    broker = _names.Broker(uri)
    _names.check_qos(qos)
    if isinstance(topic, str):
        _names.check_topic(topic, may_be_pattern=False)

    def connect(lowering: Lowering) -> Publisher:
        broker.claim_client_id(lowering, sink.origin)
        return TopicPublisher(broker, not isinstance(topic, str), qos, bool(retain))

    sink = PublishingSink(table, topic, format, delimiter=delimiter, value=value, sort_by=sort_by)
    sink.label = f"the topic {topic!r} at {broker}" if isinstance(topic, str) else f"the broker at {broker}"
    sink.connect = connect
    add_sink(sink, name)
