"""Writing to core NATS, or to a stream of JetStream."""

from __future__ import annotations

import base64
import functools
import json
import secrets

from thalweg.io import _links
from thalweg.io._links import Lost
from thalweg.io._sending import Publisher
from thalweg.io.nats._connection import Connection
from thalweg.io.nats._names import check_subject
from thalweg.io.nats._stream import Stream, failure_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io._links import Address

_ID_HEADER = "Nats-Msg-Id"


@functools.lru_cache(4096)
def _check_computed_subject(subject: str) -> None:
    check_subject(subject, may_be_pattern=False)
    if subject.startswith(("$JS.", "$SYS.")):
        raise ValueError(f"a column gave the subject {subject!r}, which would be a command to the server")


def _header_block(headers: dict[str, Any]) -> bytes:
    block = "NATS/1.0\r\n"
    for name, value in headers.items():
        if isinstance(value, bytes):
            value = base64.b64encode(value).decode()
        elif value and ("\n" in value or "\r" in value):
            raise ValueError(f"the header {name!r} would hold a line break. Send it as bytes, or in the payload")
        block += f"{name}: {value}\r\n"
    return f"{block}\r\n".encode()


class CorePublisher(Publisher):
    """`subject` is None if a column gives it."""

    def __init__(self, addresses: list[Address], subject: str | None) -> None:
        self._connection = Connection(addresses)
        self._subject = subject

    def open(self) -> None:
        self._connection.open()
        self._max_bytes = self._connection.client.max_payload

    def prepare(self, number: int, topic: str, payload: bytes, headers: dict[str, Any]) -> bytes:
        return self._command(topic, "", payload, headers)

    def _command(self, subject: str, reply: str, payload: bytes, headers: dict[str, Any]) -> bytes:
        if self._subject is None:
            _check_computed_subject(subject)
        block = _header_block(headers)
        size = len(block) + len(payload)
        if size > self._max_bytes:
            raise ValueError(f"a message has {size} bytes with its headers, and the server takes {self._max_bytes}")
        return b"HPUB %b %d %d\r\n%b%b\r\n" % (f"{subject}{reply}".encode(), len(block), size, block, payload)

    def deliver(self, window: dict[int, bytes]) -> None:
        self._connection.write(b"".join(window.values()), confirms=True)
        window.clear()

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()


class StreamPublisher(CorePublisher):
    """A message keeps its id when it is sent again, so that the stream stores it once."""

    def __init__(self, addresses: list[Address], subject: str | None, stream: str) -> None:
        super().__init__(addresses, subject)
        self._stream = Stream(self._connection, stream)
        self._token = secrets.token_hex(8)
        self._inbox = f"_INBOX.{self._token}"
        self._stored = b'{"stream":%b,' % json.dumps(stream, ensure_ascii=False).encode()

    def open(self) -> None:
        super().open()
        self._stream.require_subject(self._subject) if self._subject else self._stream.info()
        self._connection.subscribe(f"{self._inbox}.*")

    def prepare(self, number: int, topic: str, payload: bytes, headers: dict[str, Any]) -> bytes:
        if headers.get(_ID_HEADER) is None:
            headers[_ID_HEADER] = f"{self._token}-{number}"
        return self._command(topic, f" {self._inbox}.{number}", payload, headers)

    def deliver(self, window: dict[int, bytes]) -> None:
        self._connection.write(b"".join(window.values()))
        number_at = len(self._inbox) + 1
        while window:
            if not (answers := self._connection.take(len(window), _links.SILENCE_S)):
                raise Lost("the stream did not answer")
            for subject, _, answer, _ in answers:
                number = int(subject[number_at:])
                if number in window and (answer.startswith(self._stored) or self._is_stored(answer, window[number])):
                    del window[number]

    def _is_stored(self, answer: bytes, command: bytes) -> bool:
        """Besides the stream, a plain subscriber may answer, and the server does if there is nobody."""
        try:
            fields = dict(json.loads(answer))
        except (TypeError, ValueError):
            fields = {}
        if "stream" in fields and isinstance(error := fields.get("error"), dict):
            raise failure_of(error, f"the stream {fields['stream']!r} rejected a message")
        if fields.get("stream") == self._stream.name:
            return True
        self._stream.require_subject(command.split(b" ", 2)[1].decode())
        if not answer:
            raise Lost("the stream is not ready")
        return False
