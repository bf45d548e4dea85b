"""Tables of a database, followed through the events that Debezium writes to Kafka."""

from __future__ import annotations

import enum

from thalweg import _engine
from thalweg._schema import as_schema
from thalweg.io import _options, _sources
from thalweg.io.kafka._source import Topic, TopicSource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table

__all__ = ["DebeziumDBType", "read"]

_IS_UPSERT = "<is upsert>"


class DebeziumDBType(enum.Enum):
    """The database that events come from."""

    POSTGRES = enum.auto()
    MONGO_DB = enum.auto()


class _EventSource(TopicSource):
    def read(self, lowering: Lowering) -> _Table:
        plan = lowering.plan
        names = [*self.fields, _IS_UPSERT]
        events = self.topic.read(plan)
        positions = {name: position for position, name in enumerate([*self.topic.field_names, _IS_UPSERT], 1)}
        events = plan.select(events, [(name, plan.column(events, positions[name])) for name in names])
        events = self.without_bad_keys(plan, events)
        if (key := self.primary_key(plan, events)) is not None:
            events = plan.with_id(events, key)
        return self.select_fields(plan, plan.upserts(events, len(names)), names)


def read(
    rdkafka_settings: Mapping[str, object],
    topic_name: str,
    *,
    db_type: DebeziumDBType = DebeziumDBType.POSTGRES,
    schema: type,
    debug_data: pd.DataFrame | None = None,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    **kwargs: Any,
) -> Table:
    """A table that stays equal to one of a database. Each event replaces or deletes the row that has its key.

    Args:
        rdkafka_settings: librdkafka's settings, of which `bootstrap.servers` and `group.id` are required.
        topic_name: The topic that has the table's events, as JSON.
        db_type: Has no effect, since each event shows its own form.
        schema: The columns. Its primary key, if it has one, must be the table's.
        debug_data: A frame whose rows replace the table's under `pw.run(debug=True)`, and in `pw.debug`.
        autocommit_duration_ms: How long an event waits for others to share its commit, where a watermark follows.
            Elsewhere it is committed at once.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: The most events in a commit.
    """
    if not isinstance(db_type, DebeziumDBType):
        raise TypeError(f"db_type must be a DebeziumDBType, not {db_type!r}")
    columns = as_schema(schema)
    fields = _sources.decoded_fields(columns, {})
    key_names = columns.primary_key_columns() or []
    topic = Topic(rdkafka_settings, topic_name, autocommit_duration_ms, max_backlog_size)
    topic.decode(
        _engine.KAFKA_DEBEZIUM,
        [field for field in fields if field[0] not in key_names],
        [field for field in fields if field[0] in key_names],
    )
    source = _EventSource(topic, columns, _options.connector_name(name, kwargs), debug_data)
    source.is_append_only = False
    return source.table(is_endless=True)
