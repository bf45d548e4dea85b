"""Writing to topics."""

from __future__ import annotations

import contextlib
import functools
import threading

from thalweg import _engine
from thalweg.io._links import Lost, Refused
from thalweg.io._sending import Publisher
from thalweg.io.mqtt._connection import Connection, failure_of, new_client_id
from thalweg.io.mqtt._names import check_topic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io.mqtt._client import Client
    from thalweg.io.mqtt._names import Broker

_UNSTATED_RECEIVE_MAXIMUM = 20  # Mosquitto's, which under 3.1.1 it cannot tell.
_LARGEST_PACKET = 2**28 - 1
_FRAMING_BYTES = 10


@functools.lru_cache(4096)
def _check_computed_topic(topic: str) -> None:
    check_topic(topic, may_be_pattern=False)
    if topic.startswith(("$SYS/", "$CONTROL/")):
        raise ValueError(f"a column gave the topic {topic!r}, which belongs to the broker")


class TopicPublisher(Publisher):
    def __init__(self, broker: Broker, is_topic_computed: bool, qos: int, retains: bool) -> None:
        self._connection = Connection(broker, self._attach)
        self._client_id = broker.client_id or new_client_id()
        self._is_topic_computed = is_topic_computed
        self._asked_qos = qos
        self._retains = retains
        self._outcomes: list[tuple[int, int | None]] = []
        self._lock = threading.Lock()
        self._has_ended = threading.Event()
        self._keeper = threading.Thread(target=self._keep_alive, name="thalweg keep-alive", daemon=True)

    def _attach(self, client: Client) -> None:
        self._outcomes.clear()
        client.on_outcome = lambda *outcome: self._outcomes.append(outcome)

    def open(self) -> None:
        with self._lock:
            self._connection.open(self._client_id, expiry_s=0)
        limits = self._connection.limits
        if self._retains and not getattr(limits, "RetainAvailable", True):
            raise Refused("the broker retains no messages, so retain must be False")
        self._qos = min(self._asked_qos, getattr(limits, "MaximumQoS", 2))
        self._max_in_flight = getattr(limits, "ReceiveMaximum", _UNSTATED_RECEIVE_MAXIMUM)
        self._max_bytes = getattr(limits, "MaximumPacketSize", _LARGEST_PACKET)
        if not self._keeper.ident:
            self._keeper.start()

    def _keep_alive(self) -> None:
        """Between commits. The next delivery meets any failure again."""
        while not self._has_ended.wait(self._connection.client.keepalive / 4):
            with self._lock, contextlib.suppress(Lost, Refused, _engine.RunEnded):
                self._connection.exchange(0)

    def prepare(self, number: int, topic: str, payload: bytes, headers: dict[str, Any]) -> tuple[bytes, bytes]:
        if self._is_topic_computed:
            _check_computed_topic(topic)
        encoded = topic.encode()
        if (size := _FRAMING_BYTES + len(encoded) + len(payload)) > self._max_bytes:
            raise ValueError(f"a message has {size} bytes with its topic, and the broker takes {self._max_bytes}")
        return encoded, payload

    def deliver(self, window: dict[int, tuple[bytes, bytes]]) -> None:
        with self._lock:
            self._deliver_confirmed(window) if self._qos else self._deliver_blindly(window)

    def _deliver_blindly(self, window: dict[int, tuple[bytes, bytes]]) -> None:
        """No message of QoS 0 is confirmed, but the answer to a ping shows that the broker has read them."""
        client = self._connection.client
        for topic, payload in window.values():
            client.send(topic, payload, 0, self._retains)
        client.ping()
        self._connection.wait_until(lambda: not client.unanswered_ping_count)
        window.clear()

    def _deliver_confirmed(self, window: dict[int, tuple[bytes, bytes]]) -> None:
        send, waiting = self._connection.client.send, [*reversed(window)]
        in_flight: dict[int, int] = {}  # Numbers, by packet id.
        while window:
            while waiting and len(in_flight) < self._max_in_flight:
                number = waiting.pop()
                in_flight[send(*window[number], self._qos, self._retains)] = number
            self._connection.wait_until(lambda: self._outcomes)
            for packet_id, refusal in self._outcomes:
                number = in_flight.pop(packet_id)
                if refusal:
                    raise failure_of(refusal, f"the broker rejected a message to {window[number][0].decode()!r}")
                del window[number]
            self._outcomes.clear()

    def interrupt(self) -> None:
        self._has_ended.set()
        self._connection.interrupt()

    def close(self) -> None:
        if self._keeper.ident:
            self._keeper.join()
        self._connection.close()
