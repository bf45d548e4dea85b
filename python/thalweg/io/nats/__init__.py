"""NATS, with or without JetStream."""

from __future__ import annotations

from thalweg._caller import check_positive
from thalweg.io import _options
from thalweg.io._brokers import PayloadFormat
from thalweg.io._receiving import SubscribedSource
from thalweg.io._sending import PublishingSink
from thalweg.io._sinks import add_sink
from thalweg.io.nats import _names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    import pandas as pd

    from thalweg._expression.expression import ColumnReference
    from thalweg._table.table import Table
    from thalweg.io._links import Address
    from thalweg.io._receiving import Subscriber, Terms

__all__ = ["read", "write"]


def _label(addresses: list[Address], subject: str | None, stream: str | None) -> str:
    what = [f"the subject {subject!r}"] * bool(subject) + [f"the stream {stream!r}"] * bool(stream)
    return f"{' of '.join(what) or 'NATS'} at {', '.join(map(repr, addresses))}"


def read(
    uri: str,
    topic: str,
    *,
    schema: type | None = None,
    format: str = "raw",
    autocommit_duration_ms: int | None = 1500,
    json_field_paths: dict[str, str] | None = None,
    jetstream_stream_name: str | None = None,
    durable_consumer_name: str | None = None,
    parallel_readers: int | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    **kwargs: Any,
) -> Table:
    """A table with a row for each message. It never ends.

    Core NATS keeps nothing, so what is published while the run is not connected is missed. A stream of JetStream is
    read from its start, and with persistence exactly once.

    Args:
        uri: As in "nats://user:password@host:4222", or with a token for the user. "tls://" requires TLS. Commas
            separate the URIs of a cluster.
        topic: The subject, which may have wildcards.
        schema: The columns, for the format "json".
        format: "json", or for one column named `data`, "raw" (bytes) or "plaintext" (str).
        autocommit_duration_ms: How long rows gather for a commit where a watermark follows. Elsewhere they do not wait.
        json_field_paths: A JSON Pointer for each column that is not a member of the message's top level.
        jetstream_stream_name: The stream to read, which must exist.
        durable_consumer_name: A pull consumer of that stream, which must exist. Its own filter then picks the messages.
        parallel_readers: Has no effect. One thread reads, and all decode.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Reading waits while this many rows have yet to go through the pipeline.
        debug_data: A frame whose rows replace the messages under `pw.run(debug=True)`, and in `pw.debug`.
    """
    from thalweg.io.nats._subscribers import CoreSubscriber, StreamSubscriber

    addresses, stream = _names.addresses_of(uri), jetstream_stream_name
    check_positive(parallel_readers=parallel_readers)
    _names.check_subject(topic, may_be_pattern=True)
    _names.check_name("jetstream_stream_name", stream)
    _names.check_name("durable_consumer_name", durable_consumer_name)
    if durable_consumer_name and not stream:
        raise ValueError("durable_consumer_name needs jetstream_stream_name")

    def subscribe(terms: Terms) -> Subscriber:
        if stream:
            return StreamSubscriber(terms, addresses, topic, stream, durable_consumer_name)
        return CoreSubscriber(terms, addresses, topic)

    return SubscribedSource(
        subscribe,
        PayloadFormat(format, schema, json_field_paths),
        _label(addresses, topic, stream),
        " ".join(filter(None, ["nats", topic, stream, durable_consumer_name])),
        autocommit_duration_ms,
        max_backlog_size,
        _options.connector_name(name, kwargs),
        debug_data,
    ).table(is_endless=True)


def write(
    table: Table,
    uri: str,
    topic: str | ColumnReference,
    *,
    format: str = "json",
    delimiter: str = ",",
    jetstream_stream_name: str | None = None,
    value: ColumnReference | None = None,
    headers: Iterable[ColumnReference] | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run publish a message for each change of a table, with the headers `pathway_time` and `pathway_diff`.

    Args:
        uri: As for `read`.
        topic: The subject, or a str column that has each message's.
        format: "json" or "dsv" for the line that a file would get, or "raw" or "plaintext" for the column `value`.
        delimiter: For "dsv".
        jetstream_stream_name: The stream that takes the subject. Each commit then waits until that has stored it.
        value: A str or bytes column. It may be left out if the table has no other.
        headers: Columns to send as headers too. Bytes go in base64.
        name: A name for the sink.
        sort_by: Columns of `table` that order the changes of each commit.
    """
    from thalweg.io.nats._publishers import CorePublisher, StreamPublisher

    addresses, stream = _names.addresses_of(uri), jetstream_stream_name
    _names.check_name("jetstream_stream_name", stream)
    subject = topic if isinstance(topic, str) else None
    if subject is not None:
        _names.check_subject(subject, may_be_pattern=False)
    sink = PublishingSink(table, topic, format, delimiter=delimiter, value=value, headers=headers, sort_by=sort_by)
    for position in sink.output[6]:
        _names.check_header_name(sink.input.names[position - 1])
    sink.label = _label(addresses, subject, stream)
    sink.connect = lambda _: (
        StreamPublisher(addresses, subject, stream) if stream else CorePublisher(addresses, subject)
    )
    add_sink(sink, name)
