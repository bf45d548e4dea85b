"""Redpanda speaks Kafka's protocol, so these are the functions of `pw.io.kafka`."""

from thalweg.io.kafka import SchemaRegistrySettings, read, write

__all__ = ["SchemaRegistrySettings", "read", "write"]
