"""`write`."""

from __future__ import annotations

from thalweg.io._brokers import BrokerSink
from thalweg.io._sinks import add_sink
from thalweg.io.kafka import _settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table
    from thalweg.io.kafka._registry import SchemaRegistrySettings


class _TopicSink(BrokerSink):
    settings: list[tuple[str, str]]
    registry: SchemaRegistrySettings | None
    subject: str

    def build(self, lowering: Lowering, frame: Frame) -> None:
        schema_id = self.registry._latest_id(self.subject) if self.registry else -1
        lowering.plan.write_kafka(frame.table, self.settings, self.output, schema_id)


def write(
    table: Table,
    rdkafka_settings: Mapping[str, object],
    topic_name: str | ColumnReference,
    *,
    format: str = "json",
    schema_registry_settings: SchemaRegistrySettings | None = None,
    subject: str | None = None,
    delimiter: str = ",",
    key: ColumnReference | None = None,
    value: ColumnReference | None = None,
    headers: Iterable[ColumnReference] | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run send a message for each change of a table. With persistence, it sends them in transactions.

    Each message has the headers `pathway_time` and `pathway_diff`, which is 1 for an addition and -1 for a retraction.

    Args:
        table: The table to write.
        rdkafka_settings: librdkafka's settings, of which `bootstrap.servers` is required.
        topic_name: The topic, or a str column that has each row's.
        format: "json" and "dsv" send the row with its `time` and `diff`. "raw" and "plaintext" send `value`.
        schema_registry_settings: With `subject`: start each JSON message with the id of that subject's latest schema.
        delimiter: For "dsv", whose first message has the columns' names.
        key: A str or bytes column for each message's key. By default that is the row's id.
        value: A str or bytes column. It may be left out if the table has no other.
        headers: Columns to send as further headers.
        name: A name for the sink.
        sort_by: Columns of `table` that order the messages of each commit.
    """
    if (schema_registry_settings is None) != (subject is None):
        raise ValueError("give both schema_registry_settings and subject, or neither")
    if subject is not None and format != "json":
        raise ValueError(f"schema_registry_settings does not apply to format {format!r}")
    sink = _TopicSink(
        table, topic_name, format, delimiter=delimiter, key=key, value=value, headers=headers, sort_by=sort_by
    )
    sink.settings = _settings.for_engine(rdkafka_settings)
    sink.registry, sink.subject = schema_registry_settings, subject or ""
    add_sink(sink, name)
