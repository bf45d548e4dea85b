"""Apache Kafka, and brokers that speak its protocol. Needs `pip install 'thalweg[kafka]'`."""

from thalweg.io.kafka._read import read, simple_read
from thalweg.io.kafka._registry import SchemaRegistryHeader, SchemaRegistrySettings
from thalweg.io.kafka._write import write

__all__ = ["SchemaRegistryHeader", "SchemaRegistrySettings", "read", "simple_read", "write"]
