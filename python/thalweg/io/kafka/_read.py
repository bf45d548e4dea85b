"""`read` and `simple_read`."""

from __future__ import annotations

import os

from thalweg import _dtype, _engine
from thalweg._caller import check_positive, choose, warn
from thalweg._schema import as_schema, column_definition, schema_builder
from thalweg.io import _options, _sources
from thalweg.io._brokers import payload_type
from thalweg.io.kafka._source import Topic, TopicSource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering
    from thalweg._schema import Schema
    from thalweg._table.table import Table
    from thalweg.io.kafka._registry import SchemaRegistrySettings


class _KeyedSource(TopicSource):
    """A message that has a key takes its id from that. Only those can repeat one, so only their ids are kept."""

    def read(self, lowering: Lowering) -> _Table:
        plan = lowering.plan
        rows = self.read_fields(plan)
        key = 1 + list(self.fields).index("key")
        keyless, keyed = (
            plan.filter(rows, plan.call(test, [plan.column(rows, key)])) for test in ("is_none", "is_not_none")
        )
        keyed = plan.with_id(keyed, plan.call("pointer_from", [plan.column(keyed, key)]))
        subject = f"the source {self._label}, whose ids come from its keys unless autogenerate_key=True,"
        return plan.concat([keyless, plan.unique_ids(keyed, subject, False, 0, 0)])


def read(
    rdkafka_settings: Mapping[str, object],
    topic: str | list[str] | None = None,
    *,
    schema: type | None = None,
    mode: str = "streaming",
    format: str = "raw",
    schema_registry_settings: SchemaRegistrySettings | None = None,
    debug_data: pd.DataFrame | None = None,
    autocommit_duration_ms: int | None = 1500,
    json_field_paths: dict[str, str] | None = None,
    autogenerate_key: bool = False,
    with_metadata: bool = False,
    start_from_timestamp_ms: int | None = None,
    parallel_readers: int | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
    **kwargs: Any,
) -> Table:
    """A table with a row for each message of a topic.

    Args:
        rdkafka_settings: librdkafka's settings, of which `bootstrap.servers` and `group.id` are required.
        topic: The topic.
        schema: The columns, for the format "json". One with `source_component="key"` is read from the message's key.
        mode: "streaming" joins the group, starts from its offsets or else by `auto.offset.reset`, and never ends.
            "static" reads all that the topic has when the run starts.
        format: "json" for an object per message. "raw" and "plaintext" give the columns `key` and `data`, as bytes or
            as str stripped of white space. Either is None where the message has none.
        schema_registry_settings: Says that each JSON message starts with a schema registry's five bytes.
        debug_data: A frame whose rows replace the topic's under `pw.run(debug=True)`, and in `pw.debug`.
        autocommit_duration_ms: How long a message waits for others to share its commit, where a watermark follows.
            Elsewhere it is committed at once.
        json_field_paths: A JSON Pointer, such as "/user/name", for each column that is not a top-level key.
        autogenerate_key: For "raw" and "plaintext": take no ids from the keys, so that those may repeat.
        with_metadata: Add the Json column `_metadata`, with each message's `timestamp_millis`, `topic`, `partition`,
            `offset` and `headers`.
        start_from_timestamp_ms: Start from the first message that is this recent, in milliseconds since 1970.
        parallel_readers: Has no effect. One consumer fetches, and all threads decode.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: The most messages in a commit.
    """
    topic = _one_topic(topic, kwargs)
    _options.check_keywords(kwargs, is_strict=True)
    check_positive(parallel_readers=parallel_readers)
    is_static = choose("mode", mode, {"streaming": False, "static": True})
    data_type = payload_type(format, schema, json_field_paths)
    if data_type and schema_registry_settings is not None:
        raise ValueError(f"schema_registry_settings does not apply to format {format!r}")
    if autogenerate_key and not data_type:
        raise ValueError("autogenerate_key does not apply to format 'json', whose ids come from the schema's key")
    messages = Topic(
        rdkafka_settings,
        topic,
        autocommit_duration_ms,
        max_backlog_size,
        is_framed=schema_registry_settings is not None,
        has_metadata=with_metadata,
        is_static=is_static,
        start_time_ms=start_from_timestamp_ms,
    )
    columns = _decode_as(data_type, messages) if data_type else _decode_json(schema, json_field_paths or {}, messages)
    source = (_KeyedSource if data_type and not autogenerate_key else TopicSource)(
        messages,
        _sources.with_metadata_column(columns) if with_metadata else columns,
        _options.connector_name(name, kwargs),
        debug_data,
    )
    return source.table(is_endless=not is_static)


def _one_topic(topic: str | list[str] | None, keywords: dict[str, Any]) -> str:
    if topic is None and "topic_names" in keywords:
        warn("topic_names is now spelt topic", DeprecationWarning)
        topic = keywords.pop("topic_names")
    if isinstance(topic, list) and topic:
        warn("give the topic as a str: of a list, only the first is read", DeprecationWarning)
        return topic[0]
    if not topic or isinstance(topic, list):
        raise ValueError("say which topic to read, as in topic='orders'")
    return topic


def _decode_as(data_type: type, topic: Topic) -> type[Schema]:
    is_text = data_type is str
    dtype = _dtype.QuietlyOptional(_engine.STR if is_text else _engine.BYTES, is_optional=True)
    schema = schema_builder({name: column_definition(dtype=dtype) for name in ("key", "data")})
    key, data = _sources.decoded_fields(schema, {})
    topic.decode(_engine.KAFKA_TEXT if is_text else _engine.KAFKA_RAW, [data], [key])
    return schema


def _decode_json(given: type | None, pointers: dict[str, str], topic: Topic) -> type[Schema]:
    schema = _sources.checked_schema(given) if given is None else as_schema(given)
    if _sources.METADATA in schema.__columns__:
        raise ValueError("the column _metadata is reserved: leave it out of the schema, and pass with_metadata=True")
    parts: dict[str, list[tuple[Any, ...]]] = {"payload": [], "key": []}
    for field in _sources.decoded_fields(schema, pointers):
        choose("source_component", schema.__columns__[field[0]].source_component, parts).append(field)
    topic.decode(_engine.KAFKA_JSON, parts["payload"], parts["key"])
    return schema


def simple_read(
    server: str,
    topic: str,
    *,
    read_only_new: bool = False,
    schema: type | None = None,
    format: str = "raw",
    debug_data: pd.DataFrame | None = None,
    autocommit_duration_ms: int | None = 1500,
    json_field_paths: dict[str, str] | None = None,
    parallel_readers: int | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Table:
    """`read`, for a broker that needs no login, in a consumer group of its own.

    Args:
        server: The broker, as in "localhost:9092".
        read_only_new: Skip the messages that the topic has when the run starts.
    """
    settings = {
        "bootstrap.servers": server,
        "group.id": f"thalweg-{os.urandom(16).hex()}",
        "auto.offset.reset": "latest" if read_only_new else "earliest",
        "enable.auto.commit": False,  # No later run has this group.
    }
    return read(
        settings,
        topic,
        schema=schema,
        format=format,
        debug_data=debug_data,
        autocommit_duration_ms=autocommit_duration_ms,
        json_field_paths=json_field_paths,
        parallel_readers=parallel_readers,
        name=name,
        **kwargs,
    )
