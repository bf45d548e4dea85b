"""librdkafka's mock cluster, on loopback, with a client to fill and to read its topics."""

import ctypes
import itertools
from pathlib import Path

import confluent_kafka
import pytest

_BUNDLE = Path(confluent_kafka.__file__).parent.with_suffix(".libs")
_library = ctypes.CDLL(next(_BUNDLE.glob("librdkafka-*")))
for _name in ("rd_kafka_new", "rd_kafka_conf_new", "rd_kafka_mock_cluster_new"):
    getattr(_library, _name).restype = ctypes.c_void_p
_library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p

_numbers = itertools.count()
_SECONDS = 60


class Cluster:
    """A context manager."""

    def __enter__(self):
        settings = ctypes.c_void_p(_library.rd_kafka_conf_new())
        _library.rd_kafka_conf_set(settings, b"log_level", b"0", None, 0)
        self._owner = ctypes.c_void_p(_library.rd_kafka_new(0, settings, None, 0))
        self._mock = ctypes.c_void_p(_library.rd_kafka_mock_cluster_new(self._owner, 1))
        _library.rd_kafka_mock_group_initial_rebalance_delay_ms(self._mock, 0)
        self.address = _library.rd_kafka_mock_cluster_bootstraps(self._mock).decode()
        self._producer = None
        return self

    def __exit__(self, *_):
        self._producer = None
        _library.rd_kafka_mock_cluster_destroy(self._mock)
        _library.rd_kafka_destroy(self._owner)

    def settings(self, **more):
        """For a client in a new group. A keyword has underscores for dots."""
        own = {
            "bootstrap.servers": self.address,
            "group.id": f"group {next(_numbers)}",
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": "5",
            "reconnect.backoff.max.ms": "100",
        }
        return own | {name.replace("_", "."): str(value) for name, value in more.items()}

    def topic(self, *values, partitions=1, name=None):
        name = name or f"topic_{next(_numbers)}"
        assert _library.rd_kafka_mock_topic_create(self._mock, name.encode(), partitions, 1) == 0
        self.send(name, *values)
        return name

    def send(self, topic, *values, **options):
        """Each value is a payload, or a dict of the keywords for one message."""
        self._producer = self._producer or confluent_kafka.Producer(
            {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 100}
        )
        for value in values:
            self._producer.produce(topic, **options | (value if isinstance(value, dict) else {"value": value}))
        assert self._producer.flush(_SECONDS) == 0

    def messages(self, topic):
        """All that the topic has now, by partition."""
        consumer = confluent_kafka.Consumer(
            self.settings(enable_partition_eof=True, enable_auto_commit=False, fetch_wait_max_ms=1)
        )
        left = set(consumer.list_topics(topic, _SECONDS).topics[topic].partitions)
        consumer.assign([confluent_kafka.TopicPartition(topic, partition, 0) for partition in left])
        found = []
        while left:
            message = consumer.poll(_SECONDS)
            left.discard(message.partition()) if message.error() else found.append(message)
        consumer.close()
        return sorted(found, key=lambda message: message.partition())

    def committed(self, settings, topic, partition=0):
        consumer = confluent_kafka.Consumer(settings)
        (found,) = consumer.committed([confluent_kafka.TopicPartition(topic, partition)], _SECONDS)
        consumer.close()
        return found.offset

    def commit(self, settings, topic, offset):
        consumer = confluent_kafka.Consumer(settings)
        consumer.commit(offsets=[confluent_kafka.TopicPartition(topic, 0, offset)], asynchronous=False)
        consumer.close()

    def set_down(self):
        assert _library.rd_kafka_mock_broker_set_down(self._mock, 1) == 0

    def set_up(self):
        assert _library.rd_kafka_mock_broker_set_up(self._mock, 1) == 0

    def fail_requests(self, api_key, *errors):
        """The next requests of that kind get these errors."""
        codes = (ctypes.c_int * len(errors))(*errors)
        _library.rd_kafka_mock_push_request_errors_array(self._mock, api_key, ctypes.c_size_t(len(errors)), codes)

    def fail_topic(self, topic, error):
        _library.rd_kafka_mock_topic_set_error(self._mock, topic.encode(), error)


@pytest.fixture
def cluster():
    with Cluster() as running:
        yield running
