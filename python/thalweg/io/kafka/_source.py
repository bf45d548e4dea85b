"""The node that reads a topic."""

from __future__ import annotations

from thalweg import _engine
from thalweg.io import _options, _sources
from thalweg.io.kafka import _settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    import pandas as pd

    from thalweg._engine import Plan, _Table
    from thalweg._graph.lower import Lowering
    from thalweg._schema import Schema


class Topic:
    """The options of `tw_kafka_read_options`. The fields are set by `decode`."""

    def __init__(
        self,
        rdkafka_settings: Mapping[str, object],
        name: str,
        autocommit_duration_ms: int | None,
        max_backlog_size: int | None,
        *,
        is_framed: bool = False,
        has_metadata: bool = False,
        is_static: bool = False,
        start_time_ms: int | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the topic must be a str, not {name!r}")
        if start_time_ms is not None and start_time_ms < 0:
            raise ValueError(f"start_from_timestamp_ms must not be negative, unlike {start_time_ms}")
        self.name = name
        self._settings = _settings.for_engine(rdkafka_settings)
        self._options = (
            is_framed,
            has_metadata,
            is_static,
            -1 if start_time_ms is None else start_time_ms,
            _options.timer_ms(autocommit_duration_ms),
            _options.backlog_rows(max_backlog_size),
        )

    def decode(self, format: int, payload: list[tuple[Any, ...]], key: list[tuple[Any, ...]]) -> None:
        self._format = format, [*payload, *key], len(key)
        self.field_names = [field[0] for field in (*payload, *key)]
        self.read(_engine.Plan())  # So that a mistake is raised here, and not when the run starts.

    def read(self, plan: Plan) -> _Table:
        arguments = (*self._format, *self._options)
        return plan.read_kafka(self._settings, self.name, *arguments)


class TopicSource(_sources.Connector):
    def __init__(self, topic: Topic, schema: type[Schema], name: str | None, debug_data: pd.DataFrame | None) -> None:
        super().__init__(schema, f"Kafka topic {topic.name!r}", name, debug_data)
        self.topic = topic
        self.is_append_only = True

    def read(self, lowering: Lowering) -> _Table:
        return self.with_key_as_id(lowering.plan, self.read_fields(lowering.plan))

    def read_fields(self, plan: Plan) -> _Table:
        return self.select_fields(plan, self.topic.read(plan), [*self.topic.field_names, _sources.METADATA])
