"""Reading a subject of core NATS, or a stream of JetStream."""

from __future__ import annotations

import contextlib
import json
import secrets
import time

from thalweg.io import _links
from thalweg.io._links import Lost, Refused
from thalweg.io._receiving import Subscriber
from thalweg.io.nats._connection import Connection, status_of
from thalweg.io.nats._progress import Progress
from thalweg.io.nats._stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io._links import Address
    from thalweg.io._receiving import Terms
    from thalweg.io.nats._connection import Delivery

ACK_WAIT_S = 10.0
_ABANDONED_S = 600  # Then the server removes the consumer of a run that was killed.
_PULL_BYTES = 16 << 20
_UNACKNOWLEDGED_MESSAGES = 1 << 17
_NS_PER_S = 10**9


class _NatsSubscriber(Subscriber):
    def __init__(self, terms: Terms, addresses: list[Address], subject: str) -> None:
        self._terms = terms
        self._subject = subject
        self._connection = Connection(addresses)

    def interrupt(self) -> None:
        self._connection.interrupt()

    def wind_down(self) -> None:
        self._connection.wind_down()

    def close(self) -> None:
        self._connection.close()


class CoreSubscriber(_NatsSubscriber):
    """It is in no queue group, so every pipeline gets every message."""

    _opening_count = 0

    def check(self) -> None:
        self._connection.open()
        self._connection.subscribe(self._subject)

    def open(self) -> None:
        self._opening_count += 1
        if self._opening_count > 1:
            self.check()
            self._terms.warn("connected again. Core NATS has not kept what was published meanwhile")

    def receive(self, may_wait: bool) -> tuple[list[bytes], list[Any]]:
        return [delivery[2] for delivery in self._connection.take(self._terms.batch_size, None)], []


class StreamSubscriber(_NatsSubscriber):
    """Pulls from the user's consumer, or from one of its own.

    A stream that keeps messages whoever has read them needs no acknowledgements: each connection makes a new consumer,
    which starts after the last message taken. Other streams keep messages for a consumer, so that has to last.
    """

    def __init__(self, terms: Terms, addresses: list[Address], subject: str, stream: str, consumer: str | None) -> None:
        super().__init__(terms, addresses, subject)
        self._stream = Stream(self._connection, stream)
        self._given_name = consumer
        self._own_name = f"thalweg-{secrets.token_hex(8)}"
        self._progress = Progress()
        self._is_connected = self._acknowledges = self._must_delete = False
        self._last_receipt = b""

    @property
    def _name(self) -> str:
        return self._given_name or self._own_name

    def check(self) -> None:
        self._connection.open()
        self._is_connected = True
        if self._given_name:
            self._given_consumer(self._given_name)
        elif self._stream.info()["config"].keys().isdisjoint(("mirror", "sources")):
            self._stream.require_subject(self._subject)

    def resume(self, offset: bytes) -> None:
        stream, self._own_name, *progress = json.loads(offset)
        if stream == self._stream.name:
            self._progress = Progress(*progress)

    def offset(self) -> bytes:
        progress = self._progress
        return json.dumps(
            [self._stream.name, self._own_name, progress.last, progress.last_time_ns, progress.gaps]
        ).encode()

    def open(self) -> None:
        if not self._is_connected:
            self._connection.open()
        self._is_connected = False
        stream = self._stream.info()
        state = stream["state"]
        if not self._progress.fits(state["first_seq"], state["first_ts"], state["last_seq"]):
            raise Refused(
                f"the stream was made anew, or has lost its end, since message {self._progress.last} was read. "
                "To read it afresh, give the source another name"
            )
        self._acknowledges = bool(self._given_name) or stream["config"]["retention"] != "limits"
        if self._given_name:
            consumer = self._given_consumer(self._given_name)
        else:
            consumer = self._lasting_consumer() if self._acknowledges else self._passing_consumer(state["first_seq"])
        self._progress.expect(consumer["delivered"]["consumer_seq"] + 1 if not self._acknowledges else None)
        self._pulls = _Pulls(self._connection, self._stream.name, consumer, self._terms.batch_size)

    def _given_consumer(self, name: str) -> dict[str, Any]:
        if not (consumer := self._stream.consumer_info(name)):
            raise Refused(f"the stream {self._stream.name!r} has no consumer {name!r}")
        if consumer["config"].get("deliver_subject") or consumer["config"]["ack_policy"] != "explicit":
            raise Refused(f"the consumer {name!r} must be a pull consumer whose acknowledgements are explicit")
        return consumer

    def _add_consumer(self, is_kept: bool, **config: Any) -> dict[str, Any]:
        self._must_delete = not is_kept
        lifetime = {} if is_kept else {"inactive_threshold": _ABANDONED_S * _NS_PER_S}
        return self._stream.add_consumer(self._own_name, {"filter_subject": self._subject} | lifetime | config)

    def _lasting_consumer(self) -> dict[str, Any]:
        consumer = self._stream.consumer_info(self._own_name)
        if consumer and consumer["config"].get("filter_subject") == self._subject:
            return consumer
        return self._add_consumer(
            self._terms.is_persisted,
            ack_policy="explicit",
            ack_wait=int(ACK_WAIT_S * _NS_PER_S),
            max_ack_pending=_UNACKNOWLEDGED_MESSAGES,
        )

    def _passing_consumer(self, first_sequence: int) -> dict[str, Any]:
        start = self._progress.last + 1
        if 1 < start < first_sequence:
            self._terms.warn(f"the stream discarded its messages {start} to {first_sequence - 1} before they were read")
        self._stream.delete_consumer(self._own_name)
        policies = {"ack_policy": "none", "deliver_policy": "by_start_sequence", "opt_start_seq": start}
        return self._add_consumer(False, mem_storage=True, **policies)

    def receive(self, may_wait: bool) -> tuple[list[bytes], list[Any]]:
        if self._progress.gaps and self._pulls.is_due and (consumer := self._stream.consumer_info(self._name)):
            self._progress.close_gaps(consumer["ack_floor"]["stream_seq"])
        if not (deliveries := self._pulls.take(may_wait)):
            return [], []
        replies = [delivery[1] for delivery in deliveries]
        if not self._acknowledges:
            self._progress.admit_in_order(replies)
            return [delivery[2] for delivery in deliveries], []
        admit = self._progress.admit
        return [payload for _, reply, payload, _ in deliveries if admit(reply)], replies

    def acknowledge(self, receipts: list[bytes]) -> None:
        self._connection.write(b"PUB %b 0\r\n\r\n" % b" 0\r\n\r\nPUB ".join(receipts))
        self._last_receipt = receipts[-1]

    def close(self) -> None:
        with contextlib.suppress(Lost, Refused):
            # A consumer queues acknowledgements, and drops them if it is deleted. It answers one in its turn.
            if receipt := self._last_receipt.decode():
                self._connection.call(lambda client: client.request(receipt, timeout=_links.SILENCE_S))
            if self._must_delete:
                self._stream.delete_consumer(self._own_name)
        super().close()


class _Pulls:
    """Keeps one request for messages open, which bounds what waits in memory."""

    def __init__(self, connection: Connection, stream: str, consumer: dict[str, Any], batch_size: int) -> None:
        config = consumer["config"]
        self._connection = connection
        self._size = min(batch_size, config.get("max_batch") or batch_size)
        self._max_bytes = config.get("max_bytes") or max(_PULL_BYTES, 2 * connection.client.max_payload)
        expires_ns = int(_links.SILENCE_S / 3 * _NS_PER_S)
        expires_ns = min(expires_ns, config.get("max_expires") or expires_ns)
        body = json.dumps({"batch": self._size, "max_bytes": self._max_bytes, "expires": expires_ns})
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer['name']}"
        inbox = connection.client.new_inbox()
        connection.subscribe(inbox)
        self._request = f"PUB {subject} {inbox} {len(body)}\r\n{body}\r\n".encode()
        self._owed_count = 0
        self._overdue_at = 0.0

    @property
    def is_due(self) -> bool:
        return self._owed_count <= 0

    def take(self, may_wait: bool) -> list[Delivery]:
        if self.is_due:
            self._connection.write(self._request)
            self._owed_count = self._size
            self._overdue_at = time.monotonic() + _links.SILENCE_S
        deliveries = self._connection.take(self._size, max(self._overdue_at - time.monotonic(), 0) if may_wait else 0)
        if not deliveries and time.monotonic() >= self._overdue_at:
            raise Lost("the consumer did not answer")
        messages = [delivery for delivery in deliveries if delivery[1]]
        self._owed_count -= len(messages)
        if len(messages) < len(deliveries):
            self._end(next(status_of(headers) for _, reply, _, headers in deliveries if not reply))
        return messages

    def _end(self, status: str) -> None:
        is_full = "Message Size Exceeds MaxBytes" in status
        if is_full and self._owed_count == self._size:
            raise Refused(f"a message is over the {self._max_bytes} bytes that can be asked of the consumer")
        if not is_full and not status.startswith(("404", "408")):
            raise Lost("the consumer has gone" if status == "503" else f"the consumer answered {status}")
        self._owed_count = 0
