"""A sink whose client is in Python: sends messages a window at a time, and again if they were not confirmed."""

from __future__ import annotations

from thalweg._context import context_of
from thalweg.io._brokers import BrokerSink
from thalweg.io._links import Link, Refused, is_lost, or_fail
from thalweg.io._retry import Retry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from thalweg._engine import _Message
    from thalweg._graph.lower import Frame, Lowering

_WINDOW_MESSAGES = 4096
_WINDOW_BYTES = 4 << 20


class Publisher(Link):
    def prepare(self, number: int, topic: str, payload: bytes, headers: dict[str, Any]) -> Any:
        """The message as `deliver` takes it. Raises ValueError if it cannot be sent."""
        raise NotImplementedError

    def deliver(self, window: dict[int, Any]) -> None:
        """Sends the messages in order, and removes each once the server has confirmed it."""
        raise NotImplementedError


class PublishingSink(BrokerSink):
    """Set `label`, which says where it writes, and `connect`."""

    label: str
    connect: Callable[[Lowering], Publisher]

    def build(self, lowering: Lowering, frame: Frame) -> None:
        context, subject = context_of(lowering.plan), f"cannot write to {self.label}"
        publisher = self.connect(lowering)
        publisher.end_with(context)
        if context.leads:
            or_fail(publisher.open, subject, self.origin)
        outbox = _Outbox(publisher, Retry(context, subject, self.origin, is_endless=False), subject, self.origin)
        lowering.plan.publish(frame.table, self.output, outbox.send, outbox.flush)


class _Outbox:
    def __init__(self, publisher: Publisher, retry: Retry, subject: str, origin: str) -> None:
        self._publisher = publisher
        self._retry = retry
        self._subject = subject
        self._origin = origin
        self._window: dict[int, Any] = {}
        self._window_bytes = 0
        self._message_count = 0
        self._is_open = True

    def send(self, messages: list[_Message]) -> None:
        prepare, window = self._publisher.prepare, self._window
        for number, (topic, _, payload, headers) in enumerate(messages, self._message_count):
            payload = payload or b""
            try:
                window[number] = prepare(number, topic, payload, headers)
            except ValueError as problem:
                raise ValueError(f"{self._subject}: {problem} (declared at {self._origin})") from None
            self._window_bytes += len(payload)
            if len(window) >= _WINDOW_MESSAGES or self._window_bytes >= _WINDOW_BYTES:
                self.flush()
        self._message_count += len(messages)

    def flush(self) -> None:
        if self._window:
            try:
                self._retry.call(self._deliver, is_lost)
            except Refused as cause:
                raise ConnectionError(f"{self._subject}: {cause} (declared at {self._origin})") from None
        self._window_bytes = 0

    def _deliver(self) -> None:
        was_open, self._is_open = self._is_open, False
        if not was_open:
            self._publisher.open()
        self._publisher.deliver(self._window)
        self._is_open = True
