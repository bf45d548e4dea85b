"""Connectors: where tables come from, and where their changes go."""

from thalweg._lazy import load_on_use
from thalweg.io._csv_settings import CsvParserSettings
from thalweg.io._sinks import subscribe

__all__ = [
    "CsvParserSettings",
    "DurationLike",
    "OnChangeCallback",
    "OnChangeCallbackAsync",
    "OnFinishCallback",
    "SynchronizedColumn",
    "csv",
    "debezium",
    "deltalake",
    "fs",
    "gdrive",
    "http",
    "jsonlines",
    "kafka",
    "logstash",
    "minio",
    "mqtt",
    "nats",
    "null",
    "parquet",
    "plaintext",
    "postgres",
    "pyfilesystem",
    "python",
    "redpanda",
    "register_input_synchronization_group",
    "s3",
    "slack",
    "sqlite",
    "subscribe",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.io import (
        csv,
        debezium,
        deltalake,
        fs,
        gdrive,
        http,
        jsonlines,
        kafka,
        logstash,
        minio,
        mqtt,
        nats,
        null,
        parquet,
        plaintext,
        postgres,
        pyfilesystem,
        python,
        redpanda,
        s3,
        slack,
        sqlite,
    )
    from thalweg.io._aliases import DurationLike, OnChangeCallback, OnChangeCallbackAsync, OnFinishCallback
    from thalweg.io._synchronization import SynchronizedColumn, register_input_synchronization_group
else:
    __getattr__, __dir__ = load_on_use(
        __name__,
        [name for name in __all__ if name.isalnum() and name.islower() and name not in globals()],
        **dict.fromkeys(["DurationLike", "OnChangeCallback", "OnChangeCallbackAsync", "OnFinishCallback"], "_aliases"),
        **dict.fromkeys(["SynchronizedColumn", "register_input_synchronization_group"], "_synchronization"),
    )
