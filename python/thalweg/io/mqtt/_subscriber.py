"""Reading a topic, in a session that outlasts a connection, and under persistence the run."""

from __future__ import annotations

import contextlib
import json

from thalweg.io._links import Lost, Refused
from thalweg.io._receiving import Subscriber
from thalweg.io.mqtt._connection import FOR_EVER_S, Connection, new_client_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io._receiving import Terms
    from thalweg.io.mqtt._client import Client
    from thalweg.io.mqtt._names import Broker

_ABANDONED_S = 3600  # Then the broker ends the session of a run that was killed.


class TopicSubscriber(Subscriber):
    def __init__(self, terms: Terms, broker: Broker, topic: str, qos: int) -> None:
        self._terms = terms
        self._connection = Connection(broker, self._attach)
        self._is_id_given = bool(broker.client_id)
        self._client_id = broker.client_id or new_client_id()
        self._is_lasting = terms.is_persisted or broker.keeps_session
        self._wanted: list[Any] = [topic, qos]
        self._subscribed: list[Any] | None = None  # What the session has, if that is known.
        self._has_session = False
        self._payloads: list[bytes] = []
        self._receipts: list[tuple[int, int]] = []
        self._unreleased: dict[int, int] = {}  # Hashes of the messages of QoS 2 that may come again, by packet id.

    def _attach(self, client: Client) -> None:
        client.on_delivery = self._take
        client.on_release = lambda packet_id: self._unreleased.pop(packet_id, None)
        self._receipts = []

    def _take(self, payload: bytes, packet_id: int, qos: int, may_be_repeated: bool) -> None:
        if qos:
            self._receipts.append((packet_id, qos))
        if qos == 2:
            if may_be_repeated and self._unreleased.get(packet_id) == hash(payload):
                return
            self._unreleased[packet_id] = hash(payload)
        self._payloads.append(payload)

    def check(self) -> None:
        """A broker may admit only the user's id, whose session must come to no harm."""
        keeps = self._is_lasting and self._is_id_given
        self._connection.open(self._client_id, expiry_s=FOR_EVER_S if keeps else 0)
        self._connection.disconnect()

    def resume(self, offset: bytes) -> None:
        client_id, subscribed = json.loads(offset)
        if not self._is_id_given:
            self._client_id = client_id
        if client_id == self._client_id:
            self._subscribed = subscribed

    def offset(self) -> bytes:
        return json.dumps([self._client_id, self._subscribed]).encode()

    def open(self) -> None:
        expiry_s = FOR_EVER_S if self._is_lasting else _ABANDONED_S
        is_resumed = self._connection.open(self._client_id, expiry_s=expiry_s)
        self._has_session = True
        if not is_resumed and self._subscribed:
            self._terms.warn("the broker has lost the session, and with it any messages that it was keeping")
            self._subscribed = None
            self._unreleased.clear()
        # Subscribing again would bring the retained messages again.
        if self._subscribed != self._wanted:
            self._subscribe(*self._wanted)

    def _subscribe(self, topic: str, qos: int) -> None:
        client, reasons = self._connection.client, []
        client.on_subscribe = lambda _, __, ___, given, ____: reasons.extend(given)
        if self._subscribed and self._subscribed[0] != topic:
            client.unsubscribe(self._subscribed[0])
        client.subscribe(topic, qos)
        self._connection.wait_until(lambda: reasons)
        if reasons[0].is_failure:
            raise Refused(f"the broker refused the subscription: {str(reasons[0]).lower()}")
        self._subscribed = self._wanted

    def receive(self, may_wait: bool) -> tuple[list[bytes], list[Any]]:
        self._connection.exchange(FOR_EVER_S if may_wait and not self._payloads else 0, self._terms.batch_size)
        payloads, receipts, self._payloads, self._receipts = self._payloads, self._receipts, [], []
        return payloads, [(self._connection.client, receipts)] if receipts else []

    def acknowledge(self, receipts: list[tuple[Client, list[tuple[int, int]]]]) -> None:
        """What an earlier connection left unacknowledged comes again, with a new receipt."""
        for client, packets in receipts:
            if client is self._connection.client:
                client.acknowledge(packets)

    def interrupt(self) -> None:
        self._connection.interrupt()

    def wind_down(self) -> None:
        self._connection.wind_down()

    def close(self) -> None:
        if self._has_session and not self._is_lasting:
            with contextlib.suppress(Lost, Refused):
                self._connection.open(self._client_id, expiry_s=0)
        self._connection.close()
