"""Redpanda speaks Kafka's protocol, so these are the functions of `pw.io.kafka`."""

from __future__ import annotations

from thalweg.io import kafka
from thalweg.io.kafka import SchemaRegistrySettings, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from thalweg._expression.expression import ColumnReference
    from thalweg._table.table import Table

__all__ = ["SchemaRegistrySettings", "read", "write"]


def write(
    table: Table,
    rdkafka_settings: Mapping[str, object],
    topic_name: str | ColumnReference,
    *,
    format: str = "json",
    schema_registry_settings: SchemaRegistrySettings | None = None,
    subject: str | None = None,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
    **kwargs: Any,
) -> None:
    """`pw.io.kafka.write`, whose other options it takes too."""
    kafka.write(
        table,
        rdkafka_settings,
        topic_name,
        format=format,
        schema_registry_settings=schema_registry_settings,
        subject=subject,
        name=name,
        sort_by=sort_by,
        **kwargs,
    )
